/* Opens each entity as an import would, but goes on past a fault so as to report them all. */
#include "config/spelling.h"
#include "importer/check/checker.h"
#include "importer/pipeline/join.h"
#include "importer/pipeline/key.h"
#include "sources/stream.h"

/* What an import would lend its sources. None of it lasts. */
typedef struct {
    Checker *checker;
    Tree tree;
    TransformSession *session;
    GData *commons;
    atomic_llong request_count;
} Bench;

static const char *recall_nothing(void *keeper G_GNUC_UNUSED, const char *key G_GNUC_UNUSED,
                                  Arena *arena G_GNUC_UNUSED)
{
    return NULL;
}

static void keep_nothing(void *keeper G_GNUC_UNUSED, const char *key G_GNUC_UNUSED,
                         const char *value G_GNUC_UNUSED)
{
}

static void report_class(Checker *checker, const Entity *entity, const char *role,
                         const Spelling *spelling)
{
    g_autofree char *hint = spelling_hint(spelling);
    checker_add(checker, FINDING_ERROR, entity->element,
                "entity \"%s\": the %s %s is not one of dihd's%s", entity->name, role,
                spelling->written,
                *hint ? hint : ", and a Java class cannot run here; a script can replace it");
}

static void open_source(Bench *bench, Probe *probe)
{
    static const SourceMemory no_memory = {NULL, recall_nothing, keep_nothing};
    Checker *checker = bench->checker;
    Node *node = &probe->node;
    node->driver = source_driver_named(node->entity->processor);
    if (!node->driver) {
        Spelling spelling = {.written = node->entity->processor};
        for (size_t i = 0; source_driver_at(i); i++)
            spelling_offer(&spelling, source_driver_at(i)->name);
        report_class(checker, node->entity, "processor", &spelling);
        probe->has_failed = true;
        return;
    }
    node->has_fixed_columns = node->driver->has_fixed_columns;
    node->setup = (SourceSetup){.config = checker->config,
                                .entity = node->entity,
                                .scope = &checker->scope,
                                .schema = checker->schema,
                                .cancel = checker->request->cancel,
                                .retry = &bench->tree.retry,
                                .memory = &no_memory,
                                .commons = &bench->commons,
                                .request_count = &bench->request_count};
    node->setup.key_columns = key_columns_of(node->entity, checker->schema, checker->arena,
                                             &node->setup.key_column_count);
    g_autoptr(GError) error = NULL;
    if (!(node->sources[0] = node->driver->open(&node->setup, NULL, &error)) ||
        !join_open(node, TREE_FOR_ALL_ROWS, &error))
        checker_blame(checker, probe, &error);
}

static void open_stage(Bench *bench, Probe *probe, const char *name)
{
    Checker *checker = bench->checker;
    Node *node = &probe->node;
    Stage *stage = &node->stages[node->stage_count];
    *stage = (Stage){.name = name,
                     .driver = transform_driver_named(name),
                     .setup = {.config = checker->config,
                               .entity = node->entity,
                               .scope = &checker->scope,
                               .argument = transform_argument_of(name),
                               .session = bench->session,
                               .cancel = checker->request->cancel}};
    g_autoptr(GError) error = NULL;
    if (!stage->driver) {
        Spelling spelling = {.written = name};
        for (size_t i = 0; transform_driver_at(i); i++)
            spelling_offer(&spelling, transform_driver_at(i)->name);
        report_class(checker, node->entity, "transformer", &spelling);
    } else if (!(stage->transformer = stage->driver->open(&stage->setup, &error))) {
        error_wrap(&error, "entity \"%s\": %s", node->entity->name, name);
        checker_add_error(checker, FINDING_ERROR, node->entity->element, &error);
    }
    if (stage->transformer && stage->driver->foresee &&
        !stage->driver->foresee(stage->transformer, &error))
        checker_add_error(checker, FINDING_ERROR, node->entity->element, &error);
    if (!stage->transformer || (stage->driver->adds_other_columns &&
                                stage->driver->adds_other_columns(stage->transformer)))
        node->has_fixed_columns = false;
    node->stage_count += stage->transformer != NULL;
}

static void report_batching(Checker *checker, const Node *node, QueryRole role, const char *query)
{
    const Entity *entity = node->entity;
    if (!node->driver->why_not_batched || !node_has_query(node, role))
        return;
    if (role == QUERY_ROWS && node->join) {
        checker_add(checker, FINDING_NOTE, entity->element,
                    "entity \"%s\": query runs once, for all parents", entity->name);
        return;
    }
    const char *reason = node->driver->why_not_batched(node->sources[0], role);
    if (reason)
        checker_add(checker, FINDING_NOTE, entity->element,
                    "entity \"%s\": %s is not batched, and runs once for each key: %s",
                    entity->name, query, reason);
    else
        checker_add(checker, FINDING_NOTE, entity->element, "entity \"%s\": %s is batched",
                    entity->name, query);
}

