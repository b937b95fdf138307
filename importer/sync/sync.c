/* While the source is read, each document is compared with the ledger, and another thread lists the
 * index. One that the ledger lacks is written at once. The others wait in a spool, where the last
 * copy of an id wins, until they can be merged with the list. Keeping unchanged documents too would
 * cost every sync dearly, so the source is read again for those that the index has lost. */
#include "importer/sync/sync.h"

#include "importer/pipeline/clean.h"
#include "importer/sync/drift.h"
#include "importer/sync/drift_fields.h"
#include "importer/sync/sync_survey.h"
#include "state/ledger.h"

typedef enum {
    SIGHTING_SETTLED,   /* it has been sent, or is known to be right */
    SIGHTING_UNCHANGED, /* it is right if the index still has the ledger's version */
    SIGHTING_CHANGED,   /* the encoded document follows */
    SIGHTING_DELETED,   /* by $deleteDocById */
} SightingKind;

typedef struct {
    int64_t kind; /* SightingKind */
    const Entity *root;
    union {
        int64_t version;
        uint64_t fingerprint;
    };
} Sighting;

typedef struct {
    Run *run;
    FullReading *reading;
    Ledger *ledger;
    Survey *survey;
    Spool *seen; /* Sightings by id */
    Spool *lost; /* ids of unchanged documents that the index no longer has as we wrote them */
    Buffer bytes;
    bool has_sent_any;

    /* The effect of a delete by query or of an atomic update depends on the writes around it. */
    bool must_replay_all;
} Sync;

static bool note_sighting(Sync *sync, Text id, Sighting sighting, Text encoded, GError **error)
{
    sync->bytes.length = 0;
    buffer_add(&sync->bytes, &sighting, sizeof sighting);
    buffer_add_text(&sync->bytes, encoded);
    return spool_add(sync->seen, id, buffer_text(&sync->bytes), error);
}

/* For an index that gives no versions, its stored fields are the only witness. */
static bool is_stored_alike(Sync *sync, const Offer *offer, bool *is_alike, GError **error)
{
    const Listed *held = NULL;
    if (!survey_find(sync->survey, offer->id, &held, error))
        return false;
    json_auto_t *differences =
        held ? drift_fields_compare(sync->run->index, offer, held->stored, NULL) : NULL;
    *is_alike = held && json_object_size(differences) == 0;
    return true;
}

static bool sight_document(Sync *sync, const Offer *offer, bool *wanted, GError **error)
{
    const LedgerEntry *entry = NULL;
    if (!offer->defect && !ledger_find(sync->ledger, offer->id, &entry, error))
        return false;
    *wanted = !entry;
    sync->has_sent_any |= *wanted;
    bool is_alike = entry && entry->fingerprint == offer->fingerprint;
    if (is_alike && entry->version != 0)
        return note_sighting(sync, offer->id,
                             (Sighting){SIGHTING_UNCHANGED, .version = entry->version}, (Text){0},
                             error);
    if (is_alike && !is_stored_alike(sync, offer, &is_alike, error))
        return false;
    if (*wanted || is_alike)
        return note_sighting(sync, offer->id, (Sighting){.kind = SIGHTING_SETTLED}, (Text){0},
                             error);
    return note_sighting(
        sync, offer->id,
        (Sighting){SIGHTING_CHANGED, offer->root, .fingerprint = offer->fingerprint},
        offer->encoded, error);
}

static bool sight(void *data, const Offer *offer, bool *wanted, GError **error)
{
    Sync *sync = data;
    bool is_atomic = offer->document && offer->document->is_atomic_update;
    sync->must_replay_all |= offer->kind == WRITE_DELETE_QUERY || is_atomic;
    if (offer->id.length == 0)
        return true;
    if (offer->kind == WRITE_DOCUMENT && !is_atomic)
        return sight_document(sync, offer, wanted, error);

    *wanted = false;
    SightingKind kind = is_atomic ? SIGHTING_SETTLED : SIGHTING_DELETED;
    return offer->kind == WRITE_DELETE_QUERY ||
           note_sighting(sync, offer->id, (Sighting){kind, .root = offer->root}, (Text){0}, error);
}

