/* Which top-level rows are a partition's. Every partition must judge a row alike, so only its key
 * counts: any other column may differ between two reads. */
#pragma once

#include "importer/pipeline/record.h"

/* Fails if this job is a partition, and the query makes up the key anew for each reader. */
bool share_check(const Node *node, GError **error);

/* As record_make(), but adds only the records that are this job's share. */
bool share_make_records(const RecordSite *site, Row *row, GError **error);
