/* The last column of a batch, which says whose row each is. */
#pragma once

#include "sources/sql/database.h"

#define BATCH_ORDINAL "dihd_ordinal"

/* Takes it off the row. It counts from 1, and may be at most `last`. */
bool ordinal_take(Row *row, Arena *arena, uint64_t last, uint64_t *ordinal, GError **error);

/* Runs a batch, and adds each row to the list of its ordinal, less the columns that dihd added.
 * READ_PAGE means that the page is full; the lists then hold the rows that did fit. */
ReadStep ordinal_fetch(Database *database, Text sql, Page *page, RowList *lists, size_t list_count,
                       GError **error);
