#include "sinks/elasticsearch/bulk.h"

#include "base/json_write.h"

#define REPLY_FILTER "items.*._id,items.*.status,items.*.result,items.*._seq_no,items.*.error,error"

/* The pending writes among those from `first` to `end` go in one request. */
typedef struct {
    SinkWriter *writer;
    Batch *batch;
    Write *first, *end;
    size_t count;
} Parcel;

Text bulk_routing(SinkWriter *writer, const Batch *batch, const Write *write)
{
    const char *field = writer->sink->routing_field;
    if (!field || write->kind != WRITE_DOCUMENT)
        return (Text){0};
    return json_scan_text(json_scan_member(batch_text(batch, write->encoded), field),
                          writer->arena);
}

static void add_action(Buffer *body, WriteKind kind, Text id, Text routing)
{
    buffer_add_string(body, kind == WRITE_DOCUMENT ? "{\"index\":{" : "{\"delete\":{");
    if (id.length > 0) {
        buffer_add_string(body, "\"_id\":");
        json_write_text(body, id);
    }
    if (routing.data) {
        buffer_add_string(body, id.length > 0 ? ",\"routing\":" : "\"routing\":");
        json_write_text(body, routing);
    }
    buffer_add_string(body, "}}\n");
}

bool bulk_post(Link *link, const char *target, Text body, GError **error)
{
    g_autofree char *url = g_strconcat(link->endpoint->server_url, "/", target,
                                       "/_bulk?filter_path=" REPLY_FILTER, NULL);
    HttpRequest request = {.url = url, .content_type = "application/x-ndjson", .body = body};
    return link_send(link, request, error);
}

static void add_write(const Parcel *parcel, const Write *write)
{
    Buffer *body = &parcel->writer->body;
    add_action(body, write->kind, batch_text(parcel->batch, write->id),
               bulk_routing(parcel->writer, parcel->batch, write));
    if (write->kind == WRITE_DOCUMENT) {
        buffer_add_text(body, batch_text(parcel->batch, write->encoded));
        buffer_add_char(body, '\n');
    }
}

/* Writes the body, and ends the parcel early if that grows too large. */
static void pack(Parcel *parcel)
{
    Buffer *body = &parcel->writer->body;
    body->length = 0;
    for (Write *write = parcel->first; write < parcel->end; write++) {
        if (write->verdict != VERDICT_PENDING)
            continue;
        size_t length_before = body->length;
        add_write(parcel, write);
        if (parcel->count > 0 && body->length > parcel->writer->max_body_bytes) {
            body->length = length_before;
            parcel->end = write;
            return;
        }
        parcel->count++;
    }
}

/* An item is {"index": {...}} or {"delete": {...}}. */
bool bulk_next_outcome(const Link *link, JsonScan *items, BulkOutcome *outcome, GError **error)
{
    *outcome = (BulkOutcome){0};
    Text item = {0}, action, details = {0};
    json_scan_next(items, &item);
    JsonScan wrapper = json_scan_enter(item);
    json_scan_next_pair(&wrapper, &action, &details);
    JsonScan members = json_scan_enter(details);
    for (Text key, value; json_scan_next_pair(&members, &key, &value);) {
        if (json_scan_is(key, "_id"))
            outcome->id = value;
        else if (json_scan_is(key, "status"))
            outcome->status = (long)json_scan_integer(value);
        else if (json_scan_is(key, "_seq_no"))
            outcome->version = json_scan_integer(value) + 1;
        else if (json_scan_is(key, "result"))
            outcome->did_nothing = json_scan_is(value, "noop");
        else if (json_scan_is(key, "error"))
            outcome->error = value;
    }
    return outcome->status != 0 ||
           error_set(error, ERROR_TRANSIENT, "%s did not answer for every write",
                     link->endpoint->server_url);
}

bool bulk_fail(const Link *link, const BulkOutcome *outcome, GError **error)
{
    g_autofree char *reason = link_describe_error(outcome->error);
    return error_set(error, http_status_error_code(outcome->status), "%.*s answered %ld: %s",
                     (int)strcspn(link->url, "?"), link->url, outcome->status, reason);
}

