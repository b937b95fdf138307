/* The table of transformers. */
#include "transforms/transform.h"

#define SCRIPT_PREFIX "script:"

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
    return g_str_has_prefix(name, SCRIPT_PREFIX) ? name + strlen(SCRIPT_PREFIX) : NULL;
}

const TransformDriver *transform_driver_named(const char *name)
{
    if (g_str_has_prefix(name, SCRIPT_PREFIX))
        return &script_transformer;
    for (size_t i = 0; i < G_N_ELEMENTS(drivers); i++)
        if (g_str_equal(drivers[i]->name, name))
            return drivers[i];
    return NULL;
}
