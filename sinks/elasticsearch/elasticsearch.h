/* What the parts of the driver for Elasticsearch and OpenSearch share. */
#pragma once

#include <stdatomic.h>

#include "sinks/elasticsearch/mapping.h"
#include "sinks/link.h"

enum { MAX_ID_BYTES = 512, USUAL_MAX_PAGE_SIZE = 10000 };

/* Sequence numbers count on each shard by itself. */
struct Fence {
    size_t shard_count; /* 0 if there was no index */
    int64_t *max_seq_nos;
};

typedef enum {
    LULL_OFF,
    LULL_ON,
    LULL_UNWANTED, /* the site has said when to refresh */
} Lull;

/* Writers use the fields from `endpoint` to `routing_field`, which never change, and the
 * atomic ones. */
struct Sink {
    Endpoint endpoint;
    Mapping *mapping;
    char *index; /* the one that is written to, behind any alias */
    char *escaped_index;

    /* For URLs. Each is the alias where it can be, as the user may have rights to nothing else. */
    char *target;       /* stands for that index alone */
    char *view;         /* for writes and searches: applies the alias's filter and routing */
    char *purge_target; /* imposes no routing */

    bool has_unread_template;  /* the index is missing, and no mapping was foreseen for it */
    bool is_scattered;         /* a document may be on another shard than its id's */
    const char *routing_field; /* or NULL */

    atomic_bool exists;
    atomic_bool has_own_block;
    atomic_size_t max_page_size;

    SinkInfo info;
    char *identity;
    Link link;

    /* Unset until the index has been seen. */
    char *uuid;
    size_t shard_count;
    Lull lull;

    bool was_empty; /* it was missing, or had no document at the last fence or mark */
};

/* request.c: `path` follows the server's URL, and `body`, which may be NULL, is taken over. The
 * reply is in the link. */
bool elasticsearch_call(Link *link, const char *method, json_t *body, GError **error,
                        const char *path_format, ...) G_GNUC_PRINTF(5, 6);

/* Whether the last call failed with this type of error. */
bool elasticsearch_failed_with(Link *link, const char *type);

/* Fails, as something that may pass, unless every shard did what the last call asked. */
bool elasticsearch_check_shards(Link *link, GError **error);

bool elasticsearch_refresh(const Sink *sink, Link *link, GError **error);

/* index.c */

/* Gives the "aliases", "mappings" and "settings" of the index behind the name, and that index's
 * own name. Both are NULL if there is none. */
bool elasticsearch_describe(Sink *sink, json_t **description, char **index, bool *is_only_index,
                            GError **error);

/* `alias` is one of a description's, or NULL. */
bool elasticsearch_alias_routes(json_t *alias);

/* A new query for what the borrowed one finds in the index, whatever else the view shows. */
json_t *elasticsearch_confine(const Sink *sink, json_t *query);

void elasticsearch_adopt(Sink *sink, json_t *description);

bool elasticsearch_has_moved(Sink *sink, bool *moved, GError **error);

/* Fails if the name has come to stand for another index since it was opened. */
bool elasticsearch_check_index(Sink *sink, GError **error);

/* Makes sure that it is there, and takes writes. */
bool elasticsearch_ensure_index(Sink *sink, Link *link, GError **error);

bool elasticsearch_take_fence(Sink *sink, const Fence **fence, GError **error);
bool elasticsearch_take_mark(Sink *sink, char **mark, GError **error);
bool elasticsearch_holds_mark(Sink *sink, const char *mark, bool *holds, GError **error);

/* block.c: a block that the site has set is neither marked nor lifted. */
bool elasticsearch_block(Sink *sink, json_t *description, GError **error);
bool elasticsearch_unblock(Sink *sink, Link *link, GError **error);

/* Whether the index has the mark, which is then taken out of its description. */
bool elasticsearch_take_block_mark(const char *index, json_t *description);

/* lull.c */
Lull elasticsearch_read_lull(json_t *settings);
void elasticsearch_begin_lull(Sink *sink);
void elasticsearch_get_ahead_of_commit(Sink *sink);
void elasticsearch_end_lull(Sink *sink);

/* writer.c */
SinkWriter *elasticsearch_open_writer(Sink *sink);
void elasticsearch_close_writer(SinkWriter *writer);
bool elasticsearch_send(SinkWriter *writer, Batch *batch, GError **error);

/* negation.c: call it before anything is removed by the query, which may be NULL. */
bool elasticsearch_check_negation(const Sink *sink, Link *link, const char *lucene, GError **error);

/* search.c: `options` is for a URL, and `query` is borrowed. */
bool elasticsearch_add_count(const Sink *sink, Link *link, json_t *query, const char *options,
                             int64_t *count, GError **error);
bool elasticsearch_count(Sink *sink, Selection selection, int64_t *count, GError **error);
bool elasticsearch_list(Sink *sink, Selection selection, bool with_stored_fields, ListVisitor visit,
                        void *data, GError **error);
bool elasticsearch_sweep(Sink *sink, Selection selection, const Text *spared, size_t spared_count,
                         GError **error);

/* spare.c */
bool elasticsearch_make_spare(Sink *sink, char **url, char **core, GError **error);
bool elasticsearch_promote(Sink *sink, Sink *spare, char **kept, GError **error);
