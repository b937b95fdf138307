#include "sources/sql/ordinal.h"

static bool is_ours(const Cell *cell)
{
    return g_ascii_strncasecmp(cell->name->text.data, "dihd_", strlen("dihd_")) == 0;
}

bool ordinal_take(Row *row, Arena *arena, uint64_t last, uint64_t *ordinal, GError **error)
{
    int64_t number = 0;
    if (row->count > 0 && is_ours(&row->cells[row->count - 1])) {
        const Value *value = &row->cells[--row->count].value;
        if (value->type == VALUE_INTEGER)
            number = value->integer;
        else if (!column_parse_integer(value_text(value, arena), &number))
            number = 0;
    }
    *ordinal = (uint64_t)number;
    return (number > 0 && *ordinal <= last) ||
           error_set(error, ERROR_FAILED, "a row does not say which key it belongs to");
}

/* A bare * brings in the table of keys. Gives whether it had. */
static bool remove_key_table(Row *row)
{
    size_t count_before = row->count;
    for (size_t i = row->count; i-- > 0;)
        if (is_ours(&row->cells[i]))
            row_remove(row, row->cells[i].name);
    return row->count < count_before;
}

ReadStep ordinal_fetch(Database *database, Text sql, Page *page, RowList *lists, size_t list_count,
                       GError **error)
{
    page->rows = (RowList){0};
    if (!database_start(database, sql, error))
        return READ_FAILED;
    ReadStep step = database_read(database, page, error);
    bool may_have_key_table = true; /* all rows have the columns of the first */
    for (size_t i = 0; step != READ_FAILED && i < page->rows.count; i++) {
        Row *row = page->rows.rows[i];
        uint64_t ordinal = 0;
        if (!ordinal_take(row, page->arena, list_count, &ordinal, error))
            return READ_FAILED;
        may_have_key_table = may_have_key_table && remove_key_table(row);
        row_list_add(&lists[ordinal - 1], page->arena, row);
    }
    return step;
}
