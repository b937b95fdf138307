#include "sinks/solr/update.h"

#include "base/json_write.h"
#include "sinks/json_scan.h"
#include "sinks/solr/copies.h"
#include "sinks/solr/encode.h"

/* The writes of one request. */
typedef struct {
    SinkWriter *writer;
    const Batch *batch;
    size_t shard;
    Receipt *receipts;
    size_t count;
} Parcel;

static void begin_command(Buffer *body, const char *opening)
{
    if (body->length > 1)
        buffer_add_char(body, ',');
    buffer_add_string(body, opening);
}

void solr_add_delete(Buffer *body, Text id, const char *route)
{
    begin_command(body, "\"delete\":{\"id\":");
    json_write_text(body, id);
    if (route) {
        buffer_add_string(body, ",\"_route_\":");
        json_write_text(body, text_of(route));
    }
    buffer_add_char(body, '}');
}

bool solr_delete_by_query(const Sink *sink, SolrClient *client, Text query, GError **error)
{
    g_auto(Buffer) body = {0};
    buffer_add_string(&body, "{\"delete\":{\"query\":");
    json_write_text(&body, query);
    buffer_add_string(&body, "}}");
    SolrUpdate update = {.query = sink->update_query, .body = buffer_text(&body), .is_slow = true};
    return solr_client_update(client, update, error);
}

/* Solr's JSON may repeat a key, so deletes and additions keep their order in one request. */
static void write_json_update(const Parcel *parcel, Buffer *body)
{
    buffer_add_char(body, '{');
    for (size_t i = 0; i < parcel->count; i++) {
        const Write *write = parcel->receipts[i].write;
        if (write->kind == WRITE_DELETE_ID) {
            solr_add_delete(body, batch_text(parcel->batch, write->id), NULL);
            continue;
        }
        if (body->data[body->length - 1] == ']')
            body->data[body->length - 1] = ',';
        else
            begin_command(body, "\"add\":[");
        buffer_add_text(body, batch_text(parcel->batch, write->encoded));
        buffer_add_char(body, ']');
    }
    buffer_add_char(body, '}');
}

static Text javabin_at(const Parcel *parcel, size_t index)
{
    return solr_javabin_of(batch_text(parcel->batch, parcel->receipts[index].write->encoded));
}

static bool is_javabin_at(const Parcel *parcel, size_t index)
{
    return javabin_at(parcel, index).length > 0;
}

static void write_javabin_update(const Parcel *parcel, Buffer *body)
{
    const Endpoint *endpoint = &parcel->writer->sink->endpoint;
    solr_begin_javabin_update(body, endpoint_parameter(endpoint, "commitWithin"));
    for (size_t i = 0; i < parcel->count; i++)
        buffer_add_text(body, javabin_at(parcel, i));
    solr_end_javabin_update(body);
}

static bool post(const Parcel *parcel, GError **error)
{
    SinkWriter *writer = parcel->writer;
    SolrUpdate update = {.query = writer->sink->update_query,
                         .is_javabin = is_javabin_at(parcel, 0),
                         .shard = parcel->shard};
    for (size_t i = 0; i < parcel->count; i++)
        update.at_most_once |= parcel->receipts[i].write->at_most_once;
    writer->body.length = 0;
    (update.is_javabin ? write_javabin_update : write_json_update)(parcel, &writer->body);
    update.body = buffer_text(&writer->body);
    return solr_client_update(&writer->client, update, error);
}

/* Takes the reason over. */
static void reject(Write *write, char *reason)
{
    write->verdict = VERDICT_REJECTED;
    write->reason = reason;
}

static void reject_if_unrepeatable(Write *write, const GError *failure)
{
    if (write->at_most_once && write->verdict == VERDICT_PENDING)
        reject(write, g_strconcat("this atomic update may or may not have been applied, so it was "
                                  "not sent again: ",
                                  failure->message, NULL));
}

static bool was_forwarded(const Parcel *parcel, const Receipt *receipt)
{
    return parcel->writer->sink->has_versions && receipt->is_listed && receipt->version == 0;
}

