#include "sources/sql/probe.h"

#include "sources/sql/statement.h"

bool probe_columns(Database *database, Text from, Text columns, Arena *arena, RowList *rows,
                   GError **error)
{
    g_autofree char *probe =
        g_strdup_printf("SELECT %.*s FROM %.*s WHERE 1 = 0", TEXT_ARGS(columns), TEXT_ARGS(from));
    return database_query(database, probe, arena, rows, error);
}

bool probe_type(Database *database, Text from, Text column, ColumnType *type, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    RowList rows;
    if (!probe_columns(database, from, column, arena, &rows, error))
        return false;
    size_t count = 0;
    const Column *columns = database_columns(database, &count);
    *type = count == 1 ? columns[0].type : COLUMN_BYTES;
    return true;
}

bool probe_index_order(Database *database, const TableName *table, const char *index, Buffer *out,
                       GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Buffer) sql = {0};
    RowList parts;
    buffer_add_format(&sql, "SHOW KEYS FROM %.*s WHERE Key_name = ", TEXT_ARGS(table->name));
    sql_write_string(database_syntax(database), text_of(index), &sql);
    if (!database_query(database, buffer_text(&sql).data, arena, &parts, error))
        return false;
    for (size_t i = 0; i < parts.count; i++) {
        buffer_add_format(out, ", %.*s.", TEXT_ARGS(table->qualifier));
        sql_write_name(database_syntax(database), row_text(parts.rows[i], "Column_name", arena),
                       out);
        if (text_equal(row_text(parts.rows[i], "Collation", arena), text_of("D")))
            buffer_add_string(out, " DESC");
    }
    return true;
}