static bool blames_the_write(const BulkOutcome *outcome)
{
    Text type = json_scan_member(outcome->error, "type");
    if (outcome->status == 500)
        return json_scan_is(type, "fail_processor_exception") ||
               json_scan_is(type, "script_exception");
    return (outcome->status == 400 && !json_scan_is(type, "index_closed_exception")) ||
           outcome->status == 409 || outcome->status == 413;
}

/* An ingest pipeline may drop a document, or give it another id. */
static void confirm(const Parcel *parcel, Write *write, const BulkOutcome *outcome)
{
    write->verdict = VERDICT_CONFIRMED;
    if (write->kind != WRITE_DOCUMENT)
        return;
    Text id = json_scan_text(outcome->id, parcel->writer->arena);
    write->version = MAX(outcome->version, 0);
    g_clear_pointer(&write->stored_id, g_free);
    if (outcome->did_nothing)
        write->verdict = VERDICT_IGNORED;
    else if (id.data && !text_equal(id, batch_text(parcel->batch, write->id)))
        write->stored_id = g_strndup(id.data, id.length);
}

/* Leaves the write pending, and keeps the gravest cause in `failure`, if the index is to blame. */
static void settle(const Parcel *parcel, Write *write, const BulkOutcome *outcome, GError **failure)
{
    if (!outcome->error.data) {
        confirm(parcel, write, outcome);
    } else if (blames_the_write(outcome)) {
        write->verdict = VERDICT_REJECTED;
        write->reason = link_describe_error(outcome->error);
    } else if (!*failure || (*failure)->code == ERROR_TRANSIENT) {
        g_clear_error(failure);
        bulk_fail(&parcel->writer->link, outcome, failure);
    }
}

/* A write that follows a pending one of its id stays pending too, so that it arrives last. */
static bool settle_all(const Parcel *parcel, GError **error)
{
    SinkWriter *writer = parcel->writer;
    JsonScan items = json_scan_enter_member(link_reply(&writer->link), "items");
    g_autoptr(GHashTable) held_back = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GError) failure = NULL;
    for (Write *write = parcel->first; write < parcel->end; write++) {
        Text id = batch_text(parcel->batch, write->id);
        if (write->verdict != VERDICT_PENDING)
            continue;
        BulkOutcome outcome;
        if (!bulk_next_outcome(&writer->link, &items, &outcome, error))
            return false;
        if (failure && g_hash_table_contains(held_back, text_copy(writer->arena, id).data))
            continue;
        settle(parcel, write, &outcome, &failure);
        if (write->verdict == VERDICT_PENDING && id.length > 0)
            g_hash_table_add(held_back, arena_copy(writer->arena, id.data, id.length));
    }
    return !failure || error_move(error, &failure);
}

/* True if it settled the writes, or lowered the limit so that a later request will. */
static bool send_parcel(const Parcel *parcel, GError **error)
{
    SinkWriter *writer = parcel->writer;
    g_autoptr(GError) failure = NULL;
    if (bulk_post(&writer->link, writer->sink->view, buffer_text(&writer->body), &failure))
        return settle_all(parcel, error);
    if (writer->link.status != 413)
        return error_move(error, &failure);
    if (parcel->count > 1) {
        writer->max_body_bytes = writer->body.length / 2;
    } else {
        parcel->first->verdict = VERDICT_REJECTED;
        parcel->first->reason = g_strdup_printf("the document's %zu bytes are too many: %s",
                                                writer->body.length, failure->message);
    }
    return true;
}

bool bulk_deliver(SinkWriter *writer, Batch *batch, size_t start, size_t end, GError **error)
{
    while (start < end) {
        if (batch->writes[start].verdict != VERDICT_PENDING) {
            start++;
            continue;
        }
        Parcel parcel = {writer, batch, batch->writes + start, batch->writes + end, 0};
        pack(&parcel);
        if (!send_parcel(&parcel, error))
            return false;
    }
    return true;
}
