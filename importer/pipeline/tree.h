/* A top-level entity and all beneath it, with their sources and transformers open. */
#pragma once

#include "importer/pipeline/run.h"

typedef struct Join Join;
typedef struct Mapper Mapper;
typedef struct Routes Routes;
typedef struct Tree Tree;

typedef struct {
    const char *name; /* as the entity spells it */
    const TransformDriver *driver;
    TransformSetup setup;
    Transformer *transformer;
} Stage;

/* One entity. */
typedef struct Node {
    Tree *tree;
    const Entity *entity;
    struct Node *children; /* as many as the entity has */

    const SourceDriver *driver;
    SourceSetup setup;
    Source **sources; /* one for each connection; all but the first are opened on demand */
    size_t connection_count;
    Join *join; /* NULL unless it is cached or zipped */

    Stage *stages;
    size_t stage_count;
    bool has_fixed_columns; /* after its transformers */
    Routes *routes;

    size_t page_rows;       /* follows what pages turn out to cost */
    int64_t row_count;      /* of a document entity, for `start` and `rows` */
    int64_t read_micros;    /* in all, for `verbose` */
    json_t *trace;          /* likewise; its part of the run's */
    bool has_noted_id_form; /* see key.h */
    bool has_made_ids;
    bool has_met_keyless_row; /* in a partition */
} Node;

struct Tree {
    Run *run;
    Node root;
    Cancel *cancel; /* also fires to stop reads that run side by side once one has failed */
    RetryPolicy retry;
    JobVariables variables;
    Params *stored;
    Scope scope;
    Mapper *mapper;
    Arena *arena;
    uint64_t record_count;
    bool builds_one_by_one;
    bool has_gap;
    size_t feed_count, dead_feed_count; /* reads that have ended, of entities that are feeds */
};

typedef enum { TREE_FOR_ALL_ROWS, TREE_FOR_CHANGES } TreeUse;

/* Connects to nothing yet. After any failure a tree is only fit to be closed. */
Tree *tree_open(Run *run, const Entity *root, TreeUse use, GError **error);
void tree_close(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_close)

/* Reads the sources' clocks for the next watermark, and gives ${dih.last_index_time} its value. */
bool tree_take_watermark(Tree *tree, GError **error);

/* NULL if the entity is not in this tree. */
Node *tree_find(Tree *tree, const Entity *entity);

bool node_has_query(const Node *node, QueryRole role);

/* Puts the entity's name and place into the error, and returns false. */
bool node_blame(const Node *node, GError **error);
