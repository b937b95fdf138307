#include "importer/stream/stream_session.h"

#include "base/clock.h"
#include "importer/pipeline/delivery.h"
#include "importer/stream/stream_apply.h"
#include "importer/stream/stream_selection.h"
#include "importer/stream/stream_tap.h"

#define POLL_WAIT_MS 500 /* the longest that a pause waits for a source that cannot be woken */
#define OUTAGE_MS 30000  /* then let go of the source, so that another process can take over */
#define ENDLESS_MS (INT64_MAX / 4)
#define CHECKPOINT_EVERY_MS 60000

/* A commit costs the index more than a few documents do. So the rest after one grows with the
 * events that it showed: a lone change hardly waits, and from 50 a second there is one a second. */
#define SHORTEST_REST_MS 30
#define REST_PER_EVENT_MS 20
#define LONGEST_REST_MS 1000

/* Behind a backlog changes are late anyway, and each commit slows the catching up. */
#define BACKLOG_COMMIT_MS 3000

typedef struct {
    Stream *stream;
    Tap tap;
    Run *run;
    Tree *tree;
    const StreamIds *ids;
    const StreamSelection *selection;
    Arena *page_arena;
    bool has_turn;
    bool has_index_moved;
    int64_t unseen_events; /* written since the last commit */
    int64_t committed_ms, checkpointed_ms;
    int64_t rest_until_ms;
} Session;

static void set_turn(Session *session, bool has_turn)
{
    if (has_turn && !session->has_turn)
        pthread_mutex_lock(session->stream->turn);
    if (!has_turn && session->has_turn)
        pthread_mutex_unlock(session->stream->turn);
    session->has_turn = has_turn;
}

