/* Solr refuses a field that it does not know. Here such a field matches nothing, so a misspelt
 * `-actve:true` would match, and delete, every document. */
#include "sinks/elasticsearch/elasticsearch.h"
#include "sinks/elasticsearch/lucene.h"

/* The keys inside a flattened object are not in the mapping. */
static bool find_field(const Sink *sink, Link *link, const char *field, bool *is_known,
                       GError **error)
{
    g_autofree char *object = g_strndup(field, strcspn(field, "."));
    g_autofree char *both = g_strconcat(field, ",", object, NULL);
    g_autofree char *names = g_uri_escape_string(both, ",", false);
    if (!elasticsearch_call(link, "GET", NULL, error, "/%s/_field_caps?fields=%s", sink->target,
                            names))
        return false;
    json_auto_t *reply = link_parse(link, error);
    json_t *fields = json_at(reply, "fields");
    *is_known = json_at(fields, field) || json_at(fields, object, "flattened") ||
                json_at(fields, object, "flat_object");
    return reply != NULL;
}

/* An index that is still empty knows no field, and has nothing to lose. */
static bool check_matches_nothing(const Sink *sink, Link *link, const char *lucene,
                                  const char *field, GError **error)
{
    json_auto_t *query = lucene_translate(lucene);
    int64_t count = 0;
    if (!elasticsearch_refresh(sink, link, error) ||
        !elasticsearch_add_count(sink, link, query, "&terminate_after=1", &count, error))
        return false;
    return count == 0 ||
           error_set(error, ERROR_FAILED,
                     "the index has no field \"%s\", so the query %s might remove what it means to "
                     "spare; correct the name, or add the field to the mapping",
                     field, lucene);
}

bool elasticsearch_check_negation(const Sink *sink, Link *link, const char *lucene, GError **error)
{
    if (!lucene || !sink->exists || !lucene_negates(lucene))
        return true;
    g_auto(GStrv) fields = lucene_fields(lucene);
    for (char **field = fields; *field; field++) {
        bool is_known = false;
        if (!find_field(sink, link, *field, &is_known, error))
            return false;
        if (!is_known)
            return check_matches_nothing(sink, link, lucene, *field, error);
    }
    return true;
}
