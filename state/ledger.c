/* Appended pages count up from 1. Tidying writes pages that count down from -1, and only then
 * drops those that it read, so it can be killed at any point, and appends can go on beside it.
 * An account's allowance is how many entries may be appended before the ledger has doubled. */
#include "state/ledger.h"

#include "base/limits.h"
#include "base/record.h"
#include "state/transaction.h"

#define TIDY_PAGE_BYTES (256 * KIB)
#define UNTIDY_ENTRIES_ALLOWED 100000

struct Ledger {
    Spool *entries;
    int64_t first_page, last_page;
    bool lacks_versions;
    Buffer found_bytes;
    LedgerEntry found;
};

void ledger_page_add(LedgerPage *page, Text id, const LedgerEntry *entry)
{
    uint64_t words[2] = {0};
    if (entry) {
        words[0] = GUINT64_TO_LE(entry->fingerprint);
        words[1] = GUINT64_TO_LE((uint64_t)entry->version);
    }
    record_write((Record){id, {(const char *)words, entry ? sizeof words : 0}}, &page->bytes);
    page->count++;
}

static bool decode_entry(Text bytes, LedgerEntry *entry)
{
    uint64_t words[2];
    if (bytes.length != sizeof words)
        return false;
    memcpy(words, bytes.data, sizeof words);
    *entry = (LedgerEntry){GUINT64_FROM_LE(words[0]), (int64_t)GUINT64_FROM_LE(words[1])};
    return true;
}

void ledger_page_clear(LedgerPage *page)
{
    buffer_clear(&page->bytes);
    page->count = 0;
}

#define INSERT_PAGE(number)                                                                        \
    "INSERT INTO ledger VALUES (?1, (SELECT " number " FROM ledger WHERE account = ?1), ?2, ?3)"

static bool insert_page(Account account, const char *sql, const LedgerPage *page, GError **error)
{
    if (page->count == 0)
        return true;
    Transaction transaction = transaction_begin(account.store, SURVIVES_KILL);
    transaction_run(&transaction, sql, value_integer(account.id),
                    value_integer((int64_t)page->count),
                    argument_bytes((Text){page->bytes.data, page->bytes.length}));
    transaction_run(&transaction,
                    "UPDATE accounts SET ledger_allowance = ledger_allowance - ? WHERE id = ?",
                    value_integer((int64_t)page->count), value_integer(account.id));
    return transaction_end(&transaction, error);
}

bool ledger_append(Account account, const LedgerPage *page, GError **error)
{
    return insert_page(account, INSERT_PAGE("max(ifnull(max(page), 0), 0) + 1"), page, error);
}

static bool prepend(Account account, const LedgerPage *page, GError **error)
{
    return insert_page(account, INSERT_PAGE("min(ifnull(min(page), 0), 0) - 1"), page, error);
}

bool ledger_last_page(Account account, int64_t *page, GError **error)
{
    Transaction transaction = transaction_begin(account.store, SURVIVES_KILL);
    *page = transaction_run(&transaction, "SELECT max(page) FROM ledger WHERE account = ?",
                            value_integer(account.id));
    return transaction_end(&transaction, error);
}

static bool drop_pages(Account account, int64_t first, int64_t last, GError **error)
{
    Transaction transaction = transaction_begin(account.store, SURVIVES_KILL);
    transaction_run(&transaction, "DELETE FROM ledger WHERE account = ? AND page BETWEEN ? AND ?",
                    value_integer(account.id), value_integer(first), value_integer(last));
    transaction_run(&transaction,
                    "UPDATE accounts SET ledger_allowance = (SELECT ifnull(sum(entry_count), 0) "
                    "FROM ledger WHERE account = ?1) WHERE id = ?1",
                    value_integer(account.id));
    return transaction_end(&transaction, error);
}

bool ledger_drop_through(Account account, int64_t page, GError **error)
{
    return drop_pages(account, INT64_MIN, page, error);
}

