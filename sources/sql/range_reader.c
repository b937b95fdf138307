#include "sources/sql/range_reader.h"

#include "sources/sql/mysql_plan.h"
#include "sources/sql/ordinal.h"
#include "sources/sql/read_ahead.h"

struct RangeReader {
    const SourceSetup *setup;
    const Pattern *pattern;
    Database *database;
    char *index; /* NULL until the first range */
    ReadAhead ahead;
};

RangeReader *range_reader_new(const SourceSetup *setup, const Pattern *pattern, Database *database,
                              bool may_read_ahead)
{
    RangeReader *reader = g_new(RangeReader, 1);
    *reader = (RangeReader){setup, pattern, database,
                            .ahead = {setup, pattern, database, .is_decided = !may_read_ahead}};
    return reader;
}

void range_reader_free(RangeReader *reader)
{
    if (!reader)
        return;
    key_tape_free(reader->ahead.tape);
    g_free(reader->index);
    g_free(reader);
}

/* If the index has a constant after the key, a range would read what each search leaps over. */
static const char *find_index_ending_in_key(const RowList *join_plan, Arena *arena)
{
    const Row *step = join_plan->count > 1 ? join_plan->rows[1] : NULL;
    bool ends_in_key = step && g_str_has_suffix(plan_text(step, "type", arena), "ref") &&
                       !g_str_has_suffix(plan_text(step, "ref", arena), "const");
    return ends_in_key ? plan_text(step, "key", arena) : NULL;
}

/* A sort that the query did not ask for means that one of its labels hides the key's column. */
static bool walks_range(const Pattern *pattern, const RowList *plan, Arena *arena)
{
    return plan->count > 0 && g_str_equal(plan_text(plan->rows[0], "type", arena), "range") &&
           (pattern->shape.order_by.length ||
            !strstr(plan_text(plan->rows[0], "Extra", arena), "filesort"));
}

/* The index that the join uses gives the same rows in the same order. */
static bool choose_index(RangeReader *reader, Keys keys, const KeyRange *range, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Buffer) sql = {0};
    RowList plan;
    mysql_batcher.write(reader->pattern, keys, &sql);
    if (!plan_explain(reader->database, buffer_text(&sql), arena, &plan, error))
        return false;
    const char *index = find_index_ending_in_key(&plan, arena);
    if (!index)
        return error_set(error, ERROR_FAILED, "it uses no index that ends in the key");
    sql.length = 0;
    key_range_write(reader->pattern, range, index, &sql);
    if (!plan_explain(reader->database, buffer_text(&sql), arena, &plan, error))
        return false;
    if (!walks_range(reader->pattern, &plan, arena))
        return error_set(error, ERROR_FAILED, "the server would not walk %s in order", index);
    reader->index = g_strdup(index);
    return true;
}

static ReadStep ask_server(RangeReader *reader, const KeyRange *range, Page *page,
                           RowList *by_offset, GError **error)
{
    g_auto(Buffer) sql = {0};
    key_range_write(reader->pattern, range, reader->index, &sql);
    atomic_fetch_add(reader->setup->request_count, 1);
    ReadStep step =
        ordinal_fetch(reader->database, buffer_text(&sql), page, by_offset, range->length, error);
    if (step == READ_END)
        read_ahead_note(&reader->ahead, reader->index, range, &page->rows);
    return step;
}

ReadStep range_reader_fetch(RangeReader *reader, Keys keys, const KeyRange *range, Page *page,
                            RowList *lists, GError **error)
{
    if (!reader->index && !choose_index(reader, keys, range, error))
        return READ_FAILED;
    KeyTape *tape = reader->ahead.tape;
    g_autofree RowList *by_offset = g_new0(RowList, range->length);
    ReadStep step = tape && key_tape_has(tape, range)
                        ? key_tape_read(tape, range, page, by_offset, error)
                        : ask_server(reader, range, page, by_offset, error);
    for (size_t i = 0; step != READ_FAILED && i < keys.count; i++)
        lists[i] = by_offset[range->offsets[i]];
    return step;
}
