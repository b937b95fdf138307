/* The "script:NAME" transformer. */
#include "base/date_format.h"
#include "base/regex.h"
#include "transforms/script/script.h"

/* The .js files of this folder, joined; rules.mk makes it. */
extern const unsigned char script_library[];

struct Transformer {
    Script script;
    const Element *element;
    bool was_replaced;
};

/* The property stays alive with the object, which is on top of the stack. */
static void *exported(duk_context *context, const char *name)
{
    duk_get_prop_string(context, -1, name);
    void *object = duk_require_heapptr(context, -1);
    duk_pop(context);
    return object;
}

/* Leaves the library's exports on the stack. It is one function, so that its names stay its own. */
static void load_library(duk_context *context, Script *script)
{
    duk_push_sprintf(context, "function (native, shared, global) {%s\nreturn exported;}",
                     script_library);
    duk_push_string(context, "library");
    duk_compile(context, DUK_COMPILE_FUNCTION);
    script_push_natives(context);
    duk_push_heap_stash(context);
    duk_push_global_object(context);
    duk_call(context, 3);
    duk_push_global_stash(context);
    duk_dup(context, -2);
    duk_put_prop_string(context, -2, "exported");
    duk_pop(context);
    script->map_prototype = exported(context, "mapPrototype");
    script->list_prototype = exported(context, "listPrototype");
    script->list_keys = exported(context, "listKeys");
    script->key_holder = exported(context, "keyHolder");
    script->make_date = exported(context, "makeDate");
}

static duk_ret_t load(duk_context *context, void *data)
{
    Transformer *self = data;
    Script *script = &self->script;
    load_library(context, script);
    duk_get_prop_string(context, -1, "prepare");
    script_push_text(context, script, text_of(self->element->text));
    duk_call(context, 1);
    duk_push_string(context, SCRIPT_FILE_NAME);
    duk_compile(context, 0);
    duk_call(context, 0);
    duk_pop(context);

    duk_get_prop_string(context, -1, "begin");
    script_push_text(context, script, text_of(script->setup->argument));
    duk_call(context, 1);
    script->function = exported(context, "entry");
    script->context_object = exported(context, "context");
    return 0;
}

static duk_ret_t run(duk_context *context, void *data)
{
    Transformer *self = data;
    Script *script = &self->script;
    Transformation *call = script->call;
    duk_idx_t base = duk_get_top(context);
    script_push_row(context, script, call->row);
    duk_push_heapptr(context, script->function);
    duk_dup(context, -2);
    duk_push_heapptr(context, script->context_object);
    duk_call(context, 2);

    /* The Java handler passes over an answer such as `true`, and goes on with the row. */
    if (duk_check_type_mask(context, -1,
                            DUK_TYPE_MASK_BOOLEAN | DUK_TYPE_MASK_NUMBER | DUK_TYPE_MASK_STRING))
        duk_pop(context);
    self->was_replaced = duk_is_null_or_undefined(context, -1) || duk_is_array(context, -1);
    if (!self->was_replaced) {
        *call->row = *script_to_row(context, script, call->row, base);
        return 0;
    }
    for (duk_size_t i = 0, count = duk_get_length(context, -1); i < count; i++) {
        duk_get_prop_index(context, -1, (duk_uarridx_t)i);
        row_list_add(&call->replacements, call->arena,
                     script_to_row(context, script, call->row, base));
        duk_pop(context);
    }
    return 0;
}

static bool run_guarded(Transformer *self, duk_safe_call_function function, Arena *arena,
                        GError **error)
{
    Script *script = &self->script;
    script->arena = arena;
    int line;
    script_heap_make_current(script->heap, script);
    bool has_run = script_heap_run(script->heap, script->context, function, self,
                                   script->setup->cancel, &line, error);
    script_heap_make_current(script->heap, NULL);
    if (has_run)
        return true;
    Element place = {.file = self->element->file, .line = self->element->line + MAX(line - 1, 0)};
    return element_locate(&place, error);
}

