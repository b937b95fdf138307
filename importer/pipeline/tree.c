#include "importer/pipeline/tree.h"

#include "importer/pipeline/join.h"
#include "importer/pipeline/key.h"
#include "importer/pipeline/mapper.h"

#define MAX_CONNECTIONS 64

bool node_blame(const Node *node, GError **error)
{
    const Element *element = node->entity->element;
    if (error_is(*error, ERROR_ABORTED))
        return false;
    g_autofree char *file = g_strconcat("(", element->file, ":", NULL);
    if (!strstr((*error)->message, file))
        error_append(error, " %s%d)", file, element->line);
    g_autofree char *entity = g_strdup_printf("entity \"%s\"", node->entity->name);
    return !g_str_has_prefix((*error)->message, entity) && error_wrap(error, "%s", entity);
}

bool node_has_query(const Node *node, QueryRole role)
{
    return node->driver->has_query ? node->driver->has_query(node->sources[0], role)
                                   : role == QUERY_ROWS;
}

static bool read_on_error(Node *node, GError **error)
{
    const Entity *entity = node->entity;

    /* One dead feed among many must not stop the rest. */
    const char *word = node->driver->keeps_old_documents && entity->parent ? "continue" : "abort";
    if (!element_string(entity->element, "onError", &node->tree->scope, node->tree->arena, &word,
                        error))
        return false;

    /* The Java handler takes any word that it does not know as "continue". */
    bool aborts = !*word || g_ascii_strcasecmp(word, "abort") == 0;
    node->setup.on_error = aborts                      ? ON_ERROR_ABORT
                           : g_str_equal(word, "skip") ? ON_ERROR_SKIP
                                                       : ON_ERROR_CONTINUE;
    return true;
}

static bool count_connections(Node *node, GError **error)
{
    const SourceDriver *driver = node->driver;
    int64_t count = driver->connection_count ? driver->connection_count(node->sources[0]) : 1;
    if (!element_integer(node->entity->element, "connections", &node->tree->scope, 1,
                         MAX_CONNECTIONS, &count, error))
        return false;
    bool is_steered = driver->see_row && node->entity->transformers[0];
    node->connection_count = is_steered ? 1 : (size_t)CLAMP(count, 1, MAX_CONNECTIONS);
    return true;
}

static SourceSetup describe_source(const Node *node, TreeUse use)
{
    Tree *tree = node->tree;
    Run *run = tree->run;
    SourceSetup setup = {.config = run->request->config,
                         .entity = node->entity,
                         .scope = &tree->scope,
                         .schema = run->index->schema,
                         .may_cache = use == TREE_FOR_ALL_ROWS,
                         .needs_primary = run->is_stream,
                         .scratch_dir = run->request->state_dir,
                         .body_path = run->request->body_path,
                         .body_content_type = run->request->body_content_type,
                         .cancel = tree->cancel,
                         .retry = &tree->retry,
                         .memory = journal_source_memory(run->journal),
                         .commons = &run->source_commons,
                         .request_count = progress_counter(run->progress, COUNTER_REQUESTS)};
    setup.key_columns =
        key_columns_of(node->entity, setup.schema, tree->arena, &setup.key_column_count);
    if (!node->entity->parent && use == TREE_FOR_ALL_ROWS)
        setup.partition = (Partition){run->options.partition_index, run->options.partition_count};
    return setup;
}

static bool open_source(Node *node, TreeUse use, GError **error)
{
    node->driver = source_driver_named(node->entity->processor);
    if (!node->driver)
        return error_set(
            error, ERROR_CONFIG,
            "the processor \"%s\" is not one of dihd's, and a Java class cannot run "
            "here; read the data with a built-in processor and reshape it with a script",
            node->entity->processor);
    node->setup = describe_source(node, use);
    node->has_fixed_columns = node->driver->has_fixed_columns;
    node->sources = arena_array(node->tree->arena, Source *, MAX_CONNECTIONS);
    return read_on_error(node, error) &&
           (node->sources[0] = node->driver->open(&node->setup, NULL, error)) &&
           count_connections(node, error) && join_open(node, use, error);
}

