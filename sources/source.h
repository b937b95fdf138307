/* Where rows come from: one driver for each `processor` that an entity can name. */
#pragma once

#include <stdatomic.h>

#include "base/retry.h"
#include "config/config.h"
#include "config/schema.h"

typedef enum {
    QUERY_ROWS,         /* query, url: all of the entity's rows */
    QUERY_CHANGED_KEYS, /* deltaQuery */
    QUERY_DELETED_KEYS, /* deletedPkQuery */
    QUERY_PARENT_KEYS,  /* parentDeltaQuery; the scope holds a changed row of this entity */
    QUERY_ROWS_BY_KEY,  /* deltaImportQuery, or `query` narrowed by pk; the key is `scope->delta` */
    QUERY_CHANGED_ROWS, /* deltaUrl, or a feed's new entries: a delta with no keys in between */
} QueryRole;

typedef enum { ON_ERROR_ABORT, ON_ERROR_SKIP, ON_ERROR_CONTINUE } OnError;

/* Rows on their way from a source. A driver adds to it until it is full. */
typedef struct {
    Arena *arena;
    RowList rows;
    size_t max_rows;
    size_t max_bytes; /* of the arena */
} Page;

static inline bool page_is_full(const Page *page)
{
    return page->rows.count >= page->max_rows ||
           (page->rows.count > 0 && arena_used_bytes(page->arena) >= page->max_bytes);
}

/* Whichever is returned, the rows that the call added are good. */
typedef enum { READ_PAGE, READ_END, READ_FAILED } ReadStep;

/* What a source remembers from one job to the next, such as a feed's ETag. What is put is kept
 * only if the job succeeds, and is forgotten with the index. Any thread may call it. */
typedef struct {
    void *keeper;
    const char *(*get)(void *keeper, const char *key, Arena *arena); /* NULL if unknown */
    void (*put)(void *keeper, const char *key, const char *value);
} SourceMemory;

/* A share of the top-level rows: those whose integer key has abs(key) % count == index. The
 * pipeline keeps to it whatever a driver does, so a driver may leave the others out, or not. */
typedef struct {
    unsigned index;
    unsigned count; /* 0: everything */
} Partition;

typedef struct Source Source;

/* It and all that it points to outlive the Source. */
typedef struct {
    const Config *config;
    const Entity *entity;
    const Scope *scope; /* the job's own, for settings that are read once */
    const Schema *schema;
    const Name *key_columns; /* the entity's pk, as written, or its default */
    size_t key_column_count;
    OnError on_error;
    Partition partition;
    bool may_cache;     /* a full import may reuse lookups; a delta or a stream must read afresh */
    bool needs_primary; /* a stream's event may be ahead of any replica */

    const char *scratch_dir;
    const char *body_path; /* the file that holds the request's body, or NULL */
    const char *body_content_type;

    Cancel *cancel;           /* interrupts any wait */
    const RetryPolicy *retry; /* for a request none of whose rows has been handed out yet */
    const SourceMemory *memory;
    GData **commons; /* what a job's Sources share, such as a login; for use in open() only */
    atomic_llong *request_count; /* add one for each query sent, or file or URL opened */
} SourceSetup;

/* What a watermark needs to know of a source, at one moment. */
typedef struct {
    int64_t now;             /* an instant, by the source's clock */
    int64_t safe_until;      /* `now`, or earlier if older changes may yet appear */
    const char *held_by;     /* why it is earlier, for the status; or NULL */
    const char *blind_spot;  /* what could not be seen and the grant that shows it; or NULL */
    const char *zone;        /* the session's, by name if that is known; or NULL */
    int32_t offset_s;        /* the session's, at `now` */
    const char *column_zone; /* the zone of its timestamps, if the config or URL says; or NULL */
} SourceClock;

/* A lookup of many scopes at once. The caller zeroes `rows` and `answered`. */
typedef struct {
    QueryRole role;
    const Scope *const *scopes;
    size_t count;
    Arena *arena;
    size_t max_bytes; /* rather than add more than this to the arena, leave scopes unanswered */
    RowList *rows;    /* for each scope, in the query's order; scopes may share lists and rows */
    bool *answered;
} Lookup;

/* A Source belongs to one thread at a time. */
typedef struct {
    const char *name;
    const OptionSpec *options;       /* on the entity */
    const OptionSpec *field_options; /* on its fields; may be NULL */
    bool has_fixed_columns;          /* every row has the same, field elements aside */
    bool is_database;         /* an outage is then not one row's fault, whatever onError says */
    bool keeps_old_documents; /* what has left the source should stay in the index */

    /* Checks the settings, and connects to nothing. For a second connection to the same entity,
     * `first` is the Source that was opened before and will be closed after; else NULL. */
    Source *(*open)(const SourceSetup *setup, Source *first, GError **error);

    /* Begins a read, and drops any earlier one without reading it to its end. `scope` holds the
     * enclosing rows, and lives until the read ends. */
    bool (*start)(Source *source, QueryRole role, const Scope *scope, GError **error);

    /* A read that breaks off is READ_FAILED, never READ_END. If the error is ERROR_TRANSIENT, the
     * pipeline starts the read again. The rows are the caller's to change. */
    ReadStep (*next)(Source *source, Page *page, GError **error);

    void (*close)(Source *source);

    /* The rest may be NULL. */

    /* Without it, there is only QUERY_ROWS. */
    bool (*has_query)(const Source *source, QueryRole role);

    /* How many reads of different scopes are worth running side by side; without it, one. */
    unsigned (*connection_count)(const Source *source);

    /* For a driver that transformers can steer, as with $nextUrl. If the entity has any, this sees
     * each row after them and before the next call of next(), and there is one connection. */
    void (*see_row)(Source *source, const Row *row);

    /* Answers the scopes for which it can give just what start() would. The others are then read
     * one by one, so an error that belongs to one scope is no reason to fail here. */
    bool (*look_up)(Source *source, Lookup *lookup, GError **error);

    /* The strings live in the arena. Without it, the watermark goes by our own clock. */
    bool (*read_clock)(Source *source, Arena *arena, SourceClock *clock, GError **error);

    /* Whether the deleted keys come from the entity's own table rather than a log of deletions. */
    bool (*deletes_by_flag)(const Source *source);

    /* Asked of the first Source once all reads have ended: why they may have left rows unread, as
     * a misspelt path would; or NULL. Free it with g_free(). */
    char *(*doubt)(Source *source);

    /* The request that start() would make, for `verbose`. Free it with g_free(). */
    char *(*describe)(Source *source, QueryRole role, const Scope *scope);

    /* For `dihd check`, without connecting: NULL if look_up() takes this query, else why not. */
    const char *(*why_not_batched)(Source *source, QueryRole role);
} SourceDriver;

/* A `type` that a <dataSource> can have. */
typedef struct {
    const char *name;
    const OptionSpec *options;
    const struct ByteDriver *bytes; /* for those that open files, URLs and the like; else NULL */
} DataSourceType;

/* Takes a bare class name, and gives NULL for one that is not known. */
const SourceDriver *source_driver_named(const char *name);

/* NULL past the last. */
const SourceDriver *source_driver_at(size_t index);
const DataSourceType *data_source_type_at(size_t index);

/* The type of a <dataSource>, which is JdbcDataSource unless it says. Fails with ERROR_CONFIG. */
const DataSourceType *data_source_type_of(const Element *data_source, GError **error);