/* Reads the page after `*page`, and leaves `bytes` empty if there is none. */
static bool read_next_page(Account account, int64_t *page, Buffer *bytes, GError **error)
{
    bytes->length = 0;
    Transaction transaction = transaction_begin(account.store, SURVIVES_KILL);
    sqlite3_stmt *row = transaction_query(
        &transaction,
        "SELECT page, entries FROM ledger WHERE account = ? AND page > ? ORDER BY page LIMIT 1",
        value_integer(account.id), value_integer(*page));
    if (transaction_step(&transaction, row)) {
        *page = sqlite3_column_int64(row, 0);
        buffer_add_text(bytes, column_text(row, 1));
    }
    return transaction_end(&transaction, error);
}

static bool load_page(Ledger *ledger, Text bytes, GError **error)
{
    for (Record record; record_take(&bytes, &record);) {
        LedgerEntry entry;
        ledger->lacks_versions |= decode_entry(record.value, &entry) && entry.version == 0;
        if (!spool_add(ledger->entries, record.key, record.value, error))
            return false;
    }
    return true;
}

Ledger *ledger_load(Account account, const char *scratch_dir, GError **error)
{
    g_autoptr(Ledger) ledger = g_new0(Ledger, 1);
    ledger->entries = spool_new(scratch_dir);
    ledger->first_page = INT64_MAX;
    ledger->last_page = INT64_MIN;
    g_auto(Buffer) bytes = {0};
    do {
        if (!read_next_page(account, &ledger->last_page, &bytes, error) ||
            !load_page(ledger, buffer_text(&bytes), error))
            return NULL;
        ledger->first_page = MIN(ledger->first_page, ledger->last_page);
    } while (bytes.length > 0);
    return g_steal_pointer(&ledger);
}

void ledger_free(Ledger *ledger)
{
    if (!ledger)
        return;
    spool_free(ledger->entries);
    buffer_clear(&ledger->found_bytes);
    g_free(ledger);
}

bool ledger_lacks_versions(const Ledger *ledger)
{
    return ledger->lacks_versions;
}

bool ledger_find(Ledger *ledger, Text id, const LedgerEntry **entry, GError **error)
{
    bool found = false;
    if (!spool_find_last(ledger->entries, id, &ledger->found_bytes, &found, error))
        return false;
    found = found && decode_entry(buffer_text(&ledger->found_bytes), &ledger->found);
    *entry = found ? &ledger->found : NULL;
    return true;
}

typedef struct {
    Account account;
    LedgerPage page;
} Tidying;

static bool keep_entry(void *data, Text id, Text value, GError **error)
{
    Tidying *tidying = data;
    LedgerEntry entry;
    if (decode_entry(value, &entry))
        ledger_page_add(&tidying->page, id, &entry);
    if (tidying->page.bytes.length < TIDY_PAGE_BYTES)
        return true;
    bool stored = prepend(tidying->account, &tidying->page, error);
    ledger_page_clear(&tidying->page);
    return stored;
}

static bool is_untidy(Account account, bool *untidy, GError **error)
{
    Transaction transaction = transaction_begin(account.store, SURVIVES_KILL);
    *untidy =
        transaction_run(&transaction, "SELECT ledger_allowance + ? < 0 FROM accounts WHERE id = ?",
                        value_integer(UNTIDY_ENTRIES_ALLOWED), value_integer(account.id));
    return transaction_end(&transaction, error);
}

bool ledger_tidy(Account account, const char *scratch_dir, GError **error)
{
    bool untidy = false;
    if (!is_untidy(account, &untidy, error))
        return false;
    if (!untidy)
        return true;

    g_autoptr(Ledger) ledger = ledger_load(account, scratch_dir, error);
    Tidying tidying = {.account = account};
    bool tidied = ledger && spool_each_last(ledger->entries, keep_entry, &tidying, error) &&
                  prepend(account, &tidying.page, error) &&
                  drop_pages(account, ledger->first_page, ledger->last_page, error);
    ledger_page_clear(&tidying.page);
    return tidied;
}
