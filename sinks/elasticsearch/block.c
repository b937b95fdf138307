/* Closes an index to writers for the moment that a rebuild takes to clone it. An alias marks the
 * block as dihd's, so that the next writer can lift one that a crash has left. */
#include "sinks/elasticsearch/elasticsearch.h"

#define MARK_SUFFIX "_switching"

static bool set_block(const Sink *sink, Link *link, json_t *value, GError **error)
{
    return elasticsearch_call(link, "PUT", json_pack("{s:o}", "index.blocks.write", value), error,
                              "/%s/_settings", sink->target);
}

static bool call_on_mark(const Sink *sink, Link *link, const char *method, GError **error)
{
    return elasticsearch_call(link, method, NULL, error, "/%s/_alias/%s" MARK_SUFFIX,
                              sink->escaped_index, sink->escaped_index);
}

bool elasticsearch_take_block_mark(const char *index, json_t *description)
{
    g_autofree char *mark = g_strconcat(index, MARK_SUFFIX, NULL);
    return json_object_del(json_at(description, "aliases"), mark) == 0;
}

bool elasticsearch_block(Sink *sink, json_t *description, GError **error)
{
    if (g_strcmp0(json_string_at(description, "settings", "index", "blocks", "write"), "true") == 0)
        return true;
    if (!call_on_mark(sink, &sink->link, "PUT", error))
        return false;
    sink->has_own_block = true;
    return set_block(sink, &sink->link, json_true(), error);
}

bool elasticsearch_unblock(Sink *sink, Link *link, GError **error)
{
    if (!sink->has_own_block)
        return true;
    if (!set_block(sink, link, json_null(), error))
        return error_wrap(error, "lifting the write block that a rebuild left");
    call_on_mark(sink, link, "DELETE", NULL); /* another writer may have been quicker */
    sink->has_own_block = false;
    return true;
}
