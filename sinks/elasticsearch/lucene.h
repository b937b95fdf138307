/* A delete query that was written for Solr, as the index's query_string must be told it. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* `lucene` may be NULL, for all documents. */
json_t *lucene_translate(const char *lucene);

/* Whether it has a -, ! or NOT. */
bool lucene_negates(const char *lucene);

/* The fields that it names, but for the index's own, which begin with "_". */
GStrv lucene_fields(const char *lucene);
