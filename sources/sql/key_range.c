#include "sources/sql/key_range.h"

#include "sources/sql/column.h"
#include "sources/sql/statement.h"

/* Fewer would not repay the plan's two round trips. */
#define MIN_KEYS 32

/* The server reads the index entries of a gap too, though not its rows. */
#define MAX_LENGTH_PER_KEY 2

bool key_range_suits(const Pattern *pattern)
{
    return pattern->slot_count == 1 && pattern->slots[0].domain == KEYS_INTEGER &&
           pattern_reads_one_table(pattern) && !shape_merges_rows(&pattern->shape) &&
           !pattern->shape.having.length;
}

bool key_range_find(Keys keys, Arena *arena, KeyRange *range)
{
    if (keys.count < MIN_KEYS)
        return false;
    int64_t *numbers = arena_array(arena, int64_t, keys.count);
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (size_t i = 0; i < keys.count; i++) {
        column_parse_integer(keys.values[i], &numbers[i]);
        first = MIN(first, numbers[i]);
        last = MAX(last, numbers[i]);
    }
    uint64_t distance = (uint64_t)last - (uint64_t)first;
    if (distance >= keys.count * MAX_LENGTH_PER_KEY)
        return false;

    *range = (KeyRange){first, last, distance + 1, arena_array(arena, size_t, keys.count),
                        arena_array(arena, bool, distance + 1)};
    for (size_t i = 0; i < keys.count; i++) {
        range->offsets[i] = (size_t)(numbers[i] - first);
        range->is_key[range->offsets[i]] = true;
    }
    return true;
}

/* Adding 0 keeps the optimizer from cutting the range at each gap, and weighing every piece. */
static void write_gaps(Text column, const KeyRange *range, Buffer *out)
{
    size_t gap_count = 0;
    for (size_t offset = 0; offset < range->length; offset++) {
        if (range->is_key[offset])
            continue;
        if (gap_count++ == 0)
            buffer_add_format(out, " AND %.*s + 0 NOT IN (", TEXT_ARGS(column));
        else
            buffer_add_char(out, ',');
        buffer_add_integer(out, range->first + (int64_t)offset);
    }
    buffer_add_string(out, gap_count > 0 ? ")" : "");
}

static void write_select(const Pattern *pattern, int64_t first, Buffer *out)
{
    const Shape *shape = &pattern->shape;
    buffer_add_text(out, text_between(shape->sql.data, text_end(shape->columns)));
    buffer_add_format(out, ", %.*s - %" G_GINT64_FORMAT " + 1 AS " BATCH_ORDINAL " FROM %.*s",
                      TEXT_ARGS(pattern->slots[0].column), first, TEXT_ARGS(shape->from));
}

/* The key's own condition stays, and compares the column with itself. */
static void write_where(const Pattern *pattern, int64_t first, int64_t last, Buffer *out)
{
    const Slot *slot = &pattern->slots[0];
    Text where = pattern->shape.where;
    buffer_add_format(out, " WHERE %.*s BETWEEN %" G_GINT64_FORMAT " AND %" G_GINT64_FORMAT,
                      TEXT_ARGS(slot->column), first, last);
    buffer_add_format(
        out, " AND %.*s %.*s %.*s", TEXT_ARGS(text_between(where.data, slot->place.data)),
        TEXT_ARGS(slot->column), TEXT_ARGS(text_between(text_end(slot->place), text_end(where))));
}

void key_range_write(const Pattern *pattern, const KeyRange *range, const Walk *walk, Buffer *out)
{
    write_select(pattern, range->first, out);
    buffer_add_string(out, " FORCE INDEX (");
    sql_write_name(pattern->shape.syntax, text_of(walk->index), out);
    buffer_add_char(out, ')');
    write_where(pattern, range->first, range->last, out);
    write_gaps(pattern->slots[0].column, range, out);
    buffer_add_format(out, " ORDER BY %.*s", TEXT_ARGS(walk->order));
}

void key_range_write_rest(const Pattern *pattern, int64_t first, Text order, Buffer *out)
{
    write_select(pattern, first, out);
    write_where(pattern, first, INT64_MAX, out);
    buffer_add_format(out, " ORDER BY " BATCH_ORDINAL ", %.*s", TEXT_ARGS(order));
}
