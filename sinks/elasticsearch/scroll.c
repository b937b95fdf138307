#include "sinks/elasticsearch/scroll.h"

#define SCROLL_LIFE "10m"
#define PAGE_FILTER                                                                                \
    "filter_path=_scroll_id,_shards,timed_out,error,hits.hits._id,hits.hits._routing,"             \
    "hits.hits._seq_no,hits.hits._primary_term,hits.hits._source"

static bool begin_page(Scroll *scroll, GError **error)
{
    arena_reset(scroll->arena);
    Text reply = link_reply(scroll->link);
    Text id = json_scan_text(json_scan_member(reply, "_scroll_id"), scroll->arena);
    g_free(scroll->id);
    scroll->id = g_strndup(id.data, id.length);
    scroll->hits = json_scan_enter_member(json_scan_member(reply, "hits"), "hits");
    scroll->hit_count = 0;
    return elasticsearch_check_shards(scroll->link, error);
}

bool scroll_open(Scroll *scroll, const Sink *sink, Link *link, ScrollRequest request,
                 GError **error)
{
    size_t page_size = MIN(request.page_size, (size_t)sink->max_page_size);
    *scroll = (Scroll){.link = link, .arena = arena_new(), .page_size = page_size};
    json_t *search =
        json_pack("{s:o, s:I, s:s, s:b, s:b}", "query", elasticsearch_confine(sink, request.query),
                  "size", (json_int_t)page_size, "sort", "_doc", "seq_no_primary_term", true,
                  "_source", request.with_source);
    return elasticsearch_call(link, "POST", search, error,
                              "/%s/_search?scroll=" SCROLL_LIFE
                              "&allow_partial_search_results=false&" PAGE_FILTER "%s",
                              sink->view, request.options) &&
           begin_page(scroll, error);
}

void scroll_close(Scroll *scroll)
{
    if (scroll->id)
        elasticsearch_call(scroll->link, "DELETE", json_pack("{s:s}", "scroll_id", scroll->id),
                           NULL, "/_search/scroll");
    g_free(scroll->id);
    g_clear_pointer(&scroll->arena, arena_free);
}

bool scroll_next_hit(Scroll *scroll, Hit *hit)
{
    Text item;
    if (!json_scan_next(&scroll->hits, &item))
        return false;
    scroll->hit_count++;
    *hit = (Hit){.seq_no = -1};
    JsonScan members = json_scan_enter(item);
    for (Text key, value; json_scan_next_pair(&members, &key, &value);) {
        if (json_scan_is(key, "_id"))
            hit->id = text_copy(scroll->arena, json_scan_text(value, scroll->arena));
        else if (json_scan_is(key, "_routing"))
            hit->routing = json_scan_text(value, scroll->arena);
        else if (json_scan_is(key, "_seq_no"))
            hit->seq_no = json_scan_integer(value);
        else if (json_scan_is(key, "_primary_term"))
            hit->primary_term = json_scan_integer(value);
        else if (json_scan_is(key, "_source"))
            hit->source = value;
    }
    return true;
}

bool scroll_has_ended(const Scroll *scroll)
{
    return scroll->hit_count < scroll->page_size;
}

/* A node that restarts forgets its scrolls, and the caller can begin again. */
bool scroll_turn_page(Scroll *scroll, GError **error)
{
    json_t *next = json_pack("{s:s, s:s?}", "scroll", SCROLL_LIFE, "scroll_id", scroll->id);
    if (elasticsearch_call(scroll->link, "POST", next, error, "/_search/scroll?" PAGE_FILTER))
        return begin_page(scroll, error);
    if (scroll->link->status == 404)
        (*error)->code = ERROR_TRANSIENT;
    return false;
}
