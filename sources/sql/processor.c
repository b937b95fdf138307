/* SqlEntityProcessor. */
#include "sources/sql/clock.h"
#include "sources/sql/finder.h"
#include "sources/sql/mask.h"
#include "sources/sql/pager.h"

#define ROLE_COUNT (QUERY_CHANGED_ROWS + 1)
#define DEFAULT_CONNECTIONS 4
#define MAX_CONNECTIONS 64
#define EXCERPT_BYTES 1000

/* The read that start() began. */
typedef struct {
    Query *query;
    const Scope *scope;
    bool is_paged;
    bool is_sent;
    size_t row_count;
} Read;

struct Source {
    const SourceSetup *setup;
    Database *database;
    Query *queries[ROLE_COUNT];
    Finder *finders[ROLE_COUNT];
    Pager *pager; /* NULL without a pageSize */
    RowRules rules;
    bool may_batch;
    int64_t connection_count;
    Arena *arena;

    Read read;
    Buffer sql;
    Arena *read_arena;
};

static void close_source(Source *source)
{
    for (size_t role = 0; role < ROLE_COUNT; role++) {
        finder_free(source->finders[role]);
        query_free(source->queries[role]);
    }
    pager_free(source->pager);
    database_free(source->database);
    buffer_clear(&source->sql);
    arena_free(source->read_arena);
    arena_free(source->arena);
    g_free(source);
}

static bool read_settings(Source *source, GError **error)
{
    const SourceSetup *setup = source->setup;
    const Element *entity = setup->entity->element;
    const Element *data_source = setup->entity->data_source;
    bool converts = false;
    int64_t max_rows = 0;
    int64_t page_size = 0;
    if (!element_flag(entity, "batch", setup->scope, &source->may_batch, error) ||
        !element_integer(entity, "pageSize", setup->scope, 1, INT32_MAX, &page_size, error) ||
        !element_flag(data_source, "convertType", setup->scope, &converts, error) ||
        !element_integer(data_source, "maxRows", setup->scope, -1, INT64_MAX, &max_rows, error) ||
        !element_integer(data_source, "connections", setup->scope, 1, MAX_CONNECTIONS,
                         &source->connection_count, error) ||
        !element_integer(entity, "connections", setup->scope, 1, MAX_CONNECTIONS,
                         &source->connection_count, error))
        return false;
    source->rules = (RowRules){converts ? conversion_new(setup, source->arena) : NULL,
                               max_rows > 0 ? (size_t)max_rows : SIZE_MAX};
    source->pager = page_size ? pager_new(setup, source->database, page_size) : NULL;
    return true;
}

static bool set_up(Source *source, GError **error)
{
    const SourceSetup *setup = source->setup;
    const Entity *entity = setup->entity;
    if (!entity->data_source)
        return element_fail(entity->element, error, "its query needs a <dataSource> with a url");
    source->database = database_new(
        entity->data_source, setup->scope,
        setup->needs_primary ? DATABASE_READ_PRIMARY : DATABASE_READ_ANY, setup->cancel, error);
    if (!source->database || !read_settings(source, error))
        return false;
    ScanTurn *turn = setup->may_cache && source->connection_count > 1 ? key_tape_turn(setup) : NULL;
    for (QueryRole role = 0; role < ROLE_COUNT; role++) {
        Query *query = source->queries[role] = query_new(setup, role, source->database);
        if (query && source->may_batch && !(role == QUERY_ROWS && source->pager))
            source->finders[role] =
                finder_new(setup, query, source->database, &source->rules, turn);
    }
    return true;
}

static Source *open_source(const SourceSetup *setup, Source *first G_GNUC_UNUSED, GError **error)
{
    Source *source = g_new(Source, 1);
    *source = (Source){setup, .may_batch = true, .connection_count = DEFAULT_CONNECTIONS,
                       .arena = arena_new(), .read_arena = arena_new()};
    if (set_up(source, error))
        return source;
    close_source(source);
    return NULL;
}

static bool deletes_by_flag(const Source *source)
{
    const Query *deleted = source->queries[QUERY_DELETED_KEYS];
    static const QueryRole own[] = {QUERY_ROWS, QUERY_ROWS_BY_KEY};
    for (size_t i = 0; deleted && i < G_N_ELEMENTS(own); i++)
        if (source->queries[own[i]] &&
            query_reads_table_of(deleted, source->queries[own[i]], source->setup->scope))
            return true;
    return false;
}

static bool has_query(const Source *source, QueryRole role)
{
    return source->queries[role] != NULL;
}

static bool start(Source *source, QueryRole role, const Scope *scope, GError **error)
{
    Query *query = source->queries[role];
    if (!query)
        return element_fail(source->setup->entity->element, error, "it has no query");
    source->read = (Read){query, scope, .is_paged = source->pager && role == QUERY_ROWS};
    source->sql.length = 0;
    if (source->read.is_paged)
        pager_rewind(source->pager);
    return true;
}

/* The query is written once connected, since escaping depends on the session. */
static bool send_query(Source *source, GError **error)
{
    Read *read = &source->read;
    arena_reset(source->read_arena);
    if (!query_prepare(read->query, read->scope, error))
        return false;
    if (!query_write(read->query, read->scope, source->read_arena, &source->sql, error)) {
        source->sql.length = 0;
        return false;
    }
    if (read->is_paged)
        return true;
    atomic_fetch_add(source->setup->request_count, 1);
    return database_start(source->database, buffer_text(&source->sql), error);
}

