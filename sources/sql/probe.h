/* Questions about a query's tables that the server answers without reading a row. */
#pragma once

#include "sources/sql/database.h"
#include "sources/sql/shape.h"

/* Selects the columns from none of the rows of a query's tables. */
bool probe_columns(Database *database, Text from, Text columns, Arena *arena, RowList *rows,
                   GError **error);

/* Asks the server for the type of one column of a query's tables. */
bool probe_type(Database *database, Text from, Text column, ColumnType *type, GError **error);

/* MySQL only. Adds ", t.a, t.b DESC" for the index of this name, or nothing if there is none. */
bool probe_index_order(Database *database, const TableName *table, const char *index, Buffer *out,
                       GError **error);
