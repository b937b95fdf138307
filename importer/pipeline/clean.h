/* Removing what a job did not write, once it has succeeded. */
#pragma once

#include "importer/pipeline/run.h"
#include "state/spool.h"

/* The queries for what a full import with clean=true would replace, each a string in the run's
 * arena or NULL for everything. Empty if it would remove nothing. */
GPtrArray *clean_scope(Run *run, GError **error);

/* Fails, naming the parameter that forces it, if the source gave too few to be believed. */
bool clean_check_shrinkage(const Run *run, int64_t count_in_scope, GError **error);

/* Runs the selected entities' postImportDeleteQuery. */
bool clean_run_post_queries(Run *run, GError **error);

/* Call it before the first query. It sets run->clean if the job will have something to sweep. */
bool clean_begin(Run *run, GError **error);
void clean_free(Clean *clean);

/* Notes which documents the sweep must spare. Any thread may call it. */
bool clean_note_batch(Clean *clean, const Batch *batch, GError **error);

/* Sweeps. `swept_all` says whether the index now holds only what this job wrote or spared. */
bool clean_finish(Run *run, bool *swept_all, GError **error);

/* Adds the id of each document that the index lists for the selection. */
bool clean_list_ids(Run *run, Selection selection, Spool *ids, GError **error);
