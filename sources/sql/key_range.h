/* Rewrites `... WHERE column = key` for MySQL as a range of integer keys. The server then walks an
 * index once, where a join would search it for each key. */
#pragma once

#include "sources/sql/batcher.h"

/* Each number from `first` to `last` has an ordinal, whether it is a key or a gap. */
typedef struct {
    int64_t first, last;
    size_t length;
    size_t *offsets; /* of each key from `first` */
    bool *is_key;    /* by offset */
} KeyRange;

/* How the server goes through a range. */
typedef struct {
    const char *index;
    Text order; /* of one key's rows: the query's ORDER BY, or else the columns of the index */
} Walk;

/* For a pattern that has been prepared, and that key_join_obstacle() lets through. */
bool key_range_suits(const Pattern *pattern);

/* False if the keys are too few or too far apart. */
bool key_range_find(Keys keys, Arena *arena, KeyRange *range);

void key_range_write(const Pattern *pattern, const KeyRange *range, const Walk *walk, Buffer *out);

/* Adds the query for every key from `first` on, which is above 0. Its rows come by key, and those
 * of one key by `order`. */
void key_range_write_rest(const Pattern *pattern, int64_t first, Text order, Buffer *out);
