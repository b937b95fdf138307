/* Solr's answer to an update lists the ids that it took, in order. This pairs them with writes. */
#pragma once

#include "sinks/batch.h"

#define UNKNOWN_SHARD SIZE_MAX

typedef struct {
    Write *write;
    bool is_listed;
    const char *new_id;    /* if an update processor made or respelt it */
    const char *complaint; /* if a tolerant processor passed over the write */
    int64_t version;       /* 0 if the core has none, or only passed the write on to a leader */
    size_t shard;          /* that a confirmed document is known to be on, if its id does not say */
} Receipt;

/* Fills in the receipts of one request's writes. Gives how many Solr is known to have reached: it
 * dropped those among them that it does not list. */
size_t receipts_read(Receipt *receipts, size_t count, const Batch *batch, Text reply,
                     bool succeeded, Arena *arena);
