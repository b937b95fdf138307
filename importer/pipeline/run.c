#include "importer/pipeline/run.h"

#include <xxhash.h>

#include "base/limits.h"
#include "base/secret.h"
#include "importer/pipeline/clean.h"
#include "importer/pipeline/delivery.h"
#include "importer/pipeline/trace.h"

#define FIRST_CONTACT_MS 10000
#define EXCERPT_BYTES (16 * KIB)

static void show_wait(void *progress, const char *reason)
{
    g_autofree char *masked = reason ? secret_mask(reason) : NULL;
    if (masked)
        g_warning("will try again: %s", masked);
    progress_set_detail(progress, "waitingFor", json_string(masked));
}

JobVariables run_variables_of(const ImportRequest *request)
{
    return (JobVariables){.request = request->params,
                          .properties = request->properties,
                          .handler_name = request->handler_name,
                          .conf_dir = request->conf_dir,
                          .started_at = g_get_real_time()};
}

bool run_find_target(const ImportRequest *request, const Scope *scope, Arena *arena, Target *target,
                     GError **error)
{
    const Element *sink = request->config->sink;
    *target = request->target;
    if (!sink || target->is_forced)
        return true;
    if (!element_string(sink, "type", scope, arena, &target->type, error))
        return false;
    if (!sink_driver_named(target->type))
        return element_fail(sink, error,
                            "the sink type \"%s\" is not solr, elasticsearch or embedded",
                            target->type);
    if (sink_driver_named(target->type) != sink_driver_named(request->target.type))
        target->url = NULL;
    if (!element_string(sink, "url", scope, arena, &target->url, error))
        return false;
    return target->url || g_str_equal(target->type, "embedded") ||
           element_fail(sink, error, "a sink of type \"%s\" needs a url", target->type);
}

static bool open_index(Run *run, GError **error)
{
    const ImportRequest *request = run->request;
    Target target;
    if (!run_find_target(request, &run->scope, run->arena, &target, error))
        return false;
    run->driver = sink_driver_named(target.type);
    run->sink_setup = (SinkSetup){.url = target.url,
                                  .element = request->config->sink,
                                  .scope = &run->scope,
                                  .core = target.core ? target.core : request->core,
                                  .state_dir = request->state_dir,
                                  .cancel = run->cancel};
    if (!RUN_RETRYING(run, (run->sink = run->driver->open(&run->sink_setup, error)), error))
        return false;
    run->index = run->driver->info(run->sink);
    return RUN_RETRYING(run,
                        (run->journal = journal_open(request, &run->options, &run->scope,
                                                     run->driver, run->sink, error)),
                        error);
}

Run *run_open(const ImportRequest *request, GError **error)
{
    g_autoptr(Run) run = g_new0(Run, 1);
    run->request = request;
    run->progress = request->progress;
    run->cancel = cancel_new(request->cancel);
    run->arena = arena_new();
    run->session = transform_session_new(request->core_session);
    run->opened_micros = g_get_monotonic_time();
    run->variables = run_variables_of(request);
    run->scope = (Scope){.job = &run->variables};
    if (!import_options_read(request->command, request->config, request->params,
                             request->properties, &run->options, error))
        return NULL;
    run->retry = (RetryPolicy){.outage_ms = run->options.retry_ms,
                               .first_contact_ms = run->options.retry_ms,
                               .cancel = run->cancel,
                               .on_wait = show_wait,
                               .listener = run->progress};
    if (!params_get(request->params, "retryFor") &&
        !params_get(request->properties, "dihd.retryFor"))
        run->retry.first_contact_ms = FIRST_CONTACT_MS;
    return open_index(run, error) ? g_steal_pointer(&run) : NULL;
}

void run_close(Run *run)
{
    if (!run)
        return;
    delivery_stop(run->delivery);
    trace_publish(run);
    clean_free(run->clean);
    if (run->journal)
        journal_close(run->journal);
    if (run->sink)
        run->driver->close(run->sink);
    g_datalist_clear(&run->source_commons);
    transform_session_free(run->session);
    buffer_clear(&run->encoded);
    arena_free(run->arena);
    cancel_free(run->cancel);
    g_free(run);
}

bool run_selects(const Run *run, const Entity *root)
{
    return import_selects(run->request->params, root);
}

bool run_show_earlier_writes(Run *run, GError **error)
{
    return run->options.dry_run || !run->options.commit || !journal_owes_commit(run->journal) ||
           RUN_RETRYING(run, run->driver->commit(run->sink, COMMIT_VISIBLE, error), error);
}

bool run_begin_writing(Run *run, GError **error)
{
    run->has_written = run->has_written || journal_note_writing(run->journal, error);
    return run->has_written;
}

static void count_unsent(Run *run, const Offer *offer)
{
    if (offer->defect)
        progress_warn(run->progress, "document \"%.*s\" would be rejected: %s",
                      TEXT_ARGS(offer->id), offer->defect);
    progress_add(run->progress,
                 offer->kind != WRITE_DOCUMENT ? COUNTER_DELETED
                 : offer->defect               ? COUNTER_FAILED
                                               : COUNTER_PROCESSED,
                 1);
}

