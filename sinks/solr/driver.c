/* Solr, on its own or as a cluster. */
#include "base/form.h"
#include "base/limits.h"
#include "sinks/json_scan.h"
#include "sinks/solr/encode.h"
#include "sinks/solr/route_hash.h"
#include "sinks/solr/solr.h"

enum { MOST_WRITERS = 8 };

static bool explain_url(const Sink *sink, GError **error)
{
    if (sink->client.link.status != 404 || g_str_has_suffix(sink->endpoint.server_url, "/solr"))
        return false;
    return error_append(error, "; --solr usually ends in /solr, and dihd adds the core's name, "
                               "while a <sink>'s url ends in /solr/CORE");
}

static bool load_schema(Sink *sink, GError **error)
{
    g_autofree char *path = g_strconcat("/", sink->client.name, "/schema?wt=schema.xml", NULL);
    if (!solr_client_send(&sink->client, (HttpRequest){.url = path}, error))
        return explain_url(sink, error);
    Text xml = link_reply(&sink->client.link);
    sink->schema = schema_parse(xml, sink->client.link.url, error);
    if (!sink->schema)
        return false;
    const SchemaField *version = schema_find_exact(sink->schema, "_version_");
    const SchemaField *root = schema_find_exact(sink->schema, "_root_");
    sink->has_unique_key = strstr(xml.data, "<uniqueKey>") != NULL;
    sink->has_versions = sink->has_unique_key && version && !version->dynamic;
    sink->has_roots = sink->has_unique_key && root && !root->dynamic;
    return true;
}

/* Only a core with an update log can list its latest versions. */
static bool detect_update_log(Sink *sink, GError **error)
{
    if (!sink->has_versions || sink->layout)
        return true;
    g_autoptr(Params) params = solr_params("getVersions", "1", "distrib", "false");
    g_autoptr(GError) failure = NULL;
    Link *link = &sink->client.link;
    if (!solr_client_query(&sink->client, "/get", params, &failure) && !link_was_denied(link))
        return error_move(error, &failure);
    sink->has_versions = json_scan_member(link_reply(link), "versions").data != NULL;
    return true;
}

static bool join_cluster(Sink *sink, GError **error)
{
    const char *direct;
    if (!sink->location.collection)
        return true;
    if (!endpoint_option(&sink->endpoint, "direct", &direct, error))
        return false;
    /* Credentials that were given for TLS never travel without it. */
    const char *callable =
        g_str_has_prefix(sink->endpoint.server_url, "https:") ? "https:" : "http";
    if (g_strcmp0(direct, "false") == 0)
        callable = NULL;
    if (!solr_client_learn_cluster(&sink->client, sink->location.collection, callable, error))
        return false;
    sink->layout = cluster_ref(sink->client.cluster);
    return true;
}

static char *make_update_query(const Endpoint *endpoint)
{
    static const char *const passed_on[] = {"update.chain", "processor", "post-processor",
                                            "commitWithin"};
    g_autoptr(Params) params = solr_params("versions", "true", "omitHeader", "false");
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++)
        if (endpoint_parameter(endpoint, passed_on[i]))
            params_add(params, passed_on[i], endpoint_parameter(endpoint, passed_on[i]));
    g_auto(Buffer) query = {0};
    form_write(&query, params);
    return g_strdup(buffer_text(&query).data);
}

/* The same number for each shard, so that a writer's batch is one request. */
static unsigned count_writers(const Sink *sink)
{
    if (sink->endpoint.writer_count > 0)
        return sink->endpoint.writer_count;
    unsigned shards = sink->layout ? (unsigned)sink->layout->shard_count : 1;
    return MIN((sink->endpoint.usual_writer_count + shards - 1) / shards * shards, MOST_WRITERS);
}

static void solr_close(Sink *sink)
{
    solr_client_close(&sink->client);
    location_clear(&sink->location);
    cluster_unref(sink->layout);
    g_free(sink->update_query);
    g_clear_pointer(&sink->schema, schema_free);
    endpoint_clear(&sink->endpoint);
    g_free(sink);
}

static bool connect_sink(Sink *sink, const SinkSetup *setup, GError **error)
{
    if (!endpoint_init(&sink->endpoint, setup, error))
        return false;
    sink->client = solr_client_open(&sink->endpoint);
    if (!load_schema(sink, error) || !solr_locate(sink, false, &sink->location, error) ||
        !join_cluster(sink, error) || !detect_update_log(sink, error))
        return false;
    sink->update_query = make_update_query(&sink->endpoint);
    sink->info = (SinkInfo){.schema = sink->schema,
                            .identity = sink->location.identity,
                            .writer_count = count_writers(sink),
                            .batch_documents = 2000,
                            .batch_bytes = 1 * MIB,
                            .confirms_only_on_commit = !sink->has_versions,
                            .has_no_ids = !sink->has_unique_key};
    return solr_read_chains(sink, error);
}

