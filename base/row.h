/* Rows: named values in the order that they were made. Everything lives in a page's arena. */
#pragma once

#include "base/value.h"

/* A column's name, hashed once so that finding it in a row compares integers. */
typedef struct {
    Text text;            /* ends in a NUL */
    uint32_t folded_hash; /* the same in any letter case */
} Name;

/* Borrows the text, which must end in a NUL. */
Name name_of(const char *text);
const Name *name_new(Arena *arena, Text text);

static inline bool name_equal(const Name *a, const Name *b)
{
    return a->folded_hash == b->folded_hash && text_equal(a->text, b->text);
}

bool name_equal_any_case(const Name *a, const Name *b);

typedef struct {
    const Name *name; /* must live as long as the row */
    Value value;
} Cell;

/* No two cells have the same name. An SQL NULL has a cell; a column that is absent has none. */
struct Row {
    Cell *cells;
    size_t count;
    size_t capacity;
    const char *defect; /* why the row could not be decoded whole; its document becomes a reject */
};

Row *row_new(Arena *arena, size_t capacity);

/* For a name that the row does not have yet. */
static inline void row_add(Row *row, Arena *arena, const Name *name, Value value)
{
    if (row->count == row->capacity)
        row->cells = arena_grow(arena, row->cells, row->count, &row->capacity, sizeof(Cell));
    row->cells[row->count++] = (Cell){name, value};
}

/* Replaces the cell of exactly this name, or adds one. */
void row_set(Row *row, Arena *arena, const Name *name, Value value);
void row_remove(Row *row, const Name *name);

/* The cell of exactly this name, or NULL. */
Cell *row_find_exact(const Row *row, const Name *name);

/* The same, or failing that a cell that has the name in another letter case. */
Cell *row_find(const Row *row, const Name *name);

/* The text of what row_find() finds, as value_text() gives it; empty if that is nothing. */
Text row_text(const Row *row, const char *label, Arena *arena);

/* New cells that share the old names and values, so that one row can change without the other. */
Row *row_fork(const Row *row, Arena *arena);

/* A deep copy, names included. */
Row *row_copy(const Row *row, Arena *arena);

/* "a, b, c", for a message. Free it with g_free(). */
char *row_describe_columns(const Row *row);

/* A zeroed RowList is empty. */
typedef struct {
    Row **rows;
    size_t count;
    size_t capacity;
} RowList;

static inline void row_list_add(RowList *list, Arena *arena, Row *row)
{
    if (list->count == list->capacity)
        list->rows = arena_grow(arena, list->rows, list->count, &list->capacity, sizeof(Row *));
    list->rows[list->count++] = row;
}
