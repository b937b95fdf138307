/* The rows of keys that have been looked up, for small tables that many parents refer to. It fills
 * to a bound and evicts nothing, and gives up if it fills without being of use. */
#pragma once

#include "base/row.h"
#include "config/config.h"

typedef struct LookupCache LookupCache;

/* The entities under one root share a budget. */
LookupCache *lookup_cache_new(const Entity *entity);
void lookup_cache_free(LookupCache *cache);

/* Both copy the rows. */
bool lookup_cache_get(LookupCache *cache, const char *key, Arena *arena, RowList *rows);
void lookup_cache_put(LookupCache *cache, const char *key, const RowList *rows);
