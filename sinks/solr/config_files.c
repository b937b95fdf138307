#include "sinks/solr/config_files.h"

#include "sinks/solr/client.h"

enum { MAX_FOLDER_DEPTH = 16 };

typedef struct {
    SolrClient *client;
    bool is_cluster;
    Arena *arena;
    SolrConfig config;
} Fetch;

static bool check_name(const char *name, GError **error)
{
    if (*name && !strchr(name, '/') && !g_str_equal(name, ".") && !g_str_equal(name, ".."))
        return true;
    return error_set(error, ERROR_FAILED, "Solr lists \"%s\", which is no name for a file", name);
}

static bool holds_watermarks(const char *path, Text content)
{
    const char *key = "last_index_time";
    return g_str_has_suffix(path, ".properties") &&
           memmem(content.data, content.length, key, strlen(key));
}

static void add_file(Fetch *fetch, const char *path, Text content)
{
    SolrConfig *config = &fetch->config;
    config->files = arena_grow(fetch->arena, config->files, config->file_count,
                               &config->file_capacity, sizeof(SolrFile));
    config->files[config->file_count++] =
        (SolrFile){text_copy(fetch->arena, text_of(path)).data, text_copy(fetch->arena, content)};
    config->has_watermarks |= holds_watermarks(path, content);
}

/* Gives a file as it is, and a folder as a list. */
static bool ask_for(Fetch *fetch, const char *path, GError **error)
{
    g_autofree char *name = g_uri_escape_string(fetch->config.name, NULL, true);
    g_autofree char *file = g_uri_escape_string(path, "/", true);
    g_autofree char *url =
        g_strconcat("/", name, "/admin/file?wt=json", *path ? "&file=" : "", file, NULL);
    return solr_client_send(fetch->client, (HttpRequest){.url = url}, error);
}

/* A config set may serve several collections, so its watermarks need not be this one's. */
static bool fetch_file(Fetch *fetch, const char *path, GError **error)
{
    if (!ask_for(fetch, path, error))
        return false;
    Text content = buffer_text(&fetch->client->link.reply);
    if (!fetch->is_cluster || !holds_watermarks(path, content))
        add_file(fetch, path, content);
    return true;
}

static bool fetch_folder(Fetch *fetch, const char *folder, unsigned depth, GError **error)
{
    json_auto_t *listing =
        ask_for(fetch, folder, error) ? link_parse(&fetch->client->link, error) : NULL;
    json_t *files = json_at(listing, "files");
    const char *name;
    json_t *facts;
    json_object_foreach (files, name, facts) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        bool is_folder = json_is_true(json_at(facts, "directory"));
        if (!check_name(name, error) || (!is_folder && !fetch_file(fetch, path, error)) ||
            (is_folder && depth < MAX_FOLDER_DEPTH && !fetch_folder(fetch, path, depth + 1, error)))
            return false;
    }
    return listing != NULL;
}

static json_t *read_znode(Fetch *fetch, const char *path, GError **error)
{
    g_autoptr(Params) params = solr_params("path", path, "detail", "true");
    return solr_client_admin(fetch->client, "zookeeper", params, false, error);
}

static bool fetch_watermark_file(Fetch *fetch, const char *folder, const char *name, GError **error)
{
    g_autofree char *path = g_strconcat(folder, "/", name, NULL);
    json_auto_t *answer = check_name(name, error) ? read_znode(fetch, path, error) : NULL;
    const char *content = json_string_at(answer, "znode", "data");
    if (content && holds_watermarks(name, text_of(content)))
        add_file(fetch, name, text_of(content));
    return answer != NULL;
}

/* The Java handler keeps them under the collection's name, whatever its config set is called. */
static bool fetch_watermarks(Fetch *fetch, GError **error)
{
    g_autofree char *folder = g_strconcat("/configs/", fetch->config.name, NULL);
    g_autoptr(GError) failure = NULL;
    json_auto_t *answer = read_znode(fetch, folder, &failure);
    if (!answer)
        return fetch->client->link.status == 404 || strstr(failure->message, "NoNodeException") ||
               error_move(error, &failure);
    json_t *children = json_at(json_array_get(json_at(answer, "tree"), 0), "children");
    for (size_t i = 0; i < json_array_size(children); i++) {
        const char *name = json_string_at(json_array_get(children, i), "text");
        if (name && g_str_has_suffix(name, ".properties") &&
            !fetch_watermark_file(fetch, folder, name, error))
            return false;
    }
    return true;
}

static Params *list_properties(const char *name, json_t *description)
{
    Params *properties = solr_params("name", name, "config", json_string_at(description, "config"));
    const char *key;
    json_t *value;
    json_object_foreach (description, key, value)
        if (g_str_has_prefix(key, "property.") && json_is_string(value))
            params_set(properties, key + strlen("property."), json_string_value(value));
    return properties;
}

/* Gives the collections of a cluster, or else the cores. */
static json_t *list_indexes(SolrClient *client, bool *is_cluster, GError **error)
{
    g_autoptr(Params) for_cluster = solr_params("action", "CLUSTERSTATUS");
    g_autoptr(Params) for_cores = solr_params("action", "STATUS", "indexInfo", "false");
    g_autoptr(GError) failure = NULL;
    json_auto_t *answer = solr_client_admin(client, "collections", for_cluster, false, &failure);
    *is_cluster = client->link.status != 400;
    if (!*is_cluster)
        answer = solr_client_admin(client, "cores", for_cores, false, error);
    else if (!answer)
        error_move(error, &failure);
    json_t *indexes =
        *is_cluster ? json_at(answer, "cluster", "collections") : json_at(answer, "status");
    if (answer && !indexes)
        error_set(error, ERROR_FAILED, "%s is not Solr's URL, which ends in /solr",
                  client->link.endpoint->server_url);
    return json_incref(indexes);
}

static bool fetch_all(SolrClient *client, SolrConfigVisitor visit, void *data, GError **error)
{
    bool is_cluster;
    json_auto_t *indexes = list_indexes(client, &is_cluster, error);
    const char *name;
    json_t *description;
    json_object_foreach (indexes, name, description) {
        g_autoptr(Arena) arena = arena_new();
        g_autoptr(Params) properties = list_properties(name, description);
        Fetch fetch = {client, is_cluster, arena, {.name = name, .properties = properties}};
        if (!check_name(name, error) || !fetch_folder(&fetch, "", 0, error) ||
            (is_cluster && !fetch_watermarks(&fetch, error)) || !visit(data, &fetch.config, error))
            return error_wrap(error, "\"%s\"", name);
    }
    return indexes != NULL;
}

bool solr_fetch_configs(const char *url, const Params *properties, SolrConfigVisitor visit,
                        void *data, GError **error)
{
    /* An Endpoint's URL ends in the name of an index, though none is called here. */
    g_autofree char *any_index = g_build_path("/", url, "admin", NULL);
    JobVariables variables = {.properties = properties};
    Scope scope = {.job = &variables};
    SinkSetup setup = {.url = any_index, .scope = &scope};
    Endpoint endpoint;
    bool succeeded = endpoint_init(&endpoint, &setup, error);
    if (succeeded) {
        SolrClient client = solr_client_open(&endpoint);
        succeeded = fetch_all(&client, visit, data, error);
        solr_client_close(&client);
    }
    endpoint_clear(&endpoint);
    return succeeded;
}
