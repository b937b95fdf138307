/* A query that is run for many keys, with the places where they go. */
#pragma once

#include "base/error.h"
#include "config/template.h"
#include "sources/sql/shape.h"

/* The keys for which a batch is sure to find just what the query as written would. */
typedef enum {
    KEYS_INTEGER,       /* digits within 64 bits, with no padding */
    KEYS_SHORT_INTEGER, /* the same, and exact as a double */
    KEYS_ASCII,
    KEYS_LATIN1,
    KEYS_BMP, /* three bytes of UTF-8 */
    KEYS_TEXT,
    KEYS_NOT_EMPTY,
} KeyDomain;

#define KEY_MAX_CHARACTERS 255

typedef struct {
    const Variable *variable;
    Text place; /* its mark in the query, with any quotes */
    bool is_quoted;
    Text column; /* if `column = place` is a condition that every row must meet; else empty */
    Text from;   /* where that column is: the query's FROM, or that of a subquery in its WHERE */
    bool is_hex; /* that condition is `column = unhex(place)` */

    /* Set by the Batcher. */
    KeyDomain domain;
    const char *type; /* in the table of keys */
} Slot;

typedef struct {
    Shape shape;
    Slot *slots; /* in the order of their places */
    size_t slot_count;
} Pattern;

/* Reads statement_write()'s text, which must outlive the pattern. Gives NULL, or why the
 * query cannot be batched on any database. */
const char *pattern_parse(Pattern *pattern, Syntax syntax, Text sql, const GPtrArray *variables,
                          Arena *arena);

/* Adds a part of the query. Each place in it becomes `prefix` and the slot's number, from 1. */
void pattern_write(const Pattern *pattern, Text part, const char *prefix, Buffer *out);

bool pattern_has_key_in_subquery(const Pattern *pattern);

/* Whether FROM is the name of one table or view, and that is where the keys are looked for. */
bool pattern_reads_one_table(const Pattern *pattern);

/* That table, if it is so. */
TableName pattern_only_table(const Pattern *pattern);

bool key_domain_has(KeyDomain domain, Text key);
