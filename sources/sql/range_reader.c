#include "sources/sql/range_reader.h"

#include "sources/sql/mysql_plan.h"
#include "sources/sql/ordinal.h"
#include "sources/sql/probe.h"
#include "sources/sql/read_ahead.h"

struct RangeReader {
    const SourceSetup *setup;
    const Pattern *pattern;
    Database *database;
    Arena *arena;
    Walk walk; /* zero until the first range */
    ReadAhead ahead;
};

RangeReader *range_reader_new(const SourceSetup *setup, const Pattern *pattern, Database *database,
                              ScanTurn *turn)
{
    RangeReader *reader = g_new(RangeReader, 1);
    *reader = (RangeReader){
        setup, pattern, database, arena_new(),
        .ahead = {setup, pattern, database, &reader->walk, turn, .is_decided = !turn}};
    return reader;
}

void range_reader_free(RangeReader *reader)
{
    if (!reader)
        return;
    key_tape_free(reader->ahead.tape);
    arena_free(reader->arena);
    g_free(reader);
}

/* Other engines keep equal keys in another order, and most lock their writers out for a scan. Of
 * partitions, one key's rows may come one partition after the other, and a range's merged. */
static bool check_table(const RangeReader *reader, Arena *arena, GError **error)
{
    Text name = pattern_only_table(reader->pattern).name;
    g_autofree char *sql = g_strdup_printf("SHOW CREATE TABLE %.*s", TEXT_ARGS(name));
    RowList rows;
    if (!database_query(reader->database, sql, arena, &rows, error))
        return false;
    const char *definition = rows.count ? row_text(rows.rows[0], "Create Table", arena).data : "";
    const char *options = strstr(definition, "\n) ENGINE=InnoDB");
    return (options && !strstr(options, "PARTITION BY")) ||
           error_set(error, ERROR_FAILED, "the server does not show %.*s as unpartitioned InnoDB",
                     TEXT_ARGS(name));
}

/* The join's plan has a step for its keys, one for the table, and more if there is a subquery. If
 * the index has a constant after the key, a range would read what each search leaps over. */
static bool find_index(const RangeReader *reader, Keys keys, Arena *arena, Walk *walk,
                       GError **error)
{
    g_auto(Buffer) sql = {0};
    RowList plan;
    mysql_batcher.write(reader->pattern, keys, &sql);
    if (!plan_explain(reader->database, buffer_text(&sql), arena, &plan, error))
        return false;
    if (plan.count != 2)
        return error_set(error, ERROR_FAILED, "it does more than look in one table");
    const Row *step = plan.rows[1];
    if (!g_str_has_suffix(plan_text(step, "type", arena), "ref") ||
        g_str_has_suffix(plan_text(step, "ref", arena), "const"))
        return error_set(error, ERROR_FAILED, "it uses no index that ends in the key");
    walk->index = text_copy(reader->arena, row_text(step, "key", arena)).data;
    return true;
}

/* One key's rows come in the order of the index. Unless it is told to keep that, the server may
 * fetch those of a range in the order of the table. */
static bool find_order(const RangeReader *reader, Walk *walk, GError **error)
{
    walk->order = reader->pattern->shape.order_by;
    if (walk->order.length)
        return true;
    TableName table = pattern_only_table(reader->pattern);
    g_auto(Buffer) columns = {0};
    if (!probe_index_order(reader->database, &table, walk->index, &columns, error))
        return false;
    const char *list = buffer_text(&columns).data;
    walk->order = text_copy(reader->arena, text_of(list + strspn(list, ", ")));
    return true;
}

/* A sort that the query did not ask for means that the index holds only the start of a column. */
static bool check_walk(const RangeReader *reader, const KeyRange *range, const Walk *walk,
                       Arena *arena, GError **error)
{
    g_auto(Buffer) sql = {0};
    RowList plan;
    key_range_write(reader->pattern, range, walk, &sql);
    if (!plan_explain(reader->database, buffer_text(&sql), arena, &plan, error))
        return false;
    return (plan.count > 0 && g_str_equal(plan_text(plan.rows[0], "type", arena), "range") &&
            (reader->pattern->shape.order_by.length ||
             !strstr(plan_text(plan.rows[0], "Extra", arena), "filesort"))) ||
           error_set(error, ERROR_FAILED, "the server would not walk %s in order", walk->index);
}

/* The index that the join uses gives the same rows in the same order. */
static bool choose_walk(RangeReader *reader, Keys keys, const KeyRange *range, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Walk walk = {0};
    if (!check_table(reader, arena, error) || !find_index(reader, keys, arena, &walk, error) ||
        !find_order(reader, &walk, error) || !check_walk(reader, range, &walk, arena, error))
        return false;
    reader->walk = walk;
    return true;
}

static ReadStep ask_server(RangeReader *reader, const KeyRange *range, Page *page,
                           RowList *by_offset, GError **error)
{
    g_auto(Buffer) sql = {0};
    key_range_write(reader->pattern, range, &reader->walk, &sql);
    atomic_fetch_add(reader->setup->request_count, 1);
    ReadStep step =
        ordinal_fetch(reader->database, buffer_text(&sql), page, by_offset, range->length, error);
    if (step == READ_END)
        read_ahead_note(&reader->ahead, range, &page->rows);
    return step;
}

ReadStep range_reader_fetch(RangeReader *reader, Keys keys, const KeyRange *range, Page *page,
                            RowList *lists, GError **error)
{
    if (!reader->walk.index && !choose_walk(reader, keys, range, error))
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
