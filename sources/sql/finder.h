/* Answers one query for a page of scopes, fetching each distinct key once. */
#pragma once

#include "sources/sql/convert.h"
#include "sources/sql/key_tape.h"
#include "sources/sql/query.h"

/* What the <dataSource> does to the rows of every statement. */
typedef struct {
    const Conversion *conversion; /* or NULL */
    size_t max_rows;
} RowRules;

typedef struct Finder Finder;

/* All five must outlive it. With no `turn`, nothing is read ahead. */
Finder *finder_new(const SourceSetup *setup, Query *query, Database *database,
                   const RowRules *rules, ScanTurn *turn);
void finder_free(Finder *finder);

/* As SourceDriver's look_up() and why_not_batched(). */
bool finder_look_up(Finder *finder, Lookup *lookup, GError **error);
const char *finder_obstacle(Finder *finder);
