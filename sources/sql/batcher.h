/* How one kind of database answers a query for many keys at once. */
#pragma once

#include "sources/sql/ordinal.h"
#include "sources/sql/pattern.h"

#define BATCH_WOULD_SCAN "a batch would scan where one key uses an index"
#define BATCH_MIGHT_REORDER "its GROUP_CONCAT has no ORDER BY, and a batch might change the order"

typedef struct {
    const Text *values; /* for each key, one for each slot; all within their slot's domain */
    size_t count;
} Keys;

typedef struct {
    /* May be NULL. Says why it cannot batch this query whatever the tables are like, if so. */
    const char *(*obstacle)(const Pattern *pattern);

    /* Gives each slot its domain and type. ERROR_FAILED means that the query runs as written. */
    bool (*prepare)(Pattern *pattern, Database *database, Arena *arena, GError **error);

    /* Adds the one statement that answers all of them. NULL where keys are bound one by one. */
    void (*write)(const Pattern *pattern, Keys keys, Buffer *out);

    /* May be NULL. ERROR_FAILED if the server would read more for `batch` than for `single`, or
     * might put a list in another order. */
    bool (*check_plan)(const Pattern *pattern, Database *database, Text batch, Text single,
                       GError **error);

    /* It writes with key_join.h. That adds GROUP BY to a bare aggregate, so a key that finds
     * nothing has no row. */
    bool is_join;
} Batcher;

extern const Batcher mysql_batcher;    /* a join to JSON_TABLE */
extern const Batcher union_batcher;    /* a join to a UNION ALL of integers, which all can do */
extern const Batcher postgres_batcher; /* LATERAL over unnest() */
extern const Batcher sqlite_batcher;   /* one prepared statement, since there is no round trip */