static void settle(const Sink *sink, const Receipt *receipt)
{
    Write *write = receipt->write;
    if (receipt->complaint) {
        reject(write, g_strdup(receipt->complaint));
        return;
    }
    bool is_document = write->kind == WRITE_DOCUMENT;
    bool was_dropped = is_document && !receipt->is_listed && sink->has_unique_key;
    write->verdict = was_dropped ? VERDICT_IGNORED : VERDICT_CONFIRMED;
    write->version = is_document ? receipt->version : 0;
    g_free(write->stored_id);
    write->stored_id = g_strdup(receipt->new_id);
}

/* Which node's core took a document matters only where its id does not say where it belongs. */
static bool may_be_on_any_shard(const Parcel *parcel)
{
    const SolrClient *client = &parcel->writer->client;
    return client->cluster && !cluster_routes_by_id(client->cluster) && !client->went_to_leader;
}

/* A node that passed a document on knows neither its version nor whether the leader dropped it. Nor
 * does the list allow for a processor that runs after it has been made. */
static bool is_in_doubt(const Parcel *parcel, const Receipt *receipt)
{
    const Sink *sink = parcel->writer->sink;
    bool may_be_swept_wrongly = sink->has_late_processors && sink->fence_version > 0;
    return receipt->write->kind == WRITE_DOCUMENT && receipt->write->id.length > 0 &&
           receipt->is_listed &&
           (was_forwarded(parcel, receipt) || may_be_swept_wrongly || may_be_on_any_shard(parcel));
}

static const char *id_of(const Parcel *parcel, const Receipt *receipt)
{
    return text_copy(parcel->writer->arena, batch_text(parcel->batch, receipt->write->id)).data;
}

/* A copy that is still older than the fence shows that the new one was dropped. */
static bool resolve_doubts(const Parcel *parcel, size_t count, GError **error)
{
    SinkWriter *writer = parcel->writer;
    g_autoptr(Params) ids = params_new();
    for (Receipt *receipt = parcel->receipts; receipt < parcel->receipts + count; receipt++) {
        bool is_doubted = is_in_doubt(parcel, receipt);
        receipt->shard = is_doubted ? UNKNOWN_SHARD : parcel->shard;
        if (is_doubted)
            params_add(ids, "id", id_of(parcel, receipt));
    }
    if (params_count(ids) == 0)
        return true;
    g_autoptr(GHashTable) copies = solr_find_copies(
        &writer->client, schema_unique_key(writer->sink->schema), ids, writer->arena, error);
    if (!copies)
        return false;
    for (Receipt *receipt = parcel->receipts; receipt < parcel->receipts + count; receipt++) {
        const Copy *copy = g_hash_table_lookup(copies, id_of(parcel, receipt));
        if (copy && receipt->shard == UNKNOWN_SHARD) {
            receipt->shard = copy->shard;
            receipt->version = copy->version;
            receipt->is_listed = copy->version >= writer->sink->fence_version;
        }
    }
    return true;
}

static bool settle_first(const Parcel *parcel, size_t count, GError **error)
{
    parcel->writer->sink->has_uncommitted_writes = true;
    bool is_known = resolve_doubts(parcel, count, error);
    for (size_t i = 0; i < count; i++)
        if (is_known || parcel->receipts[i].write->at_most_once)
            settle(parcel->writer->sink, &parcel->receipts[i]);
    return is_known;
}

static bool settle_success(const Parcel *parcel, GError **error)
{
    SinkWriter *writer = parcel->writer;
    Text reply = link_reply(&writer->client.link);
    if (!json_scan_enter(reply).at || reply.data[reply.length - 1] != '}')
        return error_set(error, ERROR_FAILED, "%s did not answer an update as Solr does",
                         writer->sink->endpoint.server_url);
    receipts_read(parcel->receipts, parcel->count, parcel->batch, reply, true, writer->arena);
    writer->has_been_trusted = true;
    if (parcel->count == writer->window)
        writer->window *= 2;
    return settle_first(parcel, parcel->count, error);
}

static bool blames_a_write(long status, const char *reason)
{
    if (status == 500)
        return strstr(reason, "[doc=") || strstr(reason, "Unable to invoke function process");
    return status == 400 || status == 409 || status == 413;
}

