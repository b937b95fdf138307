#include "sources/sql/batch.h"

#include "sources/sql/hoist.h"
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
    *batch = (Batch){.batcher = batcher_for(database)};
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

/* Older MySQL has no JSON_TABLE. */
static bool choose_batcher(Batch *batch, Database *database, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (batch->batcher != &mysql_batcher ||
        database_execute(
            database, "SELECT 1 FROM JSON_TABLE('[]', '$[*]' COLUMNS(n INT PATH '$')) t", &cause))
        return true;
    if (!error_is(cause, ERROR_FAILED))
        return error_move(error, &cause);
    batch->batcher = &union_batcher;
    const char *obstacle = union_batcher.obstacle(&batch->pattern);
    return !obstacle || error_set(error, ERROR_FAILED, "%s", obstacle);
}

bool batch_prepare(Batch *batch, const SourceSetup *setup, Database *database, ScanTurn *turn,
                   Arena *arena, GError **error)
{
    Pattern *pattern = &batch->pattern;
    batch->setup = setup;
    if (!choose_batcher(batch, database, error) ||
        (batch->batcher->is_join &&
         !check_for_aggregate(&pattern->shape, database, arena, error)) ||
        !batch->batcher->prepare(pattern, database, arena, error))
        return false;
    if (batch->batcher == &mysql_batcher && key_range_suits(pattern))
        batch->ranges = range_reader_new(setup, pattern, database, turn);
    return true;
}

void batch_clear(Batch *batch)
{
    g_clear_pointer(&batch->ranges, range_reader_free);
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

static ReadStep fetch_joined(const Batch *batch, Database *database, Keys keys, Page *page,
                             RowList *lists, GError **error)
{
    g_auto(Buffer) sql = {0};
    batch->batcher->write(&batch->pattern, keys, &sql);
    return ordinal_fetch(database, buffer_text(&sql), page, lists, keys.count, error);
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

/* False if the keys are still to be fetched. Whatever the server has against a range, such as that
 * its index is gone, the join may work. */
static bool fetch_range(Batch *batch, Keys keys, Page *page, RowList *lists, ReadStep *step,
                        GError **error)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GError) cause = NULL;
    KeyRange range;
    if (!batch->ranges || !key_range_find(keys, scratch, &range))
        return false;
    *step = range_reader_fetch(batch->ranges, keys, &range, page, lists, &cause);
    if (error_is(cause, ERROR_FAILED)) {
        g_debug("entity \"%s\": its keys are not read as ranges: %s", batch->setup->entity->name,
                cause->message);
        batch_clear(batch);
        return false;
    }
    if (cause)
        error_move(error, &cause);
    return true;
}

ReadStep batch_fetch(Batch *batch, Database *database, Keys keys, Page *page, RowList *lists,
                     GError **error)
{
    ReadStep step = READ_END;
    if (fetch_range(batch, keys, page, lists, &step, error))
        return step;
    atomic_fetch_add(batch->setup->request_count, 1);
    return batch->batcher->write ? fetch_joined(batch, database, keys, page, lists, error)
                                 : fetch_bound(&batch->pattern, database, keys, page, lists, error);
}
