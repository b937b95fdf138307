/* An external merge sort of records by key. Those of one key keep their order. */
#pragma once

#include "base/tape.h"

typedef struct {
    Tape tape;       /* sorted runs, one after another */
    Buffer run_ends; /* size_t offsets, for all but the last run */
    Buffer last_key; /* on the tape */
    Buffer pending;  /* records that are not on the tape yet */
    Buffer slots;    /* where each of those starts */
} Sorter;

static inline Sorter sorter_new(const char *scratch_dir)
{
    return (Sorter){.tape = tape_new(scratch_dir)};
}

void sorter_clear(Sorter *sorter);

bool sorter_add(Sorter *sorter, Record record, GError **error);

/* Leaves every record on `tape`, in order. */
bool sorter_finish(Sorter *sorter, GError **error);
