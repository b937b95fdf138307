/* Elasticsearch and OpenSearch. */
#include "base/limits.h"
#include "sinks/elasticsearch/elasticsearch.h"
#include "sinks/json_scan.h"

/* Whoever filled the index may have chosen its documents' shards. */
static bool detect_routing(Sink *sink, GError **error)
{
    sink->is_scattered = sink->routing_field != NULL;
    if (sink->is_scattered || sink->shard_count <= 1)
        return true;
    json_t *body = json_pack("{s:{s:{s:s}}}", "query", "exists", "field", "_routing");
    g_autoptr(GError) failure = NULL;
    if (!elasticsearch_call(&sink->link, "POST", body, &failure, "/%s/_count?terminate_after=1",
                            sink->target))
        return link_was_denied(&sink->link) || error_move(error, &failure);
    sink->is_scattered = json_scan_integer(json_scan_member(link_reply(&sink->link), "count")) > 0;
    return true;
}

static bool follow_index(Sink *sink, json_t *description, GError **error)
{
    g_autofree char *name = g_uri_unescape_string(sink->endpoint.name, NULL);
    elasticsearch_adopt(sink, description);
    const char *durability =
        json_string_at(description, "settings", "index", "translog", "durability");
    sink->info.confirms_only_on_commit = durability && g_ascii_strcasecmp(durability, "async") == 0;
    json_t *alias = json_at(description, "aliases", name);
    if (json_at(alias, "filter") || elasticsearch_alias_routes(alias)) {
        g_free(sink->view);
        sink->view = g_strdup(sink->endpoint.name);
    }
    if (json_at(alias, "index_routing")) {
        g_free(sink->purge_target);
        sink->purge_target = g_strdup(sink->escaped_index);
        return true;
    }
    if (json_is_true(json_at(description, "mappings", "_routing", "required")) &&
        !sink->routing_field)
        return error_set(error, ERROR_CONFIG,
                         "index \"%s\" requires routing; name the field that gives it, as in "
                         "<sink routing=\"customer_id\">",
                         name);
    return detect_routing(sink, error);
}

/* An index template may have its say about an index that is still to be made. */
static bool foresee_index(Sink *sink, GError **error)
{
    g_autoptr(GError) failure = NULL;
    json_auto_t *preview = NULL;
    if (elasticsearch_call(&sink->link, "POST", NULL, &failure,
                           "/_index_template/_simulate_index/%s", sink->target))
        preview = link_parse(&sink->link, NULL);
    else if (failure->code != ERROR_FAILED)
        return error_move(error, &failure);
    json_t *mappings = json_at(preview, "template", "mappings");
    sink->has_unread_template = json_object_size(mappings) == 0;
    sink->mapping = mapping_new(mappings);
    return detect_routing(sink, error);
}

static bool connect_sink(Sink *sink, const SinkSetup *setup, GError **error)
{
    Endpoint *endpoint = &sink->endpoint;
    if (!endpoint_init(endpoint, setup, error) || !endpoint_add_api_key(endpoint, error) ||
        !endpoint_option(endpoint, "routing", &sink->routing_field, error))
        return false;
    sink->link = link_open(endpoint);
    json_auto_t *description = NULL;
    bool is_only_index = true;
    if (!elasticsearch_describe(sink, &description, &sink->index, &is_only_index, error))
        return false;
    if (!description)
        sink->index = g_uri_unescape_string(endpoint->name, NULL);
    sink->escaped_index = g_uri_escape_string(sink->index, NULL, true);
    sink->target = g_strdup(is_only_index ? endpoint->name : sink->escaped_index);
    sink->identity = g_strconcat("elasticsearch:", sink->index, NULL);
    sink->view = g_strdup(sink->target);
    sink->purge_target = g_strdup(sink->target);
    sink->max_page_size = USUAL_MAX_PAGE_SIZE;
    sink->was_empty = !description;
    if (!description)
        return foresee_index(sink, error);
    sink->mapping = mapping_new(json_at(description, "mappings"));
    return follow_index(sink, description, error);
}

static void elasticsearch_close(Sink *sink)
{
    link_close(&sink->link);
    mapping_free(sink->mapping);
    g_free(sink->index);
    g_free(sink->escaped_index);
    g_free(sink->target);
    g_free(sink->view);
    g_free(sink->purge_target);
    g_free(sink->identity);
    g_free(sink->uuid);
    endpoint_clear(&sink->endpoint);
    g_free(sink);
}

