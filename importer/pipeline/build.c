#include "importer/pipeline/build.h"

#include "base/limits.h"
#include "importer/pipeline/assemble.h"
#include "importer/pipeline/delivery.h"
#include "importer/pipeline/gather.h"
#include "importer/pipeline/join.h"
#include "importer/pipeline/key.h"
#include "importer/pipeline/mapper.h"
#include "importer/pipeline/reading.h"
#include "importer/pipeline/share.h"
#include "importer/pipeline/trace.h"

/* What children will cost is unknown until they are fetched, so pages start small and then follow
 * the memory and time that the last one took. */
#define FIRST_PAGE_ROWS 4
#define MAX_PAGE_ROWS 1000
#define OWN_ROWS_BYTES MIB
#define WHOLE_PAGE_BYTES (4 * MIB)
#define PAGE_MICROS 2000000

/* One descent of the tree. */
typedef struct {
    bool wants_changed_rows;
    const Scope *key_scopes; /* of build_keys(), with whether each has given a document */
    bool *has_document;
} Build;

/* One entity's reading for some parents, at or above the documents. */
typedef struct {
    const Build *build;
    Node *node;
    Reading reading;
    Record *const *parents; /* NULL at the top */
    Page page;
    RecordList records;
    Arena *families;     /* for children and documents */
    size_t family_bytes; /* what those of the last page took in all */
} Level;

static bool walk(const Build *build, Node *node, const Scope *const *scopes, Record *const *parents,
                 size_t count, GError **error);

/* How many more rows `start` and `rows` let a document entity read. */
static int64_t count_rows_left(const Node *node)
{
    const ImportOptions *options = &node->tree->run->options;
    if (options->rows < 0)
        return INT64_MAX;
    if (node->entity->is_document)
        return MIN(options->rows, INT64_MAX / 2) + options->start - node->row_count;
    for (size_t i = 0; i < node->entity->child_count; i++)
        if (count_rows_left(&node->children[i]) > 0)
            return INT64_MAX;
    return 0;
}

static void keep_window(Node *node, RecordList *records)
{
    size_t kept = 0;
    for (size_t i = 0; i < records->count && count_rows_left(node) > 0; i++)
        if (++node->row_count > node->tree->run->options.start)
            records->records[kept++] = records->records[i];
    records->count = kept;
}

static void note_document(const Build *build, const Record *record)
{
    if (!build->key_scopes)
        return;
    while (record->parent)
        record = record->parent;
    build->has_document[record->scope.outer - build->key_scopes] = true;
}

static bool write_document(Level *level, const Record *record, GError **error)
{
    bool has_written = false;
    if (level->node->tree->run->options.verbose)
        trace_record(record, level->reading.lookup.role);
    if (!assemble_document(record, level->families, &has_written, error))
        return false;
    if (has_written)
        note_document(level->build, record);
    return true;
}

/* All at once, unless their children turn out too large for that. */
static bool write_documents(Level *level, GError **error)
{
    keep_window(level->node, &level->records);
    RecordList rest = level->records;
    level->family_bytes = 0;
    for (size_t most = rest.count; rest.count > 0;) {
        RecordList part = {.records = rest.records, .count = MIN(most, rest.count)};
        arena_reset(level->families);
        if (!gather_children(level->node, &part, level->families, error))
            return false;
        for (size_t i = 0; i < part.count; i++)
            if (!write_document(level, part.records[i], error))
                return false;
        level->family_bytes += arena_used_bytes(level->families);
        rest = (RecordList){.records = rest.records + part.count, .count = rest.count - part.count};
        most = 2 * part.count;
    }
    return true;
}

/* Walks on beneath rows that are above the documents. */
static bool descend(Level *level, GError **error)
{
    Node *node = level->node;
    const RecordList *records = &level->records;
    Record **parents = arena_array(level->page.arena, Record *, records->count);
    const Scope **scopes = arena_array(level->page.arena, const Scope *, records->count);
    size_t count = 0;
    for (size_t i = 0; i < records->count; i++) {
        Record *record = records->records[i];
        if (!record_obey(record, level->page.arena, error))
            return false;
        if (record->fate == RECORD_SKIPS_DOCUMENT)
            progress_add(node->tree->run->progress, COUNTER_SKIPPED, 1);
        if (record->fate == RECORD_KEPT) {
            parents[count] = record;
            scopes[count++] = &record->scope;
        }

        /* Rows go down together, unless that would change the order of the writes. */
        if (i + 1 < records->count && node->entity->child_count == 1 &&
            !record_has_commands(records->records[i + 1]))
            continue;
        for (size_t c = 0; count > 0 && c < node->entity->child_count; c++)
            if (!walk(level->build, &node->children[c], scopes, parents, count, error))
                return false;
        count = 0;
    }
    return true;
}

