#include "sinks/elasticsearch/level.h"

#include "sinks/link.h"

static const struct {
    const char *type;
    FieldKind kind;
} kinds[] = {
    {"keyword", FIELD_STRING},          {"wildcard", FIELD_STRING},
    {"constant_keyword", FIELD_STRING}, {"text", FIELD_TEXT},
    {"match_only_text", FIELD_TEXT},    {"search_as_you_type", FIELD_TEXT},
    {"boolean", FIELD_BOOLEAN},         {"date", FIELD_DATE},
    {"date_nanos", FIELD_DATE},         {"binary", FIELD_BINARY},
};

static const char *const number_types[] = {
    "byte",       "short", "integer", "long",         "unsigned_long",
    "half_float", "float", "double",  "scaled_float", NULL,
};

static FieldKind kind_of(const char *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_strcmp0(type, kinds[i].type) == 0)
            return kinds[i].kind;
    return FIELD_ANY;
}

static void free_property(void *data)
{
    Property *property = data;
    g_clear_pointer(&property->dates.pattern, date_format_free);
    level_free(property->inner);
    g_free(property->type);
    g_free(property);
}

static UnknownFields read_rule(json_t *definition, UnknownFields inherited)
{
    json_t *dynamic = json_at(definition, "dynamic");
    const char *word = json_is_true(dynamic) ? "true" : json_string_value(dynamic);
    if (json_is_false(json_at(definition, "enabled")))
        return UNKNOWN_SENT;
    if (!dynamic)
        return inherited;
    if (g_strcmp0(word, "true") == 0)
        return UNKNOWN_MAPPED;
    if (g_strcmp0(word, "strict_allow_templates") == 0)
        return UNKNOWN_TEMPLATED;
    return g_strcmp0(word, "strict") == 0 ? UNKNOWN_DROPPED : UNKNOWN_SENT;
}

static void add_all(Level *level, const char *prefix, json_t *properties)
{
    const char *key;
    json_t *definition;
    json_object_foreach (properties, key, definition) {
        g_autofree char *name = g_strconcat(prefix, key, NULL);
        level_add(level, name, definition);
    }
}

static Level *new_level(Level *outer, const char *name, json_t *definition)
{
    Level *level = g_new(Level, 1);
    *level = (Level){
        .properties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_property),
        .unknown = read_rule(definition, outer ? outer->unknown : UNKNOWN_MAPPED),
        .outer = outer,
        .name = g_strdup(name),
        .is_nested = g_strcmp0(json_string_at(definition, "type"), "nested") == 0,
    };
    add_all(level, "", json_at(definition, "properties"));
    return level;
}

Level *level_read(json_t *mappings)
{
    return new_level(NULL, NULL, mappings);
}

void level_free(Level *level)
{
    if (!level)
        return;
    g_hash_table_unref(level->properties);
    g_free(level->name);
    g_free(level);
}

Property *level_add(Level *level, const char *name, json_t *definition)
{
    const char *type = json_string_at(definition, "type");
    Property *property = g_new0(Property, 1);
    property->guess = guess_read(definition);
    property->kind = property->guess.type ? FIELD_ANY : kind_of(type);
    property->is_number = type && g_strv_contains(number_types, type);
    property->type = g_strdup(type ? type : "");
    g_hash_table_insert(level->properties, g_strdup(name), property);
    if (property->kind == FIELD_DATE)
        property->dates = date_writer_choose(json_string_at(definition, "format"));
    if (type && !g_str_equal(type, "nested") && !g_str_equal(type, "object"))
        return property;
    property->inner = new_level(level, name, definition);
    if (!property->inner->is_nested) {
        g_autofree char *prefix = g_strconcat(name, ".", NULL);
        add_all(level, prefix, json_at(definition, "properties"));
    }
    return property;
}

UnknownFields level_rule_for(const Level *level, const char *name)
{
    if (!strchr(name, '.'))
        return level->unknown;
    g_autofree char *path = g_strdup(name);
    for (char *dot; (dot = strrchr(path, '.'));) {
        *dot = '\0';
        const Property *object = g_hash_table_lookup(level->properties, path);
        if (object)
            return object->inner ? object->inner->unknown : UNKNOWN_SENT;
    }
    return level->unknown;
}

/* A pattern that fits an object covers all that is in it. */
static bool is_covered(json_t *patterns, const char *name)
{
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const char *pattern = json_string_value(json_array_get(patterns, i));
        g_autofree char *inside = g_strconcat(pattern, ".*", NULL);
        if (g_pattern_match_simple(pattern, name) || g_pattern_match_simple(inside, name))
            return true;
    }
    return false;
}

static bool is_in_source(json_t *source, const char *name)
{
    json_t *includes = json_at(source, "includes");
    return !json_is_false(json_at(source, "enabled")) &&
           (json_array_size(includes) == 0 || is_covered(includes, name)) &&
           !is_covered(json_at(source, "excludes"), name);
}

void level_declare(const Level *level, json_t *source, Schema *schema)
{
    GHashTableIter iterator;
    const char *name;
    const Property *property;
    g_hash_table_iter_init(&iterator, level->properties);
    while (g_hash_table_iter_next(&iterator, (void **)&name, (void **)&property)) {
        /* The same name may mean another type at the top, so an inner field claims none. */
        FieldKind kind = level->outer ? FIELD_ANY : property->kind;
        if (!property->inner && !schema_find_exact(schema, name))
            schema_add_field(schema, &(SchemaField){.name = name,
                                                    .type_name = property->type,
                                                    .kind = kind,
                                                    .stored = is_in_source(source, name),
                                                    .indexed = true,
                                                    .any_count = true});
    }
    g_hash_table_iter_init(&iterator, level->properties);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&property))
        if (property->inner)
            level_declare(property->inner, source, schema);
}
