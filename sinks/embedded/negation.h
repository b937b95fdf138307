/* With no schema, an unknown field matches nothing, so a misspelt `-actve:true` matches all. */
#pragma once

#include "sinks/embedded/match.h"

/* Fails if a query that chooses what to delete negates a field that no document has. */
bool negation_check(const Corpus *corpus, const char *text, GError **error);
