/* Where documents go: one driver for each `type` that a <sink> can have. */
#pragma once

#include "base/retry.h"
#include "config/config.h"
#include "sinks/batch.h"
#include "sinks/document.h"

typedef struct Sink Sink;
typedef struct SinkWriter SinkWriter;

/* A point in an index's history: whatever is written after it is newer. */
typedef struct Fence Fence;

/* It and all that it points to outlive the Sink. */
typedef struct {
    const char *url;        /* of the core, collection or index; NULL for the embedded index */
    const Element *element; /* <sink>, or NULL */
    const Scope *scope;     /* the job's own: the request has update.chain and commitWithin */
    const char *core;
    const char *state_dir;
    Cancel *cancel;
} SinkSetup;

typedef struct {
    const Schema *schema;

    /* Names the index itself: it follows the data through a swap or a moved alias. */
    const char *identity;

    unsigned writer_count;  /* how many writers keep it busy */
    size_t batch_documents; /* a good size for one request */
    size_t batch_bytes;
    bool confirms_only_on_commit; /* a crash can lose what was acknowledged before a hard commit */
    bool has_no_ids;        /* a write replaces nothing, and nothing tells old documents from new */
    bool makes_ids;         /* so a document that has none must be sent with none */
    bool stores_as_encoded; /* encode() gives JSON, and that is what list() gives back */
} SinkInfo;

typedef enum {
    COMMIT_VISIBLE,  /* searchable, as cheaply as can be */
    COMMIT_DURABLE,  /* searchable and on disk */
    COMMIT_OPTIMIZE, /* and merged */
} CommitKind;

/* Which top-level documents are meant. */
typedef struct {
    const char *query;  /* in Lucene's syntax; NULL: all */
    const Fence *fence; /* only those written before it; may be NULL */
} Selection;

typedef struct {
    Text id;
    int64_t version; /* 0 if the index has none */
    Text stored;     /* if asked for: the stored fields as a JSON object */
} Listed;

typedef bool (*ListVisitor)(void *data, const Listed *document, GError **error);

/* Calls that fail with ERROR_TRANSIENT are made again, so each must be safe to repeat.
 * A Sink belongs to the job's thread; a SinkWriter has a thread of its own. */
typedef struct {
    const char *name;
    const OptionSpec *options;

    Sink *(*open)(const SinkSetup *setup, GError **error);
    const SinkInfo *(*info)(const Sink *sink);
    void (*close)(Sink *sink);

    /* Whether the name that it was opened by now stands for another index, or for none. */
    bool (*has_moved)(Sink *sink, bool *moved, GError **error);

    /* Sends nothing. The same document gives the same bytes. A failure makes it a reject. If
     * send() rejects it, people are shown what comes before the first NUL. */
    bool (*encode)(Sink *sink, const Document *document, Buffer *out, GError **error);

    /* Which writer takes an id, the same throughout a job. May be NULL: ids are then spread evenly.
     */
    unsigned (*choose_writer)(const Sink *sink, Text id);

    SinkWriter *(*open_writer)(Sink *sink);
    void (*close_writer)(SinkWriter *writer);

    /* Gives every pending write its verdict, in order, or fails. A failure leaves pending any write
     * that is unconfirmed, and with it every later write of the same id. Deleting an id deletes
     * its child documents; deleting what is not there is confirmed. */
    bool (*send)(SinkWriter *writer, Batch *batch, GError **error);

    bool (*commit)(Sink *sink, CommitKind kind, GError **error);

    /* Both are for a job that writes many documents and will commit them. They change nothing that
     * a search can find and promise nothing, so they cannot fail. Either may be NULL.
     * expect_many() comes once the job has proved to be such. get_ahead_of_commit() does what it
     * can of the commit's work while the last batches are still being sent. */
    void (*expect_many)(Sink *sink);
    void (*get_ahead_of_commit)(Sink *sink);

    /* The Fence lives as long as the Sink. It is NULL if this index can give none. */
    bool (*take_fence)(Sink *sink, const Fence **fence, GError **error);

    /* Deletes the selection, which has a fence, with its children, all but the `spared` ids. */
    bool (*sweep)(Sink *sink, Selection selection, const Text *spared, size_t spared_count,
                  GError **error);

    /* Both see what is searchable, and never a child document. list() takes constant memory. */
    bool (*count)(Sink *sink, Selection selection, int64_t *count, GError **error);
    bool (*list)(Sink *sink, Selection selection, bool with_stored_fields, ListVisitor visit,
                 void *data, GError **error);

    /* A mark is taken when a job has succeeded, and stored with its watermark. holds_mark() says
     * whether the index still descends from that moment: one that was recreated, or restored from
     * an older copy, does not. Free the mark with g_free(). */
    bool (*take_mark)(Sink *sink, char **mark, GError **error);
    bool (*holds_mark)(Sink *sink, const char *mark, bool *holds, GError **error);

    /* For `rebuild`. make_spare() makes an empty index beside this one, and gives the `url` and
     * `core` that open it. promote() puts the spare in this one's place in one step, and says in
     * `kept` where the old one is now. Free the strings with g_free(). */
    bool (*make_spare)(Sink *sink, char **url, char **core, GError **error);
    bool (*promote)(Sink *sink, Sink *spare, char **kept, GError **error);
} SinkDriver;

/* "solr", "elasticsearch" or "embedded"; NULL for any other. */
const SinkDriver *sink_driver_named(const char *name);

/* NULL past the last. */
const SinkDriver *sink_driver_at(size_t index);
