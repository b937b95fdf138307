/* Finds out which core or collection stands behind a name. */
#include "sinks/solr/solr.h"

void location_clear(Location *location)
{
    g_free(location->identity);
    g_free(location->life);
    g_free(location->instance_dir);
    g_free(location->cloud_name);
    g_free(location->collection);
    *location = (Location){0};
}

static void locate_by_url(const Sink *sink, Location *location)
{
    location->identity =
        g_strdup_printf("solr:%s/%s", sink->endpoint.server_url, sink->endpoint.name);
}

/* Forgives a user who may write to the index, but not ask about it. */
static bool ask(Sink *sink, const char *resource, const Params *params, json_t **answer,
                GError **error)
{
    g_autoptr(GError) failure = NULL;
    *answer = solr_client_admin(&sink->client, resource, params, false, &failure);
    return *answer || link_was_denied(&sink->client.link) || error_move(error, &failure);
}

/* Each collection of a routed alias passes documents and deletes on to the others. */
static bool check_unrouted(json_t *answer, const char *collections, GError **error)
{
    g_auto(GStrv) names = g_strsplit(collections, ",", 2);
    json_t *aliases = json_at(answer, "aliases");
    const char *alias;
    json_t *list;
    json_object_foreach (aliases, alias, list) {
        if (!names[0] || !json_is_string(list) ||
            !json_at(answer, "properties", alias, "router.name"))
            continue;
        g_auto(GStrv) members = g_strsplit(json_string_value(list), ",", -1);
        if (g_strv_contains((const char *const *)members, names[0]))
            return error_set(
                error, ERROR_FAILED,
                "\"%s\" is a routed alias, whose collections share their documents and "
                "deletes, so dihd fills none of them; use a collection of its own",
                alias);
    }
    return true;
}

static bool locate_collection(Sink *sink, const char *name, Location *location, GError **error)
{
    g_autoptr(Params) params = solr_params("action", "LISTALIASES");
    g_autoptr(GError) failure = NULL;
    json_auto_t *answer = NULL;
    if (!ask(sink, "collections", params, &answer, &failure) && sink->client.link.status != 400)
        return error_move(error, &failure);
    if (!answer) {
        locate_by_url(sink, location);
        return true;
    }
    json_t *aliases = json_at(answer, "aliases");
    const char *collection = name;
    for (size_t hops = 0; hops < json_object_size(aliases) && json_at(aliases, collection); hops++)
        collection = json_string_at(aliases, collection);
    if (!check_unrouted(answer, collection, error))
        return false;
    if (strchr(collection, ','))
        return error_set(error, ERROR_FAILED,
                         "alias \"%s\" stands for several collections (%s); name the one to fill",
                         name, collection);
    location->cloud_name = g_strdup(name);
    location->collection = g_strdup(collection);
    location->identity = g_strconcat("solrcloud:", collection, NULL);
    return true;
}

/* "segments_2f", which counts in base 36. */
static int64_t read_generation(const char *segments_file)
{
    const char *number = segments_file ? strchr(segments_file, '_') : NULL;
    return number ? g_ascii_strtoll(number + 1, NULL, 36) : 0;
}

/* A core takes its data folder with it through a swap or a new name. */
static void locate_core(json_t *core, Location *location)
{
    location->identity = g_strconcat("solr:", json_string_at(core, "dataDir"), NULL);
    location->life = g_strdup(json_string_at(core, "startTime"));
    location->instance_dir = g_strdup(json_string_at(core, "instanceDir"));
    location->generation = read_generation(json_string_at(core, "index", "segmentsFile"));
}

bool solr_locate(Sink *sink, bool with_generation, Location *location, GError **error)
{
    if (sink->layout)
        return locate_collection(sink, sink->location.cloud_name, location, error);
    g_autofree char *name = g_uri_unescape_string(sink->endpoint.name, NULL);
    g_autoptr(Params) params = solr_params("action", "STATUS", "core", name, "indexInfo",
                                           with_generation ? "true" : "false");
    json_auto_t *answer = NULL;
    if (!ask(sink, "cores", params, &answer, error))
        return false;
    json_t *core = json_at(answer, "status", name);
    if (json_at(core, "isLoading"))
        return error_set(error, ERROR_TRANSIENT, "Solr is still loading core \"%s\"", name);
    if (json_at(core, "dataDir") && !json_at(core, "cloud")) {
        locate_core(core, location);
        return true;
    }
    const char *owner = json_string_at(core, "cloud", "collection");
    return locate_collection(sink, owner ? owner : name, location, error);
}

bool solr_locate_again(Sink *sink, bool with_generation, Location *location, GError **error)
{
    if (!solr_locate(sink, with_generation, location, error))
        return false;
    if (!g_str_equal(location->identity, sink->location.identity))
        return error_set(error, ERROR_FAILED,
                         "\"%s\" was swapped, moved or removed while dihd wrote to it; run the job "
                         "again",
                         sink->endpoint.name);
    if (sink->layout && sink->layout->created_ms != 0)
        location->life = g_strdup_printf("%" G_GINT64_FORMAT, sink->layout->created_ms);
    return true;
}

bool solr_has_moved(Sink *sink, bool *moved, GError **error)
{
    g_auto(Location) now = {0};
    if (!solr_locate(sink, false, &now, error))
        return false;
    *moved = g_strcmp0(now.identity, sink->location.identity) != 0;
    return true;
}
