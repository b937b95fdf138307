/* A PULL or TLOG replica answers searches from whichever commit it last copied. */
#include "base/clock.h"
#include "sinks/solr/solr.h"

enum { PAUSE_MS = 500, PATIENCE_MINUTES = 30 };

/* How many documents a core or a shard's leader shows, and the newest version among them. */
static json_t *describe(Sink *sink, const char *place, GError **error)
{
    g_autoptr(Params) params = solr_search_params(NULL, "1");
    params_add(params, "shards", place);
    params_add(params, "sort", "_version_ desc");
    params_add(params, "fl", "_version_");
    if (!solr_client_query(&sink->client, "/select", params, error))
        return NULL;
    json_auto_t *answer = link_parse(&sink->client.link, error);
    if (!answer)
        return NULL;
    return json_pack("[O?O?]", json_at(answer, "response", "numFound"),
                     json_at(answer, "response", "docs"));
}

static bool check_follower(Sink *sink, const Follower *follower, GError **error)
{
    json_auto_t *leading = describe(sink, follower->shard, error);
    json_auto_t *following = leading ? describe(sink, follower->url, error) : NULL;
    if (!following)
        return false;
    return json_equal(leading, following) ||
           error_set(error, ERROR_TRANSIENT, "%s has not copied its leader's last commit",
                     follower->url);
}

static bool check_followers(Sink *sink, GError **error)
{
    SolrClient *client = &sink->client;
    client->is_cluster_stale = true;
    if (!solr_client_refresh(client, error))
        return false;
    for (size_t i = 0; i < client->cluster->follower_count; i++)
        if (!check_follower(sink, &client->cluster->followers[i], error))
            return false;
    return true;
}

bool solr_await_followers(Sink *sink, GError **error)
{
    if (!sink->layout || !cluster_may_lag(sink->layout))
        return true;
    int64_t deadline_ms = clock_now_ms() + PATIENCE_MINUTES * INT64_C(60000);
    do {
        g_autoptr(GError) failure = NULL;
        if (check_followers(sink, &failure))
            return true;
        if (!error_is(failure, ERROR_TRANSIENT))
            return error_move(error, &failure);
        if (clock_now_ms() > deadline_ms)
            return error_set(error, ERROR_FAILED, "after %d minutes, %s", PATIENCE_MINUTES,
                             failure->message);
    } while (cancel_sleep(sink->endpoint.setup->cancel, PAUSE_MS, error));
    return false;
}
