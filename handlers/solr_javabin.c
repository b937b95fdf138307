/* Replies in SolrJ's binary format. */
#include "base/calendar.h"
#include "base/javabin.h"
#include "handlers/solr_format.h"

static void write_value(Buffer *out, const char *name, json_t *value);

/* SolrJ's callers cast what they get, so a score and the status have Solr's own Java types. */
static void write_real(Buffer *out, const char *name, json_t *number)
{
    if (g_strcmp0(name, "score") == 0)
        javabin_write_float(out, (float)json_real_value(number));
    else
        javabin_write_double(out, json_real_value(number));
}

static void write_map(Buffer *out, const char *name, json_t *map)
{
    bool is_status = g_strcmp0(name, "statusMessages") == 0;
    javabin_begin(out, is_status ? JAVABIN_MAP : JAVABIN_ORDERED_MAP, json_object_size(map));
    const char *key;
    json_t *value;
    json_object_foreach (map, key, value) {
        javabin_write_text(out, text_of(key));
        write_value(out, key, value);
    }
}

static void write_items(Buffer *out, json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        write_value(out, NULL, json_array_get(array, i));
}

static void write_documents(Buffer *out, json_t *result)
{
    json_t *documents = json_object_get(result, "docs");
    json_t *max_score = json_object_get(result, "maxScore");
    buffer_add_char(out, JAVABIN_DOCUMENT_LIST);
    javabin_begin(out, JAVABIN_ARRAY, 4);
    javabin_write_long(out, json_integer_value(json_object_get(result, "numFound")));
    javabin_write_long(out, json_integer_value(json_object_get(result, "start")));
    if (max_score)
        javabin_write_float(out, (float)json_number_value(max_score));
    else
        buffer_add_char(out, JAVABIN_NULL);
    buffer_add_char(out, JAVABIN_TRUE); /* numFoundExact */

    javabin_begin(out, JAVABIN_ARRAY, json_array_size(documents));
    for (size_t i = 0; i < json_array_size(documents); i++) {
        buffer_add_char(out, JAVABIN_DOCUMENT);
        write_map(out, NULL, json_array_get(documents, i));
    }
}

static void write_value(Buffer *out, const char *name, json_t *value)
{
    json_t *content;
    SolrShape shape = solr_shape(value, &content);
    Text text = {json_string_value(content), json_string_length(content)};
    int64_t instant;
    switch (shape) {
    case SHAPE_NULL:
        buffer_add_char(out, JAVABIN_NULL);
        break;
    case SHAPE_BOOLEAN:
        buffer_add_char(out, json_is_true(content) ? JAVABIN_TRUE : JAVABIN_FALSE);
        break;
    case SHAPE_INT:
        javabin_write_int(out, (int32_t)json_integer_value(content));
        break;
    case SHAPE_LONG:
        javabin_write_long(out, json_integer_value(content));
        break;
    case SHAPE_DOUBLE:
        write_real(out, name, content);
        break;
    case SHAPE_DATE:
    case SHAPE_STRING:
        if (shape == SHAPE_DATE && calendar_parse_utc(text, &instant))
            javabin_write_date(out, instant);
        else
            javabin_write_text(out, text);
        break;
    case SHAPE_ARRAY:
        javabin_begin(out, JAVABIN_ARRAY, json_array_size(content));
        write_items(out, content);
        break;
    case SHAPE_MAP:
        write_map(out, name, content);
        break;
    case SHAPE_NAMED_LIST:
        javabin_begin(out, JAVABIN_NAMED_LIST, json_array_size(content) / 2);
        write_items(out, content);
        break;
    case SHAPE_DOCUMENTS:
        write_documents(out, content);
        break;
    }
}

void solr_write_javabin(json_t *body, const Params *params G_GNUC_UNUSED, Buffer *out)
{
    buffer_add_char(out, JAVABIN_VERSION);
    write_map(out, NULL, body);
}
