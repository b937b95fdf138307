#include "sources/sql/finder.h"

#include "sources/sql/batch.h"
#include "sources/sql/lookup_cache.h"
#include "sources/sql/lookup_key.h"

#define MAX_KEYS_IN_BATCH 5000
#define MAX_KEY_BYTES_IN_BATCH (512 * 1024) /* well within the smallest max_allowed_packet */
#define MAX_FAILURES_IN_A_ROW 3

struct Finder {
    const SourceSetup *setup;
    Query *query;
    Database *database;
    const RowRules *rules;
    Arena *arena;
    LookupCache *cache; /* NULL unless it may cache */
    ScanTurn *turn;     /* NULL unless it may read ahead */

    Batch batch;
    bool is_prepared;
    bool is_off;
    unsigned failures; /* of batches, in a row; one bad key can fail one */
    size_t batch_size; /* shrinks while the rows of a batch do not fit in a page */
};

/* One call of finder_look_up(). */
typedef struct {
    Finder *finder;
    Lookup *lookup;
    Arena *scratch;
    size_t bytes_at_start;
    LookupKey **key_of_scope; /* NULL where a scope is left to be read by itself */
    GPtrArray *wanted;        /* distinct keys that a batch can fetch */
    GPtrArray *odd;           /* those that only the query as written can */
} Search;

Finder *finder_new(const SourceSetup *setup, Query *query, Database *database,
                   const RowRules *rules, ScanTurn *turn)
{
    Finder *finder = g_new(Finder, 1);
    *finder = (Finder){.setup = setup,
                       .query = query,
                       .database = database,
                       .rules = rules,
                       .arena = arena_new(),
                       .cache = setup->may_cache ? lookup_cache_new(setup->entity) : NULL,
                       .turn = turn,
                       .batch_size = MAX_KEYS_IN_BATCH};
    return finder;
}

void finder_free(Finder *finder)
{
    if (!finder)
        return;
    batch_clear(&finder->batch);
    lookup_cache_free(finder->cache);
    arena_free(finder->arena);
    g_free(finder);
}

const char *finder_obstacle(Finder *finder)
{
    Batch batch;
    return batch_parse(&batch, finder->query, finder->database, finder->setup->scope,
                       finder->arena);
}

static bool turn_off(Finder *finder, const char *reason)
{
    g_debug("entity \"%s\": %s runs once for each row: %s", finder->setup->entity->name,
            query_attribute(finder->query), reason);
    return finder->is_off = true;
}

static bool prepare(Finder *finder, const Scope *scope, GError **error)
{
    if (finder->is_prepared)
        return true;
    if (!query_prepare(finder->query, scope, error))
        return false;
    const char *obstacle =
        batch_parse(&finder->batch, finder->query, finder->database, scope, finder->arena);
    g_autoptr(GError) cause = NULL;
    if (!obstacle && !batch_prepare(&finder->batch, finder->setup, finder->database, finder->turn,
                                    finder->arena, &cause)) {
        if (!error_is(cause, ERROR_FAILED))
            return error_move(error, &cause);
        obstacle = cause->message;
    }
    finder->is_prepared = true;
    return !obstacle || turn_off(finder, obstacle);
}

static void collect_keys(Search *search)
{
    Lookup *lookup = search->lookup;
    const Finder *finder = search->finder;
    KeyReader reader = {&finder->batch.pattern, finder->setup->entity,
                        query_quotes_by_type(finder->query), search->scratch};
    g_autoptr(GPtrArray) keys = lookup_keys_read(&reader, lookup, search->key_of_scope);
    for (size_t i = 0; i < keys->len; i++) {
        LookupKey *key = keys->pdata[i];
        key->is_answered =
            finder->cache && lookup_cache_get(finder->cache, key->id, lookup->arena, &key->rows);
        if (!key->is_answered)
            g_ptr_array_add(key->is_batchable ? search->wanted : search->odd, key);
    }
}

