/* A batch for very many keys, which a thread of its own copies to a scratch file. */
#pragma once

#include "sources/sql/database.h"
#include "sources/sql/key_range.h"

typedef struct KeyTape KeyTape;

/* A job runs one scan at a time, however many entities it has: each costs the server a connection,
 * a core and room for a sort. Only the job's own thread takes the turn. */
typedef struct {
    atomic_bool is_taken;
} ScanTurn;

/* The job's. For a driver's open() only. */
ScanTurn *key_tape_turn(const SourceSetup *setup);

/* How large a tape that started now could grow. */
size_t key_tape_room_bytes(const SourceSetup *setup);

/* `sql` gives rows in the order of their ordinals, of which 1 is the key `first`. It runs on a new
 * connection, and holds the turn, which must be free, until that is closed. If it fails or is too
 * large, the tape never has anything. */
KeyTape *key_tape_start(const SourceSetup *setup, ScanTurn *turn, Text sql, int64_t first,
                        GError **error);
void key_tape_free(KeyTape *tape);

/* Never waits. A tape has nothing until it is whole, and then only what it has not wound past. */
bool key_tape_has(const KeyTape *tape, const KeyRange *range);

/* As ordinal_fetch() would for the range, which the tape must have. */
ReadStep key_tape_read(KeyTape *tape, const KeyRange *range, Page *page, RowList *lists,
                       GError **error);
