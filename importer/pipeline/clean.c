#include "importer/pipeline/clean.h"

#include <pthread.h>

#define SHRINKAGE_FLOOR 1000
#define MAX_SPARED_IN_A_QUERY 10000

struct Clean {
    GPtrArray *queries;
    const Fence *fence;
    int64_t count_in_scope;
    Spool *candidates; /* with no fence: the ids that were in scope at the start */
    pthread_mutex_t lock;
    Spool *kept; /* under `lock`: ids to spare, and with no fence also those written */
};

/* Gives NULL if the attribute is absent or blank. */
static bool fill_in_query(Run *run, const Element *element, const Entity *entity,
                          const char *attribute, const char **query, GError **error)
{
    const char *written = element_text(element, attribute);
    *query = NULL;
    if (!written || text_trim(text_of(written)).length == 0)
        return true;

    g_autoptr(Params) stored = journal_read_stored(run->journal, entity, error);
    if (!stored)
        return false;
    JobVariables variables = run->variables;
    variables.stored = stored;
    Scope scope = {.job = &variables};
    g_auto(Buffer) text = {0};
    if (!template_write_query(element_template(element, attribute), &scope, entity, run->arena,
                              &text, error))
        return error_wrap(error, "%s (%s:%d)", attribute, element->file, element->line);
    *query = text_copy(run->arena, text_trim(buffer_text(&text))).data;
    return true;
}

static bool keeps_old_documents(const Entity *entity)
{
    const SourceDriver *driver = source_driver_named(entity->processor);
    bool keeps = driver && driver->keeps_old_documents;
    for (size_t i = 0; !keeps && entity->is_above_document && i < entity->child_count; i++)
        keeps = keeps_old_documents(entity->children[i]);
    return keeps;
}

static const Entity *find_keeper(const Config *config)
{
    for (size_t i = 0; i < config->entity_count; i++)
        if (keeps_old_documents(config->entities[i]))
            return config->entities[i];
    return NULL;
}

GPtrArray *clean_scope(Run *run, GError **error)
{
    const Config *config = run->request->config;
    const Entity *keeper = find_keeper(config);
    g_autoptr(GPtrArray) queries = g_ptr_array_new();
    for (size_t i = 0; i < config->entity_count; i++) {
        const Entity *root = config->entities[i];
        const char *query = NULL;
        if (!run_selects(run, root))
            continue;
        if (!fill_in_query(run, root->element, root, "preImportDeleteQuery", &query, error))
            return NULL;
        if (query && *query) {
            g_ptr_array_add(queries, (char *)query);
        } else if (!query && !keeper) {
            g_ptr_array_set_size(queries, 0);
            g_ptr_array_add(queries, NULL);
            break;
        } else if (!query && !keeps_old_documents(root)) {
            progress_warn(run->progress,
                          "entity \"%s\" was not cleaned, as that would remove the old entries of "
                          "\"%s\"; give it a preImportDeleteQuery that says what is its own",
                          root->name, keeper->name);
        }
    }
    return g_steal_pointer(&queries);
}

bool clean_check_shrinkage(const Run *run, int64_t count_in_scope, GError **error)
{
    /* A reject with no id cannot spare its old copy. */
    int64_t named_count = run->document_count - run->nameless_reject_count;
    bool has_shrunk = count_in_scope > SHRINKAGE_FLOOR && named_count * 2 < count_in_scope;
    bool is_all_nameless = count_in_scope > 0 && run->document_count > 0 && named_count <= 0;
    if (run->options.force_clean || (!has_shrunk && !is_all_nameless))
        return true;
    if (run->nameless_reject_count > MAX(named_count, 0))
        return error_set(error, ERROR_FAILED,
                         "%s documents were rejected with no value for \"%s\", so nothing was "
                         "removed; check the column or path that fills it",
                         is_all_nameless ? "all" : "most", schema_unique_key(run->index->schema));
    return error_set(error, ERROR_FAILED,
                     "the source gave %" G_GINT64_FORMAT " documents where the index held "
                     "%" G_GINT64_FORMAT
                     ", so nothing was removed; if it really has shrunk by more "
                     "than half, run the job again with forceClean=true",
                     named_count, count_in_scope);
}

