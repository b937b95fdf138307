/* Which index a name stands for, and how far each of its shards has come. */
#include "sinks/elasticsearch/elasticsearch.h"

static const char *find_write_index(json_t *indexes, const char *alias)
{
    for (void *at = json_object_iter(indexes); at; at = json_object_iter_next(indexes, at)) {
        json_t *choice = json_at(json_object_iter_value(at), "aliases", alias, "is_write_index");
        if (choice ? json_is_true(choice) : json_object_size(indexes) == 1)
            return json_object_iter_key(at);
    }
    return NULL;
}

bool elasticsearch_describe(Sink *sink, json_t **description, char **index, bool *is_only_index,
                            GError **error)
{
    g_autoptr(GError) failure = NULL;
    *description = NULL;
    *index = NULL;
    if (!elasticsearch_call(&sink->link, "GET", NULL, &failure, "/%s", sink->endpoint.name))
        return elasticsearch_failed_with(&sink->link, "index_not_found_exception") ||
               error_move(error, &failure);
    json_auto_t *indexes = link_parse(&sink->link, error);
    if (!indexes)
        return false;
    g_autofree char *name = g_uri_unescape_string(sink->endpoint.name, NULL);
    const char *found = find_write_index(indexes, name);
    if (json_at(json_object_iter_value(json_object_iter(indexes)), "data_stream"))
        return error_set(error, ERROR_FAILED,
                         "\"%s\" is a data stream, in which no document can be replaced; name an "
                         "index or an alias",
                         name);
    if (!found)
        return error_set(error, ERROR_FAILED,
                         "\"%s\" is neither an index nor an alias with one index to write to; name "
                         "one, or set is_write_index",
                         name);
    *description = json_incref(json_at(indexes, found));
    sink->has_own_block = elasticsearch_take_block_mark(found, *description);
    *index = g_strdup(found);
    *is_only_index = json_object_size(indexes) == 1;
    return true;
}

bool elasticsearch_alias_routes(json_t *alias)
{
    return json_at(alias, "index_routing") || json_at(alias, "search_routing");
}

json_t *elasticsearch_confine(const Sink *sink, json_t *query)
{
    return json_pack("{s:{s:[{s:{s:s}}, O]}}", "bool", "filter", "term", "_index", sink->index,
                     query);
}

static size_t read_number(json_t *settings, const char *name, size_t usual)
{
    const char *text = json_string_at(settings, name);
    return text ? g_ascii_strtoull(text, NULL, 10) : usual;
}

void elasticsearch_adopt(Sink *sink, json_t *description)
{
    json_t *settings = json_at(description, "settings", "index");
    g_free(sink->uuid);
    sink->uuid = g_strdup(json_string_at(settings, "uuid"));
    sink->shard_count = read_number(settings, "number_of_shards", 1);
    sink->max_page_size = read_number(settings, "max_result_window", USUAL_MAX_PAGE_SIZE);
    sink->lull = elasticsearch_read_lull(settings);
    sink->exists = true;
}

bool elasticsearch_has_moved(Sink *sink, bool *moved, GError **error)
{
    json_auto_t *description = NULL;
    g_autofree char *index = NULL;
    bool is_only_index;
    if (!elasticsearch_describe(sink, &description, &index, &is_only_index, error))
        return false;
    if (!index) {
        *moved = sink->exists;
        return true;
    }
    const char *uuid = json_string_at(description, "settings", "index", "uuid");
    *moved = !g_str_equal(index, sink->index) || (sink->uuid && g_strcmp0(uuid, sink->uuid) != 0);
    if (!*moved)
        elasticsearch_adopt(sink, description);
    return true;
}

bool elasticsearch_check_index(Sink *sink, GError **error)
{
    bool moved;
    if (!elasticsearch_has_moved(sink, &moved, error))
        return false;
    return !moved || error_set(error, ERROR_FAILED,
                               "\"%s\" was moved, removed or made anew while dihd wrote to it; run "
                               "the job again",
                               sink->endpoint.name);
}

/* Documents have been encoded as if for an empty mapping, and dihd's own fields would overrule the
 * site's wishes for good. */
static bool check_template(const Sink *sink, Link *link, GError **error)
{
    if (!elasticsearch_call(link, "GET", NULL, error, "/%s/_mapping", sink->target))
        return false;
    json_auto_t *reply = link_parse(link, error);
    json_t *mappings = json_at(reply, sink->index, "mappings");
    if (json_at(mappings, "dynamic") || json_array_size(json_at(mappings, "dynamic_templates")) > 0)
        return error_set(error, ERROR_FAILED,
                         "index \"%s\" has now been made, by a template that dihd could not read "
                         "beforehand; run the job again to follow its mapping",
                         sink->index);
    return reply != NULL;
}