static void read_stats(void *progress, Row *stats, Arena *arena)
{
    static const struct {
        const char *name;
        Counter counter;
    } names[] = {{"docCount", COUNTER_PROCESSED},
                 {"deletedDocCount", COUNTER_DELETED},
                 {"rowCount", COUNTER_ROWS},
                 {"queryCount", COUNTER_REQUESTS},
                 {"skipDocCount", COUNTER_SKIPPED}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        row_add(stats, arena, name_new(arena, text_of(names[i].name)),
                value_integer(progress_get(progress, names[i].counter)));
}

static bool open_stage(Node *node, Stage *stage, const char *name, GError **error)
{
    Tree *tree = node->tree;
    *stage = (Stage){.name = name,
                     .driver = transform_driver_named(name),
                     .setup = {.config = tree->run->request->config,
                               .entity = node->entity,
                               .scope = &tree->scope,
                               .argument = transform_argument_of(name),
                               .session = tree->run->session,
                               .cancel = tree->cancel,
                               .read_stats = read_stats,
                               .job = tree->run->progress}};
    const TransformDriver *driver = stage->driver;
    if (!driver)
        return error_set(error, ERROR_CONFIG,
                         "the transformer \"%s\" is not one of dihd's, and a Java class cannot run "
                         "here; a script can replace it",
                         name);
    stage->transformer = driver->open(&stage->setup, error);
    if (!stage->transformer)
        return false;
    if (driver->adds_other_columns && driver->adds_other_columns(stage->transformer))
        node->has_fixed_columns = false;
    if (driver->needs_document_order && driver->needs_document_order(stage->transformer))
        tree->builds_one_by_one = true;
    return true;
}

static bool open_stages(Node *node, GError **error)
{
    const char *const *names = node->entity->transformers;
    node->stages = arena_array(node->tree->arena, Stage, g_strv_length((char **)names));
    for (; names[node->stage_count]; node->stage_count++)
        if (!open_stage(node, &node->stages[node->stage_count], names[node->stage_count], error))
            return false;
    return true;
}

static bool open_node(Tree *tree, Node *node, const Entity *entity, TreeUse use, GError **error)
{
    node->tree = tree;
    node->entity = entity;
    node->children = arena_array(tree->arena, Node, entity->child_count);
    node->routes = mapper_routes_new(tree->mapper, entity);
    if (!open_source(node, use, error) || !open_stages(node, error))
        return node_blame(node, error);
    for (size_t i = 0; i < entity->child_count; i++)
        if (!open_node(tree, &node->children[i], entity->children[i], use, error))
            return false;
    return true;
}

static void close_node(Node *node)
{
    if (!node->entity)
        return;
    for (size_t i = 0; i < node->entity->child_count; i++)
        close_node(&node->children[i]);
    for (size_t i = 0; i < node->stage_count; i++)
        node->stages[i].driver->close(node->stages[i].transformer);
    join_close(node->join);
    for (size_t i = MAX_CONNECTIONS; node->sources && i-- > 0;)
        if (node->sources[i])
            node->driver->close(node->sources[i]);
}

Tree *tree_open(Run *run, const Entity *root, TreeUse use, GError **error)
{
    g_autoptr(Tree) tree = g_new0(Tree, 1);
    tree->run = run;
    tree->arena = arena_new();
    tree->cancel = cancel_new(run->cancel);
    tree->retry = run->retry;
    tree->retry.cancel = tree->cancel;
    tree->variables = run->variables;
    tree->scope = (Scope){.job = &tree->variables};
    tree->mapper = mapper_new(run->index->schema);
    tree->variables.stored = tree->stored = journal_read_stored(run->journal, root, error);
    return tree->stored && open_node(tree, &tree->root, root, use, error) ? g_steal_pointer(&tree)
                                                                          : NULL;
}

void tree_close(Tree *tree)
{
    if (!tree)
        return;
    close_node(&tree->root);
    mapper_free(tree->mapper);
    params_free(tree->stored);
    cancel_free(tree->cancel);
    arena_free(tree->arena);
    g_free(tree);
}

typedef struct {
    GArray *clocks;
    GPtrArray *data_sources; /* those already asked */
} Clocks;

static bool read_clocks(Node *node, Clocks *found, GError **error)
{
    void *data_source = (void *)node->entity->data_source;
    if (node->driver->read_clock && !g_ptr_array_find(found->data_sources, data_source, NULL)) {
        SourceClock clock = {0};
        if (!node->driver->read_clock(node->sources[0], node->tree->arena, &clock, error))
            return node_blame(node, error);
        g_array_append_val(found->clocks, clock);
        g_ptr_array_add(found->data_sources, data_source);
    }
    for (size_t i = 0; i < node->entity->child_count; i++)
        if (!read_clocks(&node->children[i], found, error))
            return false;
    return true;
}

bool tree_take_watermark(Tree *tree, GError **error)
{
    g_autoptr(GArray) clocks = g_array_new(FALSE, FALSE, sizeof(SourceClock));
    g_autoptr(GPtrArray) data_sources = g_ptr_array_new();
    if (!read_clocks(&tree->root, &(Clocks){clocks, data_sources}, error))
        return false;
    Params *stored = journal_begin_entity(tree->run->journal, tree->root.entity,
                                          (SourceClock *)clocks->data, clocks->len, error);
    if (!stored)
        return false;
    params_free(tree->stored);
    tree->variables.stored = tree->stored = stored;
    return true;
}

Node *tree_find(Tree *tree, const Entity *entity)
{
    if (!entity->parent)
        return tree->root.entity == entity ? &tree->root : NULL;
    Node *parent = tree_find(tree, entity->parent);
    for (size_t i = 0; parent && i < parent->entity->child_count; i++)
        if (parent->children[i].entity == entity)
            return &parent->children[i];
    return NULL;
}