/* What a sweep deletes is not part of the job's count. */
static bool flush_uncounted(Run *run, int64_t deleted_before, GError **error)
{
    bool flushed = run_flush(run, error);
    atomic_store(progress_counter(run->progress, COUNTER_DELETED), deleted_before);
    return flushed;
}

bool clean_run_post_queries(Run *run, GError **error)
{
    const Config *config = run->request->config;
    if (!run_flush(run, error))
        return false;
    int64_t deleted_before = progress_get(run->progress, COUNTER_DELETED);
    for (size_t i = 0; i < config->entity_count; i++) {
        const Entity *root = config->entities[i];
        const char *query = NULL;
        if (run_selects(run, root) &&
            !fill_in_query(run, root->element, root, "postImportDeleteQuery", &query, error))
            return false;
        if (query && *query && !run_delete(run, root, WRITE_DELETE_QUERY, text_of(query), error))
            return false;
    }
    return flush_uncounted(run, deleted_before, error);
}

static bool add_id(void *ids, const Listed *document, GError **error)
{
    return spool_add(ids, document->id, text_of(""), error);
}

bool clean_list_ids(Run *run, Selection selection, Spool *ids, GError **error)
{
    return RUN_RETRYING(run, run->driver->list(run->sink, selection, false, add_id, ids, error),
                        error);
}

static bool list_candidates(Run *run, Clean *clean, GError **error)
{
    clean->candidates = spool_new(run->request->state_dir);
    for (guint i = 0; i < clean->queries->len; i++) {
        Selection selection = {clean->queries->pdata[i], clean->fence};
        if (!clean_list_ids(run, selection, clean->candidates, error))
            return false;
    }
    return true;
}

static bool count_scope(Run *run, Clean *clean, GError **error)
{
    for (guint i = 0; i < clean->queries->len; i++) {
        Selection selection = {.query = clean->queries->pdata[i]};
        int64_t count = 0;
        if (!RUN_RETRYING(run, run->driver->count(run->sink, selection, &count, error), error))
            return false;
        clean->count_in_scope += count;
    }
    if (run->options.clean)
        progress_add(run->progress, COUNTER_EXPECTED, clean->count_in_scope);
    return true;
}

/* The Java handler deletes by this as a delta begins. Sweeping by it ends the same way, but a
 * delta that fails then removes nothing. */
static bool add_delta_query(Run *run, GPtrArray *queries, GError **error)
{
    const char *query = NULL;
    if (run->request->command != COMMAND_DELTA_IMPORT || run->options.partition_count > 0)
        return true;
    if (!fill_in_query(run, run->request->config->document, NULL, "deleteQuery", &query, error))
        return false;
    if (query && *query)
        g_ptr_array_add(queries, (char *)query);
    return true;
}

/* Where nothing tells old documents from new, only the user can accept losing them in a failure. */
static bool delete_beforehand(Run *run, const GPtrArray *queries, GError **error)
{
    for (guint i = 0; i < queries->len; i++) {
        const char *query = queries->pdata[i] ? queries->pdata[i] : "*:*";
        if (!run_delete(run, NULL, WRITE_DELETE_QUERY, text_of(query), error))
            return false;
    }
    return flush_uncounted(run, 0, error);
}

bool clean_begin(Run *run, GError **error)
{
    g_autoptr(GPtrArray) queries = run->options.clean ? clean_scope(run, error) : g_ptr_array_new();
    if (!queries || !add_delta_query(run, queries, error))
        return false;
    if (queries->len == 0 || run->options.dry_run)
        return true;
    if (run->index->has_no_ids && run->options.force_clean)
        return delete_beforehand(run, queries, error);

    Clean *clean = run->clean = g_new0(Clean, 1);
    pthread_mutex_init(&clean->lock, NULL);
    clean->queries = g_steal_pointer(&queries);
    clean->kept = spool_new(run->request->state_dir);
    if (!run_show_earlier_writes(run, error) ||
        !RUN_RETRYING(run, run->driver->take_fence(run->sink, &clean->fence, error), error) ||
        !count_scope(run, clean, error) || (!clean->fence && !list_candidates(run, clean, error)))
        return error_wrap(error, "preparing to clean");
    return true;
}

