#include "sinks/embedded/negation.h"

static bool is_unknown(const Corpus *corpus, const char *name)
{
    const SchemaField *field = match_find_field(corpus, name, NULL);
    return field && field->kind == FIELD_ANY && match_key_kinds_of(corpus, name, field).count == 0;
}

static const char *find_unknown(const Corpus *corpus, const Query *query, bool is_negated)
{
    is_negated |= query->occurrence == OCCUR_MUST_NOT;
    if (query->kind != QUERY_GROUP)
        return is_negated && query->field && is_unknown(corpus, query->field) ? query->field : NULL;
    const char *name = NULL;
    for (const Query *clause = query->first_clause; clause && !name; clause = clause->next_clause)
        name = find_unknown(corpus, clause, is_negated);
    return name;
}

bool negation_check(const Corpus *corpus, const char *text, GError **error)
{
    g_autoptr(QueryParser) parser = query_parser_new(NULL);
    const Query *query = query_parse(parser, text, error);
    const char *name = query ? find_unknown(corpus, query, false) : NULL;
    if (!name)
        return query != NULL;
    return error_set(error, ERROR_FAILED,
                     "no document has the field \"%s\", so the query %s might remove what it means "
                     "to spare; correct the name, or declare the field in a schema",
                     name, text);
}