/* A request with no writes fails too if its parameters are wrong. */
static bool check_parameters(const Parcel *parcel, GError **error)
{
    Parcel empty = *parcel;
    empty.count = 0;
    if (!parcel->writer->has_been_trusted)
        parcel->writer->has_been_trusted = post(&empty, error);
    return parcel->writer->has_been_trusted;
}

static bool names(const char *reason, Text id)
{
    g_autofree char *mention = g_strdup_printf("[doc=%.*s]", TEXT_ARGS(id));
    return strstr(reason, mention) != NULL;
}

/* A core stops at the first bad write, so the one after those that it lists is the suspect. Writes
 * that it passed on fail apart from each other, and only halving finds the bad one. */
static bool settle_refusal(const Parcel *parcel, const char *reason, const GError *failure,
                           GError **error)
{
    SinkWriter *writer = parcel->writer;
    bool is_too_large = writer->client.link.status == 413;
    size_t reached = receipts_read(parcel->receipts, parcel->count, parcel->batch,
                                   link_reply(&writer->client.link), false, writer->arena);
    size_t good = 0;
    while (good < MIN(reached, parcel->count - 1) &&
           !was_forwarded(parcel, &parcel->receipts[good]))
        good++;
    for (size_t i = good; i < reached && parcel->count > 1; i++)
        reject_if_unrepeatable(parcel->receipts[i].write, failure);
    if (!settle_first(parcel, good, error) ||
        (reached == 0 && !is_too_large && !check_parameters(parcel, error)))
        return false;

    Write *suspect = parcel->receipts[good].write;
    bool is_in_order = good == reached && !is_too_large;
    if (parcel->count == 1 ||
        (is_in_order && names(reason, batch_text(parcel->batch, suspect->id)))) {
        reject(suspect, g_strdup(reason));
        writer->window = MAX(2 * good, 16);
        return true;
    }
    writer->window = is_in_order ? 1 : parcel->count / 2;
    return true;
}

/* True if it settled some writes, or narrowed the window so that the next request will. */
static bool send_parcel(const Parcel *parcel, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (post(parcel, &failure))
        return settle_success(parcel, error);
    Link *link = &parcel->writer->client.link;
    g_autofree char *reason = link_reason(link);
    if (blames_a_write(link->status, reason))
        return settle_refusal(parcel, reason, failure, error);
    Sink *sink = parcel->writer->sink;
    if (sink->has_uncommitted_writes && (link->status == 0 || link->status >= 502))
        sink->was_out_of_reach = true;
    bool was_turned_away = !http_was_sent(link->client) || link->status / 100 == 4 ||
                           (link->status == 503 && !strstr(link_reply(link).data, "\"adds\"") &&
                            json_scan_member(link_reply(link), "error").data);
    for (size_t i = 0; i < parcel->count && !was_turned_away; i++)
        reject_if_unrepeatable(parcel->receipts[i].write, failure);
    return error_move(error, &failure);
}

/* A write goes alone where a neighbour's failure would hide its fate, and it cannot be repeated. */
static size_t measure_parcel(const Parcel *rest)
{
    const SinkWriter *writer = rest->writer;
    if (!writer->sink->has_unique_key)
        return 1;
    bool is_forwarded = !solr_client_reaches_leader(&writer->client, rest->shard);
    bool is_javabin = is_javabin_at(rest, 0);
    size_t count = 0;
    for (; count < MIN(rest->count, writer->window); count++) {
        const Write *write = rest->receipts[count].write;
        if (write->verdict != VERDICT_PENDING || (is_forwarded && write->at_most_once) ||
            is_javabin_at(rest, count) != is_javabin)
            break;
    }
    return MAX(count, 1);
}

bool solr_deliver(SinkWriter *writer, const Batch *batch, size_t shard, Receipt *receipts,
                  size_t count, GError **error)
{
    for (size_t next = 0; next < count;) {
        if (receipts[next].write->verdict != VERDICT_PENDING) {
            next++;
            continue;
        }
        Parcel parcel = {writer, batch, shard, receipts + next, count - next};
        parcel.count = measure_parcel(&parcel);
        if (!send_parcel(&parcel, error))
            return false;
    }
    return true;
}
