/* Which file is a core's index. STATE/index/CORE.db is a link to it: SQLite's files cannot be
 * renamed while they are open, but a link can be replaced in one step. */
#pragma once

#include "sinks/embedded/index.h"

/* One core's place in the catalog. One thread at a time. */
typedef struct Shelf Shelf;

/* Makes the index if there is none. `cancel` outlives the Shelf. */
Shelf *shelf_open(const char *state_dir, const char *core, const Cancel *cancel, GError **error);
void shelf_close(Shelf *shelf);

/* False once the core's index has been deleted, though the Shelf still has it open. */
bool shelf_is_linked(const Shelf *shelf);

/* The index that is there now, which a rebuild may have replaced. It is good until the next call
 * of either; end the transaction with index_end(). Writers take turns. */
Index *shelf_begin_read(Shelf *shelf, GError **error);
Index *shelf_begin_write(Shelf *shelf, GError **error);

/* Begins a read, and writes nothing: a core that has no index yet gets an empty one in memory. */
Index *catalog_read(const char *state_dir, const char *core, GError **error);

/* Deletes the core's index, if it has one. */
void catalog_remove(const char *state_dir, const char *core);

/* Gives `core` the index of `spare`, and `keeper` the one that `core` had. */
bool catalog_replace(const char *state_dir, const char *core, const char *spare, const char *keeper,
                     GError **error);

/* The path of a core's link. Free it with g_free(). */
char *catalog_link_path(const char *state_dir, const char *core);
