#include "base/row.h"

/* FNV-1a. Only ASCII is folded: it is what databases change the case of. */
static uint32_t hash_folded(Text text)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < text.length; i++)
        hash = (hash ^ ((unsigned char)text.data[i] | 0x20U)) * 16777619U;
    return hash;
}

Name name_of(const char *text)
{
    Text whole = text_of(text);
    return (Name){whole, hash_folded(whole)};
}

const Name *name_new(Arena *arena, Text text)
{
    Name *name = arena_alloc(arena, sizeof *name);
    *name = (Name){text_copy(arena, text), hash_folded(text)};
    return name;
}

bool name_equal_any_case(const Name *a, const Name *b)
{
    return a->folded_hash == b->folded_hash && a->text.length == b->text.length &&
           g_ascii_strncasecmp(a->text.data, b->text.data, a->text.length) == 0;
}

Row *row_new(Arena *arena, size_t capacity)
{
    Row *row = arena_alloc(arena, sizeof(Row) + capacity * sizeof(Cell));
    *row = (Row){.cells = (Cell *)(row + 1), .capacity = capacity};
    return row;
}

void row_set(Row *row, Arena *arena, const Name *name, Value value)
{
    Cell *cell = row_find_exact(row, name);
    if (cell)
        cell->value = value;
    else
        row_add(row, arena, name, value);
}

void row_remove(Row *row, const Name *name)
{
    Cell *cell = row_find_exact(row, name);
    if (!cell)
        return;
    row->count--;
    memmove(cell, cell + 1, (size_t)(row->cells + row->count - cell) * sizeof *cell);
}

Cell *row_find_exact(const Row *row, const Name *name)
{
    for (size_t i = 0; i < row->count; i++)
        if (name_equal(row->cells[i].name, name))
            return &row->cells[i];
    return NULL;
}

Cell *row_find(const Row *row, const Name *name)
{
    Cell *cell = row_find_exact(row, name);
    for (size_t i = 0; !cell && i < row->count; i++)
        if (name_equal_any_case(row->cells[i].name, name))
            cell = &row->cells[i];
    return cell;
}

Text row_text(const Row *row, const char *label, Arena *arena)
{
    Name name = name_of(label);
    const Cell *cell = row_find(row, &name);
    return cell ? value_text(&cell->value, arena) : text_of("");
}

Row *row_fork(const Row *row, Arena *arena)
{
    Row *fork = row_new(arena, row->count);
    for (; fork->count < row->count; fork->count++)
        fork->cells[fork->count] = row->cells[fork->count];
    fork->defect = row->defect;
    return fork;
}

Row *row_copy(const Row *row, Arena *arena)
{
    Row *copy = row_new(arena, row->count);
    for (size_t i = 0; i < row->count; i++)
        row_add(copy, arena, name_new(arena, row->cells[i].name->text),
                value_copy(&row->cells[i].value, arena));
    if (row->defect)
        copy->defect = text_copy(arena, text_of(row->defect)).data;
    return copy;
}

char *row_describe_columns(const Row *row)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < row->count; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", row->cells[i].name->text.data);
    return g_string_free(names, FALSE);
}