bool run_send(Run *run, const Offer *offer, GError **error)
{
    if (run->options.debug && offer->document)
        trace_document(run, offer->document);
    if (run->options.dry_run) {
        count_unsent(run, offer);
        return true;
    }
    if (!run_begin_writing(run, error))
        return false;
    if (!run->delivery)
        run->delivery = delivery_start(run);
    if (offer->document && offer->document->is_atomic_update)
        run->has_sent_atomic_update = true;
    return delivery_add(run->delivery, offer, error);
}

static bool submit(Run *run, const Offer *offer, GError **error)
{
    bool wanted = true;
    if (run->filter && !run->filter(run->filter_data, offer, &wanted, error))
        return false;
    return !wanted || run_send(run, offer, error);
}

static bool encode(Run *run, const Document *document, GError **error)
{
    if (!run->driver->encode(run->sink, document, &run->encoded, error))
        return false;
    return run->encoded.length <= LIMIT_DOCUMENT_BYTES ||
           error_set(error, ERROR_FAILED, "the document is over the limit of %zu MiB",
                     LIMIT_DOCUMENT_BYTES / MIB);
}

static void write_excerpt(const Document *document, Buffer *out)
{
    out->length = 0;
    document_write_json(document, out);
    out->length = MIN(out->length, EXCERPT_BYTES);
}

/* The driver's `hint` may be NULL. */
static void make_ready_for_commit(Run *run, void (*hint)(Sink *sink))
{
    if (!hint || !run->delivery || !run->options.commit || run->is_stream)
        return;
    int64_t start_micros = g_get_monotonic_time();
    hint(run->sink);
    progress_add(run->progress, COUNTER_INDEX_MICROS, g_get_monotonic_time() - start_micros);
}

bool run_write(Run *run, const Entity *root, const Document *document, const char *defect,
               GError **error)
{
    g_autoptr(GError) refusal = NULL;
    if (++run->document_count == RUN_MANY_DOCUMENTS)
        make_ready_for_commit(run, run->driver->expect_many);
    run->encoded.length = 0;
    if (!defect && !encode(run, document, &refusal))
        defect = refusal->message;
    if (defect)
        write_excerpt(document, &run->encoded);
    Offer offer = {.kind = WRITE_DOCUMENT,
                   .id = document->id.data ? document->id : text_of(""),
                   .root = root,
                   .document = document,
                   .encoded = buffer_text(&run->encoded),
                   .defect = defect};
    offer.fingerprint = XXH3_64bits(offer.encoded.data, offer.encoded.length);
    return submit(run, &offer, error);
}

bool run_delete(Run *run, const Entity *root, WriteKind kind, Text id_or_query, GError **error)
{
    Offer offer = {.kind = kind, .id = id_or_query, .root = root, .encoded = text_of("")};
    return submit(run, &offer, error);
}

bool run_flush(Run *run, GError **error)
{
    return run->delivery ? delivery_flush(run->delivery, error) : cancel_check(run->cancel, error);
}

void run_get_ahead_of_commit(Run *run)
{
    make_ready_for_commit(run, run->driver->get_ahead_of_commit);
}

static bool commit(Run *run, GError **error)
{
    CommitKind kind = run->options.optimize ? COMMIT_OPTIMIZE : COMMIT_DURABLE;
    int64_t start_micros = g_get_monotonic_time();
    if (!RUN_RETRYING(run, run->driver->commit(run->sink, kind, error), error))
        return error_wrap(error, "the commit failed");
    progress_add(run->progress, COUNTER_INDEX_MICROS, g_get_monotonic_time() - start_micros);
    return true;
}

bool run_finish(Run *run, JournalOutcome outcome, GError **error)
{
    if (!run_flush(run, error))
        return false;
    bool has_changed = run->has_written || run->options.clean;
    if (has_changed)
        progress_reach(run->progress, PHASE_INDEXING_COMPLETED);
    if (run->options.dry_run)
        return true;

    outcome.committed = run->options.commit &&
                        (has_changed || run->options.optimize || journal_owes_commit(run->journal));
    if (outcome.committed && !commit(run, error))
        return false;
    if (outcome.committed && has_changed)
        progress_reach(run->progress, PHASE_COMMITTED);
    if (outcome.committed && has_changed && run->options.optimize)
        progress_reach(run->progress, PHASE_OPTIMIZED);
    outcome.durable = outcome.committed || !has_changed || !run->index->confirms_only_on_commit;
    return RUN_RETRYING(run, journal_succeed(run->journal, outcome, error), error);
}

bool run_explain_failure(Run *run, GError **error)
{
    GError *cause = run->delivery ? delivery_copy_failure(run->delivery) : NULL;
    if (cancel_has_fired(run->request->cancel)) {
        g_clear_error(&cause);
        cancel_check(run->request->cancel, &cause);
    }
    if (!cause)
        return false;
    g_clear_error(error);
    return error_move(error, &cause);
}
