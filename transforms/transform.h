/* What changes a row on its way: one driver for each name in an entity's `transformer`. */
#pragma once

#include "base/cancel.h"
#include "config/config.h"

typedef enum { PROCESS_FULL_DUMP, PROCESS_DELTA_DUMP, PROCESS_FIND_DELTA } Process;

/* What the scripts of a job share: their session attributes. */
typedef struct TransformSession TransformSession;

/* `core` is NULL to make the session that lasts as long as a core, and that session for a job's. */
TransformSession *transform_session_new(TransformSession *core);
void transform_session_free(TransformSession *session);

/* Forgets the attributes of the "document" scope. */
void transform_session_next_document(TransformSession *session);

/* It and all that it points to outlive the Transformer. */
typedef struct {
    const Config *config;
    const Entity *entity;
    const Scope *scope;   /* the job's own */
    const char *argument; /* the NAME of "script:NAME" */
    TransformSession *session;
    Cancel *cancel;

    /* Adds the job's counters so far, by the Java handler's names, for context.getStats(). */
    void (*read_stats)(void *job, Row *stats, Arena *arena);
    void *job;
} TransformSetup;

typedef struct {
    Row *row;           /* to change in place; its values may be shared, so replace them */
    const Scope *scope; /* its innermost row is `row` */
    Process process;
    Arena *arena;
    RowList replacements;   /* for TRANSFORM_REPLACED: the rows, if any, that take its place */
    RowList extra_commands; /* rows of $deleteDocById and the like, to obey whatever the result */
} Transformation;

typedef enum { TRANSFORM_KEPT, TRANSFORM_REPLACED, TRANSFORM_FAILED } TransformStep;

typedef struct Transformer Transformer;

/* A Transformer belongs to the job's thread. */
typedef struct {
    const char *name;
    const OptionSpec *options;       /* on the entity; may be NULL */
    const OptionSpec *field_options; /* on its fields; may be NULL */
    bool remembers_rows;             /* so it must not be given the same row twice */

    Transformer *(*open)(const TransformSetup *setup, GError **error);
    TransformStep (*apply)(Transformer *transformer, Transformation *call, GError **error);
    void (*close)(Transformer *transformer);

    /* The rest may be NULL, which means false. */

    /* Whether it may write a column that no field element names. */
    bool (*adds_other_columns)(const Transformer *transformer);

    /* Whether it shares state with other entities, so that documents must be built one by one. */
    bool (*needs_document_order)(const Transformer *transformer);

    /* For `dihd check`: fails if some row would. May be NULL. */
    bool (*foresee)(Transformer *transformer, GError **error);
} TransformDriver;

/* Takes a bare class name, or "script:NAME". NULL for one that is not known. */
const TransformDriver *transform_driver_named(const char *name);

/* The NAME of "script:NAME", and NULL for any other. */
const char *transform_argument_of(const char *name);

/* NULL past the last. */
const TransformDriver *transform_driver_at(size_t index);
