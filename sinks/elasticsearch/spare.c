/* Makes a second index like the live one, and moves the live one's aliases to it. */
#include "sinks/elasticsearch/elasticsearch.h"
#include "sinks/json_scan.h"

/* What the server sets by itself, and what would keep an import out. */
static const char *const own_settings[] = {
    "uuid",   "version", "provided_name", "creation_date",         "blocks",
    "resize", "history", "remote_store",  "verified_before_close", NULL,
};

static json_t *copy_definition(json_t *live)
{
    json_t *settings = json_deep_copy(json_at(live, "settings", "index"));
    for (const char *const *name = own_settings; *name; name++)
        json_object_del(settings, *name);
    json_object_del(json_at(settings, "routing", "allocation"), "initial_recovery");
    return json_pack("{s:{s:o*}, s:O*}", "settings", "index", settings, "mappings",
                     json_at(live, "mappings"));
}

/* A file of the conf folder with "settings", "mappings" or both. */
static json_t *load_definition(const Sink *sink, const char *file, GError **error)
{
    if (g_path_is_absolute(file) || strstr(file, "..")) {
        error_set(error, ERROR_REQUEST, "spare.mapping must name a file in the conf folder");
        return NULL;
    }
    g_autofree char *path =
        g_build_filename(sink->endpoint.setup->scope->job->conf_dir, file, NULL);
    g_autofree char *text = NULL;
    g_autoptr(GError) failure = NULL;
    json_error_t problem;
    if (!g_file_get_contents(path, &text, NULL, &failure)) {
        error_set(error, ERROR_REQUEST, "spare.mapping: %s", failure->message);
        return NULL;
    }
    json_auto_t *definition =
        json_loads(text + (g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0), 0, &problem);
    if (!definition)
        error_set(error, ERROR_CONFIG, "%s (%s:%d)", problem.text, file, problem.line);
    else if (!json_is_object(definition))
        error_set(error, ERROR_CONFIG, "%s must hold an object with \"mappings\" or \"settings\"",
                  file);
    else
        return json_incref(definition);
    return NULL;
}

static json_t *define_spare(const Sink *sink, json_t *live, GError **error)
{
    const char *choice = endpoint_parameter(&sink->endpoint, "spare.mapping");
    if (g_strcmp0(choice, "templates") == 0)
        return json_object();
    json_auto_t *definition = copy_definition(live);
    json_auto_t *chosen = choice ? load_definition(sink, choice, error) : json_object();
    if (!chosen)
        return NULL;
    json_object_update(definition, chosen);
    return json_incref(definition);
}

/* Every alias moves to the spare, so what this one hides would be lost to the others. */
static bool check_hides_nothing(Sink *sink, json_t *filter, GError **error)
{
    Link *link = &sink->link;
    if (!elasticsearch_refresh(sink, link, error) ||
        !elasticsearch_call(link, "POST",
                            json_pack("{s:{s:{s:O}}}", "query", "bool", "must_not", filter), error,
                            "/%s/_count?terminate_after=1", sink->escaped_index) ||
        !elasticsearch_check_shards(link, error))
        return false;
    return json_scan_integer(json_scan_member(link_reply(link), "count")) == 0 ||
           error_set(error, ERROR_FAILED,
                     "alias \"%s\" shows only some of the documents of \"%s\", and a rebuild "
                     "would lose the others; run a full-import or sync in its place",
                     sink->endpoint.name, sink->index);
}

static bool check_alias(Sink *sink, json_t *alias, GError **error)
{
    if (elasticsearch_alias_routes(alias))
        return error_set(error, ERROR_FAILED,
                         "alias \"%s\" has its own routing, and would not find the documents of a "
                         "rebuilt index; run a full-import or sync in its place",
                         sink->endpoint.name);
    return !json_at(alias, "filter") || check_hides_nothing(sink, json_at(alias, "filter"), error);
}

/* `live` is NULL if there is no index yet. */
static bool describe_alias(Sink *sink, json_t **live, GError **error)
{
    g_autofree char *index = NULL;
    bool is_only_index = true;
    if (!elasticsearch_check_index(sink, error) ||
        !elasticsearch_describe(sink, live, &index, &is_only_index, error))
        return false;
    if (!is_only_index)
        return error_set(error, ERROR_FAILED,
                         "alias \"%s\" has several indexes, and a rebuild can replace only one",
                         sink->endpoint.name);
    g_autofree char *name = g_uri_unescape_string(sink->endpoint.name, NULL);
    return check_alias(sink, json_at(*live, "aliases", name), error);
}

/* An index template may have given it the live index's aliases, which would then show each
 * document twice and take no writes. */
