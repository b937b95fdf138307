/* Readies the index for a batch, and sends it. */
#include "base/limits.h"
#include "sinks/elasticsearch/bulk.h"
#include "sinks/elasticsearch/lucene.h"
#include "sinks/elasticsearch/purge.h"
#include "sinks/runs.h"

SinkWriter *elasticsearch_open_writer(Sink *sink)
{
    SinkWriter *writer = g_new(SinkWriter, 1);
    *writer = (SinkWriter){.sink = sink,
                           .link = link_open(&sink->endpoint),
                           .arena = arena_new(),
                           .max_body_bytes = 8 * MIB};
    return writer;
}

void elasticsearch_close_writer(SinkWriter *writer)
{
    link_close(&writer->link);
    buffer_clear(&writer->body);
    arena_free(writer->arena);
    g_free(writer);
}

/* Left to itself the index would take a number's type from its first value, and child documents for
 * plain objects. */
static bool refuse_unmapped(json_t *properties, GError **failure, GError **error)
{
    g_autofree char *wanted = json_dumps(properties, JSON_COMPACT);
    error_append(failure, "; grant that, or add these properties to the mapping: %s", wanted);
    return error_move(error, failure);
}

/* A field that clashes with the mapping is left to the index, which then judges each document. */
static bool put_properties(void *data, json_t *properties, GError **error)
{
    SinkWriter *writer = data;
    g_autoptr(GError) failure = NULL;
    if (elasticsearch_call(&writer->link, "PUT", json_pack("{s:O}", "properties", properties),
                           &failure, "/%s/_mapping", writer->sink->target))
        return true;
    if (writer->link.status == 403 &&
        !elasticsearch_failed_with(&writer->link, "cluster_block_exception"))
        return refuse_unmapped(properties, &failure, error);
    if (writer->link.status != 400)
        return error_move(error, &failure);
    if (json_object_size(properties) == 1) {
        g_warning("the mapping was not extended: %s", failure->message);
        return true;
    }
    const char *name;
    json_t *definition;
    json_object_foreach (properties, name, definition) {
        json_auto_t *one = json_pack("{s:O}", name, definition);
        if (!put_properties(writer, one, error))
            return false;
    }
    return true;
}

/* Where an id does not say which shard has it, only a query can find it. */
static bool delete_everywhere(SinkWriter *writer, Batch *batch, size_t start, size_t end,
                              GError **error)
{
    json_auto_t *routings = json_object();
    for (const Write *write = batch->writes + start; write < batch->writes + end; write++) {
        Text id = batch_text(batch, write->id);
        if (write->verdict == VERDICT_PENDING)
            json_object_setn_new(routings, id.data, id.length, json_false());
    }
    if (!purge_strays(writer->sink, &writer->link, routings, error))
        return false;
    for (size_t i = start; i < end; i++)
        if (batch->writes[i].verdict == VERDICT_PENDING)
            batch->writes[i].verdict = VERDICT_CONFIRMED;
    return true;
}

static bool may_have_moved(const Write *write)
{
    return write->verdict == VERDICT_CONFIRMED && write->id.length > 0;
}

/* A copy whose routing is not the one just written is on another shard, or it would be gone. */
static bool evict(SinkWriter *writer, const Batch *batch, size_t start, size_t end, GError **error)
{
    json_auto_t *routings = json_object();
    for (const Write *write = batch->writes + start; write < batch->writes + end; write++) {
        Text id = batch_text(batch, write->id), routing = bulk_routing(writer, batch, write);
        if (may_have_moved(write))
            json_object_setn_new(routings, id.data, id.length,
                                 routing.length > 0 ? json_stringn(routing.data, routing.length)
                                                    : json_null());
    }
    return purge_strays(writer->sink, &writer->link, routings, error);
}

static bool deliver_and_evict(SinkWriter *writer, Batch *batch, size_t start, size_t end,
                              GError **error)
{
    if (bulk_deliver(writer, batch, start, end, error) && evict(writer, batch, start, end, error))
        return true;
    for (size_t i = start; i < end; i++)
        if (may_have_moved(&batch->writes[i]))
            batch->writes[i].verdict = VERDICT_PENDING;
    return false;
}

static bool send_in_runs(SinkWriter *writer, Batch *batch, GError **error)
{
    for (size_t start = 0, end; run_find(batch, &start, &end); start = end) {
        bool is_deleting = batch->writes[start].kind == WRITE_DELETE_ID;
        if (!(is_deleting ? delete_everywhere : deliver_and_evict)(writer, batch, start, end,
                                                                   error))
            return false;
    }
    return true;
}

static bool send_delete_query(SinkWriter *writer, Batch *batch, GError **error)
{
    Write *write = &batch->writes[0];
    const char *lucene = text_copy(writer->arena, batch_text(batch, write->id)).data;
    json_auto_t *query = lucene_translate(lucene);
    if (!elasticsearch_check_negation(writer->sink, &writer->link, lucene, error) ||
        !purge_matches(writer->sink, &writer->link, query, "", error))
        return error_wrap(error, "deleting by the query %s", lucene);
    write->verdict = VERDICT_CONFIRMED;
    return true;
}

/* No document can have such an id, and it would fail the whole request. */
static void confirm_impossible_deletes(Batch *batch)
{
    for (Write *write = batch->writes; write < batch->writes + batch->count; write++)
        if (write->kind == WRITE_DELETE_ID && write->verdict == VERDICT_PENDING &&
            (write->id.length == 0 || write->id.length > MAX_ID_BYTES))
            write->verdict = VERDICT_CONFIRMED;
}

bool elasticsearch_send(SinkWriter *writer, Batch *batch, GError **error)
{
    if (batch->count == 0)
        return true;
    arena_reset(writer->arena);
    if (!elasticsearch_ensure_index(writer->sink, &writer->link, error) ||
        !mapping_extend(writer->sink->mapping, put_properties, writer, error))
        return false;
    if (batch->writes[0].kind == WRITE_DELETE_QUERY)
        return send_delete_query(writer, batch, error);
    confirm_impossible_deletes(batch);
    return writer->sink->is_scattered ? send_in_runs(writer, batch, error)
                                      : bulk_deliver(writer, batch, 0, batch->count, error);
}