void clean_free(Clean *clean)
{
    if (!clean)
        return;
    g_ptr_array_unref(clean->queries);
    g_clear_pointer(&clean->candidates, spool_free);
    spool_free(clean->kept);
    pthread_mutex_destroy(&clean->lock);
    g_free(clean);
}

bool clean_note_batch(Clean *clean, const Batch *batch, GError **error)
{
    bool noted = true;
    pthread_mutex_lock(&clean->lock);
    for (size_t i = 0; noted && i < batch->count; i++) {
        const Write *write = &batch->writes[i];
        Text id = write->stored_id ? text_of(write->stored_id) : batch_text(batch, write->id);
        if (write->kind == WRITE_DOCUMENT && id.length > 0 &&
            (write->verdict != VERDICT_CONFIRMED || !clean->fence))
            noted = spool_add(clean->kept, id, text_of(""), error);
    }
    pthread_mutex_unlock(&clean->lock);
    return noted;
}

typedef struct {
    Run *run;
    Spool *kept;
    GArray *spared; /* of Text */
} Sweep;

static bool delete_unless_kept(void *data, Text id, Text value G_GNUC_UNUSED, GError **error)
{
    Sweep *sweep = data;
    bool is_kept = false;
    return spool_contains(sweep->kept, id, &is_kept, error) &&
           (is_kept || run_delete(sweep->run, NULL, WRITE_DELETE_ID, id, error));
}

static bool sweep_by_id(Run *run, Clean *clean, GError **error)
{
    Sweep sweep = {run, clean->kept, NULL};
    int64_t deleted_before = progress_get(run->progress, COUNTER_DELETED);
    return spool_each_last(clean->candidates, delete_unless_kept, &sweep, error) &&
           flush_uncounted(run, deleted_before, error);
}

/* A listing shows only what is committed, where a document that this job rewrote can still look
 * old. */
static bool sweep_by_listing(Run *run, Clean *clean, GError **error)
{
    if (!run->options.commit) {
        progress_warn(run->progress,
                      "nothing was removed: over %d documents were rejected or passed over by the "
                      "index, and sparing so many takes commit=true",
                      MAX_SPARED_IN_A_QUERY);
        return true;
    }
    return RUN_RETRYING(run, run->driver->commit(run->sink, COMMIT_VISIBLE, error), error) &&
           list_candidates(run, clean, error) && sweep_by_id(run, clean, error);
}

static bool add_spared(void *data, Text id, Text value G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    Sweep *sweep = data;
    Text copy = text_copy(sweep->run->arena, id);
    g_array_append_val(sweep->spared, copy);
    return true;
}

static bool sweep_by_fence(Run *run, Clean *clean, GError **error)
{
    g_autoptr(GArray) spared = g_array_new(FALSE, FALSE, sizeof(Text));
    if (!spool_each_last(clean->kept, add_spared, &(Sweep){run, clean->kept, spared}, error))
        return false;
    for (guint i = 0; i < clean->queries->len; i++) {
        Selection selection = {clean->queries->pdata[i], clean->fence};
        if (!RUN_RETRYING(
                run,
                run->driver->sweep(run->sink, selection, (Text *)spared->data, spared->len, error),
                error))
            return false;
    }
    return true;
}

static bool sweep(Run *run, Clean *clean, GError **error)
{
    if (!run_begin_writing(run, error))
        return false;
    if (!clean->fence)
        return sweep_by_id(run, clean, error);
    return spool_size(clean->kept) > MAX_SPARED_IN_A_QUERY ? sweep_by_listing(run, clean, error)
                                                           : sweep_by_fence(run, clean, error);
}

bool clean_finish(Run *run, bool *swept_all, GError **error)
{
    Clean *clean = run->clean;
    if (!run_flush(run, error))
        return false;
    if (run->has_gap && clean)
        progress_warn(run->progress,
                      "nothing was removed, as part of the source could not be read");
    if (run->has_gap)
        return true;
    if (clean && run->options.clean && !clean_check_shrinkage(run, clean->count_in_scope, error))
        return false;
    if (clean && !sweep(run, clean, error))
        return error_wrap(error, "cleaning");
    *swept_all = clean && !clean->queries->pdata[0];
    return !run->options.clean || clean_run_post_queries(run, error);
}
