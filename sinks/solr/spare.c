/* Makes a second core or collection like the live one, and puts it in that one's place. */
#include "sinks/solr/solr.h"

/* A change that may have been made must not be made again: a second SWAP would undo the first. */
static bool change(Sink *sink, const char *resource, const Params *params, GError **error)
{
    g_autoptr(GError) failure = NULL;
    json_auto_t *answer = solr_client_admin(&sink->client, resource, params, true, &failure);
    if (answer)
        return true;
    if (error_is(failure, ERROR_TRANSIENT) && http_was_sent(sink->client.link.client))
        failure->code = ERROR_FAILED;
    return error_move(error, &failure);
}

/* A core may run on a config set, and only its complaint about a missing file says which. */
static char *find_config_set(Sink *sink)
{
    g_autofree char *path =
        g_strconcat("/", sink->client.name, "/admin/file?wt=json&file=dihd-none", NULL);
    solr_client_send(&sink->client, (HttpRequest){.url = path}, NULL);
    g_autofree char *reason = link_reason(&sink->client.link);
    const char *start = strchr(reason, '[');
    const char *end = start ? strstr(start, "/conf/dihd-none]") : NULL;
    return end ? g_strndup(start + 1, (size_t)(end - start - 1))
               : g_strdup(sink->location.instance_dir);
}

/* Solr tells nobody a core's own properties, but dihd's core has the same ones. Only those that
 * the file uses are passed on: the others may be passwords. */
static void pass_properties(Sink *sink, const char *file, Params *params)
{
    g_autoptr(Params) ask = solr_params("file", file);
    if (!file || !solr_client_query(&sink->client, "/admin/file", ask, NULL))
        return;
    const char *at = link_reply(&sink->client.link).data;
    while ((at = strstr(at, "${"))) {
        at += strlen("${");
        g_autofree char *name = g_strndup(at, strcspn(at, ":}"));
        g_autofree char *parameter = g_strconcat("property.", name, NULL);
        const char *value = params_get(sink->endpoint.setup->scope->job->properties, name);
        /* The names and folders under "solr." are each core's own. */
        if (value && !g_str_has_prefix(name, "solr."))
            params_set(params, parameter, value);
    }
}

static bool create_core(Sink *sink, const char *name, GError **error)
{
    const Endpoint *endpoint = &sink->endpoint;
    g_autofree char *live_name = g_uri_unescape_string(endpoint->name, NULL);
    g_autoptr(Params) ask =
        solr_params("action", "STATUS", "core", live_name, "indexInfo", "false");
    json_auto_t *status = solr_client_admin(&sink->client, "cores", ask, false, error);
    if (!status)
        return false;
    json_t *live = json_at(status, "status", live_name);
    const char *chosen = endpoint_parameter(endpoint, "spare.configSet");
    const char *config = endpoint_parameter(endpoint, "spare.config");
    const char *schema = endpoint_parameter(endpoint, "spare.schema");
    g_autofree char *config_set = chosen ? g_strdup(chosen) : find_config_set(sink);
    g_autoptr(Params) params =
        solr_params("action", "CREATE", "name", name, "configSet", config_set, "config",
                    config || chosen ? config : json_string_at(live, "config"), "schema",
                    schema || chosen ? schema : json_string_at(live, "schema"));
    pass_properties(sink, params_get(params, "config"), params);
    pass_properties(sink, params_get(params, "schema"), params);
    return change(sink, "cores", params, error);
}

static void add_count(Params *params, const char *name, size_t count)
{
    g_autofree char *number = g_strdup_printf("%zu", count);
    params_add(params, name, number);
}

/* A collection's own settings say only how it was made, and miss the replicas added since. */
static void copy_layout(Params *params, const Cluster *cluster)
{
    g_auto(Buffer) names = {0};
    for (size_t i = 0; i < cluster->shard_count; i++)
        buffer_add_format(&names, "%s%s", i > 0 ? "," : "", cluster->shards[i].name);
    if (cluster->is_implicit)
        params_add(params, "shards", buffer_text(&names).data);
    else
        add_count(params, "numShards", cluster->shard_count);
    add_count(params, "nrtReplicas", cluster->replica_counts[REPLICA_NRT]);
    add_count(params, "tlogReplicas", cluster->replica_counts[REPLICA_TLOG]);
    add_count(params, "pullReplicas", cluster->replica_counts[REPLICA_PULL]);
}

static bool create_collection(Sink *sink, const char *name, GError **error)
{
    const char *collection = sink->layout->collection;
    g_autoptr(Params) ask = solr_params("action", "CLUSTERSTATUS", "collection", collection);
    json_auto_t *status = solr_client_admin(&sink->client, "collections", ask, false, error);
    if (!status)
        return false;
    json_t *live = json_at(status, "cluster", "collections", collection);
    const char *chosen = endpoint_parameter(&sink->endpoint, "spare.configSet");
    g_autoptr(Params) params = solr_params(
        "action", "CREATE", "name", name, "waitForFinalState", "true", "collection.configName",
        chosen ? chosen : json_string_at(live, "configName"), "router.name",
        json_string_at(live, "router", "name"), "router.field", sink->layout->route_field);
    copy_layout(params, sink->layout);
    const char *key;
    json_t *value;
    json_object_foreach (live, key, value) {
        if (g_str_has_prefix(key, "property.") && json_is_string(value))
            params_add(params, key, json_string_value(value));
    }
    return change(sink, "collections", params, error);
}

bool solr_make_spare(Sink *sink, char **url, char **core, GError **error)
{
    const char *ready_made = endpoint_parameter(&sink->endpoint, "spare");
    g_autofree char *name =
        ready_made ? g_strdup(ready_made) : endpoint_spare_name(&sink->endpoint);
    if (!ready_made && !(sink->layout ? create_collection : create_core)(sink, name, error))
        return false;
    *url = endpoint_sibling_url(&sink->endpoint, name);
    *core = g_steal_pointer(&name);
    return true;
}

/* An alias hides a collection of its name, so a plain collection is replaced in one step too. */
bool solr_promote(Sink *sink, Sink *spare, char **kept, GError **error)
{
    g_auto(Location) location = {0};
    if (!solr_await_followers(spare, error) || !solr_locate_again(sink, false, &location, error))
        return false;
    g_autofree char *name = g_uri_unescape_string(sink->endpoint.name, NULL);
    g_autofree char *spare_name = g_uri_unescape_string(spare->endpoint.name, NULL);
    g_autoptr(Params) params =
        sink->layout ? solr_params("action", "CREATEALIAS", "name", location.cloud_name,
                                   "collections", spare->location.collection)
                     : solr_params("action", "SWAP", "core", name, "other", spare_name);
    if (!change(sink, sink->layout ? "collections" : "cores", params, error))
        return false;
    *kept = g_strdup(sink->layout ? sink->layout->collection : spare_name);
    return true;
}
