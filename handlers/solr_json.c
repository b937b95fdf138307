#include "base/json_write.h"
#include "handlers/solr_format.h"

typedef struct {
    Buffer *out;
    const char *list_style; /* json.nl */
    bool indents;
} Writer;

static void write_value(const Writer *writer, json_t *value, int depth);

static void start_line(const Writer *writer, int depth)
{
    if (writer->indents)
        buffer_add_format(writer->out, "\n%*s", 2 * depth, "");
}

static void write_member(const Writer *writer, bool is_first, const char *name, json_t *value,
                         int depth)
{
    buffer_add_string(writer->out, is_first ? "" : ",");
    start_line(writer, depth);
    json_write_text(writer->out, text_of(name ? name : ""));
    buffer_add_char(writer->out, ':');
    write_value(writer, value, depth);
}

static void write_map(const Writer *writer, json_t *map, int depth)
{
    buffer_add_char(writer->out, '{');
    bool is_first = true;
    const char *name;
    json_t *value;
    json_object_foreach (map, name, value) {
        write_member(writer, is_first, name, value, depth + 1);
        is_first = false;
    }
    if (!is_first)
        start_line(writer, depth);
    buffer_add_char(writer->out, '}');
}

static void write_array(const Writer *writer, json_t *array, int depth)
{
    buffer_add_char(writer->out, '[');
    for (size_t i = 0; i < json_array_size(array); i++) {
        buffer_add_string(writer->out, i ? "," : "");
        write_value(writer, json_array_get(array, i), depth);
    }
    buffer_add_char(writer->out, ']');
}

/* Names may repeat, so this cannot go through a jansson object. */
static void write_list_as_map(const Writer *writer, json_t *list, int depth)
{
    buffer_add_char(writer->out, '{');
    for (size_t i = 0; i < json_array_size(list); i += 2)
        write_member(writer, i == 0, json_string_value(json_array_get(list, i)),
                     json_array_get(list, i + 1), depth + 1);
    if (json_array_size(list) > 0)
        start_line(writer, depth);
    buffer_add_char(writer->out, '}');
}

static void write_named_list(const Writer *writer, json_t *list, int depth)
{
    bool as_maps = g_strcmp0(writer->list_style, "arrmap") == 0;
    if (g_strcmp0(writer->list_style, "map") == 0) {
        write_list_as_map(writer, list, depth);
    } else if (as_maps || g_strcmp0(writer->list_style, "arrarr") == 0) {
        json_auto_t *pairs = json_array();
        for (size_t i = 0; i < json_array_size(list); i += 2) {
            json_t *name = json_array_get(list, i), *value = json_array_get(list, i + 1);
            json_array_append_new(pairs, !as_maps ? json_pack("[OO?]", name, value)
                                         : json_is_string(name)
                                             ? json_pack("{sO?}", json_string_value(name), value)
                                             : json_incref(value));
        }
        write_array(writer, pairs, depth);
    } else {
        write_array(writer, list, depth);
    }
}

static void write_value(const Writer *writer, json_t *value, int depth)
{
    json_t *content;
    switch (solr_shape(value, &content)) {
    case SHAPE_NULL:
        buffer_add_string(writer->out, "null");
        break;
    case SHAPE_BOOLEAN:
        buffer_add_string(writer->out, json_is_true(content) ? "true" : "false");
        break;
    case SHAPE_INT:
    case SHAPE_LONG:
        buffer_add_integer(writer->out, json_integer_value(content));
        break;
    case SHAPE_DOUBLE: {
        Value number = value_double(json_real_value(content));
        value_write_text(&number, writer->out);
        break;
    }
    case SHAPE_STRING:
    case SHAPE_DATE:
        json_write_text(writer->out,
                        (Text){json_string_value(content), json_string_length(content)});
        break;
    case SHAPE_ARRAY:
        write_array(writer, content, depth);
        break;
    case SHAPE_MAP:
    case SHAPE_DOCUMENTS:
        write_map(writer, content, depth);
        break;
    case SHAPE_NAMED_LIST:
        write_named_list(writer, content, depth);
        break;
    }
}

void solr_write_json(json_t *body, const Params *params, Buffer *out)
{
    const char *callback = params_get(params, "json.wrf");
    bool is_wrapped = callback && g_regex_match_simple("^[\\w$.]+$", callback, 0, 0);
    if (is_wrapped)
        buffer_add_format(out, "%s(", callback);
    write_map(&(Writer){out, params_get(params, "json.nl"), solr_wants_indent(params)}, body, 0);
    buffer_add_string(out, is_wrapped ? ")\n" : "\n");
}
