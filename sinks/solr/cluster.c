#include "sinks/solr/cluster.h"

#include "sinks/link.h"
#include "sinks/solr/route_hash.h"

/* Enough to find a route into each of 65,536 shards. */
enum { MAX_ROUTE_TRIALS = 1 << 20 };

static const char *keep(Cluster *cluster, const char *string)
{
    return string ? arena_copy(cluster->arena, string, strlen(string)) : NULL;
}

static bool says(json_t *object, const char *key, const char *expected)
{
    return g_strcmp0(json_string_at(object, key), expected) == 0;
}

static bool is_live(json_t *replica, json_t *live_nodes)
{
    for (size_t i = 0; i < json_array_size(live_nodes); i++)
        if (json_equal(json_array_get(live_nodes, i), json_at(replica, "node_name")))
            return json_string_at(replica, "base_url") != NULL;
    return false;
}

static ReplicaType type_of(json_t *replica)
{
    if (says(replica, "type", "TLOG"))
        return REPLICA_TLOG;
    return says(replica, "type", "PULL") ? REPLICA_PULL : REPLICA_NRT;
}

static void read_live_replica(Cluster *cluster, Shard *shard, json_t *replica, size_t live_count)
{
    const char *node_url = json_string_at(replica, "base_url");
    bool is_callable =
        cluster->callable_prefix && g_str_has_prefix(node_url, cluster->callable_prefix);
    if (is_callable && cluster->node_count < live_count &&
        !g_strv_contains(cluster->node_urls, node_url))
        cluster->node_urls[cluster->node_count++] = keep(cluster, node_url);
    if (!says(replica, "state", "active"))
        return;
    g_autofree char *url = g_strconcat(node_url, "/", json_string_at(replica, "core"), NULL);
    if (says(replica, "leader", "true")) {
        shard->leader_url = is_callable ? keep(cluster, url) : NULL;
    } else if (type_of(replica) != REPLICA_NRT) {
        cluster->followers = arena_grow(cluster->arena, cluster->followers, cluster->follower_count,
                                        &cluster->follower_capacity, sizeof(Follower));
        cluster->followers[cluster->follower_count++] = (Follower){keep(cluster, url), shard->name};
    }
}

static void read_replicas(Cluster *cluster, Shard *shard, json_t *replicas, json_t *live_nodes)
{
    size_t counts[REPLICA_TYPE_COUNT] = {0};
    for (void *at = json_object_iter(replicas); at; at = json_object_iter_next(replicas, at)) {
        json_t *replica = json_object_iter_value(at);
        counts[type_of(replica)]++;
        if (is_live(replica, live_nodes))
            read_live_replica(cluster, shard, replica, json_array_size(live_nodes));
    }
    for (size_t type = 0; type < REPLICA_TYPE_COUNT; type++)
        cluster->replica_counts[type] = MAX(cluster->replica_counts[type], counts[type]);
}

/* "80000000-ffffffff" */
static void read_range(Shard *shard, const char *range)
{
    if (!range || !strchr(range, '-'))
        return;
    shard->lowest_hash = (int32_t)(uint32_t)g_ascii_strtoull(range, NULL, 16);
    shard->highest_hash = (int32_t)(uint32_t)g_ascii_strtoull(strchr(range, '-') + 1, NULL, 16);
}

/* The parts of a shard that is being split are not active until they take its place. */
static void read_shards(Cluster *cluster, json_t *shards, json_t *live_nodes)
{
    cluster->shards = arena_array(cluster->arena, Shard, json_object_size(shards));
    cluster->node_urls = arena_array(cluster->arena, const char *, json_array_size(live_nodes) + 1);
    const char *name;
    json_t *description;
    json_object_foreach (shards, name, description) {
        cluster->is_splitting |=
            says(description, "state", "construction") || says(description, "state", "recovery");
        if (!says(description, "state", "active"))
            continue;
        Shard *shard = &cluster->shards[cluster->shard_count++];
        shard->name = keep(cluster, name);
        shard->route = shard->name;
        read_range(shard, json_string_at(description, "range"));
        read_replicas(cluster, shard, json_at(description, "replicas"), live_nodes);
    }
}

static void find_routes(Cluster *cluster)
{
    size_t found = 0;
    for (int trial = 0; found < cluster->shard_count && trial < MAX_ROUTE_TRIALS; trial++) {
        char route[32];
        g_snprintf(route, sizeof route, "dihd-unused-id-%d", trial);
        Shard *shard = &cluster->shards[cluster_find_shard(cluster, text_of(route))];
        if (shard->route == shard->name) {
            shard->route = keep(cluster, route);
            found++;
        }
    }
}

Cluster *cluster_read(json_t *status, const char *collection, const char *callable_prefix,
                      GError **error)
{
    json_t *description = json_at(status, "cluster", "collections", collection);
    Cluster *cluster = g_atomic_rc_box_new0(Cluster);
    cluster->arena = arena_new();
    cluster->collection = keep(cluster, collection);
    cluster->callable_prefix = keep(cluster, callable_prefix);
    cluster->created_ms = json_integer_value(json_at(description, "creationTimeMillis"));
    cluster->route_field = keep(cluster, json_string_at(description, "router", "field"));
    cluster->is_implicit = says(json_at(description, "router"), "name", "implicit");
    read_shards(cluster, json_at(description, "shards"), json_at(status, "cluster", "live_nodes"));
    if (cluster->shard_count == 0) {
        error_set(error, ERROR_TRANSIENT, "collection \"%s\" has no active shard", collection);
        cluster_unref(cluster);
        return NULL;
    }
    if (!cluster->is_implicit)
        find_routes(cluster);
    return cluster;
}

Cluster *cluster_ref(Cluster *cluster)
{
    return cluster ? g_atomic_rc_box_acquire(cluster) : NULL;
}

static void clear(void *cluster)
{
    arena_free(((Cluster *)cluster)->arena);
}

void cluster_unref(Cluster *cluster)
{
    if (cluster)
        g_atomic_rc_box_release_full(cluster, clear);
}

bool cluster_routes_by_id(const Cluster *cluster)
{
    return cluster->shard_count == 1 || (!cluster->route_field && !cluster->is_implicit);
}

bool cluster_may_lag(const Cluster *cluster)
{
    return cluster->replica_counts[REPLICA_TLOG] + cluster->replica_counts[REPLICA_PULL] > 0;
}

size_t cluster_find_shard(const Cluster *cluster, Text route)
{
    int32_t hash = route_hash(route);
    for (size_t i = 0; i < cluster->shard_count; i++) {
        const Shard *shard = &cluster->shards[i];
        if (cluster->is_implicit ? text_equal(route, text_of(shard->name))
                                 : shard->lowest_hash <= hash && hash <= shard->highest_hash)
            return i;
    }
    return 0;
}
