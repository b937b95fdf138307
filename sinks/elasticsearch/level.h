/* The fields of a top-level document, or of one kind of nested object. */
#pragma once

#include <jansson.h>

#include "config/schema.h"
#include "sinks/elasticsearch/date_writer.h"
#include "sinks/elasticsearch/guess.h"

typedef enum {
    UNKNOWN_MAPPED,    /* dihd adds it to the mapping */
    UNKNOWN_SENT,      /* the index keeps it, or maps it, in its own way */
    UNKNOWN_TEMPLATED, /* sent if a dynamic template fits it, and else dropped */
    UNKNOWN_DROPPED,
} UnknownFields;

typedef struct Level Level;

typedef struct {
    /* A number is FIELD_ANY. The index narrows it, and its source keeps it as it was read, so that
     * a row gives the same document before its columns are mapped as after. */
    FieldKind kind;
    bool is_number;
    char *type;
    Guess guess;
    uint64_t round; /* of the additions to the mapping that it was noted among; else 0 */
    DateWriter dates;
    Level *inner; /* of an object; its fields also stand in the outer Level as "a.b" */
} Property;

struct Level {
    GHashTable *properties; /* from a name to its Property */
    UnknownFields unknown;
    Level *outer;
    char *name;
    bool is_nested;
};

/* Reads a mapping, which may be NULL. */
Level *level_read(json_t *mappings);
void level_free(Level *level);

/* `definition` is a field's part of a mapping. */
Property *level_add(Level *level, const char *name, json_t *definition);

/* What becomes of a field that the Level lacks; "a.b" follows the rule of the object "a". */
UnknownFields level_rule_for(const Level *level, const char *name);

/* Adds its fields and then those of its objects, as child documents name them. `source` is
 * the mapping's "_source", or NULL. */
void level_declare(const Level *level, json_t *source, Schema *schema);
