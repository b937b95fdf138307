#include "sinks/solr/copies.h"

#include "sinks/json_scan.h"

static void keep_latest(GHashTable *copies, Text reply, const char *key, size_t shard, Arena *arena)
{
    JsonScan documents = json_scan_enter_member(json_scan_member(reply, "response"), "docs");
    for (Text document; json_scan_next(&documents, &document);) {
        Text listed = json_scan_text(json_scan_member(document, key), arena);
        char *id = arena_copy(arena, listed.data, listed.length);
        Copy *copy = arena_array(arena, Copy, 1);
        *copy = (Copy){json_scan_integer(json_scan_member(document, "_version_")), shard};
        const Copy *rival = g_hash_table_lookup(copies, id);
        if (!rival || rival->version < copy->version)
            g_hash_table_insert(copies, id, copy);
    }
}

/* Solr looks only on the shard that an id hashes to, unless it is given a route. */
GHashTable *solr_find_copies(SolrClient *client, const char *key, Params *ids, Arena *arena,
                             GError **error)
{
    bool asks_each = client->cluster && !cluster_routes_by_id(client->cluster);
    g_autoptr(GHashTable) copies = g_hash_table_new(g_str_hash, g_str_equal);
    params_add(ids, "fl", key);
    params_add(ids, "fl", "_version_");
    params_add(ids, "ids", ""); /* makes the answer a list, even for one document */
    for (size_t shard = 0; shard < (asks_each ? client->cluster->shard_count : 1); shard++) {
        if (asks_each)
            params_set(ids, "_route_", client->cluster->shards[shard].route);
        if (!solr_client_query(client, "/get", ids, error))
            return NULL;
        keep_latest(copies, link_reply(&client->link), key, shard, arena);
    }
    return g_steal_pointer(&copies);
}
