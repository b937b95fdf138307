/* Decides when a full import should read the rest of a child table in one statement. Where an index
 * only points to rows, a range costs a search of the table for each. A scan and a sort cost far
 * less, but only repay an import that wants much of the table, and wants it in order. */
#pragma once

#include "sources/sql/key_tape.h"

/* Ranges, each of which began beyond the one before. */
typedef struct {
    int64_t last_key;
    size_t key_count;
    size_t row_count;
} Streak;

/* The caller sets the first five, which outlive it, and zeroes the rest. */
typedef struct {
    const SourceSetup *setup;
    const Pattern *pattern;
    Database *database;
    const Walk *walk;
    ScanTurn *turn;

    Streak streak;
    int64_t table_row_count; /* an estimate; 0 until it is needed */
    bool is_decided;
    KeyTape *tape; /* may be NULL */
} ReadAhead;

/* Call it with all the rows of each range that the server gives. It may start the tape. That is
 * only for speed, so whatever goes wrong is no error. */
void read_ahead_note(ReadAhead *ahead, const KeyRange *range, const RowList *rows);
