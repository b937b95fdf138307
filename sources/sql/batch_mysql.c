/* Batches for MySQL 8 and MariaDB 10.6 and later. */
#include "base/json_write.h"
#include "sources/sql/key_join.h"
#include "sources/sql/mysql_plan.h"
#include "sources/sql/probe.h"
#include "sources/sql/statement.h"

/* Reading this many rows costs about as much as a few round trips. */
#define HARMLESS_SCAN_ROWS 1000
#define HARMLESS_SUBQUERY_ROWS 50 /* if each may run a subquery */

static KeyDomain domain_of(const char *charset)
{
    if (g_str_equal(charset, "utf8mb4"))
        return KEYS_TEXT;
    if (g_str_has_prefix(charset, "utf8"))
        return KEYS_BMP;
    return g_str_equal(charset, "latin1") ? KEYS_LATIN1 : KEYS_ASCII;
}

/* A literal takes the collation of its column, so the keys must have that very one: with any other
 * the server converts the column, which finds other rows and uses no index. Against a type
 * with no collation, such as MariaDB's UUID, a literal keeps its own. */
static bool prepare_text(Slot *slot, Database *database, Arena *arena, GError **error)
{
    g_autofree char *column = g_strdup_printf("MAX(%.*s)", TEXT_ARGS(slot->column));
    g_autofree char *collation = g_strdup_printf(
        "CASE WHEN COERCIBILITY(%s) = 2 THEN CONCAT(CHARSET(%s), ' COLLATE ', COLLATION(%s)) "
        "WHEN COERCIBILITY(%s) > COERCIBILITY('') THEN "
        "CONCAT(CHARSET(''), ' COLLATE ', COLLATION('')) END",
        column, column, column, column);
    RowList rows;
    if (!probe_columns(database, slot->from, text_of(collation), arena, &rows, error))
        return false;
    const char *clause = rows.count ? value_text(&rows.rows[0]->cells[0].value, arena).data : "";
    if (!*clause || g_str_has_prefix(clause, "binary") || g_str_has_prefix(clause, "swe7"))
        return error_set(error, ERROR_FAILED, "%.*s has no collation of its own",
                         TEXT_ARGS(slot->column));
    g_autofree char *charset = g_strndup(clause, strcspn(clause, " "));
    g_autofree char *type =
        g_strdup_printf("VARCHAR(%d) CHARACTER SET %s", KEY_MAX_CHARACTERS, clause);
    slot->domain = domain_of(charset);
    slot->type = text_copy(arena, text_of(type)).data;
    return true;
}

static bool prepare_slot(Slot *slot, Database *database, Arena *arena, GError **error)
{
    ColumnType type;
    if (!probe_type(database, slot->from, slot->column, &type, error))
        return false;
    if (type == COLUMN_BYTES && slot->is_quoted) {
        slot->type = "VARBINARY(1020)"; /* KEY_MAX_CHARACTERS of UTF-8 */
        slot->domain = slot->is_hex ? KEYS_ASCII : KEYS_TEXT;
        return true;
    }
    if (slot->is_hex)
        return error_set(error, ERROR_FAILED, "%.*s is not binary", TEXT_ARGS(slot->column));
    slot->type = "BIGINT";
    if (key_join_integer_domain(type, &slot->domain))
        return true;
    if (type == COLUMN_TEXT && slot->is_quoted)
        return prepare_text(slot, database, arena, error);
    return error_set(error, ERROR_FAILED,
                     "%.*s is neither an exact number nor text that is compared with text",
                     TEXT_ARGS(slot->column));
}

static bool prepare(Pattern *pattern, Database *database, Arena *arena, GError **error)
{
    for (size_t i = 0; i < pattern->slot_count; i++)
        if (!prepare_slot(&pattern->slots[i], database, arena, error))
            return false;
    return true;
}

/* [1,2], or with several slots [[1,"a"],[2,"b"]] */
static void write_json(const Pattern *pattern, Keys keys, Buffer *out)
{
    bool is_nested = pattern->slot_count > 1;
    const Text *value = keys.values;
    for (size_t n = 0; n < keys.count; n++) {
        buffer_add_char(out, n ? ',' : '[');
        for (size_t i = 0; i < pattern->slot_count; i++, value++) {
            if (is_nested)
                buffer_add_char(out, i ? ',' : '[');
            (pattern->slots[i].domain <= KEYS_SHORT_INTEGER ? buffer_add_text
                                                            : json_write_text)(out, *value);
        }
        buffer_add_string(out, is_nested ? "]" : "");
    }
    buffer_add_char(out, ']');
}

