#include "sources/sql/query.h"

#include "sources/sql/probe.h"
#include "sources/sql/statement.h"

struct Query {
    const SourceSetup *setup;
    Database *database;
    QueryRole role;
    const char *attribute;
    const Template *template;
    Variable *narrowing_keys; /* for each pk column, if `query` stands in for deltaImportQuery */
    Arena *arena;

    bool is_prepared;
    bool has_key_as_label; /* the pk is a label that the query gives, and no column of its tables */
    Buffer tie_break;      /* ", t.id", to follow the ORDER BY */
    Buffer partition_filter; /* a condition */
};

Text query_label_of_key(const Name *key_column)
{
    const char *dot = strrchr(key_column->text.data, '.');
    return dot ? text_of(dot + 1) : key_column->text;
}

static Variable *make_narrowing_keys(const SourceSetup *setup, Arena *arena)
{
    Variable *keys = arena_array(arena, Variable, setup->key_column_count);
    for (size_t i = 0; i < setup->key_column_count; i++) {
        const char *label = query_label_of_key(&setup->key_columns[i]).data;
        g_autofree char *spelling = g_strconcat("dih.delta.", label, NULL);
        keys[i] = (Variable){.kind = VARIABLE_DELTA,
                             .spelling = text_copy(arena, text_of(spelling)).data,
                             .name = name_of(label)};
    }
    return keys;
}

static const Template *template_named(const Element *element, const char *attribute)
{
    const char *text = attribute ? element_text(element, attribute) : NULL;
    return text && text_trim(text_of(text)).length ? element_template(element, attribute) : NULL;
}

Query *query_new(const SourceSetup *setup, QueryRole role, Database *database)
{
    static const char *const attributes[QUERY_CHANGED_ROWS + 1] = {
        [QUERY_ROWS] = "query",
        [QUERY_CHANGED_KEYS] = "deltaQuery",
        [QUERY_DELETED_KEYS] = "deletedPkQuery",
        [QUERY_PARENT_KEYS] = "parentDeltaQuery",
        [QUERY_ROWS_BY_KEY] = "deltaImportQuery",
    };
    const Element *element = setup->entity->element;
    bool is_narrowed = role == QUERY_ROWS_BY_KEY && !template_named(element, attributes[role]);
    const char *attribute = attributes[is_narrowed ? QUERY_ROWS : role];
    if (!template_named(element, attribute))
        return NULL;
    Query *query = g_new(Query, 1);
    *query = (Query){
        setup, database, role, attribute, template_named(element, attribute), .arena = arena_new()};
    query->narrowing_keys = is_narrowed ? make_narrowing_keys(setup, query->arena) : NULL;
    return query;
}

void query_free(Query *query)
{
    if (!query)
        return;
    buffer_clear(&query->tie_break);
    buffer_clear(&query->partition_filter);
    arena_free(query->arena);
    g_free(query);
}

const char *query_attribute(const Query *query)
{
    return query->attribute;
}

const Template *query_template(const Query *query)
{
    return query->template;
}

/* Whether it uses a row or a changed key, and so is run many times. */
static bool varies(const Query *query)
{
    return query->narrowing_keys || template_uses(query->template, VARIABLE_COLUMN) ||
           template_uses(query->template, VARIABLE_DELTA);
}

bool query_quotes_by_type(const Query *query)
{
    return query->narrowing_keys != NULL;
}

static Shape shape_of_copy(Syntax syntax, Buffer *sql, Arena *arena)
{
    return shape_of(syntax, text_copy(arena, buffer_text(sql)));
}

/* What a condition on this pk column must name. A label for anything but a column can only be
 * named from outside the query. */
static Text key_expression(const Query *query, const Shape *shape, size_t column)
{
    Text label = query->narrowing_keys[column].name.text;
    if (shape->obstacle)
        return label;
    return query->has_key_as_label ? shape_column_behind(shape, label)
                                   : query->setup->key_columns[column].text;
}

static bool narrow_by_key(const Query *query, const Scope *scope, Arena *arena, Buffer *sql,
                          GPtrArray *marks, GError **error)
{
    Syntax syntax = database_syntax(query->database);
    Shape shape = shape_of_copy(syntax, sql, arena);
    for (size_t i = 0; i < query->setup->key_column_count; i++)
        if (key_expression(query, &shape, i).length == 0)
            shape.obstacle = "its pk is computed";
    g_auto(Buffer) condition = {0};
    for (size_t i = 0; i < query->setup->key_column_count; i++) {
        const Variable *key = &query->narrowing_keys[i];
        Value value = value_integer(0);
        if (scope->delta && !variable_value(key, scope, arena, &value, error))
            return false;
        Text column = key_expression(query, &shape, i);
        buffer_add_format(&condition, "%s%.*s = ", i ? " AND " : "", TEXT_ARGS(column));
        if (!marks) {
            sql_write_literal(syntax, &value, &condition);
            continue;
        }
        buffer_add_format(&condition, value.type == VALUE_TEXT ? "'%c'" : "%c", KEY_MARK);
        g_ptr_array_add(marks, (void *)key);
    }
    sql->length = 0;
    shape_write_narrowed(&shape, buffer_text(&condition), sql);
    return true;
}