static bool settle(void *data, Text id, Text value, GError **error)
{
    Sync *sync = data;
    Sighting sighting;
    memcpy(&sighting, value.data, sizeof sighting);
    if (sighting.kind == SIGHTING_CHANGED) {
        Text encoded = {value.data + sizeof sighting, value.length - sizeof sighting};
        Offer offer = {WRITE_DOCUMENT, id, sighting.root, .encoded = encoded,
                       .fingerprint = sighting.fingerprint};
        return run_send(sync->run, &offer, error);
    }

    const Listed *held = NULL;
    if (!survey_find(sync->survey, id, &held, error))
        return false;
    if (sighting.kind == SIGHTING_DELETED && (held || sync->has_sent_any))
        return run_delete(sync->run, sighting.root, WRITE_DELETE_ID, id, error);
    if (sighting.kind == SIGHTING_UNCHANGED && (!held || held->version != sighting.version))
        return spool_add(sync->lost, id, (Text){0}, error);
    return true;
}

static bool want_again(void *data, const Offer *offer, bool *wanted, GError **error)
{
    Sync *sync = data;
    *wanted = offer->id.length > 0 && !offer->defect;
    return !*wanted || sync->must_replay_all ||
           spool_contains(sync->lost, offer->id, wanted, error);
}

static bool read_again(Sync *sync, GError **error)
{
    Run *run = sync->run;
    run->document_count = 0;
    atomic_store(progress_counter(run->progress, COUNTER_SKIPPED), 0);
    return full_reading_read(sync->reading, want_again, sync, error);
}

static bool write_differences(Sync *sync, GError **error)
{
    if (!full_reading_read(sync->reading, sight, sync, error) || !survey_wait(sync->survey, error))
        return false;
    if (sync->must_replay_all)
        return read_again(sync, error);
    return spool_each_last(sync->seen, settle, sync, error) && run_flush(sync->run, error) &&
           (spool_size(sync->lost) == 0 || read_again(sync, error));
}

static bool remove_extra(void *run, Text id, G_GNUC_UNUSED Text value, GError **error)
{
    return run_delete(run, NULL, WRITE_DELETE_ID, id, error);
}

static bool remove_extras(Sync *sync, bool *are_all, GError **error)
{
    Run *run = sync->run;
    g_autoptr(Spool) extras = spool_new(run->request->state_dir);
    int64_t kept_count = 0;
    if (!survey_find_extras(sync->survey, sync->reading, sync->seen, extras, &kept_count, error))
        return false;
    int64_t count_in_scope = kept_count + (int64_t)spool_size(extras);
    *are_all = count_in_scope == survey_count(sync->survey);
    return spool_size(extras) == 0 || (clean_check_shrinkage(run, count_in_scope, error) &&
                                       spool_each_last(extras, remove_extra, run, error));
}

static bool finish(const FullReading *reading, JournalOutcome outcome, GError **error)
{
    Run *run = reading->run;
    bool is_whole = !run->has_gap && !full_reading_absent_parameter(reading);
    outcome.read_all = is_whole && run->has_read_all;
    return (!is_whole || !run->options.clean || clean_run_post_queries(run, error)) &&
           run_finish(run, outcome, error);
}

bool sync_run(Run *run, GError **error)
{
    const char *scratch_dir = run->request->state_dir;
    g_auto(FullReading) reading = full_reading_begin(run);
    g_autoptr(Ledger) ledger = ledger_load(journal_account(run->journal), scratch_dir, error);
    if (!ledger)
        return false;
    if (run->options.dry_run)
        return drift_report(&reading, ledger, error);

    g_autoptr(Survey) survey = survey_begin(run, ledger_lacks_versions(ledger), error);
    g_autoptr(Spool) seen = spool_new(scratch_dir);
    g_autoptr(Spool) lost = spool_new(scratch_dir);
    Sync sync = {run, &reading, ledger, survey, .seen = seen, .lost = lost};
    JournalOutcome outcome = {0};
    bool has_synced = survey && write_differences(&sync, error) &&
                      remove_extras(&sync, &outcome.pruned_all, error);
    buffer_clear(&sync.bytes);
    return has_synced && finish(&reading, outcome, error);
}
