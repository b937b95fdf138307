#include "sources/sql/read_ahead.h"

#include "base/limits.h"
#include "base/row_codec.h"
#include "sources/sql/mysql_plan.h"
#include "sources/sql/probe.h"

#define MIN_STREAK_KEYS 4000

/* An import that has asked for one part in so many of the table is likely to want the rest. */
#define MAX_TABLE_ROWS_PER_ROW_READ 64

/* A query with no order of its own has that of its index, and then that of the primary key. */
static bool write_query(const ReadAhead *ahead, const char *index, Buffer *out, GError **error)
{
    const Shape *shape = &ahead->pattern->shape;
    key_range_write_rest(ahead->pattern, ahead->streak.last_key + 1, out);
    if (shape->order_by.length)
        return true;
    g_autoptr(GArray) tables = shape_tables(shape);
    const TableName *table = &g_array_index(tables, TableName, 0);
    if (!probe_index_order(ahead->database, table, index, out, error))
        return false;
    size_t length_before = out->length;
    return probe_index_order(ahead->database, table, "PRIMARY", out, error) &&
           (out->length > length_before ||
            error_set(error, ERROR_FAILED, "it has no ORDER BY, and its table no primary key"));
}

/* The server knows best whether a scan is cheaper, which it is not if the index has the columns. */
static bool size_up_scan(ReadAhead *ahead, Text sql, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    RowList plan;
    if (!plan_explain(ahead->database, sql, arena, &plan, error))
        return false;
    if (plan.count != 1 || !g_str_equal(plan_text(plan.rows[0], "type", arena), "ALL"))
        return error_set(error, ERROR_FAILED, "the server would do more or less than one scan");
    ahead->table_row_count = plan_row_count(plan.rows[0], arena);
    return true;
}

/* The server's sort takes about as much room on its disk as the tape does on ours. */
static bool check_size(const ReadAhead *ahead, const RowList *sample, GError **error)
{
    g_auto(Buffer) encoded = {0};
    for (size_t i = 0; i < sample->count; i++)
        row_encode(sample->rows[i], &encoded);
    double bytes = (double)encoded.length / (double)sample->count * (double)ahead->table_row_count;
    return bytes <= (double)KEY_TAPE_MAX_BYTES ||
           error_set(error, ERROR_FAILED, "they would take over %zu MiB", KEY_TAPE_MAX_BYTES / MIB);
}

static bool is_far_enough(const ReadAhead *ahead)
{
    const Streak *streak = &ahead->streak;
    return streak->key_count >= MIN_STREAK_KEYS && streak->last_key > 0 &&
           streak->last_key < INT64_MAX &&
           (int64_t)streak->row_count * MAX_TABLE_ROWS_PER_ROW_READ >= ahead->table_row_count;
}

/* True with no tape if the table has proved larger than the streak warrants so far. */
static bool try_to_start(ReadAhead *ahead, const char *index, const RowList *sample, GError **error)
{
    /* A function would be called for rows that the import may never want. */
    Text columns = ahead->pattern->shape.columns;
    if (memchr(columns.data, '(', columns.length))
        return error_set(error, ERROR_FAILED, "it selects more than plain columns");
    g_auto(Buffer) sql = {0};
    if (!write_query(ahead, index, &sql, error) || !size_up_scan(ahead, buffer_text(&sql), error) ||
        !check_size(ahead, sample, error))
        return false;
    return !is_far_enough(ahead) ||
           (ahead->tape =
                key_tape_start(ahead->setup, buffer_text(&sql), ahead->streak.last_key + 1, error));
}

void read_ahead_note(ReadAhead *ahead, const char *index, const KeyRange *range,
                     const RowList *rows)
{
    Streak before = range->first > ahead->streak.last_key ? ahead->streak : (Streak){0};
    ahead->streak =
        (Streak){range->last, before.key_count + range->length, before.row_count + rows->count};
    if (ahead->is_decided || rows->count == 0 || !is_far_enough(ahead))
        return;
    g_autoptr(GError) obstacle = NULL;
    if (!try_to_start(ahead, index, rows, &obstacle))
        g_debug("entity \"%s\": its rows are not read ahead: %s", ahead->setup->entity->name,
                obstacle->message);
    ahead->is_decided = ahead->tape || obstacle;
}
