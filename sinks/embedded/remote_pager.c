#include "sinks/embedded/remote_pager.h"

#include "base/form.h"
#include "base/http.h"
#include "base/limits.h"
#include "base/secret.h"
#include "sinks/json_scan.h"

/* dihd runs the query again for each page but streams it, so its pages are best long. */
#define SOLR_PAGE_DOCUMENTS "50000"
#define DIHD_PAGE_DOCUMENTS "200000"

enum { STATUS_OK = 200, STATUS_BAD_REQUEST = 400, STATUS_NOT_FOUND = 404, SILENCE_MS = 60000 };

/* A dihd that is on its own allow-list could otherwise call itself without end. */
enum { MAX_HOPS = 2 };

typedef struct {
    const char *url;
    HttpClient *client;
    Params *params;
    Buffer body;
    Arena *arena; /* for what is read from the body */
} Pager;

static void pager_clear(Pager *pager)
{
    http_free(pager->client);
    params_free(pager->params);
    buffer_clear(&pager->body);
    arena_free(pager->arena);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pager, pager_clear)

static bool ask(Pager *pager, const char *path, const Params *params, GError **error)
{
    g_autofree char *url = g_strconcat(pager->url, path, NULL);
    g_auto(Buffer) form = {0};
    HttpRequest request = {.url = url, .silence_timeout_ms = SILENCE_MS};
    if (params) {
        form_write(&form, params);
        request.content_type = "application/x-www-form-urlencoded; charset=UTF-8";
        request.body = buffer_text(&form);
    }
    pager->body.length = 0;
    arena_reset(pager->arena);
    return http_start(pager->client, &request, error) &&
           http_read_all(pager->client, &pager->body, LIMIT_VALUE_BYTES, error);
}

static Text member(Pager *pager, const char *name)
{
    return json_scan_member(buffer_text(&pager->body), name);
}

/* NULL if the value is absent. */
static const char *string_of(Pager *pager, Text value)
{
    return value.data ? text_copy(pager->arena, json_scan_text(value, pager->arena)).data : NULL;
}

static bool ask_sorted_by(Pager *pager, const char *field, GError **error)
{
    g_autofree char *sort = g_strconcat(field, " asc", NULL);
    params_set(pager->params, "sort", sort);
    params_set(pager->params, "rows",
               g_str_equal(field, "_docid_") ? DIHD_PAGE_DOCUMENTS : SOLR_PAGE_DOCUMENTS);
    return ask(pager, "/select", pager->params, error);
}

/* Solr's cursor needs the unique key. dihd has no schema API, but its cursor runs fastest in the
 * index's own order; a Solr whose schema is out of reach refuses that order. */
static bool ask_for_first_page(Pager *pager, GError **error)
{
    if (!ask(pager, "/schema/uniquekey?wt=json", NULL, error))
        return false;
    const char *key = string_of(pager, member(pager, "uniqueKey"));
    if (key)
        return ask_sorted_by(pager, key, error);
    return ask_sorted_by(pager, "_docid_", error) &&
           (http_status(pager->client) != STATUS_BAD_REQUEST || ask_sorted_by(pager, "id", error));
}

static bool fail(const Pager *pager, const char *fault, GError **error)
{
    long status = http_status(pager->client);
    g_autofree char *url = secret_mask(pager->url);
    bool is_callers = status == STATUS_BAD_REQUEST || status == STATUS_NOT_FOUND;
    return error_set(error, is_callers ? ERROR_REQUEST : http_status_error_code(status),
                     "%s answered %ld%s%s", url, status, fault ? ": " : "", fault ? fault : "");
}

static void visit_keys(Pager *pager, Text keys, KeyVisitor visit, void *data)
{
    if (*keys.data != '[') {
        visit(data, json_scan_text(keys, pager->arena));
        return;
    }
    JsonScan each = json_scan_enter(keys);
    for (Text key; json_scan_next(&each, &key);)
        visit(data, json_scan_text(key, pager->arena));
}

static bool visit_documents(Pager *pager, Text response, const char *field, KeyVisitor visit,
                            void *data, GError **error)
{
    JsonScan each = json_scan_enter_member(response, "docs");
    if (!each.at)
        return fail(pager, "no page of documents", error);
    for (Text document; json_scan_next(&each, &document);) {
        Text keys = json_scan_member(document, field);
        if (keys.data)
            visit_keys(pager, keys, visit, data);
        else if (g_str_equal(params_get(pager->params, "cursorMark"), "*"))
            return error_set(error, ERROR_REQUEST,
                             "field %s is not stored there, and has no docValues", field);
    }
    return true;
}

typedef struct {
    Text response;
    const char *next_mark;
} Page;

static bool read_page(Pager *pager, Page *page, GError **error)
{
    if (http_status(pager->client) != STATUS_OK)
        return fail(pager, string_of(pager, json_scan_member(member(pager, "error"), "msg")),
                    error);
    *page = (Page){0};
    JsonScan members = json_scan_enter(buffer_text(&pager->body));
    for (Text key, value; json_scan_next_pair(&members, &key, &value);) {
        if (json_scan_is(key, "response"))
            page->response = value;
        else if (json_scan_is(key, "nextCursorMark"))
            page->next_mark = string_of(pager, value);
        else if (json_scan_member(value, "partialResults").data)
            return fail(pager, "only part of the results", error);
    }
    return page->next_mark ||
           fail(pager, page->response.data ? "no nextCursorMark" : "no page of documents", error);
}

/* `fl` passes over a field that is unknown or not stored; the first page's filter shows both.
 * Solr's own join reads /export, so a site's defaults for /select must not choose the keys. */
static Params *page_params(const Join *join)
{
    g_autofree char *has_key = g_strconcat(join->from, ":*", NULL);
    g_autofree char *hops = g_strdup_printf("%" G_GINT64_FORMAT, join->hops + 1);
    Params *params = params_new();
    params_add(params, JOIN_HOPS_PARAMETER, hops);
    params_add(params, "q", join->inner_text);
    params_add(params, "defType", "lucene");
    params_add(params, "omitHeader", "false");
    params_add(params, "fq", has_key);
    params_add(params, "fl", join->from);
    params_add(params, "cursorMark", "*");
    params_add(params, "wt", "json");
    params_add(params, "indent", "false");
    if (join->default_field)
        params_add(params, "df", join->default_field);
    if (join->default_operator)
        params_add(params, "q.op", join->default_operator);
    return params;
}

bool remote_pager_read(const char *url, const Join *join, KeyVisitor visit, void *data,
                       GError **error)
{
    if (join->hops >= MAX_HOPS)
        return error_set(error, ERROR_REQUEST, "remote joins lead to one another more than %d deep",
                         MAX_HOPS);
    g_auto(Pager) pager = {url, http_new(NULL), page_params(join), .arena = arena_new()};
    bool has_page = ask_for_first_page(&pager, error);
    for (Page page = {0}; has_page && read_page(&pager, &page, error) &&
                          visit_documents(&pager, page.response, join->from, visit, data, error);) {
        if (g_strcmp0(page.next_mark, params_get(pager.params, "cursorMark")) == 0)
            return true;
        params_set(pager.params, "cursorMark", page.next_mark);
        params_set(pager.params, "fq", "*:*");
        has_page = ask(&pager, "/select", pager.params, error);
    }
    return false;
}
