#include "sinks/embedded/driver.h"

#include <stdatomic.h>

#include "base/limits.h"
#include "sinks/embedded/catalog.h"
#include "sinks/embedded/encoder.h"
#include "sinks/embedded/ids.h"
#include "sinks/embedded/mark.h"
#include "sinks/embedded/negation.h"
#include "sinks/embedded/record.h"
#include "sinks/embedded/stored_set.h"
#include "sinks/embedded/update.h"
#include "sinks/embedded/upkeep.h"

enum { BATCH_DOCUMENTS = 10000 };

struct Fence {
    char *identity;
    int64_t moment;
};

struct Sink {
    SinkSetup setup;
    SinkInfo info;
    Schema *schema;
    Encoder *encoder;
    Shelf *shelf;
    Arena *arena;                  /* the identity and the fences */
    atomic_int_fast64_t own_share; /* of garbage: about what was written since the last commit */
};

struct SinkWriter {
    Sink *sink;
    Shelf *shelf; /* opened by the first send, which can report a failure */
};

static Shelf *open_shelf(const Sink *sink, GError **error)
{
    return shelf_open(sink->setup.state_dir, sink->setup.core, sink->setup.cancel, error);
}

static char *keep_identity(Sink *sink, const Index *index)
{
    const char *identity = index_identity(index);
    return arena_copy(sink->arena, identity, strlen(identity));
}

static bool has_moved(Sink *sink, bool *moved, GError **error)
{
    Index *index = shelf_begin_read(sink->shelf, error);
    if (!index)
        return false;
    *moved =
        !shelf_is_linked(sink->shelf) || !g_str_equal(index_identity(index), sink->info.identity);
    return index_end(index, error);
}

static void close_sink(Sink *sink)
{
    shelf_close(sink->shelf);
    encoder_free(sink->encoder);
    schema_free(sink->schema);
    arena_free(sink->arena);
    g_free(sink);
}

static Sink *open_sink(const SinkSetup *setup, GError **error)
{
    Schema *schema = schema_load(setup->scope->job->conf_dir, error);
    if (!schema)
        return NULL;
    Sink *sink = g_new(Sink, 1);
    *sink = (Sink){*setup, .schema = schema, .encoder = encoder_new(schema), .arena = arena_new()};
    sink->shelf = open_shelf(sink, error);
    Index *index = sink->shelf ? shelf_begin_read(sink->shelf, error) : NULL;
    if (!index || !index_end(index, error)) {
        close_sink(sink);
        return NULL;
    }
    sink->info = (SinkInfo){.schema = schema,
                            .identity = keep_identity(sink, index),
                            .writer_count = 1,
                            .batch_documents = BATCH_DOCUMENTS,
                            .batch_bytes = 1536 * KIB};
    return sink;
}

static const SinkInfo *info(const Sink *sink)
{
    return &sink->info;
}

static bool encode(Sink *sink, const Document *document, Buffer *out, GError **error)
{
    return encoder_write_block(sink->encoder, document, out, error);
}

static SinkWriter *open_writer(Sink *sink)
{
    SinkWriter *writer = g_new0(SinkWriter, 1);
    writer->sink = sink;
    return writer;
}

static void close_writer(SinkWriter *writer)
{
    shelf_close(writer->shelf);
    g_free(writer);
}

/* Ends the transaction on the way out of a call that has failed for a reason of its own. */
static bool give_up(Index *index)
{
    index_end(index, NULL);
    return false;
}

static DocSet *match_among(const Sink *sink, Index *index, StoredSet among, const char *text,
                           GError **error)
{
    g_autoptr(QueryParser) parser = query_parser_new(NULL);
    const Query *query = query_parse(parser, text ? text : "*:*", error);
    g_autoptr(DocSet) documents = stored_set_read(index, among);
    Corpus corpus = {index, sink->schema, documents, NULL};
    DocSet *found = query ? match_query(&corpus, query, documents, NULL, error) : NULL;
    if (!found && text)
        error_wrap(error, "the query \"%s\"", text);
    return found;
}