static void check_queries(Checker *checker, const Node *node)
{
    const Entity *entity = node->entity;
    if (entity->parent) {
        report_batching(checker, node, QUERY_ROWS, "query");
        report_batching(checker, node, QUERY_PARENT_KEYS, "parentDeltaQuery");
    }
    if (!node_has_query(node, QUERY_CHANGED_KEYS))
        return;
    if (!entity->parent)
        report_batching(checker, node, QUERY_ROWS_BY_KEY, "deltaImportQuery");
    else if (!entity->is_document && !node_has_query(node, QUERY_PARENT_KEYS))
        checker_add(checker, FINDING_WARNING, entity->element,
                    "entity \"%s\": its deltaQuery changes no document without a parentDeltaQuery",
                    entity->name);
    if (entity->is_document && !node_has_query(node, QUERY_DELETED_KEYS) &&
        !element_child(entity->element, "stream"))
        checker_add(checker, FINDING_WARNING, entity->element,
                    "entity \"%s\" has a deltaQuery but no deletedPkQuery, so a delta import "
                    "cannot see deleted rows; add one, or schedule command=\"sync\"",
                    entity->name);
}

static bool try_stream(StreamSetup *setup, bool may_connect, GError **error)
{
    const StreamDriver *driver = stream_driver_of(setup->element, error);
    if (!driver || !(setup->data_source =
                         stream_data_source(setup->config, setup->entity, setup->element, error)))
        return false;
    Subscription *subscription = driver->open(setup, error);
    if (!subscription)
        return false;
    int64_t count;
    bool is_there = !may_connect || !driver->count_waiting ||
                    driver->count_waiting(subscription, &count, error);
    driver->close(subscription);
    return is_there;
}

static void check_streams(Checker *checker, const Entity *entity)
{
    for (size_t i = 0; i < entity->element->child_count; i++) {
        StreamSetup setup = {.config = checker->config,
                             .entity = entity,
                             .element = entity->element->children[i],
                             .scope = &checker->scope,
                             .schema = checker->schema,
                             .name = "check",
                             .cancel = checker->request->cancel,
                             .key_columns = key_columns_of};
        g_autoptr(GError) error = NULL;
        if (!g_str_equal(setup.element->tag, "stream") ||
            try_stream(&setup, !checker->request->offline, &error))
            continue;
        bool is_incomplete = g_hash_table_contains(checker->incomplete, entity->element) ||
                             g_hash_table_contains(checker->incomplete, setup.data_source);
        checker_add_error(checker, is_incomplete ? FINDING_NOTE : FINDING_ERROR, setup.element,
                          &error);
    }
}

static void open_probe(Bench *bench, Probe *probe, const Entity *entity)
{
    Arena *arena = bench->checker->arena;
    probe->node =
        (Node){.tree = &bench->tree,
               .entity = entity,
               .sources = arena_array(arena, Source *, 1),
               .stages = arena_array(arena, Stage, g_strv_length((char **)entity->transformers))};
    open_source(bench, probe);
    for (const char *const *name = entity->transformers; *name; name++)
        open_stage(bench, probe, *name);
    if (!probe->has_failed)
        check_queries(bench->checker, &probe->node);
    check_streams(bench->checker, entity);
    probe->children = arena_array(arena, Probe, entity->child_count);
    for (size_t i = 0; i < entity->child_count; i++)
        open_probe(bench, &probe->children[i], entity->children[i]);
}

static void close_probe(Probe *probe)
{
    Node *node = &probe->node;
    for (size_t i = 0; i < node->entity->child_count; i++)
        close_probe(&probe->children[i]);
    for (size_t i = 0; i < node->stage_count; i++)
        node->stages[i].driver->close(node->stages[i].transformer);
    join_close(node->join);
    if (node->sources[0])
        node->driver->close(node->sources[0]);
    g_clear_pointer(&probe->columns, g_hash_table_unref);
}

void check_entities(Checker *checker)
{
    Bench bench = {.checker = checker,
                   .session = transform_session_new(NULL),
                   .tree = {.cancel = checker->request->cancel,
                            .retry = {.cancel = checker->request->cancel},
                            .scope = checker->scope,
                            .arena = checker->arena}};
    for (size_t i = 0; i < checker->config->entity_count; i++) {
        Probe root = {0};
        open_probe(&bench, &root, checker->config->entities[i]);
        if (!checker->request->offline)
            check_rows(checker, &root);
        if (!checker->request->offline && checker->knows_schema)
            check_columns(checker, &root);
        close_probe(&root);
    }
    g_datalist_clear(&bench.commons);
    transform_session_free(bench.session);
}
