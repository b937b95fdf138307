#include "sinks/elasticsearch/mapping.h"

#include <pthread.h>

#include "base/json_write.h"
#include "sinks/elasticsearch/level.h"
#include "sinks/elasticsearch/templates.h"
#include "sinks/link.h"

struct Mapping {
    Schema *schema;
    json_t *templates; /* the index's dynamic_templates, or NULL */

    pthread_mutex_t extending; /* held while additions are on their way */
    json_t *unconfirmed;       /* guarded by `extending` */

    pthread_mutex_t lock; /* guards the rest */
    Level *top;
    json_t *additions;
    uint64_t round; /* counts the times that they were taken away to be sent */
};

static bool takes_unknown_fields(const Level *level)
{
    GHashTableIter iterator;
    const Property *property;
    g_hash_table_iter_init(&iterator, level->properties);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&property))
        if (property->inner && takes_unknown_fields(property->inner))
            return true;
    return level->unknown != UNKNOWN_DROPPED;
}

Mapping *mapping_new(json_t *mappings)
{
    Mapping *mapping = g_new0(Mapping, 1);
    pthread_mutex_init(&mapping->lock, NULL);
    pthread_mutex_init(&mapping->extending, NULL);
    mapping->templates = json_incref(json_at(mappings, "dynamic_templates"));
    mapping->top = level_read(mappings);
    mapping->additions = json_object();
    mapping->round = 1;
    mapping->unconfirmed = json_object();

    /* The key becomes _id, so it is needed even where the mapping has no place for it. */
    const Property *key = g_hash_table_lookup(mapping->top->properties, "id");
    mapping->schema = schema_new("id");
    schema_add_field(mapping->schema, &(SchemaField){.name = "id",
                                                     .type_name = "",
                                                     .kind = key ? key->kind : FIELD_STRING,
                                                     .stored = true,
                                                     .indexed = true});
    level_declare(mapping->top, json_at(mappings, "_source"), mapping->schema);
    if (takes_unknown_fields(mapping->top))
        schema_accept_any_field(mapping->schema);
    return mapping;
}

void mapping_free(Mapping *mapping)
{
    if (!mapping)
        return;
    schema_free(mapping->schema);
    level_free(mapping->top);
    json_decref(mapping->templates);
    json_decref(mapping->additions);
    json_decref(mapping->unconfirmed);
    pthread_mutex_destroy(&mapping->lock);
    pthread_mutex_destroy(&mapping->extending);
    g_free(mapping);
}

const Schema *mapping_schema(const Mapping *mapping)
{
    return mapping->schema;
}

static char *path_of(const Level *level, const char *name)
{
    if (!level->outer)
        return g_strdup(name);
    g_autofree char *object = path_of(level->outer, level->name);
    return g_strconcat(object, ".", name, NULL);
}

static bool has_template(const Mapping *mapping, const Level *level, const char *name,
                         const Value *sample)
{
    g_autofree char *path = path_of(level, name);
    return templates_fit(mapping->templates, path, sample);
}

/* The "properties" among the additions that belong to a level. */
static json_t *additions_to(Mapping *mapping, const Level *level)
{
    if (!level->outer)
        return mapping->additions;
    json_t *outer = additions_to(mapping, level->outer);
    if (!json_at(outer, level->name, "properties"))
        json_object_set_new(
            outer, level->name,
            json_pack("{s:s, s:{}}", "type", level->is_nested ? "nested" : "object", "properties"));
    return json_at(outer, level->name, "properties");
}

/* A source may not hold the index's own fields, and those of Solr would mean nothing. */
static bool is_reserved(const char *name)
{
    static const char *const names[] = {"_id", "_index", "_version", "_version_", "_root_", NULL};
    return name[0] == '_' && g_strv_contains(names, name);
}

/* NULL if the field is to be dropped. */
static Property *note_field(Mapping *mapping, Level *level, const char *name, const Value *sample)
{
    UnknownFields rule = level_rule_for(level, name);
    if (rule == UNKNOWN_DROPPED || is_reserved(name))
        return NULL;
    bool is_templated = has_template(mapping, level, name, sample);
    if (rule == UNKNOWN_TEMPLATED && !is_templated)
        return NULL;
    json_auto_t *definition = guess_define(name, sample);
    Property *property = level_add(level, name, definition);
    if (rule == UNKNOWN_MAPPED && !is_templated)
        json_object_set(additions_to(mapping, level), name, definition);
    else
        property->guess = (Guess){0};
    property->round = mapping->round;
    return property;
}

/* A type can be chosen anew only until it is sent. */
static bool admit(Mapping *mapping, Level *level, const char *name, Property *property,
                  const Value *value, GError **error)
{
    json_t *wider = property->round == mapping->round ? guess_widen(&property->guess, value) : NULL;
    if (wider)
        json_object_set_new(additions_to(mapping, level), name, wider);
    return guess_admit(&property->guess, name, value, error);
}