static Sink *elasticsearch_open(const SinkSetup *setup, GError **error)
{
    Sink *sink = g_new0(Sink, 1);
    if (!connect_sink(sink, setup, error)) {
        elasticsearch_close(sink);
        return NULL;
    }
    unsigned writers = sink->endpoint.writer_count;
    sink->info.schema = mapping_schema(sink->mapping);
    sink->info.identity = sink->identity;
    sink->info.writer_count = writers > 0 ? writers : sink->endpoint.usual_writer_count;
    sink->info.stores_as_encoded = true;
    sink->info.batch_documents = 2000;
    sink->info.batch_bytes = 1 * MIB;
    return sink;
}

static const SinkInfo *elasticsearch_info(const Sink *sink)
{
    return &sink->info;
}

static bool elasticsearch_encode(Sink *sink, const Document *document, Buffer *out, GError **error)
{
    if (document->id.length > MAX_ID_BYTES)
        return error_set(error, ERROR_FAILED,
                         "its id has %zu bytes, and Elasticsearch takes no more than %d",
                         document->id.length, MAX_ID_BYTES);
    if (document->id.data && document->id.length == 0)
        return error_set(error, ERROR_FAILED, "its id is empty");
    for (size_t i = 0; document->is_atomic_update && i < document->field_count; i++) {
        const Value *items;
        if (value_items(&document->fields[i].value, &items) > 0 && items[0].type == VALUE_MAP)
            return error_set(error, ERROR_FAILED,
                             "field \"%s\" is an atomic update, which only Solr takes",
                             document->fields[i].name->text.data);
    }
    return mapping_encode(sink->mapping, document, out, error);
}

/* A serverless project merges by itself, and says that the call is gone. */
static bool optimize(Sink *sink, GError **error)
{
    Link *link = &sink->link;
    g_autoptr(GError) failure = NULL;
    if (!elasticsearch_call(link, "POST", NULL, &failure, "/%s/_forcemerge?max_num_segments=1",
                            sink->target))
        return link->status == 410 || error_move(error, &failure);
    return elasticsearch_check_shards(link, error) && elasticsearch_refresh(sink, link, error);
}

static bool elasticsearch_commit(Sink *sink, CommitKind kind, GError **error)
{
    Link *link = &sink->link;
    if (!elasticsearch_ensure_index(sink, link, error) || !elasticsearch_check_index(sink, error) ||
        !elasticsearch_refresh(sink, link, error))
        return false;
    elasticsearch_end_lull(sink);
    if (kind == COMMIT_OPTIMIZE && !optimize(sink, error))
        return false;
    if (kind != COMMIT_VISIBLE && sink->info.confirms_only_on_commit)
        return elasticsearch_call(link, "POST", NULL, error, "/%s/_flush", sink->target) &&
               elasticsearch_check_shards(link, error);
    return true;
}

static const OptionSpec options[] = {
    ENDPOINT_OPTIONS,
    {"apiKey", "In place of user and password; by default dihd.sink.apiKey.", false},
    {"routing", "The field whose value chooses a document's shard; by default its id.", false},
    {0},
};

const SinkDriver elasticsearch_sink = {
    .name = "elasticsearch",
    .options = options,
    .open = elasticsearch_open,
    .info = elasticsearch_info,
    .close = elasticsearch_close,
    .has_moved = elasticsearch_has_moved,
    .encode = elasticsearch_encode,
    .open_writer = elasticsearch_open_writer,
    .close_writer = elasticsearch_close_writer,
    .send = elasticsearch_send,
    .commit = elasticsearch_commit,
    .expect_many = elasticsearch_begin_lull,
    .get_ahead_of_commit = elasticsearch_get_ahead_of_commit,
    .take_fence = elasticsearch_take_fence,
    .sweep = elasticsearch_sweep,
    .count = elasticsearch_count,
    .list = elasticsearch_list,
    .take_mark = elasticsearch_take_mark,
    .holds_mark = elasticsearch_holds_mark,
    .make_spare = elasticsearch_make_spare,
    .promote = elasticsearch_promote,
};
