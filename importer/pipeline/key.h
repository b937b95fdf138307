/* An entity's pk: which columns it is, and what they say of a row. */
#pragma once

#include "importer/pipeline/tree.h"

/* `pk`, or else the column that a field maps to the unique key, or else that key's own name. */
const Name *key_columns_of(const Entity *entity, const Schema *schema, Arena *arena, size_t *count);

/* Adds the row's key to `out`, its columns joined by ":". False if one is absent or NULL. */
bool key_write(const Node *node, const Row *row, Buffer *out);

/* Whether the row has the key's columns, be they NULL or not. */
bool key_has_columns(const Node *node, const Row *row);

/* The id of a document that has no unique key of its own. False if the entity names no pk. */
bool key_write_made_id(const Node *node, const Row *row, Buffer *out);

/* A deleted key is all that is left of its row, so the state remembers whether the entity's ids
 * are made ones. */
void key_note_id_form(Node *node, bool is_made);

/* The id of the document that a key row stands for. Fails if the row lacks the key. */
bool key_document_id(Node *node, const Row *key, Arena *arena, Text *id, GError **error);

bool key_fail_missing(const Node *node, const Row *row, GError **error);

/* Whether a key, as key_write() gives it, is this job's share. */
bool key_is_in_partition(const Node *node, Text key);
