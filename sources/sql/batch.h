/* A query's plan for many keys at once, and the running of it. */
#pragma once

#include "sources/sql/batcher.h"
#include "sources/sql/query.h"
#include "sources/sql/range_reader.h"

typedef struct {
    const Batcher *batcher;
    Pattern pattern;
    bool is_checked; /* by the Batcher's check_plan() */
    const SourceSetup *setup;
    RangeReader *ranges; /* NULL where they are no good */
} Batch;

/* Without asking the server: NULL, or why the query runs as written. The arena must last. */
const char *batch_parse(Batch *batch, const Query *query, Database *database, const Scope *scope,
                        Arena *arena);

/* The rest of the plan. Here and below, ERROR_FAILED means that the query should run as written. */
bool batch_prepare(Batch *batch, const SourceSetup *setup, Database *database, ScanTurn *turn,
                   Arena *arena, GError **error);

/* For one that has been prepared, or zeroed. */
void batch_clear(Batch *batch);

/* Once, before the first batch. `single` is the query as written, for the first of the keys. */
bool batch_check(Batch *batch, Database *database, Keys keys, Text single, GError **error);

/* Adds each key's rows to its list. READ_PAGE means that they did not all fit in the page;
 * the lists then hold those that did. */
ReadStep batch_fetch(Batch *batch, Database *database, Keys keys, Page *page, RowList *lists,
                     GError **error);

/* Whether a key with no rows here has, as written, the one row of an aggregate over nothing. */
bool batch_omits_empty_groups(const Batch *batch);
