#include "config/solr_home_handlers.h"

#include "config/solr_home_plugins.h"
#include "config/template.h"

#define DEFAULT_CONFIG "data-config.xml"

typedef struct {
    Scope scope;
    Arena *arena;
    json_t *init_params;
} Reading;

static HandlerDeclaration *declaration_new(const char *path)
{
    const char *relative = path + strspn(path, "/");
    HandlerDeclaration *declaration = g_new(HandlerDeclaration, 1);
    *declaration = (HandlerDeclaration){
        .path = g_strconcat("/", relative, NULL),
        .name = g_strdelimit(g_strdup(relative), "/", '_'),
        .defaults = params_new(),
        .appends = params_new(),
        .invariants = params_new(),
        .data_sources = g_ptr_array_new_with_free_func((GDestroyNotify)params_free),
        .enable_debug = true,
    };
    return declaration;
}

static void declaration_free(void *data)
{
    HandlerDeclaration *declaration = data;
    g_free(declaration->path);
    g_free(declaration->name);
    params_free(declaration->defaults);
    params_free(declaration->appends);
    params_free(declaration->invariants);
    g_ptr_array_unref(declaration->data_sources);
    g_free(declaration);
}

static void override(Params *params, const Params *stronger)
{
    for (size_t i = 0; stronger && i < params_count(stronger); i++)
        params_remove(params, params_name_at(stronger, i));
    params_add_all(params, stronger);
}

Params *handler_declaration_merge(const HandlerDeclaration *declaration, const Params *request)
{
    Params *params = params_copy(declaration->defaults);
    override(params, request);
    params_add_all(params, declaration->appends);
    override(params, declaration->invariants);
    return params;
}

/* The items of an array; any other value is its own only item. NULL past the last. */
static json_t *item_at(json_t *values, size_t index)
{
    return json_is_array(values) ? json_array_get(values, index) : index == 0 ? values : NULL;
}

static char *scalar_text(json_t *value)
{
    return json_is_string(value) ? g_strdup(json_string_value(value))
                                 : json_dumps(value, JSON_ENCODE_ANY);
}

/* Adds the members that are not lists themselves, with their properties filled in. */
static bool read_scalars(const Reading *reading, json_t *list, Params *params, GError **error)
{
    static const char *const NO_ENTITIES[] = {NULL};
    const char *name;
    json_t *values, *value;
    json_object_foreach (list, name, values) {
        for (size_t i = 0; (value = item_at(values, i)) && !json_is_object(value); i++) {
            g_autofree char *text = scalar_text(value);
            g_auto(Buffer) filled = {0};
            if (!template_write(template_parse(text, NO_ENTITIES, reading->arena), &reading->scope,
                                reading->arena, &filled, error))
                return error_wrap(error, "%s", name);
            params_add(params, name, buffer_text(&filled).data);
        }
    }
    return true;
}

/* What it reads replaces any earlier values of the same names. */
static bool read_section(const Reading *reading, json_t *plugin, const char *name, Params *params,
                         GError **error)
{
    g_autoptr(Params) section = params_new();
    if (!read_scalars(reading, item_at(json_object_get(plugin, name), 0), section, error))
        return false;
    (g_str_equal(name, "appends") ? params_add_all : override)(params, section);
    return true;
}

static bool read_sections(const Reading *reading, json_t *plugin, HandlerDeclaration *declaration,
                          GError **error)
{
    json_t *sources =
        json_object_get(item_at(json_object_get(plugin, "defaults"), 0), "datasource");
    json_t *source;
    for (size_t i = 0; json_is_object(source = item_at(sources, i)); i++) {
        Params *attributes = params_new();
        g_ptr_array_add(declaration->data_sources, attributes);
        if (!read_scalars(reading, source, attributes, error))
            return false;
    }
    return read_section(reading, plugin, "defaults", declaration->defaults, error) &&
           read_section(reading, plugin, "appends", declaration->appends, error) &&
           read_section(reading, plugin, "invariants", declaration->invariants, error);
}

