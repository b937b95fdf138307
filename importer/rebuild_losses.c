/* Counts alone would not do: each row that is new in the source would hide one loss. */
#include "importer/rebuild_losses.h"

#include "importer/pipeline/clean.h"
#include "state/rejects.h"
#include "state/spool.h"

#define SOME_REJECTED "some were rejected"
#define NOT_ALL_ITS_OWN "this config does not answer for all of them"
#define REMEDY "forceClean=true accepts the loss"

typedef struct {
    bool owns_everything;
    Spool *rebuilt, *rejected;
    Spool *owned; /* empty if it owns everything */
    bool has_nameless_reject;
    GError *failure;
} Ids;

static void ids_clear(Ids *ids)
{
    spool_free(ids->rebuilt);
    spool_free(ids->rejected);
    spool_free(ids->owned);
    g_clear_error(&ids->failure);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ids, ids_clear)

static void add_reject(void *data, const WriteFate *reject)
{
    Ids *ids = data;
    ids->has_nameless_reject |= reject->id.length == 0;
    if (!ids->failure)
        spool_add(ids->rejected, reject->id, text_of(""), &ids->failure);
}

static bool check_document(void *data, const Listed *document, GError **error)
{
    Ids *ids = data;
    bool is_rebuilt = false, is_rejected = false, is_owned = false;
    if (!spool_contains(ids->rebuilt, document->id, &is_rebuilt, error))
        return false;
    if (is_rebuilt)
        return true;
    if (!spool_contains(ids->rejected, document->id, &is_rejected, error) ||
        !spool_contains(ids->owned, document->id, &is_owned, error))
        return false;
    return (!is_rejected && (is_owned || ids->owns_everything)) ||
           error_set(
               error, ERROR_FAILED,
               "the new index lacks documents of the live one, such as \"%.*s\", and %s; " REMEDY,
               TEXT_ARGS(document->id), is_rejected ? SOME_REJECTED : NOT_ALL_ITS_OWN);
}

static bool check_each(Run *live, Run *spare, const GPtrArray *scope, Ids *ids, GError **error)
{
    for (guint i = 0; !ids->owns_everything && i < scope->len; i++)
        if (!clean_list_ids(live, (Selection){.query = scope->pdata[i]}, ids->owned, error))
            return false;
    Selection all = {0};
    return clean_list_ids(spare, all, ids->rebuilt, error) &&
           RUN_RETRYING(
               live, live->driver->list(live->sink, all, false, check_document, ids, error), error);
}

bool rebuild_check_losses(Run *live, Run *spare, bool is_spare_smaller, GError **error)
{
    if (spare->options.force_clean)
        return true;
    g_autoptr(GPtrArray) scope = clean_scope(live, error);
    if (!scope)
        return false;
    const char *scratch_dir = live->request->state_dir;
    g_auto(Ids) ids = {.owns_everything = scope->len > 0 && !scope->pdata[0],
                       .rebuilt = spool_new(scratch_dir),
                       .rejected = spool_new(scratch_dir),
                       .owned = spool_new(scratch_dir)};
    if (!rejects_each(journal_account(spare->journal), add_reject, &ids, error))
        return false;
    if (ids.failure)
        return error_move(error, &ids.failure);
    size_t reject_count = spool_size(ids.rejected);
    if (ids.owns_everything && reject_count == 0)
        return true;

    /* Where ids cannot tell, only the counts are left. */
    bool lacks_ids =
        live->index->has_no_ids || ids.has_nameless_reject || reject_count >= REJECTS_MAX_COUNT;
    if (lacks_ids && is_spare_smaller)
        return error_set(error, ERROR_FAILED,
                         "the new index holds fewer documents than the live one, and %s; " REMEDY,
                         reject_count > 0 ? SOME_REJECTED : NOT_ALL_ITS_OWN);
    return live->index->has_no_ids || check_each(live, spare, scope, &ids, error);
}
