#include "importer/pipeline/gather.h"

#include "base/limits.h"
#include "importer/pipeline/reading.h"

#define READ_ROWS 1000

/* Rows take several times the room of the document that is made from them. */
#define MAX_PAGE_BYTES (8 * LIMIT_DOCUMENT_BYTES)

/* Once one entity's rows take this much, the documents that it has not reached are put off. */
#define AMPLE_ENTITY_BYTES (6 * MIB)

typedef struct {
    RecordList *documents;
    Arena *arena;
    bool may_put_off;
} Gathering;

static Record *document_of(Record *record)
{
    while (!record->node->entity->is_document)
        record = record->parent;
    return record;
}

static void adopt(Record *parent, Record *child)
{
    if (parent->last_child)
        parent->last_child->next_sibling = child;
    else
        parent->first_child = child;
    parent->last_child = child;
    if (child->fate == RECORD_SKIPS_DOCUMENT)
        document_of(parent)->is_doomed = true;
}

static bool read_some(Reading *reading, const RecordSite *site, Page *page, GError **error)
{
    size_t first_new = site->out->count;
    page->rows.count = 0;
    ReadingStep step = reading_next(reading, page, error);
    if (step == READING_FAILED)
        return false;
    for (size_t i = 0; i < page->rows.count; i++)
        if (!record_make(site, page->rows.rows[i], error))
            return false;
    if (step == READING_SKIPS_DOCUMENT)
        record_make_skip(site);
    for (size_t i = first_new; i < site->out->count; i++)
        adopt(site->parent, site->out->records[i]);

    if (arena_used_bytes(page->arena) <= MAX_PAGE_BYTES)
        return true;
    error_set(error, ERROR_CONFIG,
              "its rows for one page of documents are over the limit of %zu MiB; does its query "
              "lack the condition that ties it to its parent?",
              MAX_PAGE_BYTES / MIB);
    return node_blame(site->node, error);
}

static void put_off_from(RecordList *documents, const Record *first)
{
    for (Record *document = NULL; document != first;) {
        document = documents->records[--documents->count];
        document->first_child = document->last_child = NULL;
        document->is_doomed = false;
        document->is_put_off = true;
    }
}

/* Rows that were looked up are in memory already, so nothing is gained by leaving them. */
static bool can_stop_here(const Reading *reading, Record *const *parents)
{
    size_t next = reading->scope;
    return next > 0 && !reading->has_rows && !reading->lookup.answered[next] &&
           document_of(parents[next]) != document_of(parents[next - 1]);
}

static bool wants_children(Record *parent)
{
    const Record *document = document_of(parent);
    return parent->fate == RECORD_KEPT && !document->is_doomed && !document->is_put_off;
}

static bool gather_entity(const Gathering *gathering, Node *node, const RecordList *all_parents,
                          RecordList *out, GError **error)
{
    Arena *arena = gathering->arena;
    Record **parents = arena_array(arena, Record *, all_parents->count);
    const Scope **scopes = arena_array(arena, const Scope *, all_parents->count);
    size_t count = 0;
    for (size_t i = 0; i < all_parents->count; i++) {
        if (wants_children(all_parents->records[i])) {
            parents[count] = all_parents->records[i];
            scopes[count++] = &all_parents->records[i]->scope;
        }
    }

    Reading reading;
    Page page = {.arena = arena, .max_rows = READ_ROWS, .max_bytes = SIZE_MAX};
    size_t ample_bytes = arena_used_bytes(arena) + AMPLE_ENTITY_BYTES;
    bool ok = reading_begin(&reading, node, QUERY_ROWS, scopes, count, arena, error);
    while (ok && !reading_is_over(&reading)) {
        Record *parent = parents[reading.scope];
        if (gathering->may_put_off && arena_used_bytes(arena) > ample_bytes &&
            can_stop_here(&reading, parents)) {
            put_off_from(gathering->documents, document_of(parent));
            break;
        }
        RecordSite site = {node, PROCESS_FULL_DUMP, &parent->scope, parent, arena, out};
        ok = read_some(&reading, &site, &page, error);
    }
    return reading_end(&reading, ok);
}

static bool gather_beneath(const Gathering *gathering, Node *node, const RecordList *parents,
                           GError **error)
{
    for (size_t i = 0; parents->count > 0 && i < node->entity->child_count; i++) {
        RecordList children = {0};
        if (!gather_entity(gathering, &node->children[i], parents, &children, error) ||
            !gather_beneath(gathering, &node->children[i], &children, error))
            return false;
    }
    return true;
}

/* A zipper cannot go back, and a transformer may count the rows that it sees. */
static bool can_read_children_again(const Node *node)
{
    for (size_t i = 0; i < node->entity->child_count; i++) {
        const Node *child = &node->children[i];
        for (size_t stage = 0; stage < child->stage_count; stage++)
            if (child->stages[stage].driver->remembers_rows)
                return false;
        if (element_text(child->entity->element, "join") || !can_read_children_again(child))
            return false;
    }
    return true;
}

bool gather_children(Node *node, RecordList *documents, Arena *arena, GError **error)
{
    for (size_t i = 0; i < documents->count; i++)
        documents->records[i]->is_put_off = false;
    Gathering gathering = {documents, arena, can_read_children_again(node)};
    return gather_beneath(&gathering, node, documents, error);
}