static bool create_spare(Sink *sink, json_t *live, const char *name, GError **error)
{
    g_autofree char *index = g_uri_escape_string(name, NULL, true);
    json_t *definition = define_spare(sink, live, error);
    if (!definition || !elasticsearch_call(&sink->link, "PUT", definition, error, "/%s", index))
        return false;

    g_autoptr(GString) aliases = g_string_new(sink->endpoint.name);
    json_t *taken = json_at(live, "aliases");
    for (void *at = json_object_iter(taken); at; at = json_object_iter_next(taken, at))
        g_string_append_uri_escaped(g_string_append_c(aliases, ','), json_object_iter_key(at), NULL,
                                    true);
    g_autoptr(GError) failure = NULL;
    return elasticsearch_call(&sink->link, "DELETE", NULL, &failure, "/%s/_alias/%s", index,
                              aliases->str) ||
           sink->link.status == 404 || error_move(error, &failure);
}

bool elasticsearch_make_spare(Sink *sink, char **url, char **core, GError **error)
{
    json_auto_t *live = NULL;
    if (!describe_alias(sink, &live, error))
        return false;
    const char *ready_made = endpoint_parameter(&sink->endpoint, "spare");
    g_autofree char *name =
        ready_made ? g_strdup(ready_made) : endpoint_spare_name(&sink->endpoint);
    if (!ready_made && !create_spare(sink, live, name, error))
        return false;
    *url = endpoint_sibling_url(&sink->endpoint, name);
    *core = g_steal_pointer(&name);
    return true;
}

/* An alias can take an index's name only by deleting it, so the index is first cloned. That shares
 * its files, and needs it closed to writers for a moment. */
static bool keep_clone(Sink *sink, json_t *live, const char *clone, GError **error)
{
    json_t *settings = json_at(live, "settings", "index");
    json_t *body =
        json_pack("{s:{s:n, s:O*, s:O*}}", "settings", "index.blocks.write",
                  "index.number_of_replicas", json_at(settings, "number_of_replicas"),
                  "index.auto_expand_replicas", json_at(settings, "auto_expand_replicas"));
    if (!elasticsearch_call(&sink->link, "POST", body, error,
                            "/%s/_clone/%s?wait_for_active_shards=1&timeout=4m", sink->target,
                            clone))
        return false;
    json_auto_t *reply = link_parse(&sink->link, NULL);
    return json_is_true(json_at(reply, "shards_acknowledged")) ||
           error_set(error, ERROR_FAILED,
                     "the shards of \"%s\", the old index's copy, did not start", clone);
}

static void add_alias(json_t *actions, const char *index, const char *alias, json_t *options)
{
    json_t *addition = json_pack("{s:s, s:s}", "index", index, "alias", alias);
    json_object_update_missing(addition, options);
    json_array_append_new(actions, json_pack("{s:o}", "add", addition));
}

static bool move_aliases(Sink *sink, json_t *live, const char *name, const Sink *spare,
                         GError **error)
{
    json_t *actions = json_array();
    json_t *aliases = json_at(live, "aliases");
    bool is_alias = json_at(aliases, name) != NULL;
    const char *alias;
    json_t *options;
    json_object_foreach (aliases, alias, options) {
        add_alias(actions, spare->index, alias, options);
        if (is_alias)
            json_array_append_new(actions, json_pack("{s:{s:s, s:s}}", "remove", "index",
                                                     sink->index, "alias", alias));
    }
    if (!is_alias)
        add_alias(actions, spare->index, name, NULL);
    if (live && !is_alias)
        json_array_append_new(actions, json_pack("{s:{s:s}}", "remove_index", "index", name));
    return elasticsearch_call(&sink->link, "POST", json_pack("{s:o}", "actions", actions), error,
                              "/_aliases");
}

bool elasticsearch_promote(Sink *sink, Sink *spare, char **kept, GError **error)
{
    json_auto_t *live = NULL;
    json_auto_t *filled = NULL; /* a ready-made spare may be an alias too */
    if (!describe_alias(spare, &filled, error) || !describe_alias(sink, &live, error))
        return false;
    g_autofree char *name = g_uri_unescape_string(sink->endpoint.name, NULL);
    if (!live || json_at(live, "aliases", name)) {
        if (!move_aliases(sink, live, name, spare, error))
            return false;
        *kept = live ? g_strdup(sink->index) : NULL;
        return true;
    }
    g_autofree char *stem = endpoint_spare_name(&sink->endpoint);
    g_autofree char *clone = g_strconcat(stem, "_old", NULL);
    if (elasticsearch_block(sink, live, error) && keep_clone(sink, live, clone, error) &&
        move_aliases(sink, live, name, spare, error)) {
        *kept = g_steal_pointer(&clone);
        return true;
    }
    /* This must get through even if the job was aborted. */
    http_free(sink->link.client);
    sink->link.client = http_new(NULL);
    elasticsearch_unblock(sink, &sink->link, NULL);
    return false;
}
