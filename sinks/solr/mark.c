/* Solr gives an index no name of its own, so a mark describes it: when it came to life, how often
 * it had been committed, and its newest documents, which are its witnesses. */
#include "sinks/solr/query.h"
#include "sinks/solr/solr.h"

enum { WITNESS_COUNT = 8 };

static json_t *search(Sink *sink, Params *params, GError **error)
{
    if (sink->has_unique_key)
        params_add(params, "fl", schema_unique_key(sink->schema));
    params_add(params, "fl", "_version_");
    if (!solr_client_query(&sink->client, "/select", params, error))
        return NULL;
    json_auto_t *answer = link_parse(&sink->client.link, error);
    json_t *documents = json_at(answer, "response", "docs");
    if (answer && !documents)
        error_set(error, ERROR_FAILED, "%s listed no documents", sink->client.link.url);
    return json_incref(documents);
}

/* An object from each document's id to its highest version. */
static json_t *find_witnesses(Sink *sink, const char *query, GError **error)
{
    char rows[16];
    g_snprintf(rows, sizeof rows, "%d", query ? 100 * WITNESS_COUNT : WITNESS_COUNT);
    g_autoptr(Params) params = solr_search_params(query, rows);
    params_add(params, "sort", sink->has_versions ? "_version_ desc" : "score desc");
    params_set(params, "minExactCount", "1");
    json_auto_t *documents = search(sink, params, error);
    if (!documents)
        return NULL;
    json_t *witnesses = json_object();
    for (size_t i = json_array_size(documents); i-- > 0;) {
        json_t *document = json_array_get(documents, i);
        json_t *id = json_at(document, schema_unique_key(sink->schema));
        g_autofree char *number = g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(id));
        json_object_set_new(witnesses, json_is_string(id) ? json_string_value(id) : number,
                            json_integer(json_integer_value(json_at(document, "_version_"))));
    }
    return witnesses;
}

bool solr_take_mark(Sink *sink, char **mark, GError **error)
{
    g_auto(Location) now = {0};
    if (!solr_locate_again(sink, true, &now, error))
        return false;
    json_t *witnesses = find_witnesses(sink, NULL, error);
    if (!witnesses)
        return false;
    json_auto_t *description = json_pack("{s:s?, s:I, s:o}", "life", now.life, "generation",
                                         (json_int_t)now.generation, "witnesses", witnesses);
    *mark = json_dumps(description, JSON_COMPACT);
    return true;
}

typedef struct {
    size_t missing;
    bool has_gone_back; /* a witness is older than it was */
    int64_t newest_version;
} Testimony;

static json_t *find_again(Sink *sink, json_t *witnesses, GError **error)
{
    if (!sink->has_unique_key)
        return find_witnesses(sink, NULL, error);
    g_autofree Text *ids = g_new(Text, json_object_size(witnesses));
    size_t count = 0;
    for (void *at = json_object_iter(witnesses); at; at = json_object_iter_next(witnesses, at))
        ids[count++] = text_of(json_object_iter_key(at));
    g_auto(Buffer) query = {0};
    query_add_terms(&query, schema_unique_key(sink->schema), ids, count);
    return find_witnesses(sink, buffer_text(&query).data, error);
}

static bool hear_witnesses(Sink *sink, json_t *witnesses, Testimony *testimony, GError **error)
{
    json_auto_t *found = find_again(sink, witnesses, error);
    if (!found)
        return false;
    const char *id;
    json_t *version;
    json_object_foreach (witnesses, id, version) {
        json_t *now = json_object_get(found, id);
        testimony->missing += !now;
        testimony->has_gone_back |= now && json_integer_value(now) < json_integer_value(version);
        testimony->newest_version = MAX(testimony->newest_version, json_integer_value(version));
    }
    return true;
}

/* Whatever is written to a new index is newer than all that the old one had. */
static bool has_elders(Sink *sink, int64_t version, bool *has_any, GError **error)
{
    g_autofree char *query = g_strdup_printf("_version_:[* TO %" G_GINT64_FORMAT "]", version);
    g_autoptr(Params) params = solr_search_params(query, "1");
    params_set(params, "minExactCount", "1");
    json_auto_t *documents = search(sink, params, error);
    *has_any = json_array_size(documents) > 0;
    return documents != NULL;
}

static bool judge(Sink *sink, json_t *witnesses, bool is_same_life, bool *holds, GError **error)
{
    Testimony testimony = {0};
    if (!hear_witnesses(sink, witnesses, &testimony, error))
        return false;
    if (testimony.newest_version == 0) {
        *holds = is_same_life || testimony.missing == 0;
        return true;
    }
    bool elders;
    if (!has_elders(sink, testimony.newest_version, &elders, error))
        return false;
    /* An older copy has what came before the witnesses, but not them as they were. */
    bool is_older_copy =
        testimony.has_gone_back || (elders && testimony.missing == json_object_size(witnesses));
    *holds = !is_older_copy && (is_same_life || elders);
    return true;
}

bool solr_holds_mark(Sink *sink, const char *mark, bool *holds, GError **error)
{
    g_auto(Location) now = {0};
    if (!solr_locate_again(sink, true, &now, error))
        return false;
    json_auto_t *then = json_loads(mark, 0, NULL);
    json_t *witnesses = json_at(then, "witnesses");
    bool is_same_life = now.life && g_strcmp0(now.life, json_string_at(then, "life")) == 0;
    *holds = is_same_life;
    if (now.generation < json_integer_value(json_at(then, "generation"))) {
        *holds = false;
        return true;
    }
    return json_object_size(witnesses) == 0 || judge(sink, witnesses, is_same_life, holds, error);
}
