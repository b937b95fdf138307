/* Asks the update logs for the latest copy of each of some documents, committed or not. */
#pragma once

#include "sinks/solr/client.h"

typedef struct {
    int64_t version;
    size_t shard; /* only where an id does not say it */
} Copy;

/* `ids` has an "id" for each, and is added to. Gives a table from id to Copy, whose contents live
 * in the arena. */
GHashTable *solr_find_copies(SolrClient *client, const char *key, Params *ids, Arena *arena,
                             GError **error);
