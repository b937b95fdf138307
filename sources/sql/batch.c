#include "sources/sql/batch.h"

#include "sources/sql/hoist.h"
#include "sources/sql/key_range.h"
#include "sources/sql/probe.h"

static const Batcher *batcher_for(const Database *database)
{
    switch (database_syntax(database).dialect) {
    case DIALECT_MYSQL:
        return &mysql_batcher;
    case DIALECT_POSTGRES:
        return &postgres_batcher;
    case DIALECT_SQLITE:
        return database_can_bind(database) ? &sqlite_batcher : NULL;
    default:
        return &union_batcher;
    }
}

const char *batch_parse(Batch *batch, const Query *query, Database *database, const Scope *scope,
                        Arena *arena)
{
    *batch = (Batch){.batcher = batcher_for(database), .arena = arena};
    g_auto(Buffer) sql = {0};
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    if (!batch->batcher)
        return "SQLite is batched only through jdbc:sqlite:";
    if (!query_write_marked(query, scope, arena, &sql, variables, NULL))
        return "one of its variables has no value that it can use";
    if (variables->len == 0)
        return "it uses no column of an enclosing entity";
    Syntax syntax = database_syntax(database);
    Text marked = text_copy(arena, buffer_text(&sql));
    if (batch->batcher->is_join)
        marked = hoist_key_conditions(syntax, marked, arena);
    const char *obstacle = pattern_parse(&batch->pattern, syntax, marked, variables, arena);
    return obstacle || !batch->batcher->obstacle ? obstacle
                                                 : batch->batcher->obstacle(&batch->pattern);
}

/* An aggregate that the user has defined looks like any function, but gives a row for no rows. */
static bool check_for_aggregate(const Shape *shape, Database *database, Arena *arena,
                                GError **error)
{
    if (shape_has_aggregate(shape) || shape->group_by.length ||
        !memchr(shape->columns.data, '(', shape->columns.length))
        return true;
    RowList rows;
    return probe_columns(database, shape->from, shape->columns, arena, &rows, error) &&
           (rows.count == 0 || error_set(error, ERROR_FAILED, "it has an aggregate of its own"));
}

bool batch_prepare(Batch *batch, Database *database, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (batch->batcher == &mysql_batcher &&
        !database_execute(
            database, "SELECT 1 FROM JSON_TABLE('[]', '$[*]' COLUMNS(n INT PATH '$')) t", &cause)) {
        if (!error_is(cause, ERROR_FAILED))
            return error_move(error, &cause);
        batch->batcher = &union_batcher;
        const char *obstacle = union_batcher.obstacle(&batch->pattern);
        if (obstacle)
            return error_set(error, ERROR_FAILED, "%s", obstacle);
    }
    if (batch->batcher->is_join &&
        !check_for_aggregate(&batch->pattern.shape, database, batch->arena, error))
        return false;
    if (!batch->batcher->prepare(&batch->pattern, database, batch->arena, error))
        return false;
    batch->may_use_ranges = batch->batcher->find_range_index && key_range_suits(&batch->pattern);
    return true;
}

bool batch_check(Batch *batch, Database *database, Keys keys, Text single, GError **error)
{
    if (!batch->batcher->check_plan)
        return batch->is_checked = true;
    g_auto(Buffer) sql = {0};
    batch->batcher->write(&batch->pattern, keys, &sql);
    batch->is_checked =
        batch->batcher->check_plan(&batch->pattern, database, buffer_text(&sql), single, error);
    return batch->is_checked;
}

bool batch_omits_empty_groups(const Batch *batch)
{
    const Shape *shape = &batch->pattern.shape;
    return batch->batcher->is_join && !shape->group_by.length && shape_has_aggregate(shape);
}

static bool is_ours(const Cell *cell)
{
    return g_ascii_strncasecmp(cell->name->text.data, "dihd_", strlen("dihd_")) == 0;
}

/* A bare * brings it in. */
static bool has_key_table(const Row *row)
{
    for (size_t i = 0; i + 1 < row->count; i++)
        if (is_ours(&row->cells[i]))
            return true;
    return false;
}

static void remove_key_table(Row *row)
{
    for (size_t i = row->count; i-- > 0;)
        if (is_ours(&row->cells[i]))
            row_remove(row, row->cells[i].name);
}

static bool take_ordinal(Row *row, Arena *arena, int64_t *ordinal)
{
    const Value *value = &row->cells[--row->count].value;
    *ordinal = value->integer;
    return value->type == VALUE_INTEGER || column_parse_integer(value_text(value, arena), ordinal);
}

/* The rows of one statement have the same columns, so only the first one's names are read. */
static bool deal_rows(const RowList *rows, Arena *arena, RowList *lists, size_t list_count)
{
    if (rows->count == 0)
        return true;
    const Row *first = rows->rows[0];
    if (first->count == 0 || !is_ours(&first->cells[first->count - 1]))
        return false;
    bool has_more_of_ours = has_key_table(first);
    for (size_t i = 0; i < rows->count; i++) {
        int64_t ordinal = 0;
        if (!take_ordinal(rows->rows[i], arena, &ordinal) || ordinal < 1 ||
            (size_t)ordinal > list_count)
            return false;
        if (has_more_of_ours)
            remove_key_table(rows->rows[i]);
        row_list_add(&lists[ordinal - 1], arena, rows->rows[i]);
    }
    return true;
}

