#include "base/value.h"
#include "handlers/solr_format.h"

typedef struct {
    Buffer *out;
    bool indents;
} Writer;

static const char *const TAGS[] = {
    [SHAPE_NULL] = "null",      [SHAPE_BOOLEAN] = "bool",     [SHAPE_INT] = "int",
    [SHAPE_LONG] = "long",      [SHAPE_DOUBLE] = "double",    [SHAPE_STRING] = "str",
    [SHAPE_DATE] = "date",      [SHAPE_ARRAY] = "arr",        [SHAPE_MAP] = "lst",
    [SHAPE_NAMED_LIST] = "lst", [SHAPE_DOCUMENTS] = "result",
};

static void write_element(const Writer *writer, const char *name, json_t *value, int depth);

static void start_line(const Writer *writer, int depth)
{
    if (writer->indents)
        buffer_add_format(writer->out, "\n%*s", 2 * depth, "");
}

/* XML cannot hold most control characters, even as references. Solr writes them as "#1;". */
static void write_escaped(Buffer *out, Text text, bool is_attribute)
{
    for (size_t i = 0; i < text.length; i++) {
        unsigned char c = text.data[i];
        if (c == '&' || c == '<' || c == '>' || (c == '"' && is_attribute))
            buffer_add_string(out, c == '&'   ? "&amp;"
                                   : c == '<' ? "&lt;"
                                   : c == '>' ? "&gt;"
                                              : "&quot;");
        else if (c < ' ' && c != '\t' && c != '\n' && c != '\r')
            buffer_add_format(out, "#%d;", c);
        else
            buffer_add_char(out, (char)c);
    }
}

static void write_members(const Writer *writer, json_t *map, int depth)
{
    const char *name;
    json_t *value;
    json_object_foreach (map, name, value)
        write_element(writer, name, value, depth);
}

static void write_documents(const Writer *writer, json_t *documents, int depth)
{
    for (size_t i = 0; i < json_array_size(documents); i++) {
        start_line(writer, depth);
        buffer_add_string(writer->out, "<doc>");
        write_members(writer, json_array_get(documents, i), depth + 1);
        buffer_add_string(writer->out, "</doc>");
    }
}

static void write_result_attributes(Buffer *out, json_t *result)
{
    const char *name;
    json_t *value;
    json_object_foreach (result, name, value) {
        if (json_is_number(value) || json_is_boolean(value)) {
            g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY);
            buffer_add_format(out, " %s=\"%s\"", name, text);
        }
    }
}

static void write_content(const Writer *writer, SolrShape shape, json_t *content, int depth)
{
    Value number = value_double(json_real_value(content));
    switch (shape) {
    case SHAPE_NULL:
        return;
    case SHAPE_BOOLEAN:
        buffer_add_string(writer->out, json_is_true(content) ? "true" : "false");
        return;
    case SHAPE_INT:
    case SHAPE_LONG:
        buffer_add_integer(writer->out, json_integer_value(content));
        return;
    case SHAPE_DOUBLE:
        value_write_text(&number, writer->out);
        return;
    case SHAPE_STRING:
    case SHAPE_DATE:
        write_escaped(writer->out, (Text){json_string_value(content), json_string_length(content)},
                      false);
        return;
    case SHAPE_ARRAY:
        for (size_t i = 0; i < json_array_size(content); i++)
            write_element(writer, NULL, json_array_get(content, i), depth + 1);
        break;
    case SHAPE_MAP:
        write_members(writer, content, depth + 1);
        break;
    case SHAPE_NAMED_LIST:
        for (size_t i = 0; i < json_array_size(content); i += 2)
            write_element(writer, json_string_value(json_array_get(content, i)),
                          json_array_get(content, i + 1), depth + 1);
        break;
    case SHAPE_DOCUMENTS:
        write_documents(writer, json_object_get(content, "docs"), depth + 1);
        break;
    }
    start_line(writer, depth);
}

static bool is_empty(json_t *content)
{
    return !json_is_number(content) && !json_is_boolean(content) &&
           json_string_length(content) + json_array_size(content) + json_object_size(content) == 0;
}

static void write_element(const Writer *writer, const char *name, json_t *value, int depth)
{
    json_t *content;
    SolrShape shape = solr_shape(value, &content);
    start_line(writer, depth);
    buffer_add_format(writer->out, "<%s", TAGS[shape]);
    if (name) {
        buffer_add_string(writer->out, " name=\"");
        write_escaped(writer->out, text_of(name), true);
        buffer_add_char(writer->out, '"');
    }
    if (shape == SHAPE_DOCUMENTS)
        write_result_attributes(writer->out, content);
    if (is_empty(content)) {
        buffer_add_string(writer->out, "/>");
        return;
    }
    buffer_add_char(writer->out, '>');
    write_content(writer, shape, content, depth);
    buffer_add_format(writer->out, "</%s>", TAGS[shape]);
}

void solr_write_xml(json_t *body, const Params *params, Buffer *out)
{
    buffer_add_string(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<response>\n");
    write_members(&(Writer){out, solr_wants_indent(params)}, body, 0);
    buffer_add_string(out, "\n</response>\n");
}