static ReadStep read_rows(Source *source, Page *page, GError **error)
{
    Read *read = &source->read;
    if (!read->is_sent && !send_query(source, error))
        return READ_FAILED;
    size_t first = page->rows.count;
    size_t asked_rows = page->max_rows;
    page->max_rows =
        first + MIN(asked_rows - MIN(first, asked_rows), source->rules.max_rows - read->row_count);
    ReadStep step = read->is_paged
                        ? pager_read(source->pager, buffer_text(&source->sql), page, error)
                        : database_read(source->database, page, error);
    page->max_rows = asked_rows;
    read->is_sent = step != READ_FAILED;
    read->row_count += page->rows.count - first;
    for (size_t i = first; source->rules.conversion && i < page->rows.count; i++)
        conversion_apply(source->rules.conversion, page->rows.rows[i], page->arena);
    return step == READ_PAGE && read->row_count == source->rules.max_rows ? READ_END : step;
}

static Retry begin_retry(const Source *source)
{
    return retry_begin(source->setup->retry, database_has_answered(source->database));
}

/* `sql` is empty if there is none to show. The server's message may quote it too. */
static bool blame(const Query *query, const Scope *scope, const char *sql, GError **cause,
                  GError **error)
{
    if (error_is(*cause, ERROR_ABORTED))
        return error_move(error, cause);
    g_autofree char *message = (*cause)->message;
    (*cause)->message = mask_secrets(query_template(query), scope, message);
    g_autofree char *masked = mask_secrets(query_template(query), scope, sql);
    g_autofree char *excerpt = text_excerpt(text_of(masked), EXCERPT_BYTES);
    if (*sql)
        error_wrap(cause, "%s \"%s\"", query_attribute(query), excerpt);
    else
        error_wrap(cause, "%s", query_attribute(query));
    return error_move(error, cause);
}

static ReadStep next(Source *source, Page *page, GError **error)
{
    Read *read = &source->read;
    Retry retry = begin_retry(source);
    size_t first = page->rows.count;
    bool is_unseen = read->row_count == 0;
    for (;;) {
        size_t count_before = read->row_count;
        g_autoptr(GError) cause = NULL;
        ReadStep step = read_rows(source, page, &cause);
        if (step != READ_FAILED)
            return step;
        if (read->is_paged && read->row_count > count_before)
            retry = begin_retry(source);
        if (!(is_unseen || read->is_paged) || !retry_wait(&retry, &cause)) {
            blame(read->query, read->scope, buffer_text(&source->sql).data, &cause, error);
            return READ_FAILED;
        }
        if (!read->is_paged) {
            page->rows.count = first;
            read->row_count = 0;
        }
    }
}

static bool look_up(Source *source, Lookup *lookup, GError **error)
{
    Finder *finder = source->finders[lookup->role];
    Retry retry = begin_retry(source);
    g_autoptr(GError) cause = NULL;
    while (finder && !finder_look_up(finder, lookup, &cause)) {
        if (!retry_wait(&retry, &cause))
            return blame(source->queries[lookup->role], lookup->scopes[0], "", &cause, error);
    }
    return true;
}

static unsigned connection_count(const Source *source)
{
    return database_can_bind(source->database) ? 1 : (unsigned)source->connection_count;
}

static bool read_clock(Source *source, Arena *arena, SourceClock *clock, GError **error)
{
    Retry retry = begin_retry(source);
    g_autoptr(GError) cause = NULL;
    while (!database_read_clock(source->database, arena, clock, &cause))
        if (!retry_wait(&retry, &cause))
            return error_move(error, &cause);
    return true;
}

static char *describe(Source *source, QueryRole role, const Scope *scope)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Buffer) sql = {0};
    g_autoptr(GError) error = NULL;
    if (!source->queries[role])
        return g_strdup("");
    if (!query_write(source->queries[role], scope, arena, &sql, &error))
        return g_strdup(error->message);
    g_autofree char *masked =
        mask_secrets(query_template(source->queries[role]), scope, buffer_text(&sql).data);
    return g_utf8_make_valid(masked, -1);
}

static const char *why_not_batched(Source *source, QueryRole role)
{
    if (source->finders[role])
        return finder_obstacle(source->finders[role]);
    if (!source->queries[role])
        return "there is no such query";
    return source->may_batch ? "the entity has a pageSize" : "the entity says batch=\"false\"";
}

const SourceDriver sql_processor = {
    .name = "SqlEntityProcessor",
    .options =
        (const OptionSpec[]){
            {"query", "The SQL that gives the entity's rows.", false},
            {"deltaQuery", "The SQL that gives the keys of changed rows.", false},
            {"deletedPkQuery", "The SQL that gives the keys of deleted rows.", false},
            {"deltaImportQuery",
             "The SQL that gives the rows of one changed key; by default `query`, narrowed by "
             "`pk`.",
             false},
            {"parentDeltaQuery", "The SQL that gives the parent's keys for one changed row.",
             false},
            {"batch", "`false` runs the query once for each parent; the default is `true`.", false},
            {"pageSize", "Reads `query` in `pk` order, this many rows to a statement.", false},
            {0},
        },
    .has_fixed_columns = true,
    .is_database = true,
    .open = open_source,
    .start = start,
    .next = next,
    .close = close_source,
    .has_query = has_query,
    .connection_count = connection_count,
    .look_up = look_up,
    .read_clock = read_clock,
    .deletes_by_flag = deletes_by_flag,
    .describe = describe,
    .why_not_batched = why_not_batched,
};
