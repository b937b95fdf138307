#include "sinks/elasticsearch/lucene.h"

#include "base/date_math.h"
#include "base/json_write.h"

#define ESCAPE "\\\\."
#define PHRASE "\"(?:" ESCAPE "|[^\"\\\\])*\""
#define REGULAR_EXPRESSION "(?<![^\\s(:+-])/(?:" ESCAPE "|[^/\\\\])*/"
#define RANGE "[\\[{][^\\]}]*"

/* What follows it in a pattern is not looked for inside these. */
#define OUTSIDE(parts) "(?:" parts ")(*SKIP)(*FAIL)|"
#define VERBATIM ESCAPE "|" PHRASE "|" REGULAR_EXPRESSION

/* Solr's date math, as a bound of a range. */
#define MOMENT "(?<=[\\[{]|TO )(?:NOW|\\d{4}-[-\\dT:.]+Z)[-+/\\w]*(?=[\\]}]| TO )"

/* A value with punctuation in it, and no wildcard. */
#define LETTER "(?:[\\w.@/+-]|" ESCAPE ")"
#define TERM "(?:(?<=:)-?|(?<![^\\s(])[+-]?\\K)\\w+(?=[.@/+\\\\-])" LETTER "+(?![^\\s)])"
#define NEGATIVE "(?<=:)-\\d+(?![^\\s)])"

static void add_moment(GString *out, const char *math)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    Value date = {.type = VALUE_DATE};
    if (!date_math_evaluate(math, g_get_real_time(), utc, &date.instant, NULL)) {
        g_string_append(out, math);
        return;
    }
    g_auto(Buffer) quoted = {0};
    json_write_value(&quoted, &date);
    g_string_append_len(out, quoted.data, (gssize)quoted.length);
}

/* In a text field the index reads site-a as "site or a", which would take site-b along. */
static gboolean rewrite(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data)
{
    g_autofree char *moment = g_match_info_fetch_named(match, "moment");
    g_autofree char *text = g_match_info_fetch(match, 0);
    if (moment && *moment)
        add_moment(out, text);
    else
        g_string_append_printf(out, "\"%s\"", text);
    return false;
}

json_t *lucene_translate(const char *lucene)
{
    if (!lucene)
        return json_pack("{s:{}}", "match_all");
    g_autoptr(GRegex) parts =
        g_regex_new(OUTSIDE(VERBATIM) "(?<moment>" MOMENT ")|" TERM "|" NEGATIVE, 0, 0, NULL);
    g_autofree char *translated =
        g_regex_replace_eval(parts, lucene, -1, 0, 0, rewrite, NULL, NULL);
    return json_pack("{s:{s:s}}", "query_string", "query", translated ? translated : lucene);
}

bool lucene_negates(const char *lucene)
{
    return g_regex_match_simple(OUTSIDE(VERBATIM "|" RANGE) "(?<![^\\s()])-|!|\\bNOT\\b", lucene, 0,
                                0);
}

GStrv lucene_fields(const char *lucene)
{
    g_autoptr(GRegex) field = g_regex_new(
        OUTSIDE(VERBATIM "|" RANGE) "(?<![^\\s()+!-])[\\pL\\d@][\\w.@-]*(?=\\s*:)", 0, 0, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(field, lucene, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 0);
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}