static DocSet *select_roots(const Sink *sink, Index *index, StoredSet among, Selection selection,
                            GError **error)
{
    const Fence *fence = selection.fence;
    if (fence && !g_str_equal(fence->identity, index_identity(index))) {
        error_set(error, ERROR_FAILED, "the embedded index was replaced while this job ran");
        return NULL;
    }
    DocSet *roots = match_among(sink, index, among, selection.query, error);
    if (!roots)
        return NULL;
    g_autoptr(DocSet) children = stored_set_read(index, DOCUMENTS_CHILDREN);
    docset_apply(roots, SET_DIFFERENCE, children);
    if (fence)
        update_keep_older(index, roots, fence->moment);
    return roots;
}

static bool check_deletable(const Sink *sink, Index *index, const char *query,
                            const DocSet *documents, GError **error)
{
    return !query || docset_count(documents) == 0 ||
           negation_check(&(Corpus){.index = index, .schema = sink->schema}, query, error);
}

static void delete_documents(Sink *sink, Index *index, DocSet *documents)
{
    update_delete(index, documents);
    sink->own_share += docset_count(documents);
}

/* A query that cannot run is rejected, as Solr would answer it with a 400. */
static bool delete_by_query(Sink *sink, Index *index, Batch *batch, GError **error)
{
    Write *write = &batch->writes[0];
    if (write->verdict != VERDICT_PENDING)
        return true;
    Text text = batch_text(batch, write->id);
    g_autofree char *query = g_strndup(text.data, text.length);
    g_autoptr(GError) failure = NULL;
    g_autoptr(DocSet) documents = match_among(sink, index, DOCUMENTS_CURRENT, query, &failure);
    if (documents) {
        if (!check_deletable(sink, index, query, documents, error))
            return false;
        delete_documents(sink, index, documents);
    } else if (error_is(failure, ERROR_REQUEST)) {
        write->verdict = VERDICT_REJECTED;
        write->reason = g_strdup(failure->message);
    } else {
        return error_move(error, &failure);
    }
    return true;
}

static bool send_batch(SinkWriter *writer, Batch *batch, GError **error)
{
    if (!writer->shelf)
        writer->shelf = open_shelf(writer->sink, error);
    Index *index = writer->shelf ? shelf_begin_write(writer->shelf, error) : NULL;
    if (!index)
        return false;
    if (batch->count == 0 || batch->writes[0].kind != WRITE_DELETE_QUERY)
        update_apply(index, batch);
    else if (!delete_by_query(writer->sink, index, batch, error))
        return give_up(index);
    if (!index_end(index, error))
        return false;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->writes[i].verdict == VERDICT_PENDING)
            batch->writes[i].verdict = VERDICT_CONFIRMED;
    writer->sink->own_share += (int64_t)batch->count;
    return true;
}

/* A stream's commit must stay quick, so it does not clear up after a whole import. */
static bool commit(Sink *sink, CommitKind kind, GError **error)
{
    Index *index = shelf_begin_write(sink->shelf, error);
    if (!index)
        return false;
    update_publish(index);
    int64_t own_share = atomic_exchange(&sink->own_share, 0);
    return index_end(index, error) &&
           upkeep_collect_garbage(sink->shelf, sink->setup.cancel,
                                  kind == COMMIT_VISIBLE ? own_share : INT64_MAX, error) &&
           (kind != COMMIT_OPTIMIZE || upkeep_optimize(sink->shelf, sink->setup.cancel, error));
}

static bool take_fence(Sink *sink, const Fence **fence, GError **error)
{
    Index *index = shelf_begin_read(sink->shelf, error);
    if (!index)
        return false;
    Fence *taken = arena_array(sink->arena, Fence, 1);
    *taken = (Fence){keep_identity(sink, index), update_next_document(index)};
    *fence = taken;
    return index_end(index, error);
}

