#include "sinks/solr/join_check.h"

#include "sinks/solr/solr.h"

typedef struct {
    Sink *sink;
    const char *router_field; /* of the join parser, or NULL */
    GPtrArray *problems;
} Inspection;

static char *local_parameter(const char *query, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("\\s%s=[\"']?([^\\s\"'}]+)", name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, query, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void G_GNUC_PRINTF(2, 3) report(const Inspection *inspection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(inspection->problems, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* Ids of the form "KEY!rest" route by the key as well as router.field does. */
static bool ids_begin_with(Sink *sink, const char *field, bool *they_do, GError **error)
{
    const char *key = schema_unique_key(sink->schema);
    g_autoptr(Params) params = solr_search_params(NULL, "100");
    params_add(params, "fl", key);
    params_add(params, "fl", field);
    if (!solr_client_query(&sink->client, "/select", params, error))
        return false;
    json_auto_t *answer = link_parse(&sink->client.link, error);
    json_t *documents = json_at(answer, "response", "docs");
    *they_do = json_array_size(documents) > 0;
    for (size_t i = 0; i < json_array_size(documents); i++) {
        const char *id = json_string_at(json_array_get(documents, i), key);
        const char *value = json_string_at(json_array_get(documents, i), field);
        *they_do &= id && value && g_str_has_prefix(id, value) && id[strlen(value)] == '!';
    }
    return answer != NULL;
}

/* In a routed join, each shard fetches only the keys that hash into its own range. */
static bool check_routing(const Inspection *inspection, const char *to, GError **error)
{
    Sink *sink = inspection->sink;
    const Cluster *cluster = sink->layout;
    if (!cluster || cluster->shard_count == 1)
        return true;
    const char *routed_by =
        cluster->route_field ? cluster->route_field : schema_unique_key(sink->schema);
    bool is_routed = !cluster->is_implicit && g_str_equal(routed_by, to);
    if (!is_routed && cluster_routes_by_id(cluster) && !ids_begin_with(sink, to, &is_routed, error))
        return false;
    if (!is_routed)
        report(inspection,
               "a routed join to \"%s\" will miss documents, because \"%s\" is not sharded by the "
               "hash of that field; create it with router.field=%s, or begin its ids with that "
               "value and \"!\"",
               to, cluster->collection, to);
    return true;
}

static bool is_whole_number(const SchemaField *field)
{
    return field->kind == FIELD_INT || field->kind == FIELD_LONG;
}

/* What `from` must be and is not, or NULL. */
static const char *find_lack(const SchemaField *from, const SchemaField *to, bool is_routed)
{
    if (!from || !from->doc_values)
        return "is exported, so it must be a field with docValues=\"true\"";
    if (from->multi_valued)
        return "is sorted by, so it must have a single value";
    if (is_routed && from->kind != FIELD_STRING)
        return "is hashed in a routed join, so it must be a string";
    bool fits = is_whole_number(from)
                    ? !to || is_whole_number(to)
                    : from->kind == FIELD_STRING &&
                          (!to || to->kind == FIELD_STRING || to->kind == FIELD_TEXT);
    return fits ? NULL
                : "and the field that it joins to must both be strings, or both whole numbers";
}

static bool check_from_side(const Inspection *inspection, const char *index, const char *from,
                            const char *to, bool is_routed, GError **error)
{
    SolrClient *client = &inspection->sink->client;
    g_autofree char *escaped = g_uri_escape_string(index, NULL, true);
    g_autofree char *path = g_strconcat("/", escaped, "/schema?wt=schema.xml", NULL);
    g_autoptr(GError) failure = NULL;
    if (!solr_client_send(client, (HttpRequest){.url = path}, &failure)) {
        report(inspection, "the join's fromIndex \"%s\" cannot be read: %s", index,
               failure->message);
        return true;
    }
    g_autoptr(Schema) schema = schema_parse(link_reply(&client->link), client->link.url, error);
    if (!schema)
        return false;
    const char *lack = find_lack(schema_find_exact(schema, from),
                                 schema_find_exact(inspection->sink->schema, to), is_routed);
    if (lack)
        report(inspection, "the join key \"%s\" of \"%s\" %s", from, index, lack);
    return true;
}

static bool check_join(const Inspection *inspection, const char *query, GError **error)
{
    g_autofree char *index = local_parameter(query, "fromIndex");
    g_autofree char *from = local_parameter(query, "from");
    g_autofree char *to = local_parameter(query, "to");
    g_autofree char *routed = local_parameter(query, "routed");
    if (!index || !from || !to || *index == '$' || *from == '$' || *to == '$')
        return true;
    bool is_router_field = g_strcmp0(to, inspection->router_field) == 0;
    bool is_routed = routed ? g_str_equal(routed, "true") : is_router_field;
    if (is_routed && !is_router_field && !check_routing(inspection, to, error))
        return false;
    bool is_elsewhere = strstr(query, "solrUrl=") || strstr(query, "zkHost=");
    return is_elsewhere || check_from_side(inspection, index, from, to, is_routed, error);
}

static bool check_all(const Inspection *inspection, json_t *setting, GError **error)
{
    const char *text = json_string_value(setting);
    if (text && strstr(text, "{!join") && strstr(text, "crossCollection"))
        return check_join(inspection, strstr(text, "{!join"), error);
    for (size_t i = 0; i < json_array_size(setting); i++)
        if (!check_all(inspection, json_array_get(setting, i), error))
            return false;
    for (void *at = json_object_iter(setting); at; at = json_object_iter_next(setting, at))
        if (!check_all(inspection, json_object_iter_value(at), error))
            return false;
    return true;
}

bool solr_check_joins(Sink *sink, GPtrArray *problems, GError **error)
{
    g_autofree char *path = g_strconcat("/", sink->client.name, "/config?wt=json", NULL);
    g_autoptr(GError) failure = NULL;
    if (!solr_client_send(&sink->client, (HttpRequest){.url = path}, &failure))
        return link_was_denied(&sink->client.link) || error_move(error, &failure);
    json_auto_t *answer = link_parse(&sink->client.link, error);
    if (!answer)
        return false;
    json_t *config = json_at(answer, "config");
    Inspection inspection = {sink, json_string_at(config, "queryParser", "join", "routerField"),
                             problems};
    return (!inspection.router_field ||
            check_routing(&inspection, inspection.router_field, error)) &&
           check_all(&inspection, config, error);
}