static Sink *solr_open(const SinkSetup *setup, GError **error)
{
    Sink *sink = g_new0(Sink, 1);
    if (connect_sink(sink, setup, error))
        return sink;
    solr_close(sink);
    return NULL;
}

static const SinkInfo *solr_info(const Sink *sink)
{
    return &sink->info;
}

static unsigned solr_choose_writer(const Sink *sink, Text id)
{
    unsigned writers = sink->info.writer_count;
    uint32_t hash = (uint32_t)route_hash(id);
    if (!sink->layout || !cluster_routes_by_id(sink->layout))
        return hash % writers;
    unsigned per_shard = MAX(writers / (unsigned)sink->layout->shard_count, 1);
    return ((unsigned)cluster_find_shard(sink->layout, id) * per_shard + hash % per_shard) %
           writers;
}

/* A site that commits on a timer may forbid its clients to. Its update log keeps the writes. */
static bool forbids_commits(Sink *sink)
{
    g_autofree char *reason = link_reason(&sink->client.link);
    return sink->has_versions && strstr(reason, "commit/optimize requests are forbidden");
}

static bool check_nothing_was_lost(Sink *sink, GError **error)
{
    g_auto(Location) now = {0};
    if (!solr_locate_again(sink, false, &now, error))
        return false;
    /* For a user who may not ask when the core started, any outage could have been a restart. */
    bool may_have_restarted =
        now.life ? g_strcmp0(now.life, sink->location.life) != 0 : sink->was_out_of_reach;
    if (sink->info.confirms_only_on_commit && sink->has_uncommitted_writes && may_have_restarted)
        return error_set(error, ERROR_FAILED,
                         "core \"%s\" %s before the commit and has no update log, so it may "
                         "have lost documents; run the job again, or add <updateLog/>",
                         sink->endpoint.name, now.life ? "restarted" : "was out of reach");
    g_free(sink->location.life);
    sink->location.life = g_steal_pointer(&now.life);
    return true;
}

static bool solr_commit(Sink *sink, CommitKind kind, GError **error)
{
    static const char *const commands[] = {
        [COMMIT_VISIBLE] = "{\"commit\":{\"softCommit\":true}}",
        [COMMIT_DURABLE] = "{\"commit\":{}}",
        [COMMIT_OPTIMIZE] = "{\"optimize\":{}}",
    };
    SolrUpdate update = {
        .query = sink->update_query, .body = text_of(commands[kind]), .is_slow = true};
    g_autoptr(GError) failure = NULL;
    if (!solr_client_update(&sink->client, update, &failure) && !forbids_commits(sink))
        return error_move(error, &failure);
    if (!check_nothing_was_lost(sink, error))
        return false;
    if (kind != COMMIT_VISIBLE)
        sink->has_uncommitted_writes = false;
    return true;
}

/* Lucene buffers each writer's documents apart, and a commit writes the buffers out one after
 * another on one thread, unless other threads are indexing: those lend a hand. */
static void solr_get_ahead_of_commit(Sink *sink)
{
    SolrUpdate update = {.query = sink->update_query,
                         .body = text_of("{\"commit\":{\"openSearcher\":false}}"),
                         .is_slow = true};
    if (sink->info.writer_count > (sink->layout ? sink->layout->shard_count : 1))
        solr_client_update(&sink->client, update, NULL);
}

static const OptionSpec options[] = {
    ENDPOINT_OPTIONS,
    {"direct", "false sends everything to url, and nothing straight to a cluster's leaders.",
     false},
    {0},
};

const SinkDriver solr_sink = {
    .name = "solr",
    .options = options,
    .open = solr_open,
    .info = solr_info,
    .close = solr_close,
    .has_moved = solr_has_moved,
    .encode = solr_encode,
    .choose_writer = solr_choose_writer,
    .open_writer = solr_open_writer,
    .close_writer = solr_close_writer,
    .send = solr_send,
    .commit = solr_commit,
    .get_ahead_of_commit = solr_get_ahead_of_commit,
    .take_fence = solr_take_fence,
    .sweep = solr_sweep,
    .count = solr_count,
    .list = solr_list,
    .take_mark = solr_take_mark,
    .holds_mark = solr_holds_mark,
    .make_spare = solr_make_spare,
    .promote = solr_promote,
};
