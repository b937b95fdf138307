/* The table of transformers. */
#include "transforms/transform.h"

extern const TransformDriver regex_transformer, template_transformer, date_format_transformer,
    number_format_transformer, html_strip_transformer, clob_transformer, log_transformer,
    script_transformer;

static const TransformDriver *const drivers[] = {
    &regex_transformer,         &template_transformer,   &date_format_transformer,
    &number_format_transformer, &html_strip_transformer, &clob_transformer,
    &log_transformer,           &script_transformer,
};

const TransformDriver *transform_driver_at(size_t index)
{
    return index < G_N_ELEMENTS(drivers) ? drivers[index] : NULL;
}

const char *transform_argument_of(const char *name)
{
    static const char prefix[] = "script:";
    return g_str_has_prefix(name, prefix) ? name + strlen(prefix) : NULL;
}

const TransformDriver *transform_driver_named(const char *name)
{
    if (transform_argument_of(name))
        return &script_transformer;
    for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++)
        if (g_str_equal(drivers[i]->name, name))
            return drivers[i];
    return NULL;
}
