#include "sources/sql/mysql_plan.h"

bool plan_explain(Database *database, Text sql, Arena *arena, RowList *plan, GError **error)
{
    g_autofree char *statement = g_strconcat("EXPLAIN FORMAT=TRADITIONAL ", sql.data, NULL);
    return database_query(database, statement, arena, plan, error);
}

const char *plan_text(const Row *step, const char *label, Arena *arena)
{
    return row_text(step, label, arena).data;
}

int64_t plan_row_count(const Row *step, Arena *arena)
{
    return MIN(g_ascii_strtoll(plan_text(step, "rows", arena), NULL, 10), INT64_C(1) << 48);
}
