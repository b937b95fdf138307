/* Prometheus's text format. */
#include "handlers/api.h"
#include "importer/job/job_report.h"
#include "importer/job/vitals.h"
#include "state/rejects.h"

typedef enum {
    BUILD_INFO,
    CORE_UP,
    REJECTS,
    JOBS_RUNNING,
    JOBS_QUEUED,
    JOBS,
    ROWS,
    DOCUMENTS,
    JOB_SECONDS,
    LAST_JOB_FAILED,
    LAST_JOB_WARNED,
    LAST_JOB_DURATION,
    LAST_SUCCESS_TIMESTAMP,
    LAST_SUCCESS_AGE,
    SCHEDULE_PAUSED,
    STREAM_UP,
    STREAM_EVENTS,
    STREAM_LAG_SECONDS,
    STREAM_LAG_EVENTS,
    METRIC_COUNT,
} Metric;

/* Those that end in _total are counters, and the rest gauges. */
static const struct {
    const char *name, *help;
} METRICS[METRIC_COUNT] = {
    [BUILD_INFO] = {"build_info", "The version of dihd."},
    [CORE_UP] = {"core_up", "Whether the core and all its configs load."},
    [REJECTS] = {"rejects", "Rejected documents that are waiting for a retry."},
    [JOBS_RUNNING] = {"jobs_running", "Jobs that are running."},
    [JOBS_QUEUED] = {"jobs_queued", "Jobs that are waiting for their turn."},
    [JOBS] = {"jobs_total", "Jobs that have ended."},
    [ROWS] = {"rows_total", "Rows that jobs have read."},
    [DOCUMENTS] = {"documents_total", "Documents, by what jobs did with them."},
    [JOB_SECONDS] = {"job_seconds_total", "Where the time of jobs has gone."},
    [LAST_JOB_FAILED] = {"last_job_failed", "Whether the last job that ended has failed."},
    [LAST_JOB_WARNED] = {"last_job_warned", "Whether the last job that ended gave a warning."},
    [LAST_JOB_DURATION] = {"last_job_duration_seconds", "How long the last job that ended ran."},
    [LAST_SUCCESS_TIMESTAMP] = {"last_success_timestamp_seconds", "When a job last succeeded."},
    [LAST_SUCCESS_AGE] = {"last_success_age_seconds", "How long ago a job last succeeded."},
    [SCHEDULE_PAUSED] = {"schedule_paused", "Whether the schedule is paused."},
    [STREAM_UP] = {"stream_up", "Whether the stream is running."},
    [STREAM_EVENTS] = {"stream_events_total", "Events that the stream has handled."},
    [STREAM_LAG_SECONDS] = {"stream_lag_seconds", "How far the index is behind the stream."},
    [STREAM_LAG_EVENTS] = {"stream_lag_events", "Events that are waiting at the stream's source."},
};

typedef struct {
    Metric metric;
    Counter counter;
    const char *labels;
    double scale;
} Tally;

static const Tally TALLIES[] = {
    {ROWS, COUNTER_ROWS, "", 1},
    {DOCUMENTS, COUNTER_PROCESSED, ",outcome=\"written\"", 1},
    {DOCUMENTS, COUNTER_DELETED, ",outcome=\"deleted\"", 1},
    {DOCUMENTS, COUNTER_SKIPPED, ",outcome=\"skipped\"", 1},
    {DOCUMENTS, COUNTER_FAILED, ",outcome=\"rejected\"", 1},
    {JOB_SECONDS, COUNTER_SOURCE_MICROS, ",stage=\"source\"", 1e-6},
    {JOB_SECONDS, COUNTER_TRANSFORM_MICROS, ",stage=\"transform\"", 1e-6},
    {JOB_SECONDS, COUNTER_INDEX_MICROS, ",stage=\"index\"", 1e-6},
};

/* The samples of a metric must stand together, so each has a buffer of its own. */
typedef struct {
    Buffer samples[METRIC_COUNT];
} Sheet;