bool elasticsearch_ensure_index(Sink *sink, Link *link, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (sink->exists)
        return elasticsearch_unblock(sink, link, error);
    if (!elasticsearch_call(link, "PUT", NULL, &failure, "/%s", sink->target) &&
        !elasticsearch_failed_with(link, "resource_already_exists_exception"))
        return error_move(error, &failure);
    if (sink->has_unread_template && !check_template(sink, link, error))
        return false;
    sink->exists = true;
    return true;
}

static json_t *find_primary(json_t *copies)
{
    for (size_t i = 0; i < json_array_size(copies); i++)
        if (json_is_true(json_at(json_array_get(copies, i), "routing", "primary")))
            return json_array_get(copies, i);
    return NULL;
}

static json_t *read_positions(Sink *sink, GError **error)
{
    json_auto_t *stats = link_parse(&sink->link, error);
    if (!stats)
        return NULL;
    json_t *count = json_at(stats, "indices", sink->index, "primaries", "docs", "count");
    sink->was_empty = count && json_integer_value(count) == 0;
    json_auto_t *positions = json_array();
    for (size_t shard = 0; shard < sink->shard_count; shard++) {
        g_autofree char *number = g_strdup_printf("%zu", shard);
        json_t *primary = find_primary(json_at(stats, "indices", sink->index, "shards", number));
        if (json_array_append(positions, json_at(primary, "seq_no", "max_seq_no")) != 0) {
            error_set(error, ERROR_TRANSIENT, "shard %zu of \"%s\" has no active primary", shard,
                      sink->index);
            return NULL;
        }
    }
    return json_incref(positions);
}

/* An array of each primary's highest sequence number. It is empty if there is no index, and NULL
 * where statistics are not for this user, as on some hosted plans. */
static bool find_positions(Sink *sink, json_t **positions, GError **error)
{
    g_autoptr(GError) failure = NULL;
    *positions = NULL;
    if (!elasticsearch_check_index(sink, error))
        return false;
    if (!sink->exists) {
        *positions = json_array();
        return true;
    }
    if (!elasticsearch_call(&sink->link, "GET", NULL, &failure, "/%s/_stats/docs?level=shards",
                            sink->target))
        return link_was_denied(&sink->link) || error_move(error, &failure);
    *positions = read_positions(sink, error);
    return *positions != NULL;
}

bool elasticsearch_take_fence(Sink *sink, const Fence **fence, GError **error)
{
    json_auto_t *positions = NULL;
    *fence = NULL;
    if (!find_positions(sink, &positions, error))
        return false;
    if (!positions)
        return true;
    Fence *taken = arena_array(sink->endpoint.arena, Fence, 1);
    taken->shard_count = json_array_size(positions);
    taken->max_seq_nos = arena_array(sink->endpoint.arena, int64_t, taken->shard_count);
    for (size_t i = 0; i < taken->shard_count; i++)
        taken->max_seq_nos[i] = json_integer_value(json_array_get(positions, i));
    *fence = taken;
    return true;
}

bool elasticsearch_take_mark(Sink *sink, char **mark, GError **error)
{
    json_t *positions = NULL;
    if (!find_positions(sink, &positions, error))
        return false;
    json_auto_t *description =
        json_pack("{s:s?, s:o?}", "uuid", sink->uuid, "positions", positions);
    *mark = json_dumps(description, JSON_COMPACT);
    return true;
}

/* A new index has a new UUID. One that was restored in place keeps it, but has gone back. */
bool elasticsearch_holds_mark(Sink *sink, const char *mark, bool *holds, GError **error)
{
    json_auto_t *positions = NULL;
    if (!find_positions(sink, &positions, error))
        return false;
    json_auto_t *then = json_loads(mark, 0, NULL);
    *holds = then && g_strcmp0(json_string_at(then, "uuid"), sink->uuid) == 0;
    for (size_t i = 0; i < json_array_size(positions); i++) {
        json_t *earlier = json_array_get(json_at(then, "positions"), i);
        if (earlier &&
            json_integer_value(json_array_get(positions, i)) < json_integer_value(earlier))
            *holds = false;
    }
    return true;
}