/* A database may also give "NaN", ".5" or "007.5". */
static bool is_json_number(const Value *decimal)
{
    const char *digits = decimal->text + (decimal->text[0] == '-');
    size_t whole = strspn(digits, "0123456789");
    const char *rest = digits + whole;
    if (*rest == '.' && g_ascii_isdigit(rest[1]))
        rest += 1 + strspn(rest + 1, "0123456789");
    return *rest == '\0' && (whole == 1 || (whole > 1 && digits[0] != '0'));
}

static void write_item(const Property *property, const Value *value, Buffer *out)
{
    if (value->type == VALUE_DATE)
        date_writer_write(&property->dates, value, out);
    else if (value->type == VALUE_BOOLEAN && property->is_number)
        buffer_add_integer(out, value->integer);
    else if (value->type == VALUE_INTEGER && property->guess.type == GUESS_BOOLEAN)
        buffer_add_string(out, value->integer ? "true" : "false");
    else if (value->type == VALUE_DECIMAL && property->is_number && is_json_number(value))
        buffer_add(out, value->text, value->length);
    else
        json_write_value(out, value);
}

static void write_value(const Property *property, const Value *value, Buffer *out)
{
    if (value->type != VALUE_LIST) {
        write_item(property, value, out);
        return;
    }
    buffer_add_char(out, '[');
    for (size_t i = 0; i < value->length; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        write_item(property, &value->items[i], out);
    }
    buffer_add_char(out, ']');
}

static bool write_field(Mapping *mapping, Level *level, const DocumentField *field, Buffer *out,
                        GError **error)
{
    const char *name = field->name->text.data;
    Property *property = g_hash_table_lookup(level->properties, name);
    const Value *items;
    size_t count = value_items(&field->value, &items);
    if (count == 0 || (!property && !(property = note_field(mapping, level, name, &items[0]))))
        return true;
    for (size_t i = 0; property->guess.type && i < count; i++)
        if (!admit(mapping, level, name, property, &items[i], error))
            return false;
    document_write_key(out, field->name->text);
    write_value(property, &field->value, out);
    return true;
}

static const char *key_of(const Document *child)
{
    return child->label ? child->label : child->entity;
}

static Level *find_inner_level(Mapping *mapping, Level *level, const char *name, GError **error)
{
    const Property *property = g_hash_table_lookup(level->properties, name);
    if (!property && level->unknown != UNKNOWN_DROPPED) {
        json_auto_t *nested = json_pack("{s:s}", "type", "nested");
        property = level_add(level, name, nested);
        if (level->unknown == UNKNOWN_MAPPED)
            additions_to(mapping, property->inner);
    }
    if (!property || !property->inner)
        error_set(
            error, ERROR_FAILED,
            "the mapping has no place for the child documents \"%s\"; give it a field of that "
            "name with the type nested",
            name);
    return property ? property->inner : NULL;
}

static bool write_document(Mapping *mapping, Level *level, const Document *document, Buffer *out,
                           GError **error);

/* Writes `first` and each later sibling that belongs under the same key. */
static bool write_siblings(Mapping *mapping, Level *level, const Document *first, Buffer *out,
                           GError **error)
{
    Level *inner = find_inner_level(mapping, level, key_of(first), error);
    if (!inner)
        return false;
    document_write_key(out, text_of(key_of(first)));
    for (const Document *child = first; child; child = child->next_sibling) {
        if (!g_str_equal(key_of(child), key_of(first)))
            continue;
        buffer_add_char(out, child == first ? '[' : ',');
        if (!write_document(mapping, inner, child, out, error))
            return false;
    }
    buffer_add_char(out, ']');
    return true;
}

static bool write_document(Mapping *mapping, Level *level, const Document *document, Buffer *out,
                           GError **error)
{
    buffer_add_char(out, '{');
    for (size_t i = 0; i < document->field_count; i++)
        if (!write_field(mapping, level, &document->fields[i], out, error))
            return false;
    g_autoptr(GHashTable) keys =
        document->first_child ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
    for (const Document *child = document->first_child; child; child = child->next_sibling)
        if (g_hash_table_add(keys, (char *)key_of(child)) &&
            !write_siblings(mapping, level, child, out, error))
            return false;
    buffer_add_char(out, '}');
    return true;
}

bool mapping_encode(Mapping *mapping, const Document *document, Buffer *out, GError **error)
{
    pthread_mutex_lock(&mapping->lock);
    bool succeeded = write_document(mapping, mapping->top, document, out, error);
    pthread_mutex_unlock(&mapping->lock);
    return succeeded;
}

bool mapping_extend(Mapping *mapping, MappingPut put, void *data, GError **error)
{
    pthread_mutex_lock(&mapping->extending);
    pthread_mutex_lock(&mapping->lock);
    json_object_update_recursive(mapping->unconfirmed, mapping->additions);
    json_object_clear(mapping->additions);
    mapping->round++;
    pthread_mutex_unlock(&mapping->lock);

    bool succeeded =
        json_object_size(mapping->unconfirmed) == 0 || put(data, mapping->unconfirmed, error);
    if (succeeded)
        json_object_clear(mapping->unconfirmed);
    pthread_mutex_unlock(&mapping->extending);
    return succeeded;
}