static void write_batch(const Pattern *pattern, Keys keys, Buffer *out)
{
    g_auto(Buffer) json = {0};
    g_auto(Buffer) table = {0};
    write_json(pattern, keys, &json);
    buffer_add_string(&table, "JSON_TABLE(");
    sql_write_string(pattern->shape.syntax, buffer_text(&json), &table);
    buffer_add_string(&table, ", '$[*]' COLUMNS(dihd_n FOR ORDINALITY");
    for (size_t i = 0; i < pattern->slot_count; i++) {
        buffer_add_format(&table, ", dihd_k%zu %s PATH ", i + 1, pattern->slots[i].type);
        if (pattern->slot_count > 1)
            buffer_add_format(&table, "'$[%zu]'", i);
        else
            buffer_add_string(&table, "'$'");
    }
    buffer_add_string(&table, "))");
    key_join_write(pattern, buffer_text(&table), out);
}

/* The rows that the plan reads whatever the key. */
static int64_t count_scanned(const RowList *plan, Arena *arena)
{
    static const char *const scans[] = {"ALL", "index", "range", "hash_ALL", "hash_index", NULL};
    int64_t count = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (g_strv_contains(scans, plan_text(plan->rows[i], "type", arena)) &&
            !g_str_equal(plan_text(plan->rows[i], "table", arena), KEY_TABLE))
            count += plan_row_count(plan->rows[i], arena);
    return count;
}

/* A list with no order has that of the plan. Given a choice of indexes, or of tables to begin with,
 * the server chooses anew for each key of the query as written, but once for a batch. */
static bool has_choice_in_subquery(const RowList *plan, Arena *arena)
{
    const char *previous_id = "";
    for (size_t i = 0; i < plan->count; i++) {
        const char *id = plan_text(plan->rows[i], "id", arena);
        const char *indexes = plan_text(plan->rows[i], "possible_keys", arena);
        bool has_choice =
            g_str_equal(id, previous_id) ||
            (*indexes && !g_str_equal(indexes, plan_text(plan->rows[i], "key", arena)));
        if (has_choice && !g_str_equal(id, "1"))
            return true;
        previous_id = id;
    }
    return false;
}

/* EXPLAIN needs SHOW VIEW. Without it, trust only the views that merge into the query, since the
 * others are computed whole unless they are given a constant. */
static bool check_views(const Pattern *pattern, Database *database, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) tables = shape_tables(&pattern->shape);
    g_auto(Buffer) sql = {0};
    buffer_add_string(&sql, "SELECT table_name FROM information_schema.views "
                            "WHERE is_updatable = 'NO' AND table_name IN (''");
    for (size_t i = 0; i < tables->len; i++) {
        buffer_add_char(&sql, ',');
        sql_write_string(pattern->shape.syntax, g_array_index(tables, TableName, i).bare_name,
                         &sql);
    }
    buffer_add_char(&sql, ')');
    const char *view = NULL;
    return database_query_text(database, buffer_text(&sql).data, arena, &view, error) &&
           (!view || error_set(error, ERROR_FAILED, "the view %s might be computed whole", view));
}

static bool check_plan(const Pattern *pattern, Database *database, Text batch, Text single,
                       GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GError) cause = NULL;
    RowList plan;
    bool is_explained = plan_explain(database, batch, arena, &plan, &cause);
    if (!is_explained && !error_is(cause, ERROR_FAILED))
        return error_move(error, &cause);
    if (shape_has_unordered_list(&pattern->shape) &&
        (!is_explained || has_choice_in_subquery(&plan, arena)))
        return error_set(error, ERROR_FAILED, BATCH_MIGHT_REORDER);
    if (!is_explained)
        return check_views(pattern, database, error);

    int64_t excess =
        count_scanned(&plan, arena) -
        (pattern_has_key_in_subquery(pattern) ? HARMLESS_SUBQUERY_ROWS : HARMLESS_SCAN_ROWS);
    return excess <= 0 || (plan_explain(database, single, arena, &plan, error) &&
                           (excess <= 2 * count_scanned(&plan, arena) ||
                            error_set(error, ERROR_FAILED, BATCH_WOULD_SCAN)));
}

const Batcher mysql_batcher = {
    .obstacle = key_join_obstacle,
    .prepare = prepare,
    .write = write_batch,
    .check_plan = check_plan,
    .is_join = true,
};
