/* Answers those of a query's batches on MySQL whose keys make a range. */
#pragma once

#include "sources/sql/key_tape.h"

typedef struct RangeReader RangeReader;

/* The pattern suits ranges. All that is passed outlives the reader. With no `turn`, nothing is
 * read ahead. */
RangeReader *range_reader_new(const SourceSetup *setup, const Pattern *pattern, Database *database,
                              ScanTurn *turn);
void range_reader_free(RangeReader *reader);

/* As batch_fetch(), for keys of which key_range_find() made the range. ERROR_FAILED leaves the
 * lists as they were, and means that ranges are no good for this query. */
ReadStep range_reader_fetch(RangeReader *reader, Keys keys, const KeyRange *range, Page *page,
                            RowList *lists, GError **error);