static size_t bytes_left(const Search *search)
{
    size_t used = arena_used_bytes(search->lookup->arena) - search->bytes_at_start;
    return search->lookup->max_bytes - MIN(used, search->lookup->max_bytes);
}

static void answer(const Search *search, LookupKey *key, RowList rows)
{
    key->rows = rows;
    key->is_answered = true;
    if (search->finder->cache)
        lookup_cache_put(search->finder->cache, key->id, &rows);
}

static RowList apply_rules(const Search *search, RowList rows)
{
    const RowRules *rules = search->finder->rules;
    rows.count = MIN(rows.count, rules->max_rows);
    for (size_t i = 0; rules->conversion && i < rows.count; i++)
        conversion_apply(rules->conversion, rows.rows[i], search->lookup->arena);
    return rows;
}

/* Leaves the key unanswered if its query fails, since reading it again will say why. */
static bool fetch_as_written(const Search *search, LookupKey *key, GError **error)
{
    const Finder *finder = search->finder;
    g_autoptr(Arena) arena = arena_new();
    Page page = {arena, .max_rows = SIZE_MAX, .max_bytes = bytes_left(search)};
    g_auto(Buffer) sql = {0};
    g_autoptr(GError) cause = NULL;
    if (page.max_bytes == 0 || !query_write(finder->query, key->scope, arena, &sql, NULL))
        return true;
    atomic_fetch_add(finder->setup->request_count, 1);
    if (!database_start(finder->database, buffer_text(&sql), &cause) ||
        database_read(finder->database, &page, &cause) != READ_END)
        return !cause || error_is(cause, ERROR_FAILED) || error_move(error, &cause);
    arena_adopt(search->lookup->arena, g_steal_pointer(&arena));
    answer(search, key, apply_rules(search, page.rows));
    return true;
}

/* The key stands only in WHERE, so all the keys that find nothing have one and the same answer. */
static bool answer_batch(const Search *search, LookupKey **keys, const RowList *lists, size_t count,
                         GError **error)
{
    bool omits_empty = batch_omits_empty_groups(&search->finder->batch);
    LookupKey *first_empty = NULL;
    for (size_t i = 0; i < count; i++) {
        if (lists[i].count > 0 || !omits_empty)
            answer(search, keys[i], apply_rules(search, lists[i]));
        else if (!first_empty && !fetch_as_written(search, first_empty = keys[i], error))
            return false;
        else if (keys[i] != first_empty && first_empty->is_answered)
            answer(search, keys[i], first_empty->rows);
    }
    return true;
}

/* Takes as many of the wanted keys as one statement should hold. */
static Keys take_keys(const Search *search, size_t first)
{
    size_t slot_count = search->finder->batch.pattern.slot_count;
    size_t most = MIN(search->wanted->len - first, search->finder->batch_size);
    Text *values = arena_array(search->scratch, Text, most * slot_count);
    size_t count = 0;
    for (size_t bytes = 0; count < most && bytes < MAX_KEY_BYTES_IN_BATCH; count++) {
        const LookupKey *key = search->wanted->pdata[first + count];
        memcpy(&values[count * slot_count], key->values, slot_count * sizeof(Text));
        bytes += 4 * strlen(key->id);
    }
    return (Keys){values, count};
}

static bool check_batch(const Search *search, Keys keys, const LookupKey *first, GError **error)
{
    Finder *finder = search->finder;
    g_auto(Buffer) single = {0};
    return finder->batch.is_checked ||
           (query_write(finder->query, first->scope, search->scratch, &single, error) &&
            batch_check(&finder->batch, finder->database, keys, buffer_text(&single), error));
}

/* A key that filled most of the page is better read by itself than in ever smaller batches. */
static bool drop_heavy_key(const Search *search, size_t first, const RowList *lists, size_t count)
{
    size_t heaviest = 0;
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        rows += lists[i].count;
        heaviest = lists[i].count > lists[heaviest].count ? i : heaviest;
    }
    return 2 * lists[heaviest].count >= rows &&
           g_ptr_array_remove_index(search->wanted, (guint)(first + heaviest));
}

