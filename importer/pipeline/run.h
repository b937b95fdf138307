/* What every command shares: an open index, its state, and the way to them. Each command is a head
 * that feeds a Run, through the passes of pass.h or the trees of tree.h, and then finishes it. */
#pragma once

#include <stdatomic.h>

#include "importer/journal/journal.h"

/* With fewer, a commit is so quick that making ready for it costs more than it saves. */
#define RUN_MANY_DOCUMENTS 40000

typedef struct Clean Clean;
typedef struct Delivery Delivery;

/* A write that is about to be queued. */
typedef struct {
    WriteKind kind;
    Text id;                  /* or the query; empty for a document that has none */
    const Entity *root;       /* the top-level entity that it came from; may be NULL */
    const Document *document; /* the rest is for WRITE_DOCUMENT */
    Text encoded;
    uint64_t fingerprint;
    const char *defect; /* why it cannot be sent: it will be a reject */
} Offer;

/* Sees each offer on the job's thread, in source order, and may clear `wanted`. A pass that is
 * begun again after an outage offers its documents again. */
typedef bool (*OfferFilter)(void *data, const Offer *offer, bool *wanted, GError **error);

typedef struct {
    const ImportRequest *request;
    ImportOptions options;
    Progress *progress;
    Cancel *cancel; /* fires with the request's, and when a writer has failed */
    RetryPolicy retry;
    JobVariables variables;
    Scope scope;
    TransformSession *session;
    GData *source_commons;

    const SinkDriver *driver;
    SinkSetup sink_setup;
    Sink *sink;
    const SinkInfo *index;
    Journal *journal;
    Delivery *delivery; /* NULL until the first write */
    Arena *arena;       /* for what lasts as long as the run */
    Buffer encoded;
    int64_t opened_micros;
    json_t *trace; /* for `verbose` */

    /* A head may set these before it reads. */
    OfferFilter filter;
    void *filter_data;
    Clean *clean;
    bool is_stream; /* its writes win over a job's, and it reads everything afresh */

    int64_t document_count;             /* offered so far, wanted or not */
    atomic_llong nameless_reject_count; /* of them, those with no id; writers add to it */
    bool has_gap;                       /* onError passed over something that documents come from */
    bool has_read_all;                  /* every row of every entity */
    bool has_written;
    bool has_sent_atomic_update;
} Run;

/* What `${...}` finds in a job that starts now. It borrows from the request. */
JobVariables run_variables_of(const ImportRequest *request);

/* The config's <sink> over the request's target. The strings live in the arena. */
bool run_find_target(const ImportRequest *request, const Scope *scope, Arena *arena, Target *target,
                     GError **error);

/* Opens the index and its state. */
Run *run_open(const ImportRequest *request, GError **error);
void run_close(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_close)

/* Evaluates `attempt`, which sets `error`, until it succeeds or is past waiting for. */
#define RUN_RETRYING(run, attempt, error)                                                          \
    __extension__({                                                                                \
        Retry retry_ = retry_begin(&(run)->retry, (run)->sink != NULL);                            \
        bool succeeded_ = false;                                                                   \
        while (!(succeeded_ = (attempt)) && retry_wait(&retry_, (error)))                          \
            continue;                                                                              \
        succeeded_;                                                                                \
    })

/* Whether `entity=` lets this top-level entity run. */
bool run_selects(const Run *run, const Entity *root);

/* Call it before listing the index. A job that failed, or did not commit, may have left documents
 * that are there but cannot be seen yet. */
bool run_show_earlier_writes(Run *run, GError **error);

/* Call it before changing the index in any other way than the two below. */
bool run_begin_writing(Run *run, GError **error);

/* Both queue the write unless the filter turns it down; a dry run only counts it. */
bool run_write(Run *run, const Entity *root, const Document *document, const char *defect,
               GError **error);
bool run_delete(Run *run, const Entity *root, WriteKind kind, Text id_or_query, GError **error);

/* The same for an offer that the filter has already seen, or need not. One with a `defect` is
 * stored as a reject, and its `encoded` is then only an excerpt for people. */
bool run_send(Run *run, const Offer *offer, GError **error);

/* Waits until every write so far has its verdict, and the journal has it. */
bool run_flush(Run *run, GError **error);

/* Call it once the last write is queued, and before the flush. */
void run_get_ahead_of_commit(Run *run);

/* Flushes, commits as the options say, and saves the watermarks. */
bool run_finish(Run *run, JournalOutcome outcome, GError **error);

/* When a writer fails, the job's thread sees only that it was cancelled. This puts the writer's own
 * error in the place of that one, and returns false. */
bool run_explain_failure(Run *run, GError **error);
