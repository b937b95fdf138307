/* A SolrCloud collection as it was at one moment: its shards, their leaders, and its nodes. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    const char *name;
    int32_t lowest_hash, highest_hash;
    const char *leader_url; /* of its core; NULL if it has no leader that may be called */
    const char *route;      /* an id that Solr sends to this shard, as an id or as a _route_ */
} Shard;

typedef enum { REPLICA_NRT, REPLICA_TLOG, REPLICA_PULL, REPLICA_TYPE_COUNT } ReplicaType;

/* An active replica that does not index, but copies its leader's commits from time to time. */
typedef struct {
    const char *url; /* of its core, as the other nodes know it */
    const char *shard;
} Follower;

/* Immutable, and shared between threads. */
typedef struct {
    Arena *arena;
    const char *collection;
    const char *callable_prefix;
    int64_t created_ms;      /* 0 if Solr does not say */
    const char *route_field; /* or NULL */
    bool is_implicit;        /* a route is a shard's name, and is not hashed */
    bool is_splitting;       /* one of the shards is being split */
    Shard *shards;
    size_t shard_count;
    const char **node_urls; /* the live ones that may be called */
    size_t node_count;
    size_t replica_counts[REPLICA_TYPE_COUNT]; /* the most that any shard has */
    Follower *followers;
    size_t follower_count, follower_capacity;
} Cluster;

/* Reads the answer to CLUSTERSTATUS. Only URLs that begin with `callable_prefix` may be called,
 * and none if that is NULL. */
Cluster *cluster_read(json_t *status, const char *collection, const char *callable_prefix,
                      GError **error);
Cluster *cluster_ref(Cluster *cluster);
void cluster_unref(Cluster *cluster);

/* Whether an id alone says which shard has its document. */
bool cluster_routes_by_id(const Cluster *cluster);

/* Whether a search may be answered from a commit that is not the latest. */
bool cluster_may_lag(const Cluster *cluster);

/* The first shard for a route that names none: Solr then gives its own verdict. */
size_t cluster_find_shard(const Cluster *cluster, Text route);
