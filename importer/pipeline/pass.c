#include "importer/pipeline/pass.h"

#include "importer/pipeline/build.h"
#include "importer/pipeline/delta.h"

/* What a pass that begins again would count twice. */
static const Counter recounted[] = {COUNTER_PROCESSED, COUNTER_SKIPPED, COUNTER_FAILED,
                                    COUNTER_DELETED,   COUNTER_CHANGED, COUNTER_EXPECTED};

static bool has_variable(const Template *template, const Variable *wanted)
{
    for (size_t i = 0; template && i + 1 < template->count; i++)
        if (g_str_equal(template->parts[i].variable->spelling, wanted->spelling))
            return true;
    return false;
}

static bool is_given(const Variable *variable, const Params *params)
{
    for (size_t i = 0; i < variable->argument_count; i++)
        if (variable->arguments[i].spelling && is_given(&variable->arguments[i], params))
            return true;
    const char *name = variable->name.text.data;
    return variable->kind == VARIABLE_REQUEST && params_get(params, name) &&
           !g_str_equal(name, "clean") && !g_str_equal(name, "command");
}

/* A request parameter that only `query` obeys leaves rows unread that deltaQuery answers for. */
static bool is_narrowed(const Entity *entity, const Params *params)
{
    const Template *query = element_template(entity->element, "query");
    const Template *delta_query = element_template(entity->element, "deltaQuery");
    for (size_t i = 0; query && delta_query && i + 1 < query->count; i++)
        if (is_given(query->parts[i].variable, params) &&
            !has_variable(delta_query, query->parts[i].variable))
            return true;
    for (size_t i = 0; entity->is_above_document && i < entity->child_count; i++)
        if (is_narrowed(entity->children[i], params))
            return true;
    return false;
}

static void heed_doubts(Node *node)
{
    const Entity *entity = node->entity;
    g_autofree char *doubt = node->driver->doubt ? node->driver->doubt(node->sources[0]) : NULL;
    if (doubt) {
        progress_warn(node->tree->run->progress, "entity \"%s\": %s", entity->name, doubt);
        node->tree->has_gap |= entity->is_document || entity->is_above_document;
    }
    for (size_t i = 0; i < entity->child_count; i++)
        heed_doubts(&node->children[i]);
}

static bool read_once(Run *run, const Entity *root, TreeUse use, GError **error)
{
    g_autoptr(Tree) tree = tree_open(run, root, use, error);
    if (!tree || !tree_take_watermark(tree, error) ||
        !(use == TREE_FOR_CHANGES ? delta_run(tree, error) : build_all(tree, QUERY_ROWS, error)))
        return false;

    if (tree->has_gap && tree->feed_count > 0 && tree->dead_feed_count == tree->feed_count) {
        error_set(error, ERROR_FAILED, "not one feed could be read; the warnings say why");
        return node_blame(&tree->root, error);
    }

    heed_doubts(&tree->root);
    bool is_whole = !tree->has_gap && run->options.start == 0 && run->options.rows < 0 &&
                    (use == TREE_FOR_CHANGES ? delta_is_possible(tree)
                                             : !is_narrowed(root, run->request->params));
    if (is_whole)
        journal_complete_entity(run->journal, root);
    run->has_gap |= tree->has_gap;
    run->has_read_all &= is_whole;
    return true;
}

static bool read_entity(Run *run, const Entity *root, TreeUse use, GError **error)
{
    int64_t counts[G_N_ELEMENTS(recounted)];
    int64_t document_count = run->document_count, furthest = document_count;
    int64_t nameless_reject_count = run->nameless_reject_count;
    for (size_t i = 0; i < G_N_ELEMENTS(recounted); i++)
        counts[i] = progress_get(run->progress, recounted[i]);

    Retry retry = retry_begin(&run->retry, true);
    while (!read_once(run, root, use, error)) {
        if (run->has_sent_atomic_update)
            return false;

        /* Patience is for one outage. Getting further than before shows that the last has ended. */
        if (run->document_count > furthest)
            retry = retry_begin(&run->retry, true);
        furthest = MAX(furthest, run->document_count);
        if (!retry_wait(&retry, error) || !run_flush(run, error))
            return false;
        run->document_count = document_count;
        run->nameless_reject_count = nameless_reject_count;
        for (size_t i = 0; i < G_N_ELEMENTS(recounted); i++)
            atomic_store(progress_counter(run->progress, recounted[i]), counts[i]);
    }
    if (run->document_count - document_count >= RUN_MANY_DOCUMENTS)
        run_get_ahead_of_commit(run);
    return run_flush(run, error);
}

static bool read_selected(Run *run, TreeUse use, GError **error)
{
    const Config *config = run->request->config;
    run->has_read_all = use == TREE_FOR_ALL_ROWS && run->options.partition_count == 0;
    for (size_t i = 0; i < config->entity_count; i++) {
        if (!run_selects(run, config->entities[i]))
            run->has_read_all = false;
        else if (!read_entity(run, config->entities[i], use, error))
            return false;
    }
    return true;
}

bool pass_read_all(Run *run, GError **error)
{
    return read_selected(run, TREE_FOR_ALL_ROWS, error);
}

bool pass_read_changes(Run *run, GError **error)
{
    return read_selected(run, TREE_FOR_CHANGES, error);
}
