/* A batch for very many keys, which a thread of its own copies to a scratch file. */
#pragma once

#include "sources/sql/database.h"
#include "sources/sql/key_range.h"

#define KEY_TAPE_MAX_BYTES (512 * MIB)

typedef struct KeyTape KeyTape;

/* `sql` gives rows in the order of their ordinals, of which 1 is the key `first`. It runs on a new
 * connection. If it fails or is too large, the tape never has anything. */
KeyTape *key_tape_start(const SourceSetup *setup, Text sql, int64_t first, GError **error);
void key_tape_free(KeyTape *tape);

/* Never waits. A tape has nothing until it is whole, and then only what it has not wound past. */
bool key_tape_has(const KeyTape *tape, const KeyRange *range);

/* As ordinal_fetch() would for the range, which the tape must have. */
ReadStep key_tape_read(KeyTape *tape, const KeyRange *range, Page *page, RowList *lists,
                       GError **error);