static bool sweep(Sink *sink, Selection selection, const Text *spared, size_t spared_count,
                  GError **error)
{
    Index *index = shelf_begin_write(sink->shelf, error);
    if (!index)
        return false;
    g_autoptr(DocSet) roots = select_roots(sink, index, DOCUMENTS_CURRENT, selection, error);
    if (!roots)
        return give_up(index);
    g_autoptr(DocSet) kept = docset_new();
    for (size_t i = 0; i < spared_count; i++)
        docset_add(kept, ids_find(index, spared[i]));
    docset_apply(roots, SET_DIFFERENCE, kept);
    if (!check_deletable(sink, index, selection.query, roots, error))
        return give_up(index);
    delete_documents(sink, index, roots);
    return index_end(index, error);
}

static bool count(Sink *sink, Selection selection, int64_t *total, GError **error)
{
    Index *index = shelf_begin_read(sink->shelf, error);
    if (!index)
        return false;
    g_autoptr(DocSet) roots = select_roots(sink, index, DOCUMENTS_VISIBLE, selection, error);
    if (!roots)
        return give_up(index);
    *total = docset_count(roots);
    return index_end(index, error);
}

static Text stored_fields(Text record, Buffer *json)
{
    json->length = 0;
    buffer_add_char(json, '{');
    record_write_json(record, &(RecordView){0}, json);
    buffer_add_char(json, '}');
    return buffer_text(json);
}

/* On a connection of its own, so that the visitor may use the Sink. */
static bool list(Sink *sink, Selection selection, bool with_stored_fields, ListVisitor visit,
                 void *data, GError **error)
{
    g_autoptr(Index) index = catalog_read(sink->setup.state_dir, sink->setup.core, error);
    g_autoptr(DocSet) roots =
        index ? select_roots(sink, index, DOCUMENTS_VISIBLE, selection, error) : NULL;
    if (!roots || !check_deletable(sink, index, selection.query, roots, error))
        return false;
    g_auto(Buffer) json = {0};
    sqlite3_stmt *each =
        index_statement(index, "SELECT number, id, record FROM document WHERE is_in(?, number)");
    index_bind_set(each, 1, roots);
    while (index_step(index, each)) {
        Listed listed = {.id = index_column(each, 1), .version = sqlite3_column_int64(each, 0)};
        if (with_stored_fields)
            listed.stored = stored_fields(index_column(each, 2), &json);
        if (!cancel_check(sink->setup.cancel, error) || !visit(data, &listed, error))
            return false;
    }
    return index_end(index, error);
}

static bool take_mark(Sink *sink, char **mark, GError **error)
{
    return mark_take(sink->shelf, mark, error);
}

static bool holds_mark(Sink *sink, const char *mark, bool *holds, GError **error)
{
    return mark_find(sink->shelf, mark, holds, error);
}

/* No core has a tilde in its name. Opening the spare makes it. */
static bool make_spare(Sink *sink, char **url, char **core, G_GNUC_UNUSED GError **error)
{
    *url = NULL;
    *core = g_strconcat(sink->setup.core, "~spare", NULL);
    catalog_remove(sink->setup.state_dir, *core);
    return true;
}

static bool promote(Sink *sink, Sink *spare, char **kept, GError **error)
{
    const SinkSetup *setup = &sink->setup;
    g_autofree char *keeper = g_strconcat(setup->core, "~previous", NULL);
    if (!catalog_replace(setup->state_dir, setup->core, spare->setup.core, keeper, error))
        return false;
    *kept = catalog_link_path(setup->state_dir, keeper);
    return true;
}

const SinkDriver embedded_sink = {
    .name = "embedded",
    .options = (const OptionSpec[]){{0}},
    .open = open_sink,
    .info = info,
    .close = close_sink,
    .has_moved = has_moved,
    .encode = encode,
    .open_writer = open_writer,
    .close_writer = close_writer,
    .send = send_batch,
    .commit = commit,
    .take_fence = take_fence,
    .sweep = sweep,
    .count = count,
    .list = list,
    .take_mark = take_mark,
    .holds_mark = holds_mark,
    .make_spare = make_spare,
    .promote = promote,
};
