/* Deals a batch out among the shards. */
#include "sinks/json_scan.h"
#include "sinks/runs.h"
#include "sinks/solr/update.h"

/* The pending writes of part of a batch, and the shard that each is sent to. Solr may know better,
 * as when an update processor changes the route; a delivery therefore finds out the `homes`. */
typedef struct {
    const Batch *batch;
    Write **writes;
    size_t *shards, *homes;
    size_t count;
} Deal;

SinkWriter *solr_open_writer(Sink *sink)
{
    SinkWriter *writer = g_new(SinkWriter, 1);
    *writer = (SinkWriter){.sink = sink,
                           .client = solr_client_open(&sink->endpoint),
                           .arena = arena_new(),
                           .window = sink->info.batch_documents};
    if (sink->layout)
        solr_client_join(&writer->client, sink->layout);
    return writer;
}

void solr_close_writer(SinkWriter *writer)
{
    solr_client_close(&writer->client);
    buffer_clear(&writer->body);
    arena_free(writer->arena);
    g_free(writer);
}

static size_t find_shard(SinkWriter *writer, const Batch *batch, const Write *write)
{
    const Cluster *cluster = writer->client.cluster;
    if (!cluster || cluster->shard_count == 1)
        return 0;
    if (cluster_routes_by_id(cluster))
        return cluster_find_shard(cluster, batch_text(batch, write->id));
    const char *field = cluster->route_field ? cluster->route_field : "_route_";
    Text route = json_scan_member(batch_text(batch, write->encoded), field);
    return cluster_find_shard(cluster, json_scan_text(route, writer->arena));
}

static Deal deal_out(SinkWriter *writer, Batch *batch, size_t start, size_t end)
{
    Deal deal = {.batch = batch,
                 .writes = arena_array(writer->arena, Write *, end - start),
                 .shards = arena_array(writer->arena, size_t, end - start),
                 .homes = arena_array(writer->arena, size_t, end - start)};
    for (Write *write = batch->writes + start; write < batch->writes + end; write++) {
        if (write->verdict != VERDICT_PENDING)
            continue;
        deal.writes[deal.count] = write;
        deal.shards[deal.count++] = find_shard(writer, batch, write);
    }
    return deal;
}

static bool deliver(SinkWriter *writer, const Deal *deal, GError **error)
{
    size_t shard_count = writer->client.cluster ? writer->client.cluster->shard_count : 1;
    Receipt *receipts = arena_array(writer->arena, Receipt, deal->count);
    for (size_t shard = 0; shard < shard_count; shard++) {
        size_t count = 0;
        for (size_t i = 0; i < deal->count; i++)
            if (deal->shards[i] == shard)
                receipts[count++].write = deal->writes[i];
        if (!solr_deliver(writer, deal->batch, shard, receipts, count, error))
            return false;
        for (size_t i = 0, next = 0; i < deal->count; i++)
            if (deal->shards[i] == shard)
                deal->homes[i] = receipts[next++].shard;
    }
    return true;
}

static bool is_repeatable(const Write *write)
{
    return write->verdict != VERDICT_REJECTED && write->id.length > 0 && !write->at_most_once;
}

static bool may_have_moved(const Write *write)
{
    return write->verdict == VERDICT_CONFIRMED && is_repeatable(write);
}

/* Deletes each id that is to go, and each document that is now on another shard. */
static bool evict_from(SinkWriter *writer, const Deal *deal, size_t shard, GError **error)
{
    Buffer *body = &writer->body;
    body->length = 0;
    buffer_add_char(body, '{');
    for (size_t i = 0; i < deal->count; i++) {
        const Write *write = deal->writes[i];
        bool is_elsewhere = deal->homes[i] != shard && deal->homes[i] != UNKNOWN_SHARD;
        if (write->kind == WRITE_DELETE_ID || (may_have_moved(write) && is_elsewhere))
            solr_add_delete(body, batch_text(deal->batch, write->id),
                            writer->client.cluster->shards[shard].route);
    }
    if (body->length == 1)
        return true;
    buffer_add_char(body, '}');
    SolrUpdate update = {
        .query = writer->sink->update_query, .body = buffer_text(body), .shard = shard};
    return solr_client_update(&writer->client, update, error);
}