/* Writing ends first, because whoever takes over may have newer rows. */
static void session_clear(Session *session)
{
    if (session->run)
        g_clear_pointer(&session->run->delivery, delivery_stop);
    set_turn(session, false);
    tap_clear(&session->tap);
    tree_close(session->tree);
    run_close(session->run);
    arena_free(session->page_arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

static bool commit(Session *session, CommitKind kind, GError **error)
{
    Run *run = session->run;
    if (run->index->confirms_only_on_commit && session->unseen_events > 0)
        kind = COMMIT_DURABLE;
    if (!RUN_RETRYING(run, run->driver->commit(run->sink, kind, error), error))
        return error_wrap(error, "the commit failed");
    session->committed_ms = clock_now_ms();
    session->rest_until_ms =
        session->committed_ms +
        MIN(SHORTEST_REST_MS + session->unseen_events * REST_PER_EVENT_MS, LONGEST_REST_MS);
    session->unseen_events = 0;
    return true;
}

/* To go by the key would leave the document, and perhaps delete another. */
static bool sync_in_place_of_deletes(void *data, const Offer *offer, bool *wanted,
                                     GError **error G_GNUC_UNUSED)
{
    Stream *stream = data;
    *wanted = offer->kind != WRITE_DELETE_ID;
    if (!*wanted)
        stream->gap = "a row is gone, and its id does not follow from its pk (it would if the pk "
                      "were the id, or a transformer made the id from it)";
    return true;
}

/* An index that confirms only on commit may come back without what it took before it went. */
static int64_t choose_patience_ms(const Session *session)
{
    if (session->run->index->confirms_only_on_commit)
        return 0;
    return session->tap.driver->outwaits_outages ? ENDLESS_MS : OUTAGE_MS;
}

static bool open_session(Session *session, GError **error)
{
    const Entity *entity = session->stream->entity;
    const Entity *root = entity;
    while (root->parent)
        root = root->parent;
    Run *run = session->run = run_open(&session->stream->request, error);
    if (!run || !tap_open(&session->tap, session->stream, &run->scope, run->index->schema,
                          run->index->identity, error))
        return false;
    run->is_stream = true;
    run->retry.outage_ms = choose_patience_ms(session);
    session->tree = tree_open(run, root, TREE_FOR_CHANGES, error);
    if (!session->tree)
        return false;
    session->ids = stream_ids_read(&session->tree->root, run->arena);
    if (session->tap.driver->gives_table_rows)
        session->selection = stream_selection_read(entity, run->arena);

    /* The commit shows what was acknowledged just before a crash. */
    return (session->tap.driver->names_top_level_keys ||
            stream_changes_check_route(session->tree, entity, error)) &&
           commit(session, COMMIT_VISIBLE, error);
}

static bool write_page(Session *session, EventPage *page, GError **error)
{
    Stream *stream = session->stream;
    Changes changes = {0};
    set_turn(session, true);
    if (session->selection)
        stream_selection_apply(session->selection, page);
    if (!stream_changes_find(session->tree, session->ids, page, &changes, error))
        return false;
    stream->gap = changes.gap ? changes.gap : stream->gap;
    session->run->filter = changes.has_nameless_keys ? sync_in_place_of_deletes : NULL;
    session->run->filter_data = stream;
    return stream_apply(&session->tree, &changes, page->arena, error);
}

static bool take_page(Session *session, Round *round, GError **error)
{
    arena_reset(session->page_arena);
    EventPage page;
    bool may_wait = session->unseen_events == 0 && session->stream->is_connected;
    if (!tap_poll(&session->tap, may_wait ? POLL_WAIT_MS : 0, session->page_arena, &page, round,
                  error))
        return false;
    session->unseen_events += (int64_t)page.count;
    return page.count == 0 || write_page(session, &page, error);
}

static bool is_commit_due(const Session *session, Round round)
{
    return !round.has_more || clock_now_ms() - session->committed_ms >= BACKLOG_COMMIT_MS;
}

/* Behind a backlog, each page is read and built while the writers send the one before. */
static bool write_round(Session *session, Round *round, GError **error)
{
    do {
        if (!take_page(session, round, error))
            return false;
    } while (session->tap.driver->reads_ahead && !is_commit_due(session, *round));
    if (!run_flush(session->run, error))
        return false;
    set_turn(session, false);
    return true;
}

static bool close_gap(Session *session, GError **error)
{
    Stream *stream = session->stream;
    if (journal_take_reset(session->run->journal) &&
        node_has_query(&session->tree->root, QUERY_ROWS_BY_KEY))
        stream->gap = "the index was recreated or restored";
    if (!stream->gap)
        return true;
    g_message("stream %s: running a sync, because %s", session->tap.setup.name, stream->gap);

    /* The sync removes only what a search finds. */
    if (!commit(session, COMMIT_VISIBLE, error))
        return false;
    stream->is_syncing = true;
    bool synced = stream->sync(stream->owner, stream->request.cancel, error);
    stream->is_syncing = false;
    if (!synced)
        return error_wrap(error, "%s, and the sync failed", stream->gap);
    stream->gap = NULL;
    return true;
}

/* Lets the state tidy its ledger and rejects, as the end of a job does. */
static bool checkpoint(Session *session, GError **error)
{
    Run *run = session->run;
    JournalOutcome outcome = {.committed = true, .durable = true};
    session->checkpointed_ms = clock_now_ms();
    run->has_written = false;
    return commit(session, COMMIT_DURABLE, error) &&
           RUN_RETRYING(run, journal_succeed(run->journal, outcome, error), error);
}

static bool make_visible(Session *session, Round round, GError **error)
{
    bool is_due = session->run->index->confirms_only_on_commit || is_commit_due(session, round);
    return session->unseen_events == 0 || !is_due || commit(session, COMMIT_VISIBLE, error);
}

/* Asked after the round is searchable, where it delays nothing, and before it is acknowledged, so
 * that a swap or a moved alias has it delivered again to the new index. */
static bool check_index(Session *session, GError **error)
{
    Run *run = session->run;
    bool moved = false;
    if (!RUN_RETRYING(run, run->driver->has_moved(run->sink, &moved, error), error))
        return false;
    session->has_index_moved = moved;
    return !moved;
}

static bool take_round(Session *session, GError **error)
{
    Round round = {0};
    if (!write_round(session, &round, error) || !close_gap(session, error) ||
        !make_visible(session, round, error) ||
        (round.event_count > 0 && !check_index(session, error)) ||
        !tap_acknowledge(&session->tap, round, error))
        return false;
    session->stream->is_connected = true;
    if (session->run->has_written &&
        clock_now_ms() - session->checkpointed_ms > CHECKPOINT_EVERY_MS)
        return checkpoint(session, error);
    int64_t rest_ms = round.has_more ? 0 : session->rest_until_ms - clock_now_ms();
    return cancel_sleep(session->run->cancel, MAX(rest_ms, 0), error);
}

bool stream_follow(Stream *stream, GError **error)
{
    g_auto(Session) session = {
        .stream = stream, .page_arena = arena_new(), .checkpointed_ms = clock_now_ms()};
    if (open_session(&session, error))
        while (take_round(&session, error))
            continue;
    if (session.run && !session.has_index_moved)
        run_explain_failure(session.run, error);
    return session.has_index_moved;
}
