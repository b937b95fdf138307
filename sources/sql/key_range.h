/* Asks MySQL for a batch of integer keys that lie close together as one range of an index. The
 * server then walks the index once, where a join would search it for each key. */
#pragma once

#include "sources/sql/batcher.h"

/* Each number from `first` to `last` has an ordinal, counting from 1, whether a key or a gap. */
struct KeyRange {
    int64_t first, last;
    size_t length;
    size_t *offsets; /* of each key from `first` */
    bool *is_key;    /* by offset */
};

/* For a pattern that has been prepared, and that key_join_obstacle() lets through. */
bool key_range_suits(const Pattern *pattern);

/* False if the keys are too few or too far apart. */
bool key_range_find(Keys keys, Arena *arena, KeyRange *range);

void key_range_write(const Pattern *pattern, const KeyRange *range, const char *index, Buffer *out);