static ReadStep fetch_by_ordinal(Database *database, Text sql, Page *page, RowList *lists,
                                 size_t list_count, GError **error)
{
    page->rows = (RowList){0};
    ReadStep step =
        database_start(database, sql, error) ? database_read(database, page, error) : READ_FAILED;
    if (step == READ_FAILED || deal_rows(&page->rows, page->arena, lists, list_count))
        return step;
    error_set(error, ERROR_FAILED, "a row does not say which key it belongs to");
    return READ_FAILED;
}

static ReadStep fetch_joined(const Batch *batch, Database *database, Keys keys, Page *page,
                             RowList *lists, GError **error)
{
    g_auto(Buffer) sql = {0};
    batch->batcher->write(&batch->pattern, keys, &sql);
    return fetch_by_ordinal(database, buffer_text(&sql), page, lists, keys.count, error);
}

static bool plan_ranges(Batch *batch, Database *database, Keys keys, const KeyRange *range,
                        GError **error)
{
    if (batch->range_index)
        return true;
    g_auto(Buffer) sql = {0};
    const char *index = NULL;
    batch->batcher->write(&batch->pattern, keys, &sql);
    if (batch->batcher->find_range_index(&batch->pattern, database, buffer_text(&sql), range,
                                         batch->arena, &index, error))
        batch->range_index = index;
    return batch->range_index != NULL;
}

static ReadStep fetch_range(Batch *batch, Database *database, Keys keys, const KeyRange *range,
                            Page *page, RowList *lists, GError **error)
{
    if (!plan_ranges(batch, database, keys, range, error))
        return READ_FAILED;
    g_auto(Buffer) sql = {0};
    key_range_write(&batch->pattern, range, batch->range_index, &sql);
    g_autofree RowList *by_offset = g_new0(RowList, range->length);
    ReadStep step =
        fetch_by_ordinal(database, buffer_text(&sql), page, by_offset, range->length, error);
    for (size_t i = 0; step != READ_FAILED && i < keys.count; i++)
        lists[i] = by_offset[range->offsets[i]];
    return step;
}

/* Whatever the server has against a range, such as that its index is gone, the join may work. */
static ReadStep fetch_at_once(Batch *batch, Database *database, Keys keys, Page *page,
                              RowList *lists, GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    KeyRange range;
    if (batch->may_use_ranges && key_range_find(keys, scratch, &range)) {
        g_autoptr(GError) cause = NULL;
        ReadStep step = fetch_range(batch, database, keys, &range, page, lists, &cause);
        if (step != READ_FAILED)
            return step;
        if (!error_is(cause, ERROR_FAILED)) {
            error_move(error, &cause);
            return READ_FAILED;
        }
        batch->may_use_ranges = false;
    }
    return fetch_joined(batch, database, keys, page, lists, error);
}

static ReadStep fetch_one_bound(const Pattern *pattern, Database *database, Text sql,
                                const Text *key, Page *page, GError **error)
{
    if (!database_start(database, sql, error))
        return READ_FAILED;
    for (size_t i = 0; i < pattern->slot_count; i++) {
        Value value = value_of_text(key[i]);
        if (!pattern->slots[i].is_quoted)
            value = column_decode(COLUMN_INTEGER, key[i], NULL, page->arena);
        database_bind(database, i, &value);
    }
    return database_read(database, page, error);
}

/* In one transaction, so that the file is locked once and not for each key. */
static ReadStep fetch_bound(const Pattern *pattern, Database *database, Keys keys, Page *page,
                            RowList *lists, GError **error)
{
    g_auto(Buffer) sql = {0};
    pattern_write(pattern, pattern->shape.sql, "?", &sql);
    if (!database_execute(database, "BEGIN", error))
        return READ_FAILED;
    ReadStep step = READ_END;
    for (size_t n = 0; step == READ_END && n < keys.count; n++) {
        page->rows = (RowList){0};
        step = fetch_one_bound(pattern, database, buffer_text(&sql),
                               &keys.values[n * pattern->slot_count], page, error);
        lists[n] = page->rows;
        if (step == READ_END && n + 1 < keys.count &&
            arena_used_bytes(page->arena) > page->max_bytes)
            step = READ_PAGE;
    }
    /* After a failure there may be no transaction left to end. */
    database_execute(database, "COMMIT", NULL);
    return step;
}

ReadStep batch_fetch(Batch *batch, Database *database, Keys keys, Page *page, RowList *lists,
                     GError **error)
{
    return batch->batcher->write ? fetch_at_once(batch, database, keys, page, lists, error)
                                 : fetch_bound(&batch->pattern, database, keys, page, lists, error);
}