/* No failure shows that a shard has been split or added. A node passes on what its id routes, but
 * the deletes that go to every shard would miss the new one. During a split, Solr gives a delete
 * only to the part that its id hashes to, so a document routed by a field would come back. */
static bool refresh_shards(SolrClient *client, GError **error)
{
    const Cluster *cluster = client->cluster;
    client->is_cluster_stale |= cluster && (cluster->route_field || cluster->is_implicit);
    if (!solr_client_refresh(client, error))
        return false;
    cluster = client->cluster;
    if (cluster && cluster->route_field && !cluster->is_implicit && cluster->is_splitting)
        return error_set(error, ERROR_TRANSIENT,
                         "a shard of \"%s\" is being split, and with router.field Solr would lose "
                         "deletes; if the split has failed, delete the shards that it left",
                         client->name);
    return true;
}

static bool evict(SinkWriter *writer, const Deal *deal, GError **error)
{
    SolrClient *client = &writer->client;
    size_t shard_count = client->cluster->shard_count;
    for (size_t shard = 0; shard < shard_count; shard++)
        if (!evict_from(writer, deal, shard, error))
            return false;
    return refresh_shards(client, error) &&
           (client->cluster->shard_count == shard_count ||
            error_set(error, ERROR_TRANSIENT, "the shards of \"%s\" changed during a write",
                      client->name));
}

static bool delete_everywhere(SinkWriter *writer, const Deal *deal, GError **error)
{
    if (!evict(writer, deal, error))
        return false;
    for (size_t i = 0; i < deal->count; i++)
        deal->writes[i]->verdict = VERDICT_CONFIRMED;
    return true;
}

/* A document whose route has changed would otherwise leave its old copy on another shard. */
static bool deliver_and_evict(SinkWriter *writer, const Deal *deal, GError **error)
{
    if (deliver(writer, deal, error) && evict(writer, deal, error))
        return true;
    for (size_t i = 0; i < deal->count; i++)
        if (is_repeatable(deal->writes[i]))
            deal->writes[i]->verdict = VERDICT_PENDING;
    return false;
}

static bool send_in_runs(SinkWriter *writer, Batch *batch, GError **error)
{
    for (size_t start = 0, end; run_find(batch, &start, &end); start = end) {
        Deal deal = deal_out(writer, batch, start, end);
        bool is_deleting = batch->writes[start].kind == WRITE_DELETE_ID;
        if (!(is_deleting ? delete_everywhere : deliver_and_evict)(writer, &deal, error))
            return false;
    }
    return true;
}

static bool send_delete_query(SinkWriter *writer, Batch *batch, GError **error)
{
    Write *write = &batch->writes[0];
    Text query = batch_text(batch, write->id);
    if (!solr_delete_by_query(writer->sink, &writer->client, query, error))
        return error_wrap(error, "deleting by the query %.*s", TEXT_ARGS(query));
    write->verdict = VERDICT_CONFIRMED;
    writer->sink->has_uncommitted_writes = true;
    return true;
}

bool solr_send(SinkWriter *writer, Batch *batch, GError **error)
{
    if (batch->count == 0)
        return true;
    arena_reset(writer->arena);
    if (!refresh_shards(&writer->client, error))
        return false;
    if (batch->writes[0].kind == WRITE_DELETE_QUERY)
        return send_delete_query(writer, batch, error);
    const Cluster *cluster = writer->client.cluster;
    if (cluster && (cluster->route_field || !cluster_routes_by_id(cluster)))
        return send_in_runs(writer, batch, error);
    Deal deal = deal_out(writer, batch, 0, batch->count);
    return deliver(writer, &deal, error);
}
