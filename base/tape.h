/* Records in a row: in memory while they are few, and then in a file that has no name. */
#pragma once

#include "base/error.h"
#include "base/record.h"

typedef struct {
    const char *scratch_dir; /* borrowed */
    int fd;                  /* -1 until it is needed */
    size_t file_bytes;
    Buffer tail; /* what follows the file's contents */
} Tape;

static inline Tape tape_new(const char *scratch_dir)
{
    return (Tape){.scratch_dir = scratch_dir, .fd = -1};
}

void tape_clear(Tape *tape);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tape, tape_clear)

static inline size_t tape_length(const Tape *tape)
{
    return tape->file_bytes + tape->tail.length;
}

bool tape_append(Tape *tape, Record record, GError **error);

/* Reads the records between two offsets of a tape that no longer grows. */
typedef struct {
    const Tape *tape;
    size_t read_bytes; /* how much to fetch at a time */
    size_t next;       /* the offset of the record after this one */
    size_t end;
    Record record; /* good until the reader next moves */
    bool has_ended;

    Buffer window;
    size_t window_start;
} TapeReader;

/* Keeps what was fetched, so going back a little costs nothing. Advance before reading. */
static inline void tape_reader_seek(TapeReader *reader, size_t start, size_t end)
{
    reader->next = start;
    reader->end = end;
    reader->has_ended = false;
}

bool tape_reader_advance(TapeReader *reader, GError **error);
void tape_reader_clear(TapeReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TapeReader, tape_reader_clear)
