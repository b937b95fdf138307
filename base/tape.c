#include "base/tape.h"

#include <errno.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/scratch.h"

#define MAX_TAIL_BYTES (128 * KIB)

static bool fail(const Tape *tape, GError **error)
{
    return error_set(error, ERROR_CONFIG, "cannot use a scratch file in %s: %s", tape->scratch_dir,
                     g_strerror(errno));
}

static bool open_file(Tape *tape, GError **error)
{
    tape->fd = scratch_open(tape->scratch_dir);
    return tape->fd >= 0 || fail(tape, error);
}

static bool flush_tail(Tape *tape, GError **error)
{
    if (tape->fd < 0 && !open_file(tape, error))
        return false;
    for (size_t done = 0; done < tape->tail.length;) {
        ssize_t written = pwrite(tape->fd, tape->tail.data + done, tape->tail.length - done,
                                 (off_t)(tape->file_bytes + done));
        if (written < 0)
            return fail(tape, error);
        done += (size_t)written;
    }
    tape->file_bytes += tape->tail.length;
    tape->tail.length = 0;
    return true;
}

bool tape_append(Tape *tape, Record record, GError **error)
{
    record_write(record, &tape->tail);
    return tape->tail.length < MAX_TAIL_BYTES || flush_tail(tape, error);
}

void tape_clear(Tape *tape)
{
    if (tape->fd >= 0)
        close(tape->fd);
    buffer_clear(&tape->tail);
    *tape = tape_new(tape->scratch_dir);
}

/* What is in memory from the next record on. No record lies partly in the file. */
static Text bytes_at_hand(const TapeReader *reader)
{
    const Tape *tape = reader->tape;
    bool is_in_tail = reader->next >= tape->file_bytes;
    const Buffer *bytes = is_in_tail ? &tape->tail : &reader->window;
    size_t start = is_in_tail ? tape->file_bytes : reader->window_start;
    if (reader->next < start || reader->next >= start + bytes->length)
        return (Text){"", 0};
    return (Text){bytes->data + (reader->next - start), bytes->length - (reader->next - start)};
}

static bool fetch(TapeReader *reader, size_t wanted_bytes, GError **error)
{
    reader->window.length = 0;
    reader->window_start = reader->next;
    ssize_t count = pread(reader->tape->fd, buffer_reserve(&reader->window, wanted_bytes),
                          wanted_bytes, (off_t)reader->next);
    if (count < 0)
        return fail(reader->tape, error);
    reader->window.length = (size_t)count;
    return true;
}

bool tape_reader_advance(TapeReader *reader, GError **error)
{
    reader->has_ended = reader->next >= reader->end;
    if (reader->has_ended)
        return true;
    Text bytes = bytes_at_hand(reader);
    for (size_t wanted = reader->read_bytes; !record_take(&bytes, &reader->record); wanted *= 2) {
        if (wanted > reader->read_bytes && bytes.length < wanted / 2)
            return error_set(error, ERROR_CONFIG, "a scratch file in %s was cut short",
                             reader->tape->scratch_dir);
        if (!fetch(reader, wanted, error))
            return false;
        bytes = bytes_at_hand(reader);
    }
    reader->next += (size_t)(bytes.data - bytes_at_hand(reader).data);
    return true;
}

void tape_reader_clear(TapeReader *reader)
{
    buffer_clear(&reader->window);
}
