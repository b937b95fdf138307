/* Compares a document with the stored fields of its copy in the index. */
#pragma once

#include <jansson.h>

#include "importer/pipeline/run.h"

/* Gives {"FIELD": {"old": ..., "new": ...}} for each field that differs. Adds {"FIELD": "why"} to
 * `uncomparable`, which may be NULL, for each of which the stored fields prove nothing. */
json_t *drift_fields_compare(const SinkInfo *index, const Offer *offer, Text stored,
                             json_t *uncomparable);
