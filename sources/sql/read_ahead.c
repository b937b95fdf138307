#include "sources/sql/read_ahead.h"

#include "base/limits.h"
#include "base/row_codec.h"
#include "sources/sql/mysql_plan.h"
#include "sources/sql/probe.h"

#define MIN_STREAK_KEYS 4000

/* An import that has asked for one part in so many of the table is likely to want the rest. */
#define MAX_TABLE_ROWS_PER_ROW_READ 64

/* An index keeps equal entries in the order of the primary key. */
static bool write_order(const ReadAhead *ahead, Buffer *out, GError **error)
{
    TableName table = pattern_only_table(ahead->pattern);
    buffer_add_text(out, ahead->walk->order);
    return probe_index_order(ahead->database, &table, "PRIMARY", out, error) &&
           (out->length > ahead->walk->order.length ||
            error_set(error, ERROR_FAILED, "its table has no primary key"));
}

/* MySQL may pad a text that it sorts by to a kilobyte, however short it is. */
static bool check_order(const ReadAhead *ahead, Text order, GError **error)
{
    const Shape *shape = &ahead->pattern->shape;
    for (Text rest, column; shape_next_piece(shape->syntax, &order, ",", &rest);) {
        ColumnType type = COLUMN_TEXT;
        Token next;
        bool is_column =
            shape_take_name(shape->syntax, &rest, &column, NULL) &&
            (!lexer_next_code(shape->syntax, &rest, &next) || TOKEN_IS_ANY(&next, "asc", "desc"));
        if (is_column && !probe_type(ahead->database, shape->from, column, &type, error))
            return false;
        if (type == COLUMN_TEXT || type == COLUMN_BYTES)
            return error_set(error, ERROR_FAILED,
                             "it sorts by more than columns of numbers and dates");
    }
    return true;
}

/* MySQL's sort also carries the columns that only the WHERE needs. */
static bool check_condition(const ReadAhead *ahead, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Text table = pattern_only_table(ahead->pattern).name;
    g_autofree char *sql = g_strdup_printf("SHOW COLUMNS FROM %.*s WHERE Type LIKE '%%text%%' OR "
                                           "Type LIKE '%%blob%%' OR Type = 'json'",
                                           TEXT_ARGS(table));
    RowList columns;
    if (!database_query(ahead->database, sql, arena, &columns, error))
        return false;
    const char *condition = text_copy(arena, ahead->pattern->shape.where).data;
    for (size_t i = 0; i < columns.count; i++) {
        const char *name = row_text(columns.rows[i], "Field", arena).data;
        if (strcasestr(condition, name))
            return error_set(error, ERROR_FAILED, "its WHERE has the long column %s", name);
    }
    return true;
}

static bool write_query(const ReadAhead *ahead, Buffer *out, GError **error)
{
    /* A function would be called for rows that the import may never want. */
    Text columns = ahead->pattern->shape.columns;
    if (memchr(columns.data, '(', columns.length))
        return error_set(error, ERROR_FAILED, "it selects more than plain columns");
    g_auto(Buffer) order = {0};
    if (!write_order(ahead, &order, error) || !check_order(ahead, buffer_text(&order), error) ||
        !check_condition(ahead, error))
        return false;
    key_range_write_rest(ahead->pattern, ahead->streak.last_key + 1, buffer_text(&order), out);
    return true;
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
    size_t room_bytes = key_tape_room_bytes(ahead->setup);
    return bytes <= (double)room_bytes ||
           error_set(error, ERROR_FAILED, "they would take over %zu KiB", room_bytes / KIB);
}

static bool is_far_enough(const ReadAhead *ahead)
{
    const Streak *streak = &ahead->streak;
    return streak->key_count >= MIN_STREAK_KEYS && streak->last_key > 0 &&
           streak->last_key < INT64_MAX &&
           (int64_t)streak->row_count * MAX_TABLE_ROWS_PER_ROW_READ >= ahead->table_row_count;
}

/* True with no tape if the table has proved larger than the streak warrants so far. */
static bool try_to_start(ReadAhead *ahead, const RowList *sample, GError **error)
{
    g_auto(Buffer) sql = {0};
    if (!write_query(ahead, &sql, error) || !size_up_scan(ahead, buffer_text(&sql), error) ||
        !check_size(ahead, sample, error))
        return false;
    return !is_far_enough(ahead) ||
           (ahead->tape = key_tape_start(ahead->setup, ahead->turn, buffer_text(&sql),
                                         ahead->streak.last_key + 1, error));
}

void read_ahead_note(ReadAhead *ahead, const KeyRange *range, const RowList *rows)
{
    Streak before = range->first > ahead->streak.last_key ? ahead->streak : (Streak){0};
    ahead->streak =
        (Streak){range->last, before.key_count + range->length, before.row_count + rows->count};
    if (ahead->is_decided || rows->count == 0 || !is_far_enough(ahead) || ahead->turn->is_taken)
        return;
    g_autoptr(GError) obstacle = NULL;
    if (!try_to_start(ahead, rows, &obstacle))
        g_debug("entity \"%s\": its rows are not read ahead: %s", ahead->setup->entity->name,
                obstacle->message);
    ahead->is_decided = ahead->tape || obstacle;
}
