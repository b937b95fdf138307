#include "sinks/solr/client.h"

#include "base/clock.h"
#include "base/form.h"
#include "sinks/json_scan.h"

enum { SHUN_MS = 30000, ADVERTISED_CONNECT_TIMEOUT_MS = 2000 };

static GHashTable *new_shunned(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

SolrClient solr_client_open(const Endpoint *endpoint)
{
    return (SolrClient){
        .link = link_open(endpoint), .name = endpoint->name, .shunned = new_shunned()};
}

void solr_client_join(SolrClient *client, Cluster *cluster)
{
    cluster_unref(client->cluster);
    client->cluster = cluster_ref(cluster);
    client->name = cluster->collection;
    client->is_cluster_stale = false;
}

void solr_client_close(SolrClient *client)
{
    link_close(&client->link);
    cluster_unref(client->cluster);
    g_clear_pointer(&client->shunned, g_hash_table_unref);
}

Params *solr_params_of(const char *const *texts, size_t count)
{
    Params *params = params_new();
    for (size_t i = 0; i + 1 < count; i += 2)
        if (texts[i + 1])
            params_add(params, texts[i], texts[i + 1]);
    return params;
}

/* Whether the server is to blame, and not the request, so that another server may do better. */
static bool is_unavailable(const Link *link, const GError *failure)
{
    return error_is(failure, ERROR_TRANSIENT) && link->status != 429 && link->status != 500;
}

/* What a cluster advertises may, from here, be another server or none. */
static bool is_wrong_address(const Link *link, const GError *failure)
{
    return link->status == 404 || (link->status == 0 && !error_is(failure, ERROR_ABORTED));
}

static bool may_send_again(const Link *link, const HttpRequest *request)
{
    return !request->never_repeat || !http_was_sent(link->client) || link->status == 404;
}

static bool send_to_node(SolrClient *client, HttpRequest request, GError **error)
{
    bool is_given = client->node == 0 || !client->cluster;
    const char *server =
        is_given ? client->link.endpoint->server_url : client->cluster->node_urls[client->node - 1];
    g_autofree char *url = g_strconcat(server, request.url, NULL);
    request.url = url;
    request.connect_timeout_ms = is_given ? 0 : ADVERTISED_CONNECT_TIMEOUT_MS;
    return link_send(&client->link, request, error);
}

bool solr_client_send(SolrClient *client, HttpRequest request, GError **error)
{
    size_t node_count = 1 + (client->cluster ? client->cluster->node_count : 0);
    client->node %= node_count;
    for (size_t tried = 1;; tried++) {
        g_autoptr(GError) failure = NULL;
        if (send_to_node(client, request, &failure))
            return true;
        if (client->node > 0 && is_wrong_address(&client->link, failure))
            failure->code = ERROR_TRANSIENT;
        if (!is_unavailable(&client->link, failure))
            return error_move(error, &failure);
        client->node = (client->node + 1) % node_count;
        client->is_cluster_stale = client->cluster != NULL;
        if (tried == node_count || !may_send_again(&client->link, &request))
            return error_move(error, &failure);
    }
}

HttpRequest solr_form_request(const char *url, const Params *params, Buffer *form)
{
    form_write(form, params);
    buffer_add_string(form,
                      "&wt=json&indent=off&omitHeader=false&echoParams=none&expandMacros=false");
    return (HttpRequest){
        .url = url, .content_type = "application/x-www-form-urlencoded", .body = buffer_text(form)};
}

/* A search that meets a limit still answers 200, and its cursor may skip documents. */
static bool check_whole(Link *link, GError **error)
{
    Text header = json_scan_member(link_reply(link), "responseHeader");
    Text is_partial = json_scan_member(header, "partialResults");
    return !is_partial.data || text_equal(is_partial, text_of("false")) ||
           error_set(
               error, ERROR_FAILED,
               "%s gave only part of its results; in solrconfig.xml, move limits such as "
               "timeAllowed and shards.tolerant from the handler's invariants to its defaults",
               link->url);
}

bool solr_client_query(SolrClient *client, const char *handler, const Params *params,
                       GError **error)
{
    g_auto(Buffer) form = {0};
    /* With one shard, the replica that is asked would answer by itself, whatever is preferred. */
    if (!client->cluster || cluster_may_lag(client->cluster))
        buffer_add_string(&form, "shards.preference=replica.leader:true&shortCircuit=false&");
    g_autofree char *path = g_strconcat("/", client->name, handler, NULL);
    return solr_client_send(client, solr_form_request(path, params, &form), error) &&
           check_whole(&client->link, error);
}

json_t *solr_client_admin(SolrClient *client, const char *resource, const Params *params,
                          bool changes, GError **error)
{
    g_auto(Buffer) path = {0};
    buffer_add_format(&path, "/admin/%s?wt=json&", resource);
    form_write(&path, params);
    HttpRequest request = {.url = buffer_text(&path).data,
                           .never_repeat = changes,
                           .silence_timeout_ms = changes ? LINK_LONG_SILENCE_MS : 0};
    return solr_client_send(client, request, error) ? link_parse(&client->link, error) : NULL;
}

bool solr_client_learn_cluster(SolrClient *client, const char *collection,
                               const char *callable_prefix, GError **error)
{
    g_autoptr(Params) params = solr_params("action", "CLUSTERSTATUS", "collection", collection);
    json_auto_t *status = solr_client_admin(client, "collections", params, false, error);
    Cluster *cluster = status ? cluster_read(status, collection, callable_prefix, error) : NULL;
    if (!cluster)
        return false;
    solr_client_join(client, cluster);
    cluster_unref(cluster);
    return true;
}

bool solr_client_refresh(SolrClient *client, GError **error)
{
    return !client->is_cluster_stale ||
           solr_client_learn_cluster(client, client->cluster->collection,
                                     client->cluster->callable_prefix, error);
}

bool solr_client_reaches_leader(const SolrClient *client, size_t shard)
{
    if (!client->cluster)
        return true;
    const char *url = client->cluster->shards[shard].leader_url;
    const int64_t *until_ms = url ? g_hash_table_lookup(client->shunned, url) : NULL;
    return url && (!until_ms || *until_ms <= clock_now_ms());
}

/* Sets `is_final` unless another node should be given the same update. */
static bool update_leader(SolrClient *client, const char *leader_url, HttpRequest request,
                          bool *is_final, GError **error)
{
    g_autofree char *url = g_strconcat(leader_url, request.url, NULL);
    g_autoptr(GError) failure = NULL;
    request.url = url;
    request.connect_timeout_ms = ADVERTISED_CONNECT_TIMEOUT_MS;
    *is_final = true;
    if (link_send(&client->link, request, &failure))
        return true;
    if (is_wrong_address(&client->link, failure) || is_unavailable(&client->link, failure)) {
        int64_t until_ms = clock_now_ms() + SHUN_MS;
        g_hash_table_insert(client->shunned, g_strdup(leader_url),
                            g_memdup2(&until_ms, sizeof until_ms));
        client->is_cluster_stale = true;
        *is_final = !may_send_again(&client->link, &request);
    }
    return *is_final ? error_move(error, &failure) : false;
}

bool solr_client_update(SolrClient *client, SolrUpdate update, GError **error)
{
    g_autofree char *handler = g_strconcat("/update?wt=json&indent=off&", update.query, NULL);
    HttpRequest request = {.url = handler,
                           .content_type = update.is_javabin ? "application/javabin" : MEDIA_JSON,
                           .body = update.body,
                           .never_repeat = update.at_most_once,
                           .silence_timeout_ms = update.is_slow ? LINK_LONG_SILENCE_MS : 0};
    client->went_to_leader = false;
    if (client->cluster && solr_client_reaches_leader(client, update.shard)) {
        const char *leader_url = client->cluster->shards[update.shard].leader_url;
        bool succeeded = update_leader(client, leader_url, request, &client->went_to_leader, error);
        if (client->went_to_leader)
            return succeeded;
    } else if (client->cluster && client->cluster->callable_prefix) {
        client->is_cluster_stale |= !client->cluster->shards[update.shard].leader_url;
    }
    g_autofree char *path = g_strconcat("/", client->name, handler, NULL);
    request.url = path;
    return solr_client_send(client, request, error);
}
