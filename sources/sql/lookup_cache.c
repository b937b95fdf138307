#include "sources/sql/lookup_cache.h"

#include "base/limits.h"

#define MAX_BYTES (2 * MIB)
#define MAX_FAMILY_BYTES (12 * MIB)
#define ENTRY_BYTES 32 /* what the hash table spends on a key */

struct LookupCache {
    Arena *arena;
    GHashTable *lists; /* key to RowList; NULL once it has given up */
    size_t max_bytes;
    bool has_hit;
};

static size_t count_family(const Entity *entity)
{
    size_t count = 1;
    for (size_t i = 0; i < entity->child_count; i++)
        count += count_family(entity->children[i]);
    return count;
}

LookupCache *lookup_cache_new(const Entity *entity)
{
    while (entity->parent)
        entity = entity->parent;
    LookupCache *cache = g_new(LookupCache, 1);
    *cache = (LookupCache){arena_new(), g_hash_table_new(g_str_hash, g_str_equal),
                           MIN(MAX_BYTES, MAX_FAMILY_BYTES / count_family(entity)), false};
    return cache;
}

static void give_up(LookupCache *cache)
{
    g_clear_pointer(&cache->lists, g_hash_table_unref);
    g_clear_pointer(&cache->arena, arena_free);
}

void lookup_cache_free(LookupCache *cache)
{
    if (cache)
        give_up(cache);
    g_free(cache);
}

static RowList copy_rows(const RowList *rows, Arena *arena)
{
    RowList copy = {arena_array(arena, Row *, rows->count), rows->count, rows->count};
    for (size_t i = 0; i < rows->count; i++)
        copy.rows[i] = row_copy(rows->rows[i], arena);
    return copy;
}

bool lookup_cache_get(LookupCache *cache, const char *key, Arena *arena, RowList *rows)
{
    const RowList *found = cache->lists ? g_hash_table_lookup(cache->lists, key) : NULL;
    if (!found)
        return false;
    *rows = copy_rows(found, arena);
    return cache->has_hit = true;
}

static size_t bytes_of(const RowList *rows)
{
    size_t bytes = 0;
    for (size_t i = 0; i < rows->count; i++) {
        for (size_t j = 0; j < rows->rows[i]->count; j++) {
            const Value *value = &rows->rows[i]->cells[j].value;
            bytes += sizeof(Cell) + sizeof(Name) + (value->type == VALUE_DATE ? 0 : value->length);
        }
    }
    return bytes;
}

void lookup_cache_put(LookupCache *cache, const char *key, const RowList *rows)
{
    if (!cache->lists)
        return;
    size_t used = arena_used_bytes(cache->arena) + g_hash_table_size(cache->lists) * ENTRY_BYTES;
    if (used >= cache->max_bytes && !cache->has_hit)
        give_up(cache);
    if (used >= cache->max_bytes || bytes_of(rows) > cache->max_bytes / 4)
        return;
    RowList *copy = arena_array(cache->arena, RowList, 1);
    *copy = copy_rows(rows, cache->arena);
    g_hash_table_insert(cache->lists, arena_copy(cache->arena, key, strlen(key)), copy);
}
