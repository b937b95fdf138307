/* One thread's way to a core or collection. In a cluster it finds a node that answers. */
#pragma once

#include "sinks/link.h"
#include "sinks/solr/cluster.h"

typedef struct {
    Link link;
    const char *name; /* of the core or collection, as a URL spells it */
    Cluster *cluster; /* NULL for a single core */
    bool is_cluster_stale;
    bool went_to_leader; /* the last update did, and not by way of any node */
    size_t node;         /* the one that is in use: 0 is the URL that the user gave */
    GHashTable *shunned; /* the URL of a leader that failed, to when it may be tried again, in ms */
} SolrClient;

SolrClient solr_client_open(const Endpoint *endpoint);
void solr_client_close(SolrClient *client);

/* Asks the server for `request.url`, a path. The reply is in the link. */
bool solr_client_send(SolrClient *client, HttpRequest request, GError **error);

/* The request borrows `form`, which it fills. */
HttpRequest solr_form_request(const char *url, const Params *params, Buffer *form);

/* Calls a handler of the index, with a form. The reply is in the link. Partial results fail, and
 * no replica answers that may lag behind its leader. */
bool solr_client_query(SolrClient *client, const char *handler, const Params *params,
                       GError **error);

/* Calls "cores", "collections" or the like, and gives the answer. One that `changes` something may
 * take long, and is not repeated. */
json_t *solr_client_admin(SolrClient *client, const char *resource, const Params *params,
                          bool changes, GError **error);

/* From now on it calls this collection, whatever name it was opened by. */
void solr_client_join(SolrClient *client, Cluster *cluster);
bool solr_client_learn_cluster(SolrClient *client, const char *collection,
                               const char *callable_prefix, GError **error);

/* Asks for the shards again, if a failure has shown that they changed. */
bool solr_client_refresh(SolrClient *client, GError **error);

/* Whether an update for this shard would go straight to the core that decides on it. */
bool solr_client_reaches_leader(const SolrClient *client, size_t shard);

typedef struct {
    const char *query; /* for the URL */
    Text body;
    bool is_javabin; /* else JSON */
    size_t shard;
    bool at_most_once;
    bool is_slow;
} SolrUpdate;

/* Posts to the shard's leader, or failing that to any node. The reply is in the link. */
bool solr_client_update(SolrClient *client, SolrUpdate update, GError **error);

/* Params from names and values in turn. A NULL value is left out. */
#define solr_params(...)                                                                           \
    solr_params_of((const char *const[]){__VA_ARGS__},                                             \
                   sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))
Params *solr_params_of(const char *const *texts, size_t count);