bool query_write_marked(const Query *query, const Scope *scope, Arena *arena, Buffer *out,
                        GPtrArray *keys, GError **error)
{
    Statement statement = {query->template, query->setup->entity, database_syntax(query->database)};
    if (!statement_write(&statement, scope, arena, out, keys, error) ||
        (query->narrowing_keys && !narrow_by_key(query, scope, arena, out, keys, error)))
        return false;
    const Buffer *filter = &query->partition_filter;
    if (filter->length > 0) {
        Shape shape = shape_of_copy(statement.syntax, out, arena);
        out->length = 0;
        shape_write_narrowed(&shape, (Text){filter->data, filter->length}, out);
    }
    buffer_add(out, query->tie_break.data, query->tie_break.length);
    return true;
}

bool query_write(const Query *query, const Scope *scope, Arena *arena, Buffer *out, GError **error)
{
    return query_write_marked(query, scope, arena, out, NULL, error);
}

/* MySQL sorts a whole batch at once, and its sort is not stable. Elsewhere a batch sorts each
 * key's rows by themselves, just as the query alone does. */
static bool find_tie_break(Query *query, const Shape *shape, GError **error)
{
    if (shape->syntax.dialect != DIALECT_MYSQL || !varies(query) || !shape->order_by.length ||
        shape->tail.length || shape_merges_rows(shape) || query->has_key_as_label ||
        memchr(shape->from.data, KEY_MARK, shape->from.length))
        return true;
    g_autoptr(GArray) tables = shape_tables(shape);
    for (size_t i = 0; i < tables->len; i++) {
        const TableName *table = &g_array_index(tables, TableName, i);
        if (table->name.length &&
            !probe_index_order(query->database, table, "PRIMARY", &query->tie_break, error))
            return false;
    }
    return true;
}

/* As in the Java handler, a pk names a table's column if there is one. */
static bool find_key_meaning(Query *query, const Shape *shape, GError **error)
{
    for (size_t i = 0; query->narrowing_keys && i < query->setup->key_column_count; i++) {
        ColumnType type;
        g_autoptr(GError) cause = NULL;
        if (probe_type(query->database, shape->from, query->setup->key_columns[i].text, &type,
                       &cause))
            continue;
        if (!error_is(cause, ERROR_FAILED))
            return error_move(error, &cause);
        query->has_key_as_label = true;
    }
    return true;
}

/* The pipeline shares out the key that a row has after its transformers, if that is an integer. */
static bool may_filter(const Query *query, const Shape *shape)
{
    const Entity *entity = query->setup->entity;
    return query->setup->partition.count > 1 && query->role == QUERY_ROWS && !entity->parent &&
           !entity->transformers[0] && !element_text(entity->data_source, "convertType") &&
           !element_text(entity->data_source, "maxRows") && !shape->tail.length &&
           !shape_merges_rows(shape) &&
           !SHAPE_MENTIONS(shape->syntax, shape->sql, "over", "top", "rownum", "@");
}

static bool find_partition_filter(Query *query, const Shape *shape, GError **error)
{
    if (!may_filter(query, shape))
        return true;
    Text key = shape_column_behind(shape, query_label_of_key(query->setup->key_columns));
    if (key.length == 0)
        return true;
    ColumnType type;
    if (!probe_type(query->database, shape->from, key, &type, error))
        return false;
    if (type != COLUMN_INTEGER)
        return true;
    Dialect dialect = shape->syntax.dialect;
    bool has_operator = dialect != DIALECT_ORACLE && dialect != DIALECT_OTHER;
    Partition share = query->setup->partition;
    buffer_add_format(&query->partition_filter,
                      has_operator ? "(ABS(%.*s %% %u) = %u OR " : "(ABS(MOD(%.*s, %u)) = %u OR ",
                      TEXT_ARGS(key), share.count, share.index);
    buffer_add_format(&query->partition_filter,
                      dialect == DIALECT_SQLITE ? "typeof(%.*s) <> 'integer')" : "%.*s IS NULL)",
                      TEXT_ARGS(key));
    return true;
}

static bool write_shape(const Query *query, const Scope *scope, Arena *arena, Shape *shape,
                        GError **error)
{
    g_auto(Buffer) sql = {0};
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    if (!query_write_marked(query, scope, arena, &sql, keys, error))
        return false;
    *shape = shape_of_copy(database_syntax(query->database), &sql, arena);
    return true;
}

bool query_prepare(Query *query, const Scope *scope, GError **error)
{
    if (!database_connect(query->database, error))
        return false;
    if (query->is_prepared)
        return true;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) cause = NULL;
    Shape shape;
    if (!write_shape(query, scope, arena, &shape, error))
        return false;
    if (!shape.obstacle &&
        (!find_key_meaning(query, &shape, &cause) || !find_tie_break(query, &shape, &cause) ||
         !find_partition_filter(query, &shape, &cause)))
        query->tie_break.length = 0;
    /* Whatever is wrong with the query itself, the query itself will say better. */
    query->is_prepared = !cause || error_is(cause, ERROR_FAILED);
    return query->is_prepared || error_move(error, &cause);
}

bool query_reads_table_of(const Query *query, const Query *other, const Scope *scope)
{
    g_autoptr(Arena) arena = arena_new();
    Shape own;
    Shape others;
    if (!write_shape(query, scope, arena, &own, NULL) ||
        !write_shape(other, scope, arena, &others, NULL))
        return false;
    g_autoptr(GArray) own_tables = shape_tables(&own);
    g_autoptr(GArray) other_tables = shape_tables(&others);
    for (size_t i = 0; own_tables->len > 0 && i < other_tables->len; i++) {
        Text name = g_array_index(own_tables, TableName, 0).bare_name;
        if (name.length &&
            text_equal_any_case(name, g_array_index(other_tables, TableName, i).bare_name))
            return true;
    }
    return false;
}
