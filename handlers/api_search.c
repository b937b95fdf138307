/* A look into a core's index, in one form whichever kind it is. */
#include "base/form.h"
#include "base/limits.h"
#include "handlers/api.h"
#include "handlers/paging.h"
#include "handlers/select.h"
#include "sinks/link.h"

#define MAX_ANSWER_BYTES (2 * MIB)

static json_t *parse_answer(Text answer, GError **error)
{
    json_error_t fault;
    json_t *tree = json_loadb(answer.data, answer.length, JSON_ALLOW_NUL, &fault);
    if (!tree)
        error_set(error, ERROR_FAILED, "the index's answer is not JSON: %s", fault.text);
    return tree;
}

static json_t *ask_embedded(const Request *request, const Params *query, GError **error)
{
    Request select = *request;
    select.params = query;
    select.content_type = NULL;
    g_auto(Reply) reply = reply_new();
    if (!select_answer(&select, &reply, error))
        return NULL;
    while (reply.stream.read) {
        ssize_t count =
            reply.stream.read(reply.stream.source, buffer_reserve(&reply.body, 64 * KIB), 64 * KIB);
        if (count <= 0)
            break;
        reply.body.length += count;
        if (reply.body.length > MAX_ANSWER_BYTES) {
            error_set(error, ERROR_REQUEST, "the answer is over %zu MiB; lower the limit",
                      MAX_ANSWER_BYTES / MIB);
            return NULL;
        }
    }
    return parse_answer(buffer_text(&reply.body), error);
}

static bool is_elasticsearch(Target target)
{
    return g_str_equal(target.type, "elasticsearch");
}

/* A query can reach beyond its core, so only an admin gets the login that dihd writes with. */
static bool choose_login(Endpoint *endpoint, const Request *request, Target target, GError **error)
{
    if (request->may_write)
        return !is_elasticsearch(target) || endpoint_add_api_key(endpoint, error);
    endpoint->user = NULL;
    if (request->foreign_authorization)
        params_add(endpoint->headers, "Authorization", request->foreign_authorization);
    return true;
}

static json_t *send_query(const Endpoint *endpoint, const char *path, const Params *query,
                          Reply *reply, GError **error)
{
    g_auto(Buffer) url = {0};
    buffer_add_format(&url, "%s/%s/%s?", endpoint->server_url, endpoint->name, path);
    form_write(&url, query);
    g_auto(Link) link = link_open(endpoint);
    if (!link_start(&link, (HttpRequest){.url = buffer_text(&url).data}, error) ||
        !http_read_all(link.client, &link.reply, MAX_ANSWER_BYTES, error)) {
        reply->status = HTTP_BAD_GATEWAY;
        return NULL;
    }
    long status = http_status(link.client);
    if (status == HTTP_OK)
        return parse_answer(link_reply(&link), error);
    g_autofree char *reason = link_reason(&link);
    reply_refuse(reply, status == HTTP_BAD_REQUEST ? HTTP_BAD_REQUEST : HTTP_BAD_GATEWAY, error,
                 "the index answered HTTP %ld: %s", status, reason);
    if (status == HTTP_UNAUTHORIZED)
        error_append(error, "; an admin searches with the sink's login, and the read-only role "
                            "needs the same user and password on the index as on dihd");
    return NULL;
}

static json_t *ask_server(const Request *request, Handler *handler, Target target,
                          const Params *query, Reply *reply, GError **error)
{
    g_autoptr(Config) config = handler_last_config(handler);
    SinkSetup setup = {.url = target.url,
                       .element = config ? config->sink : NULL,
                       .scope = handler_scope(handler),
                       .cancel = request->core->stopping};
    Endpoint endpoint;
    const char *path = is_elasticsearch(target) ? "_search" : "select";
    json_t *answer = endpoint_init(&endpoint, &setup, error) && request_may_wait(request, error) &&
                             choose_login(&endpoint, request, target, error)
                         ? send_query(&endpoint, path, query, reply, error)
                         : NULL;
    endpoint_clear(&endpoint);
    return answer;
}

static bool answer_page(Reply *reply, const Paging *paging, json_t *total, json_t *documents)
{
    int64_t end = paging->cursor + (int64_t)json_array_size(documents);
    json_t *page = paging_page("documents", documents, end < json_integer_value(total) ? end : 0);
    json_object_set_new(page, "total", json_integer(json_integer_value(total)));
    return reply_json(reply, page);
}

static bool answer_from_solr(Reply *reply, const Paging *paging, json_t *answer)
{
    json_t *response = json_object_get(answer, "response");
    json_t *documents = json_array();
    json_array_extend(documents, json_object_get(response, "docs"));
    return answer_page(reply, paging, json_object_get(response, "numFound"), documents);
}

static bool answer_from_elasticsearch(Reply *reply, const Paging *paging, json_t *answer)
{
    json_t *hits = json_object_get(answer, "hits");
    json_t *documents = json_array();
    size_t i;
    json_t *hit;
    json_array_foreach (json_object_get(hits, "hits"), i, hit)
        json_array_append(documents, json_object_get(hit, "_source"));
    return answer_page(reply, paging, json_object_get(json_object_get(hits, "total"), "value"),
                       documents);
}

static void add_number(Params *params, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    params_add(params, name, text);
}

static Params *query_for(Target target, const char *words, const Paging *paging)
{
    Params *query = params_new();
    params_add(query, "q", words && *words ? words : "*:*");
    if (is_elasticsearch(target)) {
        add_number(query, "from", paging->cursor);
        add_number(query, "size", paging->limit);
        params_add(query, "track_total_hits", "true"); /* or it stops counting at 10,000 */
    } else {
        add_number(query, "start", paging->cursor);
        add_number(query, "rows", paging->limit);
        params_add(query, "wt", "json");
    }
    return query;
}

bool api_search(const Request *request, Reply *reply, GError **error)
{
    Paging paging;
    Handler *handler = request_handler(request, error);
    if (!handler || !paging_read(request, &paging, error))
        return false;
    g_autoptr(Arena) arena = arena_new();
    Target target = handler_target(handler, arena);
    g_autoptr(Params) query = query_for(target, params_get(request->params, "q"), &paging);
    json_auto_t *answer = g_str_equal(target.type, "embedded")
                              ? ask_embedded(request, query, error)
                              : ask_server(request, handler, target, query, reply, error);
    if (!answer)
        return false;
    return is_elasticsearch(target) ? answer_from_elasticsearch(reply, &paging, answer)
                                    : answer_from_solr(reply, &paging, answer);
}