/* READ_PAGE if the rows were too many to keep. */
static ReadStep fetch_batch(const Search *search, size_t first, Keys keys, RowList *lists,
                            GError **error)
{
    Finder *finder = search->finder;
    LookupKey **wanted = (LookupKey **)&search->wanted->pdata[first];
    if (!check_batch(search, keys, wanted[0], error))
        return READ_FAILED;
    g_autoptr(Arena) arena = arena_new();
    Page page = {arena, .max_rows = SIZE_MAX, .max_bytes = bytes_left(search)};
    ReadStep step = batch_fetch(&finder->batch, finder->database, keys, &page, lists, error);
    if (step != READ_END)
        return step;
    arena_adopt(search->lookup->arena, g_steal_pointer(&arena));
    return answer_batch(search, wanted, lists, keys.count, error) ? READ_END : READ_FAILED;
}

static bool excuse_batch(Finder *finder, GError **cause, GError **error)
{
    if (!error_is(*cause, ERROR_FAILED))
        return error_move(error, cause);
    if (!finder->batch.is_checked || ++finder->failures == MAX_FAILURES_IN_A_ROW)
        turn_off(finder, (*cause)->message);
    return true;
}

static bool fetch_wanted(const Search *search, GError **error)
{
    Finder *finder = search->finder;
    size_t done = 0;
    size_t last_batch_bytes = 0;
    bool has_overflowed = false;
    while (done < search->wanted->len && bytes_left(search) > last_batch_bytes) {
        Keys keys = take_keys(search, done);
        size_t bytes_before = bytes_left(search);
        g_autoptr(GError) cause = NULL;
        RowList *lists = arena_array(search->scratch, RowList, keys.count);
        ReadStep step = fetch_batch(search, done, keys, lists, &cause);
        if (step == READ_FAILED)
            return excuse_batch(finder, &cause, error);
        if (step == READ_PAGE) {
            if (!drop_heavy_key(search, done, lists, keys.count) || has_overflowed)
                finder->batch_size = MAX(keys.count / 4, 1);
            has_overflowed = true;
            continue;
        }
        finder->failures = 0;
        done += keys.count;
        last_batch_bytes = bytes_before - bytes_left(search);
        if (last_batch_bytes < search->lookup->max_bytes / 8)
            finder->batch_size = MIN(finder->batch_size * 2, MAX_KEYS_IN_BATCH);
    }
    return true;
}

/* An odd key is often NULL, which many parents share. */
static bool fetch_odd(const Search *search, GError **error)
{
    for (size_t i = 0; i < search->odd->len; i++) {
        LookupKey *key = search->odd->pdata[i];
        if (key->is_shared && !fetch_as_written(search, key, error))
            return false;
    }
    return true;
}

bool finder_look_up(Finder *finder, Lookup *lookup, GError **error)
{
    if (lookup->count == 0 || !prepare(finder, lookup->scopes[0], error))
        return lookup->count == 0;
    if (finder->is_off)
        return true;
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GPtrArray) wanted = g_ptr_array_sized_new((guint)lookup->count);
    g_autoptr(GPtrArray) odd = g_ptr_array_new();
    Search search = {finder,
                     lookup,
                     scratch,
                     arena_used_bytes(lookup->arena),
                     arena_array(scratch, LookupKey *, lookup->count),
                     wanted,
                     odd};
    collect_keys(&search);
    if (!fetch_wanted(&search, error) || !fetch_odd(&search, error))
        return false;
    for (size_t i = 0; i < lookup->count; i++) {
        const LookupKey *key = search.key_of_scope[i];
        lookup->answered[i] = key && key->is_answered;
        if (lookup->answered[i])
            lookup->rows[i] = key->rows;
    }
    return true;
}