static bool build_records(Level *level, GError **error)
{
    return level->node->entity->is_document ? write_documents(level, error) : descend(level, error);
}

static bool read_some(Level *level, GError **error)
{
    Node *node = level->node;
    Page *page = &level->page;
    QueryRole role = level->reading.lookup.role;
    RecordSite site = {.node = node,
                       .process = role == QUERY_ROWS ? PROCESS_FULL_DUMP : PROCESS_DELTA_DUMP,
                       .outer = level->reading.lookup.scopes[level->reading.scope],
                       .parent = level->parents ? level->parents[level->reading.scope] : NULL,
                       .arena = page->arena,
                       .out = &level->records};
    size_t first_new = page->rows.count;
    ReadingStep step = reading_next(&level->reading, page, error);
    if (step == READING_FAILED)
        return false;
    if (step == READING_SKIPS_DOCUMENT)
        progress_add(node->tree->run->progress, COUNTER_SKIPPED, 1);

    bool is_shared_out = !site.parent && role != QUERY_ROWS_BY_KEY;
    for (size_t i = first_new; i < page->rows.count; i++) {
        if (node->stage_count > 0 || node->tree->builds_one_by_one)
            transform_session_next_document(node->tree->run->session);
        if (!(is_shared_out ? share_make_records : record_make)(&site, page->rows.rows[i], error))
            return false;
    }
    return true;
}

static size_t choose_page_rows(Node *node)
{
    if (node->tree->builds_one_by_one)
        return 1;
    if (node->page_rows == 0)
        node->page_rows = node->entity->is_document ? FIRST_PAGE_ROWS : MAX_PAGE_ROWS;
    return (size_t)MIN((int64_t)node->page_rows, count_rows_left(node));
}

static void adjust_page_rows(const Level *level, int64_t micros)
{
    Node *node = level->node;
    const Page *page = &level->page;
    size_t bytes = arena_used_bytes(page->arena) + level->family_bytes;
    double load = MAX((double)bytes / (double)WHOLE_PAGE_BYTES, (double)micros / PAGE_MICROS);
    double affordable = MIN((double)page->rows.count / load, (double)node->page_rows * 4);
    if (node->entity->is_document && (load > 1 || page->rows.count >= node->page_rows))
        node->page_rows =
            (size_t)CLAMP(affordable, load > 1 && micros > PAGE_MICROS ? 8 : 1, MAX_PAGE_ROWS);
}

static void account(Run *run)
{
    int64_t own_micros = g_get_monotonic_time() - run->opened_micros -
                         progress_get(run->progress, COUNTER_SOURCE_MICROS) -
                         progress_get(run->progress, COUNTER_INDEX_MICROS);
    atomic_store(progress_counter(run->progress, COUNTER_TRANSFORM_MICROS), MAX(own_micros, 0));
}

static bool build_page(Level *level, GError **error)
{
    Node *node = level->node;
    Run *run = node->tree->run;
    int64_t start_micros = g_get_monotonic_time();
    int64_t waited_micros = progress_get(run->progress, COUNTER_INDEX_MICROS);
    arena_reset(level->page.arena);
    level->page.rows = (RowList){0};
    level->page.max_rows = choose_page_rows(node);
    level->records = (RecordList){0};

    while (!reading_is_over(&level->reading) && !page_is_full(&level->page))
        if (!read_some(level, error))
            return false;
    if (!build_records(level, error))
        return false;

    waited_micros = progress_get(run->progress, COUNTER_INDEX_MICROS) - waited_micros;
    adjust_page_rows(level, g_get_monotonic_time() - start_micros - waited_micros);
    if (run->delivery)
        delivery_send_stale(run->delivery);
    account(run);
    return cancel_check(run->cancel, error);
}

static QueryRole choose_role(const Build *build, const Node *node)
{
    if (build->key_scopes && !node->entity->parent)
        return QUERY_ROWS_BY_KEY;
    return build->wants_changed_rows && node_has_query(node, QUERY_CHANGED_ROWS)
               ? QUERY_CHANGED_ROWS
               : QUERY_ROWS;
}

