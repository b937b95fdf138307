#include "sources/sql/key_tape.h"

#include <sys/statvfs.h>

#include "base/limits.h"
#include "base/row_codec.h"
#include "base/tape.h"
#include "base/thread.h"
#include "sources/sql/ordinal.h"

#define PAGE_BYTES (128 * KIB)
#define READ_BYTES (64 * KIB)
#define MAX_BYTES (512 * MIB)

/* The job's state is on the same disk, and the job fails if that cannot be written. */
#define MIN_FREE_BYTES_PER_BYTE 4

struct KeyTape {
    const SourceSetup *setup;
    ScanTurn *turn;
    int64_t first;
    size_t room_bytes;
    Cancel *cancel;
    pthread_t thread;

    /* The thread's, until it sets `is_whole`. */
    Database *database;
    Buffer sql;
    Tape rows; /* each under its key */
    TapeReader reader;
    int64_t last;   /* keys beyond it may have come since */
    int64_t passed; /* some rows of this key may have been read, and none of any later one */
    atomic_bool is_whole;
};

ScanTurn *key_tape_turn(const SourceSetup *setup)
{
    static const char key[] = "sql:scan";
    if (!g_datalist_get_data(setup->commons, key))
        g_datalist_set_data_full(setup->commons, key, g_new0(ScanTurn, 1), g_free);
    return g_datalist_get_data(setup->commons, key);
}

size_t key_tape_room_bytes(const SourceSetup *setup)
{
    struct statvfs disk;
    if (statvfs(setup->scratch_dir, &disk) != 0)
        return 0;
    return MIN(MAX_BYTES, disk.f_bavail * disk.f_frsize / MIN_FREE_BYTES_PER_BYTE);
}

static bool copy_row(KeyTape *tape, Row *row, Arena *arena, Buffer *encoded, GError **error)
{
    uint64_t ordinal = 0;
    if (!ordinal_take(row, arena, (uint64_t)(INT64_MAX - tape->first) + 1, &ordinal, error))
        return false;
    int64_t key = tape->first + (int64_t)(ordinal - 1);
    if (key < tape->last)
        return error_set(error, ERROR_FAILED, "its rows are out of order");
    tape->last = key;
    encoded->length = 0;
    row_encode(row, encoded);
    Record record = {{(const char *)&key, sizeof key}, buffer_text(encoded)};
    return tape_append(&tape->rows, record, error) &&
           (tape_length(&tape->rows) <= tape->room_bytes ||
            error_set(error, ERROR_FAILED, "its rows take over %zu KiB", tape->room_bytes / KIB));
}

static bool copy_rows(KeyTape *tape, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Buffer) encoded = {0};
    if (!database_start(tape->database, buffer_text(&tape->sql), error))
        return false;
    ReadStep step = READ_PAGE;
    while (step == READ_PAGE) {
        arena_reset(arena);
        Page page = {arena, .max_rows = SIZE_MAX, .max_bytes = PAGE_BYTES};
        step = database_read(tape->database, &page, error);
        for (size_t i = 0; step != READ_FAILED && i < page.rows.count; i++)
            if (!copy_row(tape, page.rows.rows[i], arena, &encoded, error))
                return false;
    }
    return step == READ_END;
}

static bool rewind_tape(KeyTape *tape, GError **error)
{
    tape->reader = (TapeReader){.tape = &tape->rows, .read_bytes = READ_BYTES};
    tape_reader_seek(&tape->reader, 0, tape_length(&tape->rows));
    return tape_reader_advance(&tape->reader, error);
}

static void *record(void *data)
{
    KeyTape *tape = data;
    const char *entity = tape->setup->entity->name;
    g_autoptr(GError) error = NULL;
    bool is_whole = copy_rows(tape, &error) && rewind_tape(tape, &error);
    if (!is_whole)
        tape_clear(&tape->rows);
    g_clear_pointer(&tape->database, database_free);
    tape->is_whole = is_whole;
    tape->turn->is_taken = false;
    if (is_whole)
        g_debug("entity \"%s\": its rows have been read ahead", entity);
    else
        g_debug("entity \"%s\": its rows were not read ahead: %s", entity, error->message);
    return NULL;
}

KeyTape *key_tape_start(const SourceSetup *setup, ScanTurn *turn, Text sql, int64_t first,
                        GError **error)
{
    g_autoptr(Cancel) cancel = cancel_new(setup->cancel);
    Database *database =
        database_new(setup->entity->data_source, setup->scope, DATABASE_READ_ANY, cancel, error);
    if (!database)
        return NULL;
    KeyTape *tape = g_new(KeyTape, 1);
    *tape = (KeyTape){.setup = setup,
                      .turn = turn,
                      .first = first,
                      .room_bytes = key_tape_room_bytes(setup),
                      .cancel = g_steal_pointer(&cancel),
                      .database = database,
                      .rows = tape_new(setup->scratch_dir),
                      .last = first - 1,
                      .passed = first - 1};
    buffer_add_text(&tape->sql, sql);
    atomic_fetch_add(setup->request_count, 1);
    turn->is_taken = true;
    thread_start(&tape->thread, record, tape);
    return tape;
}

void key_tape_free(KeyTape *tape)
{
    if (!tape)
        return;
    cancel_fire(tape->cancel);
    pthread_join(tape->thread, NULL);
    tape_reader_clear(&tape->reader);
    tape_clear(&tape->rows);
    buffer_clear(&tape->sql);
    cancel_free(tape->cancel);
    g_free(tape);
}

bool key_tape_has(const KeyTape *tape, const KeyRange *range)
{
    return tape->is_whole && range->first > tape->passed && range->last <= tape->last;
}

static int64_t key_at_hand(const TapeReader *reader)
{
    int64_t key = 0;
    memcpy(&key, reader->record.key.data, sizeof key);
    return key;
}

ReadStep key_tape_read(KeyTape *tape, const KeyRange *range, Page *page, RowList *lists,
                       GError **error)
{
    TapeReader *reader = &tape->reader;
    while (!reader->has_ended && key_at_hand(reader) <= range->last) {
        int64_t key = tape->passed = key_at_hand(reader);
        if (key >= range->first && range->is_key[key - range->first]) {
            if (page_is_full(page))
                return READ_PAGE;
            Row *row = row_decode(reader->record.value, page->arena);
            row_list_add(&page->rows, page->arena, row);
            row_list_add(&lists[key - range->first], page->arena, row);
        }
        if (!tape_reader_advance(reader, error))
            return READ_FAILED;
    }
    return READ_END;
}
