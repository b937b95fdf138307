#include "importer/rebuild.h"

#include "base/secret.h"
#include "importer/job/job_queue.h"
#include "importer/pipeline/clean.h"
#include "importer/pipeline/pass.h"
#include "importer/rebuild_losses.h"
#include "importer/sync/sync.h"

typedef struct {
    const ImportRequest *request;
    Run *live;
    char *spare_url, *spare_core;
    ImportRequest for_spare;
} Rebuild;

static void report(const Rebuild *rebuild, const char *step, const char *kept)
{
    const char *spare = rebuild->spare_url ? rebuild->spare_url : rebuild->spare_core;
    g_autofree char *masked = spare ? secret_mask(spare) : NULL;
    progress_set_detail(rebuild->request->progress, "rebuild",
                        json_pack("{ss,ss*,ss*}", "step", step, "spare", masked, "kept", kept));
}

static bool check_request(const Run *live, GError **error)
{
    const ImportOptions *options = &live->options;
    if (options->start == 0 && options->rows < 0 && options->partition_count == 0 &&
        !options->dry_run && options->commit && !params_get(live->request->params, "entity"))
        return true;
    return error_set(error, ERROR_REQUEST,
                     "rebuild replaces the whole index, so it takes none of entity, start, rows, "
                     "partition, debug, dryRun and commit=false");
}

static bool check_whole(const Run *run, GError **error)
{
    return !run->has_gap || error_set(error, ERROR_FAILED, "part of the source could not be read");
}

static bool sync_whole(const ImportRequest *request, GError **error)
{
    g_autoptr(Run) run = run_open(request, error);
    return run && (sync_run(run, error) || run_explain_failure(run, error)) &&
           check_whole(run, error);
}

/* A sync sees every kind of change, and checks the index against the source as it does so.
 * It goes by ids. */
static bool catch_up(const Run *live, const ImportRequest *request, GError **error)
{
    if (live->index->has_no_ids)
        return true;
    g_autoptr(Progress) progress = progress_new();
    progress_set_subject(progress, progress_subject(request->progress));
    ImportRequest sync = *request;
    sync.command = COMMAND_SYNC;
    sync.progress = progress;
    if (!sync_whole(&sync, error))
        return error_wrap(error, "catching up");

    /* It has tried the earlier rejects again, so its own are all that there are. */
    atomic_store(progress_counter(request->progress, COUNTER_FAILED),
                 progress_get(progress, COUNTER_FAILED));
    return true;
}

static bool fill(Run *spare, GError **error)
{
    if (!clean_begin(spare, error) || !pass_read_all(spare, error))
        return run_explain_failure(spare, error);
    if (!check_whole(spare, error))
        return false;
    JournalOutcome outcome = {.read_all = spare->has_read_all};
    return (clean_finish(spare, &outcome.swept_all, error) && run_finish(spare, outcome, error)) ||
           run_explain_failure(spare, error);
}

static bool count(Run *run, int64_t *documents, GError **error)
{
    return RUN_RETRYING(run, run->driver->count(run->sink, (Selection){0}, documents, error),
                        error);
}

static bool check_counts(Run *live, Run *spare, GError **error)
{
    int64_t live_count = 0;
    if (!count(live, &live_count, error) || !count(spare, &spare->document_count, error) ||
        !rebuild_check_losses(live, spare, spare->document_count < live_count, error))
        return false;
    spare->nameless_reject_count = 0; /* the index's own count has none of them */
    return clean_check_shrinkage(spare, live_count, error);
}

/* From here on, a change that went to the live index would miss the spare. Jobs and events wait,
 * and then go to whichever index is live. */
static bool hold_changes(const Rebuild *rebuild, GError **error)
{
    const ImportRequest *request = rebuild->request;
    report(rebuild, "waiting for a job", NULL);
    if (!job_queue_dismiss_guests(request->queue, request->cancel, error))
        return false;
    if (request->hold_streams)
        request->hold_streams(request->stream_keeper);
    return true;
}

/* The swap cannot be taken back, so a failure here fails nothing. The next job does the same. */
static void adopt_state(const ImportRequest *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Run) run = run_open(request, &error);
    if (!run || !journal_write_properties(run->journal, &error))
        progress_warn(request->progress, "the properties file has the old index's times: %s",
                      error->message);
}

static bool replace_live(Rebuild *rebuild, GError **error)
{
    Run *live = rebuild->live;
    g_autoptr(Run) spare = run_open(&rebuild->for_spare, error);
    if (!spare)
        return false;
    if (g_str_equal(spare->index->identity, live->index->identity))
        return error_set(error, ERROR_REQUEST, "spare names the live index");

    if (!live->index->has_no_ids) /* or there is no catching up with what they write */
        job_queue_admit_guests(rebuild->request->queue);
    if (!fill(spare, error) || !hold_changes(rebuild, error))
        return false;
    report(rebuild, "catching up", NULL);
    if (!catch_up(live, &rebuild->for_spare, error) || !check_counts(live, spare, error))
        return false;

    /* Not retried: a swap whose answer was lost would be undone by a second one. */
    g_autofree char *kept = NULL;
    if (!live->driver->promote(live->sink, spare->sink, &kept, error))
        return false;
    report(rebuild, "done", kept);
    return true;
}

bool rebuild_run(const ImportRequest *request, GError **error)
{
    g_autoptr(Run) live = run_open(request, error);
    if (!live || !check_request(live, error))
        return false;

    g_autofree char *url = NULL;
    g_autofree char *core = NULL;
    if (!live->driver->make_spare(live->sink, &url, &core, error))
        return error_wrap(error, "making a spare index");

    g_autoptr(Params) params = params_copy(request->params);
    params_set(params, "clean", "true");
    Rebuild rebuild = {request, live, url, core, *request};
    rebuild.for_spare.command = COMMAND_FULL_IMPORT;
    rebuild.for_spare.params = params;
    rebuild.for_spare.target = (Target){live->driver->name, url, core, .is_forced = true};
    rebuild.for_spare.touched = NULL;
    report(&rebuild, "filling", NULL);
    if (!replace_live(&rebuild, error))
        return false;
    adopt_state(request);
    return true;
}
