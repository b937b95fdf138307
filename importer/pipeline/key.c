#include "importer/pipeline/key.h"

#include <xxhash.h>

#include "state/account.h"

const Name *key_columns_of(const Entity *entity, const Schema *schema, Arena *arena, size_t *count)
{
    const char *written = element_text(entity->element, "pk");
    const char *unique_key = schema_unique_key(schema);
    for (size_t i = 0; !written && i < entity->field_count; i++) {
        const Field *field = &entity->fields[i];
        const char *target = element_text(field->element, "name");
        if (g_ascii_strcasecmp(target ? target : field->column.text.data, unique_key) == 0)
            written = field->column.text.data;
    }

    g_auto(GStrv) names = g_strsplit(written && *written ? written : unique_key, ",", -1);
    *count = g_strv_length(names);
    Name *columns = arena_array(arena, Name, *count);
    for (size_t i = 0; i < *count; i++)
        columns[i] = *name_new(arena, text_trim(text_of(names[i])));
    return columns;
}

static Name without_table(const Name *column)
{
    const char *dot = strrchr(column->text.data, '.');
    return dot ? name_of(dot + 1) : *column;
}

/* pk="t.id" is the column "id", and pk="id" a column that is labelled "t.id". */
static const Cell *find_key_cell(const Row *row, const Name *column)
{
    const Cell *cell = row_find(row, column);
    for (size_t i = 0; !cell && i < row->count; i++) {
        Name wanted = without_table(column), label = without_table(row->cells[i].name);
        if (name_equal_any_case(&wanted, &label))
            cell = &row->cells[i];
    }
    return cell;
}

static const Value *find_key_value(const Row *row, const Name *column)
{
    const Cell *cell = find_key_cell(row, column);
    return cell && cell->value.type != VALUE_NULL ? &cell->value : NULL;
}

bool key_has_columns(const Node *node, const Row *row)
{
    for (size_t i = 0; i < node->setup.key_column_count; i++)
        if (!find_key_cell(row, &node->setup.key_columns[i]))
            return false;
    return true;
}

/* ("a:b", "c") and ("a", "b:c") must not make the same key. */
static void write_key_part(const Value *value, Buffer *out)
{
    g_auto(Buffer) part = {0};
    value_write_text(value, &part);
    for (size_t i = 0; i < part.length; i++) {
        if (part.data[i] == ':' || part.data[i] == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, part.data[i]);
    }
}

bool key_write(const Node *node, const Row *row, Buffer *out)
{
    for (size_t i = 0; i < node->setup.key_column_count; i++) {
        const Value *value = find_key_value(row, &node->setup.key_columns[i]);
        if (!value)
            return false;
        if (i > 0)
            buffer_add_char(out, ':');
        if (node->setup.key_column_count > 1)
            write_key_part(value, out);
        else
            value_write_text(value, out);
    }
    return true;
}

static void write_made_prefix(const Node *node, Buffer *out)
{
    if (node->setup.config->entity_count > 1) {
        buffer_add_string(out, node->entity->name);
        buffer_add_char(out, ':');
    }
}

bool key_write_made_id(const Node *node, const Row *row, Buffer *out)
{
    write_made_prefix(node, out);
    return element_text(node->entity->element, "pk") && key_write(node, row, out);
}

static char *name_id_form(const Node *node)
{
    return g_strconcat(LASTING_MEMORY_PREFIX, node->entity->name, NULL);
}

void key_note_id_form(Node *node, bool is_made)
{
    if (node->has_noted_id_form)
        return;
    node->has_noted_id_form = true;
    node->has_made_ids = is_made;
    g_autofree char *name = name_id_form(node);
    node->setup.memory->put(node->setup.memory->keeper, name, is_made ? "made" : "own");
}

static bool has_made_ids(Node *node, Arena *arena)
{
    if (node->has_noted_id_form)
        return node->has_made_ids;
    g_autofree char *name = name_id_form(node);
    return g_strcmp0(node->setup.memory->get(node->setup.memory->keeper, name, arena), "made") == 0;
}

bool key_document_id(Node *node, const Row *key, Arena *arena, Text *id, GError **error)
{
    /* No one id can be read from several columns, so there the key row may carry it. */
    Name unique_key = name_of(schema_unique_key(node->setup.schema));
    const Value *own = node->setup.key_column_count > 1 ? find_key_value(key, &unique_key) : NULL;
    g_auto(Buffer) text = {0};
    if (node->setup.config->entity_count > 1 && has_made_ids(node, arena)) {
        write_made_prefix(node, &text);
        own = NULL;
    }
    if (own)
        value_write_text(own, &text);
    else if (!key_write(node, key, &text))
        return key_fail_missing(node, key, error);
    *id = text_copy(arena, buffer_text(&text));
    return true;
}

bool key_fail_missing(const Node *node, const Row *row, GError **error)
{
    const char *pk = element_text(node->entity->element, "pk");
    g_autofree char *columns = row_describe_columns(row);
    error_set(error, ERROR_CONFIG,
              "a changed or deleted key has no value for the pk \"%s\"; its columns are %s. Select "
              "that column, or set pk on the entity",
              pk ? pk : node->setup.key_columns[0].text.data, columns);
    return node_blame(node, error);
}

/* An integer goes by its remainder, which a database can work out too and so leave rows out. */
static uint64_t spread(const Node *node, Text key)
{
    size_t sign = key.length > 0 && key.data[0] == '-', end = sign;
    uint64_t magnitude = 0;
    for (; end < key.length && g_ascii_isdigit(key.data[end]); end++)
        magnitude = magnitude * 10 + (uint64_t)(key.data[end] - '0');
    bool ends_column =
        end == key.length || (key.data[end] == ':' && node->setup.key_column_count > 1);
    return end > sign && ends_column ? magnitude : XXH3_64bits(key.data, key.length);
}

bool key_is_in_partition(const Node *node, Text key)
{
    const ImportOptions *options = &node->tree->run->options;
    return options->partition_count == 0 ||
           spread(node, key) % options->partition_count == options->partition_index;
}
