#include <inttypes.h>

#include "handlers/api.h"
#include "importer/job/job_report.h"

enum { MAX_KEY_BYTES = 255 };

static bool add_value(Params *params, const char *name, json_t *value, GError **error)
{
    if (json_is_object(value) || json_is_array(value) || json_is_null(value))
        return error_set(
            error, ERROR_REQUEST,
            "the parameter \"%s\" must be a string, a number, a boolean or a list of them", name);
    g_autofree char *written = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    params_add(params, name, json_is_string(value) ? json_string_value(value) : written);
    return true;
}

static bool read_params(json_t *object, Params *params, GError **error)
{
    if (object && !json_is_object(object))
        return error_set(error, ERROR_REQUEST, "\"params\" must be an object");
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        if (!json_is_array(value) && !add_value(params, name, value, error))
            return false;
        for (size_t i = 0; i < json_array_size(value); i++)
            if (!add_value(params, name, json_array_get(value, i), error))
                return false;
    }
    return true;
}

/* Strict, since a misspelt "params" would turn clean=false into a run that cleans. */
static Handler *read_order(const Request *request, JobOrder *order, Params *params, GError **error)
{
    json_error_t fault;
    json_auto_t *body =
        json_loadb(request->body.length ? request->body.data : "", request->body.length, 0, &fault);
    const char *command = NULL, *handler = NULL;
    json_t *members = NULL;
    if (!body || json_unpack_ex(body, &fault, JSON_STRICT, "{ss s?s s?o}", "command", &command,
                                "handler", &handler, "params", &members) != 0)
        error_set(
            error, ERROR_REQUEST,
            "the body must be JSON such as {\"command\": \"full-import\", \"params\": {}}: %s",
            fault.text);
    else if (!command_parse(command, &order->command))
        error_set(error, ERROR_REQUEST, "\"%s\" is not a job; use " COMMAND_NAMES, command);
    else if (read_params(members, params, error))
        return handler_find(request->core, handler, error);
    return NULL;
}

static bool may_run(const Handler *handler, const JobOrder *order, Reply *reply, GError **error)
{
    const char *key = order->idempotency_key;
    if (key && (strlen(key) > MAX_KEY_BYTES || !g_str_is_ascii(key)))
        return error_set(error, ERROR_REQUEST,
                         "an Idempotency-Key is at most %d characters of ASCII", MAX_KEY_BYTES);
    if (params_flag(order->params, "debug", false) && !handler_declaration(handler)->enable_debug)
        return reply_refuse(reply, HTTP_FORBIDDEN, error, "enableDebug is false in solrconfig.xml");
    return request_allows_params(order->params, reply, error);
}

static JobRecord *find_earlier(const Core *core, const char *key)
{
    HistoryQuery query = {.core = core->layout->name, .idempotency_key = key, .limit = 1};
    g_autoptr(GPtrArray) records = key ? history_list(core->store, query, NULL) : NULL;
    return records && records->len > 0 ? g_ptr_array_steal_index(records, 0) : NULL;
}

static bool accept_job(Reply *reply, const JobRecord *record)
{
    g_autofree char *location = g_strdup_printf("/api/v1/jobs/%" PRId64, record->id);
    params_add(reply->headers, "Location", location);
    reply->status = HTTP_ACCEPTED;
    return reply_json(reply, job_report(record));
}

static bool accept_repeat(const JobRecord *earlier, const Handler *handler, const JobOrder *order,
                          Reply *reply, GError **error)
{
    g_autoptr(Params) params = job_order_params(order);
    json_auto_t *shown = job_report_params(params);
    if (g_str_equal(earlier->command, command_name(order->command)) &&
        g_str_equal(earlier->handler, handler_declaration(handler)->name) &&
        json_equal(earlier->params, shown))
        return accept_job(reply, earlier);
    return reply_refuse(reply, HTTP_CONFLICT, error,
                        "this Idempotency-Key belongs to job %" PRId64
                        ", which was asked for something else",
                        earlier->id);
}

bool api_job_start(const Request *request, Reply *reply, GError **error)
{
    g_autoptr(Params) params = params_new();
    const char *key = params_get(request->headers, "idempotency-key");
    JobOrder order = {.params = params, .idempotency_key = key && *key ? key : NULL};
    Handler *handler = read_order(request, &order, params, error);
    if (!handler || !may_run(handler, &order, reply, error))
        return false;

    /* Looking for the key only after a failure also settles a race between two that have it. */
    g_autoptr(GError) failure = NULL;
    g_autoptr(Job) job = handler_submit(handler, &order, WHEN_BUSY_WAIT, NULL, &failure);
    g_autoptr(JobRecord) record =
        job ? job_snapshot(job) : find_earlier(request->core, order.idempotency_key);
    if (!record)
        return error_move(error, &failure);
    return job ? accept_job(reply, record) : accept_repeat(record, handler, &order, reply, error);
}
