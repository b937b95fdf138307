/* Spares an index that is being filled from empty the refreshes that no search asks for.
 *
 * Each refresh writes a small segment for each writer. Past ten of them OpenSearch merges, at a
 * throttled rate, and a commit waits seconds for that. An index stops refreshing by itself once it
 * has had no search for 30 s, and makes the next search wait for the next refresh that falls due.
 * Shortening that time hides nothing from anyone, so it is safe to leave behind in a crash, as a
 * refresh_interval is not.
 *
 * All of this is only for speed, so a server that refuses any of it is not an error. */
#include "sinks/elasticsearch/elasticsearch.h"

/* No person would choose it, so any later commit knows it for dihd's, and takes it away. */
#define IDLE_AFTER "1001ms"

/* By the index's own name: an alias may have moved, or gained an index, since it was checked. */
static bool set_idle_after(Sink *sink, const char *time)
{
    return elasticsearch_call(&sink->link, "PUT",
                              json_pack("{s:s?}", "index.search.idle.after", time), NULL,
                              "/%s/_settings", sink->escaped_index);
}

Lull elasticsearch_read_lull(json_t *settings)
{
    const char *idle_after = json_string_at(settings, "search", "idle", "after");
    if (g_strcmp0(idle_after, IDLE_AFTER) == 0)
        return LULL_ON;
    return idle_after || json_at(settings, "refresh_interval") ? LULL_UNWANTED : LULL_OFF;
}

void elasticsearch_begin_lull(Sink *sink)
{
    if (sink->was_empty && elasticsearch_check_index(sink, NULL) && sink->lull == LULL_OFF &&
        set_idle_after(sink, IDLE_AFTER))
        sink->lull = LULL_ON;
}

/* A refresh writes its segments one by one, unless writers come by to help. */
void elasticsearch_get_ahead_of_commit(Sink *sink)
{
    if (sink->lull == LULL_ON)
        elasticsearch_refresh(sink, &sink->link, NULL);
}

void elasticsearch_end_lull(Sink *sink)
{
    if (sink->lull == LULL_ON && set_idle_after(sink, NULL))
        sink->lull = LULL_OFF;
}