static TransformStep apply(Transformer *self, Transformation *call, GError **error)
{
    self->script.call = call;
    bool ok = run_guarded(self, run, call->arena, error);
    self->script.call = NULL;
    return !ok ? TRANSFORM_FAILED : self->was_replaced ? TRANSFORM_REPLACED : TRANSFORM_KEPT;
}

/* The heap's stash holds each script's thread, under the script's address. */
static duk_ret_t add_thread(duk_context *context, void *data)
{
    Script *script = data;
    duk_push_heap_stash(context);
    duk_push_pointer(context, script);
    duk_push_thread_new_globalenv(context);
    script->context = duk_get_context(context, -1);
    duk_put_prop(context, -3);
    return 0;
}

static duk_ret_t remove_thread(duk_context *context, void *script)
{
    duk_push_heap_stash(context);
    duk_push_pointer(context, script);
    duk_del_prop(context, -2);
    return 0;
}

static void close_script(Transformer *self)
{
    Script *script = &self->script;
    duk_safe_call(script_heap_context(script->heap), remove_thread, script, 0, 0);
    g_hash_table_unref(script->regexes);
    g_hash_table_unref(script->date_formats);
    g_ptr_array_unref(script->keys);
    buffer_clear(&script->scratch);
    g_free(self);
}

static bool check_element(const TransformSetup *setup, GError **error)
{
    static const char *const names[] = {"javascript", "js",       "ecmascript", "nashorn",
                                        "rhino",      "graal.js", NULL};
    const Element *element = setup->config->script;
    if (!setup->argument)
        return element_fail(setup->entity->element, error,
                            "name the function to call, as in script:FUNCTION");
    if (!element)
        return element_fail(setup->entity->element, error,
                            "script:%s needs a <script> element that defines it", setup->argument);
    const char *language = element_text(element, "language");
    g_autofree char *lower = g_ascii_strdown(language ? language : names[0], -1);
    return g_strv_contains(names, lower) ||
           element_fail(element, error, "scripts in %s cannot run; rewrite this one in JavaScript",
                        language);
}

static Transformer *open_script(const TransformSetup *setup, GError **error)
{
    if (!check_element(setup, error))
        return NULL;
    Transformer *self = g_new0(Transformer, 1);
    self->element = setup->config->script;
    Script *script = &self->script;
    script->setup = setup;
    script->heap = session_heap(setup->session);
    script->keys = g_ptr_array_new();
    script->regexes =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)regex_free);
    script->date_formats =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)date_format_free);
    g_autoptr(Arena) arena = arena_new();
    int line;
    if (script_heap_run(script->heap, script_heap_context(script->heap), add_thread, script,
                        setup->cancel, &line, error) &&
        run_guarded(self, load, arena, error))
        return self;
    if (error && error_is(*error, ERROR_FAILED))
        (*error)->code = ERROR_CONFIG;
    close_script(self);
    return NULL;
}

static duk_ret_t find_classes(duk_context *context, void *data)
{
    Transformer *self = data;
    duk_push_global_stash(context);
    duk_get_prop_string(context, -1, "exported");
    duk_get_prop_string(context, -1, "listClassUses");
    script_push_text(context, &self->script, text_of(self->element->text));
    script_push_text(context, &self->script, text_of(self->script.setup->argument));
    duk_call(context, 2);
    duk_push_string(context, SCRIPT_FILE_NAME);
    duk_compile(context, 0);
    duk_call(context, 0);
    return 0;
}

static bool foresee(Transformer *self, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    return run_guarded(self, find_classes, arena, error);
}

static bool adds_other_columns(const Transformer *self G_GNUC_UNUSED)
{
    return true;
}

static bool needs_document_order(const Transformer *self)
{
    return strstr(self->element->text, "SessionAttribute");
}

const TransformDriver script_transformer = {
    .name = "script",
    .remembers_rows = true,
    .open = open_script,
    .apply = apply,
    .close = close_script,
    .adds_other_columns = adds_other_columns,
    .needs_document_order = needs_document_order,
    .foresee = foresee,
};