static void sheet_clear(Sheet *sheet)
{
    for (Metric metric = 0; metric < METRIC_COUNT; metric++)
        buffer_clear(&sheet->samples[metric]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sheet, sheet_clear)

static void record(Sheet *sheet, Metric metric, const char *labels, double value)
{
    buffer_add_format(&sheet->samples[metric], "dihd_%s{%s} %.15g\n", METRICS[metric].name, labels,
                      value);
}

static char *with_label(const char *labels, const char *name, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    return g_strdup_printf("%s%s%s=\"%s\"", labels, *labels ? "," : "", name, escaped->str);
}

static char *with_member(const char *labels, const char *name, json_t *report)
{
    return with_label(labels, name, json_string_value(json_object_get(report, name)));
}

static void record_member(Sheet *sheet, Metric metric, const char *labels, json_t *report,
                          const char *name)
{
    if (json_is_number(json_object_get(report, name)))
        record(sheet, metric, labels, json_number_value(json_object_get(report, name)));
}

static void record_standing_work(Sheet *sheet, const char *labels, const Vitals *vitals)
{
    size_t i;
    json_t *report;
    json_array_foreach (vitals->schedules, i, report) {
        g_autofree char *own = with_member(labels, "name", report);
        record(sheet, SCHEDULE_PAUSED, own, json_is_true(json_object_get(report, "paused")));
    }
    json_array_foreach (vitals->streams, i, report) {
        /* An entity may have two streams of one type. */
        g_autofree char *numbered = g_strdup_printf("%s,stream=\"%zu\"", labels, i + 1);
        g_autofree char *entity = with_member(numbered, "entity", report);
        g_autofree char *own = with_member(entity, "type", report);
        const char *state = json_string_value(json_object_get(report, "state"));
        record(sheet, STREAM_UP, own, g_strcmp0(state, "running") == 0);
        record_member(sheet, STREAM_EVENTS, own, report, "events");
        record_member(sheet, STREAM_LAG_SECONDS, own, report, "lagSeconds");
        record_member(sheet, STREAM_LAG_EVENTS, own, report, "lagEvents");
    }
}

static void record_totals(Sheet *sheet, const char *labels, const JobTotals *totals)
{
    record(sheet, JOBS_RUNNING, labels, totals->running_count);
    record(sheet, JOBS_QUEUED, labels, totals->waiting_count);
    for (JobState state = JOB_SUCCEEDED; state <= JOB_ABORTED; state++) {
        g_autofree char *own = with_label(labels, "state", job_state_name(state));
        record(sheet, JOBS, own, (double)totals->ended_counts[state]);
    }
    for (const Tally *tally = TALLIES; tally < TALLIES + G_N_ELEMENTS(TALLIES); tally++) {
        g_autofree char *own = g_strconcat(labels, tally->labels, NULL);
        record(sheet, tally->metric, own, (double)totals->counters[tally->counter] * tally->scale);
    }
}

static void record_last_jobs(Sheet *sheet, const char *labels, const Vitals *vitals)
{
    if (vitals->last_job) {
        record(sheet, LAST_JOB_FAILED, labels, vitals->last_job->state == JOB_FAILED);
        record(sheet, LAST_JOB_WARNED, labels, vitals_has_warnings(vitals));
        record(sheet, LAST_JOB_DURATION, labels,
               (double)job_record_elapsed_ms(vitals->last_job) / 1e3);
    }
    if (vitals->last_success) {
        int64_t ended_at = vitals->last_success->ended_at;
        record(sheet, LAST_SUCCESS_TIMESTAMP, labels, (double)ended_at / 1e6);
        record(sheet, LAST_SUCCESS_AGE, labels, (double)(g_get_real_time() - ended_at) / 1e6);
    }
}

static bool record_core(Sheet *sheet, const Core *core, GError **error)
{
    g_autofree char *labels = with_label("", "core", core->layout->name);
    bool is_up = !core->layout->error;
    for (size_t i = 0; i < core->handlers->len; i++) {
        Handler *handler = core->handlers->pdata[i];
        g_auto(Vitals) vitals = {0};
        if (!vitals_read(core, handler, &vitals, error))
            return false;
        g_autofree char *own = with_label(labels, "handler", handler_declaration(handler)->name);
        record_totals(sheet, own, &vitals.totals);
        record_last_jobs(sheet, own, &vitals);
        record_standing_work(sheet, own, &vitals);
        is_up &= !vitals.config_fault;
    }
    int64_t reject_count = 0;
    if (!rejects_count(core->store, core->layout->name, &reject_count, error))
        return false;
    record(sheet, CORE_UP, labels, is_up);
    record(sheet, REJECTS, labels, (double)reject_count);
    return true;
}

bool api_metrics_get(const Request *request, Reply *reply, GError **error)
{
    g_auto(Sheet) sheet = {0};
    record(&sheet, BUILD_INFO, "version=\"" DIHD_VERSION "\"", 1);
    const GPtrArray *cores = home_cores(request->home);
    for (size_t i = 0; i < cores->len; i++)
        if (!record_core(&sheet, cores->pdata[i], error))
            return false;

    reply->content_type = "text/plain; version=0.0.4; charset=utf-8";
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        const char *name = METRICS[metric].name;
        buffer_add_format(&reply->body, "# HELP dihd_%s %s\n# TYPE dihd_%s %s\n", name,
                          METRICS[metric].help, name,
                          g_str_has_suffix(name, "_total") ? "counter" : "gauge");
        buffer_add_text(&reply->body, buffer_text(&sheet.samples[metric]));
    }
    return true;
}
