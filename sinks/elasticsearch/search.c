/* Counts, lists and sweeps. With a fence, each shard is asked by itself. */
#include "sinks/elasticsearch/lucene.h"
#include "sinks/elasticsearch/purge.h"
#include "sinks/elasticsearch/scroll.h"

enum { DOCUMENTS_PER_PAGE = 500, IDS_PER_PAGE = 10000 };

typedef bool (*PartVisitor)(Sink *sink, json_t *query, const char *options, void *data,
                            GError **error);

static bool visit_parts(Sink *sink, Selection selection, PartVisitor visit, void *data,
                        GError **error)
{
    if (!elasticsearch_check_index(sink, error))
        return false;
    json_auto_t *query = lucene_translate(selection.query);
    const Fence *fence = selection.fence;
    if (!fence)
        return !sink->exists || visit(sink, query, "", data, error);
    for (size_t shard = 0; shard < fence->shard_count; shard++) {
        json_auto_t *older =
            json_pack("{s:{s:[O, {s:{s:{s:I}}}]}}", "bool", "filter", query, "range", "_seq_no",
                      "lte", (json_int_t)fence->max_seq_nos[shard]);
        g_autofree char *options = g_strdup_printf("&preference=_shards:%zu", shard);
        if (fence->max_seq_nos[shard] >= 0 && !visit(sink, older, options, data, error))
            return false;
    }
    return true;
}

bool elasticsearch_add_count(const Sink *sink, Link *link, json_t *query, const char *options,
                             int64_t *count, GError **error)
{
    json_t *body = json_pack("{s:o}", "query", elasticsearch_confine(sink, query));
    if (!elasticsearch_call(link, "POST", body, error, "/%s/_count?pretty=false%s", sink->view,
                            options) ||
        !elasticsearch_check_shards(link, error))
        return false;
    *count += json_scan_integer(json_scan_member(link_reply(link), "count"));
    return true;
}

static bool count_part(Sink *sink, json_t *query, const char *options, void *count, GError **error)
{
    return elasticsearch_add_count(sink, &sink->link, query, options, count, error);
}

bool elasticsearch_count(Sink *sink, Selection selection, int64_t *count, GError **error)
{
    *count = 0;
    return visit_parts(sink, selection, count_part, count, error);
}

static bool sweep_part(Sink *sink, json_t *query, const char *options, void *spared, GError **error)
{
    json_auto_t *doomed = json_pack("{s:{s:O, s:{s:{s:O}}}}", "bool", "filter", query, "must_not",
                                    "ids", "values", spared);
    return purge_matches(sink, &sink->link, doomed, options, error);
}

bool elasticsearch_sweep(Sink *sink, Selection selection, const Text *spared, size_t spared_count,
                         GError **error)
{
    if (!elasticsearch_unblock(sink, &sink->link, error) ||
        !elasticsearch_check_negation(sink, &sink->link, selection.query, error))
        return false;
    json_auto_t *ids = json_array();
    for (size_t i = 0; i < spared_count; i++)
        json_array_append_new(ids, json_stringn(spared[i].data, spared[i].length));
    return visit_parts(sink, selection, sweep_part, ids, error);
}

typedef struct {
    bool with_stored_fields;
    ListVisitor visit;
    void *data;
} Walk;

/* A connection of its own leaves the visitor free to use the sink's. */
static bool list_part(Sink *sink, json_t *query, const char *options, void *data, GError **error)
{
    const Walk *walk = data;
    g_auto(Link) link = link_open(&sink->endpoint);
    g_auto(Scroll) scroll = {0};
    ScrollRequest request = {query, options,
                             walk->with_stored_fields ? DOCUMENTS_PER_PAGE : IDS_PER_PAGE,
                             walk->with_stored_fields};
    if (!scroll_open(&scroll, sink, &link, request, error))
        return false;
    do {
        for (Hit hit; scroll_next_hit(&scroll, &hit);) {
            Listed listed = {hit.id, hit.seq_no + 1, hit.source};
            if (!walk->visit(walk->data, &listed, error))
                return false;
        }
        if (scroll_has_ended(&scroll))
            return true;
    } while (scroll_turn_page(&scroll, error));
    return false;
}

bool elasticsearch_list(Sink *sink, Selection selection, bool with_stored_fields, ListVisitor visit,
                        void *data, GError **error)
{
    return elasticsearch_check_negation(sink, &sink->link, selection.query, error) &&
           visit_parts(sink, selection, list_part, &(Walk){with_stored_fields, visit, data}, error);
}
