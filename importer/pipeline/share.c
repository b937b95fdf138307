#include "importer/pipeline/share.h"

#include "importer/pipeline/key.h"

/* As in "uuid() as id" and "cast(newid() as char(36)) id". */
#define RANDOM_VALUE_LABELLED "(?:uuid|newid|guid|rand)\\w*\\s*\\(\\s*\\)(?:(?!\\bfrom\\b)[^,])*\\b"

/* What a file or a line is known by if it has no key. */
static const char *const natural_keys[] = {"file", "rawLine"};

static bool is_shared(const Node *node)
{
    return node->tree->run->options.partition_count > 1;
}

bool share_check(const Node *node, GError **error)
{
    const char *query = element_text(node->entity->element, "query");
    for (size_t i = 0; query && is_shared(node) && i < node->setup.key_column_count; i++) {
        const char *column = node->setup.key_columns[i].text.data;
        g_autofree char *label = g_regex_escape_string(column, -1);
        g_autofree char *pattern = g_strconcat(RANDOM_VALUE_LABELLED, label, "\\b", NULL);
        if (!g_regex_match_simple(pattern, query, G_REGEX_CASELESS, 0))
            continue;
        error_set(error, ERROR_CONFIG,
                  "partitions share the rows by \"%s\", which the query makes up at random; set pk "
                  "to a column that is the same at each read",
                  column);
        return node_blame(node, error);
    }
    return true;
}

static bool write_key(const Node *node, const Row *row, Buffer *key)
{
    if (key_has_columns(node, row))
        return key_write(node, row, key);
    for (size_t i = 0; i < G_N_ELEMENTS(natural_keys); i++) {
        Name name = name_of(natural_keys[i]);
        const Cell *cell = row_find(row, &name);
        if (cell && cell->value.type == VALUE_TEXT) {
            value_write_text(&cell->value, key);
            return true;
        }
    }
    return false;
}

static bool holds_record(const Record *record)
{
    Node *node = record->node;
    g_auto(Buffer) key = {0};
    write_key(node, record->scope.row, &key);
    if (key.length == 0 && record->fate == RECORD_KEPT && !node->has_met_keyless_row) {
        node->has_met_keyless_row = true;
        progress_warn(node->tree->run->progress,
                      "entity \"%s\": rows with no \"%s\" all go to one partition; to share them, "
                      "set pk to a column that tells them apart",
                      node->entity->name, node->setup.key_columns[0].text.data);
    }
    return key_is_in_partition(node, buffer_text(&key));
}

bool share_make_records(const RecordSite *site, Row *row, GError **error)
{
    const Node *node = site->node;
    g_auto(Buffer) key = {0};
    bool has_key = is_shared(node) && write_key(node, row, &key);
    if (!is_shared(node) || (has_key && key_is_in_partition(node, buffer_text(&key))))
        return record_make(site, row, error);
    if (has_key && !(node->driver->see_row && node->stage_count > 0))
        return true;

    /* The transformers may make the key, or tell the source where to read on. */
    RecordList *out = site->out;
    size_t kept = out->count;
    if (!record_make(site, row, error))
        return false;
    for (size_t i = kept; !has_key && i < out->count; i++)
        if (holds_record(out->records[i]))
            out->records[kept++] = out->records[i];
    out->count = kept;
    return true;
}