static bool walk(const Build *build, Node *node, const Scope *const *scopes, Record *const *parents,
                 size_t count, GError **error)
{
    if (count_rows_left(node) <= 0)
        return true;
    g_autoptr(Arena) looked_up = arena_new();
    g_autoptr(Arena) page_arena = arena_new();
    g_autoptr(Arena) families = arena_new();
    Level level = {.build = build,
                   .node = node,
                   .parents = parents,
                   .page = {.arena = page_arena, .max_bytes = OWN_ROWS_BYTES},
                   .families = families};
    bool ok = reading_begin(&level.reading, node, choose_role(build, node), scopes, count,
                            looked_up, error);
    while (ok && !reading_is_over(&level.reading) && count_rows_left(node) > 0)
        ok = build_page(&level, error);
    return reading_end(&level.reading, ok);
}

bool build_all(Tree *tree, QueryRole role, GError **error)
{
    Build build = {.wants_changed_rows = role == QUERY_CHANGED_ROWS};
    const Scope *scope = &tree->scope;
    return share_check(&tree->root, error) && walk(&build, &tree->root, &scope, NULL, 1, error);
}

bool build_rows(Tree *tree, const RowList *rows, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Node *node = &tree->root;
    Build build = {0};
    g_autoptr(Arena) families = arena_new();
    Level level = {.build = &build, .node = node, .page = {.arena = arena}, .families = families};
    RecordSite site = {node, PROCESS_DELTA_DUMP, &tree->scope, NULL, arena, &level.records};
    join_forget(node);
    for (size_t i = 0; i < rows->count; i++) {
        transform_session_next_document(tree->run->session);
        if (!record_make(&site, rows->rows[i], error))
            return false;
        if (i + 1 < rows->count && !tree->builds_one_by_one)
            continue;
        if (!build_records(&level, error))
            return false;
        level.records.count = 0;
    }
    return true;
}

/* Leaves `id` alone unless the key's columns are enough to fill the unique key. */
static void find_mapped_id(Node *node, const Row *key, Arena *arena, Text *id)
{
    /* Transformers are written for whole rows, so their failing on a bare key means nothing. */
    g_autoptr(GError) ignored = NULL;
    RecordList records = {0};
    Node lenient = *node;
    lenient.has_fixed_columns = false;
    lenient.setup.on_error = ON_ERROR_CONTINUE;
    RecordSite site = {&lenient, PROCESS_FIND_DELTA, &node->tree->scope, NULL, arena, &records};
    if (!record_make(&site, row_fork(key, arena), &ignored) || records.count != 1)
        return;
    const Document *document = mapper_begin(node->tree->mapper, arena);
    if (mapper_add_row(node->tree->mapper, node->routes, &records.records[0]->scope, &ignored))
        *id = document->id;
}

bool build_deletion(Node *node, const Row *key, Arena *arena, GError **error)
{
    Text id = {0};
    if (node->tree->run->is_stream)
        find_mapped_id(node, key, arena, &id);
    return (id.data || key_document_id(node, key, arena, &id, error)) &&
           run_delete(node->tree->run, node->tree->root.entity, WRITE_DELETE_ID, id, error);
}

bool build_keys(Tree *tree, const ChangedKey *keys, size_t count, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    Scope *key_scopes = arena_array(arena, Scope, count);
    const Scope **scopes = arena_array(arena, const Scope *, count);
    for (size_t i = 0; i < count; i++) {
        key_scopes[i] = tree->scope;
        key_scopes[i].delta = keys[i].key;
        scopes[i] = &key_scopes[i];
    }
    if (tree->run->is_stream)
        join_forget(&tree->root);

    Build build = {.key_scopes = key_scopes, .has_document = arena_array(arena, bool, count)};
    if (!walk(&build, &tree->root, scopes, NULL, count, error))
        return false;

    /* A key that `start` or `rows` left unread is not gone. */
    const ImportOptions *options = &tree->run->options;
    bool has_read_each = options->start == 0 && options->rows < 0;
    for (size_t i = 0; has_read_each && tree->root.entity->is_document && i < count; i++)
        if (keys[i].may_be_gone && !build.has_document[i] &&
            !build_deletion(&tree->root, keys[i].gone_key ? keys[i].gone_key : keys[i].key, arena,
                            error))
            return false;
    return true;
}
