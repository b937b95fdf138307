/* What MySQL says that it would do for a query. */
#pragma once

#include "sources/sql/database.h"

/* Gives one step for each table. `sql` ends in a NUL. */
bool plan_explain(Database *database, Text sql, Arena *arena, RowList *plan, GError **error);

/* Empty for a NULL. */
const char *plan_text(const Row *step, const char *label, Arena *arena);

/* How many rows the step expects to read, capped so that sums cannot overflow. */
int64_t plan_row_count(const Row *step, Arena *arena);
