/* What the parts of the Solr driver share. */
#pragma once

#include <stdatomic.h>

#include "sinks/solr/client.h"

/* Which index a name stands for at one moment. A user who may not ask is told nothing. */
typedef struct {
    char *identity;
    char *life;         /* differs once the index may have been made anew; NULL if unknown */
    char *instance_dir; /* of a single core */
    char *cloud_name;   /* in a cluster: the name itself, or that of a replica's collection */
    char *collection;   /* in a cluster */
    int64_t generation; /* of a single core's last commit, if asked for */
} Location;

void location_clear(Location *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Location, location_clear)

struct Fence {
    int64_t version;
};

/* Writers use the fields from `endpoint` to `layout`, which never change, and the atomic ones. */
struct Sink {
    Endpoint endpoint;
    Schema *schema;
    SinkInfo info;
    bool has_unique_key, has_versions, has_roots;
    bool has_late_processors; /* which run after a version is given */
    char *update_query;       /* update.chain and the like, for a URL */
    Cluster *layout;          /* as it was at first, so that an id keeps its writer */

    atomic_llong fence_version; /* the latest, or 0 */
    atomic_bool has_uncommitted_writes;
    atomic_bool was_out_of_reach; /* with writes uncommitted */

    SolrClient client;
    Location location;
};

/* location.c */
bool solr_locate(Sink *sink, bool with_generation, Location *location, GError **error);

/* The same, but it fails if the name has come to stand for another index since it was opened. */
bool solr_locate_again(Sink *sink, bool with_generation, Location *location, GError **error);

bool solr_has_moved(Sink *sink, bool *moved, GError **error);

/* chain.c: sets `has_late_processors` and `info.makes_ids`. */
bool solr_read_chains(Sink *sink, GError **error);

/* writer.c */
SinkWriter *solr_open_writer(Sink *sink);
void solr_close_writer(SinkWriter *writer);
bool solr_send(SinkWriter *writer, Batch *batch, GError **error);

/* search.c */
bool solr_count(Sink *sink, Selection selection, int64_t *count, GError **error);
bool solr_has_child_documents(Sink *sink, bool *has_any, GError **error);

/* Parameters for /select that a site's own defaults cannot bend. */
Params *solr_search_params(const char *query, const char *rows);

/* The same, for the top-level documents of a selection. */
Params *solr_select_params(Sink *sink, Selection selection, const char *rows, GError **error);

/* list.c */
bool solr_list(Sink *sink, Selection selection, bool with_stored_fields, ListVisitor visit,
               void *data, GError **error);

/* sweep.c */
bool solr_take_fence(Sink *sink, const Fence **fence, GError **error);
bool solr_sweep(Sink *sink, Selection selection, const Text *spared, size_t spared_count,
                GError **error);

/* mark.c */
bool solr_take_mark(Sink *sink, char **mark, GError **error);
bool solr_holds_mark(Sink *sink, const char *mark, bool *holds, GError **error);

/* followers.c: returns once every replica of a collection shows what its leader does. */
bool solr_await_followers(Sink *sink, GError **error);

/* spare.c */
bool solr_make_spare(Sink *sink, char **url, char **core, GError **error);
bool solr_promote(Sink *sink, Sink *spare, char **kept, GError **error);