/* In a pattern, one star stands for one step of the path and two for any number. */
static bool is_listed(const char *patterns, const char *path)
{
    g_auto(GStrv) list = g_strsplit(patterns ? patterns : "", ",", -1);
    for (char **pattern = list; *pattern; pattern++) {
        g_autofree char *escaped = g_regex_escape_string(g_strstrip(*pattern), -1);
        g_autoptr(GString) regex = g_string_new(escaped);
        g_string_replace(regex, "/\\*\\*", "(/.*)?", 0);
        g_string_replace(regex, "\\*", "[^/]*", 0);
        if (g_regex_match_simple(g_string_append_c(regex, '$')->str, path, G_REGEX_ANCHORED, 0))
            return true;
    }
    return false;
}

static bool read_param_sets(const Reading *reading, const char *names,
                            HandlerDeclaration *declaration, GError **error)
{
    g_auto(GStrv) list = g_strsplit(names ? names : "", ",", -1);
    for (char **name = list; *name; name++) {
        json_auto_t *set =
            solr_home_read_param_set(reading->scope.job->conf_dir, g_strstrip(*name), error);
        if (!set || !read_sections(reading, set, declaration, error))
            return false;
    }
    return true;
}

static bool read_declaration(const Reading *reading, json_t *plugin, const Params *settings,
                             HandlerDeclaration *declaration, GError **error)
{
    const char *name;
    json_t *shared;
    json_object_foreach (reading->init_params, name, shared) {
        bool applies =
            is_listed(params_get(settings, "initParams"), name) ||
            is_listed(json_string_value(json_object_get(shared, "path")), declaration->path);
        if (applies && !read_sections(reading, shared, declaration, error))
            return false;
    }
    /* A handler's own defaults beat the shared ones, but its invariants do not. */
    g_autoptr(Params) shared_invariants = params_copy(declaration->invariants);
    if (!read_sections(reading, plugin, declaration, error))
        return false;
    override(declaration->invariants, shared_invariants);
    declaration->enable_debug = params_flag(settings, "enableDebug", true);
    return read_param_sets(reading, params_get(settings, "useParams"), declaration, error);
}

static bool is_import_handler(json_t *plugin)
{
    const char *class_name = json_string_value(json_object_get(plugin, "class"));
    return class_name && g_regex_match_simple("(^|[.:\\s])DataImportHandler\\b", class_name, 0, 0);
}

static bool read_handler(const Reading *reading, json_t *plugin, const char *key,
                         GPtrArray *handlers, GError **error)
{
    g_autoptr(Params) settings = params_new();
    if (!read_scalars(reading, plugin, settings, error))
        return false;
    if (!params_flag(settings, "enable", true))
        return true;
    const char *path = params_get(settings, "name");
    HandlerDeclaration *declaration = declaration_new(path ? path : key);
    g_ptr_array_add(handlers, declaration);
    if (!read_declaration(reading, plugin, settings, declaration, error))
        return false;
    params_trust(declaration->defaults);
    params_trust(declaration->appends);
    params_trust(declaration->invariants);
    return true;
}

static void add_implicit_handler(const char *conf_dir, GPtrArray *handlers)
{
    g_autofree char *path = g_build_filename(conf_dir, DEFAULT_CONFIG, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    HandlerDeclaration *declaration = declaration_new("/dataimport");
    params_add(declaration->defaults, "config", DEFAULT_CONFIG);
    g_ptr_array_add(handlers, declaration);
}

GPtrArray *solr_home_read_handlers(const char *conf_dir, const char *solrconfig, Params *properties,
                                   GError **error)
{
    json_auto_t *declared = solr_home_read_plugins(conf_dir, solrconfig, error);
    if (!declared)
        return NULL;
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(declared, "userProps"), name, value) {
        g_autofree char *text = scalar_text(value);
        params_set(properties, name, text);
    }

    g_autoptr(Arena) arena = arena_new();
    JobVariables variables = {.properties = properties, .conf_dir = conf_dir};
    Reading reading = {{.job = &variables}, arena, json_object_get(declared, "initParams")};
    g_autoptr(GPtrArray) handlers = g_ptr_array_new_with_free_func(declaration_free);
    bool declares_any = false;
    json_object_foreach (json_object_get(declared, "requestHandler"), name, value) {
        if (!is_import_handler(value))
            continue;
        declares_any = true;
        if (!read_handler(&reading, value, name, handlers, error)) {
            error_wrap(error, "%s: the handler %s", solrconfig, name);
            return NULL;
        }
    }
    if (!declares_any)
        add_implicit_handler(conf_dir, handlers);
    return g_steal_pointer(&handlers);
}
