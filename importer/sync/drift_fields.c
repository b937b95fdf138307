#include "importer/sync/drift_fields.h"

#define MAX_SHOWN_BYTES 200
#define MAX_SHOWN_ITEMS 20

typedef struct {
    const Schema *schema;
    json_t *differences;
    json_t *uncomparable;
} Comparison;

static bool is_copy_destination(const Schema *schema, const char *name)
{
    for (size_t i = 0; i < schema_copy_field_count(schema); i++)
        if (g_pattern_match_simple(schema_copy_field_at(schema, i)->destination, name))
            return true;
    return false;
}

static const char *why_uncomparable(const Schema *schema, const SchemaField *field,
                                    const char *name, const json_t *new_value)
{
    if (field && !field->stored)
        return "it is not stored";
    if (is_copy_destination(schema, name))
        return "a copyField fills it";
    if (field && field->default_value && !new_value)
        return "the index gives it a default";
    if (json_is_object(new_value))
        return "it is an atomic update";
    return NULL;
}

/* One spelling for each value that the field can hold. Free it with g_free(). */
static char *spell(FieldKind kind, const json_t *value)
{
    g_autofree char *dumped =
        json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    const char *text = dumped ? dumped : json_string_value(value);
    char *number_end = NULL;
    double number = g_ascii_strtod(text, &number_end);
    bool is_number = number_end != text && text_trim(text_of(number_end)).length == 0;
    int64_t instant = 0;

    if (is_number && (kind == FIELD_INT || kind == FIELD_LONG))
        return g_strdup_printf("%" G_GINT64_FORMAT, g_ascii_strtoll(text, NULL, 10));
    if (is_number && (kind == FIELD_FLOAT || kind == FIELD_DOUBLE))
        return g_strdup_printf("%a", kind == FIELD_FLOAT ? (float)number : number);
    if (kind == FIELD_ANY && json_is_real(value))
        return g_strdup_printf("%.17g", number); /* so that 3.0 is 3 */
    if (kind == FIELD_BOOLEAN)
        return g_strdup(*text && strchr("tT1", *text) ? "true" : "false");
    if (kind == FIELD_DATE && calendar_parse_utc(text_of(text), &instant))
        return g_strdup_printf("%" G_GINT64_FORMAT, instant / 1000);
    return g_strdup(text);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *spell_all(const SchemaField *field, const json_t *value)
{
    FieldKind kind = field ? field->kind : FIELD_ANY;
    GPtrArray *spellings = g_ptr_array_new_null_terminated(1, g_free, true);
    for (size_t i = 0; i < json_array_size(value); i++)
        g_ptr_array_add(spellings, spell(kind, json_array_get(value, i)));
    if (value && !json_is_array(value) && !json_is_null(value))
        g_ptr_array_add(spellings, spell(kind, value));
    return spellings;
}

static void make_set(GPtrArray *spellings)
{
    g_ptr_array_sort(spellings, compare_strings);
    for (unsigned i = spellings->len; i > 1; i--)
        if (strcmp(spellings->pdata[i - 1], spellings->pdata[i - 2]) == 0)
            g_ptr_array_remove_index(spellings, i - 1);
}

static bool are_alike(const SchemaField *field, const json_t *old_value, const json_t *new_value)
{
    if (json_equal(old_value, new_value))
        return true;
    g_autoptr(GPtrArray) olds = spell_all(field, old_value);
    g_autoptr(GPtrArray) news = spell_all(field, new_value);

    /* What is read back from docValues has lost its order and its repeats. */
    if (field && field->doc_values) {
        make_set(olds);
        make_set(news);
    }
    return g_strv_equal((const char *const *)olds->pdata, (const char *const *)news->pdata);
}

static json_t *shorten(json_t *value)
{
    if (json_is_string(value)) {
        g_autofree char *start = text_excerpt(text_of(json_string_value(value)), MAX_SHOWN_BYTES);
        return json_string(start);
    }
    if (!json_is_array(value))
        return value ? json_incref(value) : json_null();
    json_t *items = json_array();
    for (size_t i = 0; i < MIN(json_array_size(value), MAX_SHOWN_ITEMS); i++)
        json_array_append_new(items, shorten(json_array_get(value, i)));
    return items;
}

static void note_uncomparable(Comparison *comparison, const char *name, const char *reason)
{
    if (comparison->uncomparable && !json_object_get(comparison->uncomparable, name))
        json_object_set_new(comparison->uncomparable, name, json_string(reason));
}

static void compare_field(Comparison *comparison, const char *name, json_t *old_value,
                          json_t *new_value)
{
    const SchemaField *field = schema_find_exact(comparison->schema, name);
    const char *obstacle = why_uncomparable(comparison->schema, field, name, new_value);
    if (obstacle)
        note_uncomparable(comparison, name, obstacle);
    else if (!are_alike(field, old_value, new_value))
        json_object_set_new(
            comparison->differences, name,
            json_pack("{so so}", "old", shorten(old_value), "new", shorten(new_value)));
}

/* An unsigned number may be too large for Jansson's integers. */
static json_t *parse(Text json)
{
    json_t *exact = json_loadb(json.data, json.length, JSON_ALLOW_NUL, NULL);
    return exact
               ? exact
               : json_loadb(json.data, json.length, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
}

static bool is_kept_by_index(const char *name)
{
    return g_str_has_prefix(name, "_") && g_str_has_suffix(name, "_");
}

static json_t *parse_offer(const SinkInfo *index, const Offer *offer)
{
    if (index->stores_as_encoded)
        return parse(offer->encoded);
    Document childless = *offer->document;
    childless.first_child = NULL;
    g_auto(Buffer) json = {0};
    document_write_json(&childless, &json);
    return parse(buffer_text(&json));
}

json_t *drift_fields_compare(const SinkInfo *index, const Offer *offer, Text stored,
                             json_t *uncomparable)
{
    const Schema *schema = index->schema;
    Comparison comparison = {schema, json_object(), uncomparable};
    json_auto_t *old = parse(stored);
    json_auto_t *new = parse_offer(index, offer);
    for (const Document *child = offer->document->first_child; child; child = child->next_sibling) {
        const char *name = child->label ? child->label : child->entity;
        note_uncomparable(&comparison, name, "it holds child documents");
        json_object_del(old, name);
        json_object_del(new, name);
    }

    const char *name;
    json_t *value;
    json_object_foreach (new, name, value)
        if (strcmp(name, schema_unique_key(schema)) != 0)
            compare_field(&comparison, name, json_object_get(old, name), value);
    json_object_foreach (old, name, value)
        if (!json_object_get(new, name) && !is_kept_by_index(name))
            compare_field(&comparison, name, value, NULL);
    return comparison.differences;
}
