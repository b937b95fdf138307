#include "sources/sql/key_join.h"

static bool has_piece(const Shape *shape, Text list, bool (*test)(Text piece))
{
    for (Text piece; shape_next_piece(shape->syntax, &list, ",", &piece);)
        if (piece.length > 0 && test(piece))
            return true;
    return false;
}

static bool is_bare_star(Text item)
{
    return item.data[item.length - 1] == '*' && !memchr(item.data, '.', item.length);
}

static bool is_position(Text item)
{
    return g_ascii_isdigit(item.data[0]);
}

/* GROUP BY would shuffle a list that has no order. If that is the query's only column and it gives
 * one row, it can stand as it is in a subquery. Gives the list's alias then, and else nothing. */
static Text alias_of_lone_list(const Shape *shape)
{
    Text rest = shape->columns;
    Token last = {.kind = TOKEN_SPACE};
    Token previous = last;
    for (Token token; shape_next_outer(shape->syntax, &rest, &token); last = token) {
        if (token_is(&token, ","))
            return (Text){0};
        previous = last;
    }
    bool is_alias = last.kind != TOKEN_VERBATIM &&
                    (token_is(&previous, "as") || previous.kind == TOKEN_VERBATIM);
    bool is_lone = is_alias && !shape->group_by.length && shape_has_aggregate(shape) &&
                   shape_has_unordered_list(shape);
    return is_lone ? last.text : (Text){0};
}

const char *key_join_obstacle(const Pattern *pattern)
{
    const Shape *shape = &pattern->shape;
    if (shape->obstacle)
        return shape->obstacle;
    if (shape->tail.length || SHAPE_MENTIONS(shape->syntax, shape->columns, "top"))
        return "it has LIMIT, or another clause after ORDER BY";
    if (SHAPE_MENTIONS(shape->syntax, shape->sql, "over", "rownum", "rollup", "cube", "grouping"))
        return "it numbers its rows, or has a window function or ROLLUP";
    for (size_t i = 0; i < pattern->slot_count; i++)
        if (pattern->slots[i].column.length == 0)
            return "a variable is not in a `column = ${...}` condition that AND joins to its WHERE";
    bool has_aggregate = shape_has_aggregate(shape);
    if (has_aggregate && shape_has_unordered_list(shape) && !alias_of_lone_list(shape).length)
        return BATCH_MIGHT_REORDER;
    if (has_aggregate && !shape->group_by.length && shape->having.length)
        return "it has HAVING without GROUP BY";
    if (has_piece(shape, shape->columns, is_bare_star) &&
        (shape_merges_rows(shape) || has_piece(shape, shape->order_by, is_position)))
        return "it selects * and groups, or sorts by position";
    return NULL;
}

static void write_from(const Pattern *pattern, Text key_table, Buffer *out)
{
    const Shape *shape = &pattern->shape;
    /* With several tables the key's may not be the first, so the optimizer must be left free. */
    bool is_forced = shape->syntax.dialect == DIALECT_MYSQL && pattern_reads_one_table(pattern);
    buffer_add_string(out, " FROM ");
    buffer_add_text(out, key_table);
    buffer_add_string(out, is_forced ? " " KEY_TABLE " STRAIGHT_JOIN " : " " KEY_TABLE ", ");
    buffer_add_text(out, shape->from);
}

static void write_clause(const char *keyword, Text clause, Buffer *out)
{
    buffer_add_string(out, clause.length ? keyword : "");
    buffer_add_text(out, clause);
}

static void write_subquery(const Pattern *pattern, Text alias, Text key_table, Buffer *out)
{
    buffer_add_string(out, "SELECT (");
    pattern_write(pattern, pattern->shape.sql, KEY_TABLE ".dihd_k", out);
    buffer_add_format(out, ") AS %.*s, dihd_n AS " BATCH_ORDINAL " FROM %.*s " KEY_TABLE,
                      TEXT_ARGS(alias), TEXT_ARGS(key_table));
}

void key_join_write(const Pattern *pattern, Text key_table, Buffer *out)
{
    const Shape *shape = &pattern->shape;
    Text alias = alias_of_lone_list(shape);
    if (alias.length) {
        write_subquery(pattern, alias, key_table, out);
        return;
    }
    buffer_add_text(out, text_between(shape->sql.data, text_end(shape->columns)));
    buffer_add_string(out, ", " KEY_TABLE ".dihd_n AS " BATCH_ORDINAL);
    write_from(pattern, key_table, out);
    buffer_add_string(out, " WHERE ");
    pattern_write(pattern, shape->where, KEY_TABLE ".dihd_k", out);
    if (shape->group_by.length || shape_has_aggregate(shape))
        buffer_add_string(out, " GROUP BY " KEY_TABLE ".dihd_n");
    write_clause(", ", shape->group_by, out);
    write_clause(" HAVING ", shape->having, out);
    write_clause(" ORDER BY ", shape->order_by, out);
}

bool key_join_integer_domain(ColumnType type, KeyDomain *domain)
{
    *domain = type == COLUMN_DECIMAL ? KEYS_SHORT_INTEGER : KEYS_INTEGER;
    return type == COLUMN_INTEGER || type == COLUMN_BIG_UNSIGNED || type == COLUMN_FLAG ||
           type == COLUMN_DECIMAL;
}
