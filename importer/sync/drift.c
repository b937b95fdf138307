#include "importer/sync/drift.h"

#include "importer/sync/drift_fields.h"
#include "importer/sync/sync_survey.h"

#define MAX_SAMPLES 10

typedef enum {
    FINDING_MISSING,
    FINDING_STALE,
    FINDING_EXTRA,
    FINDING_SAME,        /* the ledger vouches for every field */
    FINDING_STORED_SAME, /* as far as stored fields show */
    FINDING_NONE,        /* deleted by the config, and not in the index */
} Finding;

static const char *const FINDING_NAMES[] = {"missing", "stale", "extra", "same",
                                            "sameStoredFields"};

typedef struct {
    Run *run;
    Ledger *ledger;
    Survey *survey;
    Spool *seen; /* by id: a Finding in one byte, and for a stale document its fields as JSON */
    int64_t counts[FINDING_NONE];
    int64_t without_id_count;
    json_t *samples;
    json_t *stale_fields; /* how many documents differ in each */
    json_t *uncomparable;
} Drift;

static bool note_finding(Drift *drift, Text id, Finding finding, const json_t *fields,
                         GError **error)
{
    g_autofree char *json = fields ? json_dumps(fields, JSON_COMPACT) : NULL;
    g_auto(Buffer) bytes = {0};
    buffer_add_char(&bytes, (char)finding);
    buffer_add_string(&bytes, json ? json : "");
    return spool_add(drift->seen, id, buffer_text(&bytes), error);
}

static bool compare_document(Drift *drift, const Offer *offer, const Listed *held, GError **error)
{
    const LedgerEntry *entry = NULL;
    if (!ledger_find(drift->ledger, offer->id, &entry, error))
        return false;
    bool is_ours = entry && entry->version == held->version;
    bool has_changed = is_ours && entry->fingerprint != offer->fingerprint;
    if (is_ours && !has_changed && held->version != 0)
        return note_finding(drift, offer->id, FINDING_SAME, NULL, error);

    json_auto_t *fields =
        drift_fields_compare(drift->run->index, offer, held->stored, drift->uncomparable);
    if (has_changed || json_object_size(fields) > 0)
        return note_finding(drift, offer->id, FINDING_STALE, fields, error);
    return note_finding(drift, offer->id, FINDING_STORED_SAME, NULL, error);
}

static bool examine(void *data, const Offer *offer, bool *wanted, GError **error)
{
    Drift *drift = data;
    *wanted = false;
    drift->without_id_count += offer->id.length == 0;
    if (offer->id.length == 0 || offer->kind == WRITE_DELETE_QUERY)
        return true;

    const Listed *held = NULL;
    if (!survey_find(drift->survey, offer->id, &held, error))
        return false;
    if (offer->kind == WRITE_DELETE_ID)
        return note_finding(drift, offer->id, held ? FINDING_EXTRA : FINDING_NONE, NULL, error);
    if (!held || offer->defect)
        return note_finding(drift, offer->id, held ? FINDING_STALE : FINDING_MISSING, NULL, error);
    return compare_document(drift, offer, held, error);
}

static void count_stale_fields(Drift *drift, json_t *fields)
{
    const char *name;
    json_t *values;
    json_object_foreach (fields, name, values) {
        json_int_t count = json_integer_value(json_object_get(drift->stale_fields, name));
        json_object_set_new(drift->stale_fields, name, json_integer(count + 1));
    }
}

static void tally(Drift *drift, Finding finding, Text id, json_t *fields)
{
    count_stale_fields(drift, fields);
    if (drift->counts[finding]++ >= MAX_SAMPLES || finding > FINDING_EXTRA)
        return;
    json_array_append_new(json_object_get(drift->samples, FINDING_NAMES[finding]),
                          json_pack("{ss% sO*}", "id", id.data, id.length, "fields", fields));
}

static bool tally_seen(void *drift, Text id, Text value, G_GNUC_UNUSED GError **error)
{
    json_auto_t *fields = value.length > 1
                              ? json_loadb(value.data + 1, value.length - 1, JSON_ALLOW_NUL, NULL)
                              : NULL;
    if (value.data[0] != FINDING_NONE)
        tally(drift, (Finding)value.data[0], id, fields);
    return true;
}

static bool tally_extra(void *drift, Text id, G_GNUC_UNUSED Text value,
                        G_GNUC_UNUSED GError **error)
{
    tally(drift, FINDING_EXTRA, id, NULL);
    return true;
}

static void publish(const Drift *drift)
{
    json_t *report = json_object();
    for (Finding finding = 0; finding < FINDING_NONE; finding++)
        json_object_set_new(report, FINDING_NAMES[finding], json_integer(drift->counts[finding]));
    json_object_update_new(report, json_pack("{sI sO sO sO}", "withoutId",
                                             (json_int_t)drift->without_id_count, "samples",
                                             drift->samples, "staleFields", drift->stale_fields,
                                             "uncomparableFields", drift->uncomparable));
    progress_set_detail(drift->run->progress, "drift", report);
    progress_add(drift->run->progress, COUNTER_DRIFT,
                 drift->counts[FINDING_MISSING] + drift->counts[FINDING_STALE] +
                     drift->counts[FINDING_EXTRA]);
}

bool drift_report(FullReading *reading, Ledger *ledger, GError **error)
{
    Run *run = reading->run;
    g_autoptr(Survey) survey = survey_begin(run, true, error);
    g_autoptr(Spool) seen = spool_new(run->request->state_dir);
    g_autoptr(Spool) extras = spool_new(run->request->state_dir);
    json_auto_t *samples = json_pack("{s[] s[] s[]}", "missing", "stale", "extra");
    json_auto_t *stale_fields = json_object();
    json_auto_t *uncomparable = json_object();
    Drift drift = {run,
                   ledger,
                   survey,
                   seen,
                   .samples = samples,
                   .stale_fields = stale_fields,
                   .uncomparable = uncomparable};

    int64_t kept_count = 0;
    if (!survey || !full_reading_read(reading, examine, &drift, error) ||
        !survey_find_extras(survey, reading, seen, extras, &kept_count, error) ||
        !spool_each_last(seen, tally_seen, &drift, error) ||
        !spool_each_last(extras, tally_extra, &drift, error))
        return false;
    publish(&drift);
    return run_finish(run, (JournalOutcome){0}, error);
}
