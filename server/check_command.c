#include "server/check_command.h"

#include <stdio.h>

#include "base/secret.h"
#include "importer/check/check.h"
#include "importer/check/vocabulary.h"

typedef struct {
    const HomeSettings *settings;
    bool offline;
    unsigned config_count;
    unsigned counts[FINDING_NOTE + 1];
} Report;

/* Paths are printed as compilers print them, so that an editor can jump to each. */
static void print_finding(Report *report, const char *conf_dir, const Finding *finding)
{
    g_autofree char *path = g_canonicalize_filename(finding->file, conf_dir);
    g_autofree char *here = g_get_current_dir();
    bool is_below = g_str_has_prefix(path, here) && path[strlen(here)] == '/';
    (void)fputs(is_below ? path + strlen(here) + 1 : path, stdout);
    if (finding->line > 0)
        printf(":%d", finding->line);
    printf(": %s: %s\n", severity_name(finding->severity), finding->message);
    report->counts[finding->severity]++;
}

static void report_handler(Report *report, CheckRequest request)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Cancel) cancel = cancel_new(NULL);
    request.state_dir = report->settings->state_dir;
    request.target = home_settings_target(report->settings, request.core, arena);
    request.offline = report->offline;
    request.cancel = cancel;
    g_autoptr(GPtrArray) findings = check_handler(&request);
    for (guint i = 0; i < findings->len; i++)
        print_finding(report, request.conf_dir, findings->pdata[i]);
    report->config_count++;
}

static void report_declaration(Report *report, const CoreLayout *core,
                               const HandlerDeclaration *handler)
{
    g_autoptr(Params) params = handler_declaration_merge(handler, NULL);
    const char *declared = params_get(params, "config");
    if (!declared) {
        g_autofree char *message =
            g_strdup_printf("the handler %s names no config, so each request must", handler->path);
        print_finding(report, core->conf_dir,
                      &(Finding){FINDING_WARNING, "solrconfig.xml", 0, message});
        return;
    }
    report_handler(report, (CheckRequest){.conf_dir = core->conf_dir,
                                          .config_file = declared,
                                          .data_sources = handler->data_sources,
                                          .params = params,
                                          .properties = core->properties,
                                          .core = core->name,
                                          .handler_name = handler->name});
}

static bool report_home(Report *report, const char *home_dir, GError **error)
{
    g_autoptr(GPtrArray) cores = solr_home_read(home_dir, report->settings->properties, error);
    if (!cores)
        return false;
    for (guint i = 0; i < cores->len; i++) {
        const CoreLayout *core = cores->pdata[i];
        if (core->error) {
            g_autofree char *message = secret_mask(core->error->message);
            print_finding(report, core->conf_dir, &(Finding){FINDING_ERROR, ".", 0, message});
        }
        for (guint j = 0; !core->error && j < core->handlers->len; j++)
            report_declaration(report, core, core->handlers->pdata[j]);
    }
    return cores->len > 0 ||
           error_set(error, ERROR_NOT_FOUND,
                     "%s holds no core that imports: none has conf/data-config.xml, or an import "
                     "handler in solrconfig.xml",
                     home_dir);
}

/* A file that a handler of a core names is checked with that core's properties and data sources. */
static bool report_file_in_core(Report *report, const char *conf_dir, const char *file)
{
    g_autofree char *core_dir = g_path_get_dirname(conf_dir);
    g_autofree char *home_dir = g_path_get_dirname(core_dir);
    g_autoptr(GPtrArray) cores = g_str_has_suffix(conf_dir, "/conf")
                                     ? solr_home_read(home_dir, report->settings->properties, NULL)
                                     : NULL;
    for (guint i = 0; cores && i < cores->len; i++) {
        const CoreLayout *core = cores->pdata[i];
        for (guint j = 0;
             !core->error && g_str_equal(core->conf_dir, conf_dir) && j < core->handlers->len;
             j++) {
            g_autoptr(Params) params = handler_declaration_merge(core->handlers->pdata[j], NULL);
            if (g_strcmp0(params_get(params, "config"), file) == 0) {
                report_declaration(report, core, core->handlers->pdata[j]);
                return true;
            }
        }
    }
    return false;
}

static void report_file(Report *report, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *conf_dir = g_path_get_dirname(absolute);
    g_autofree char *file = g_path_get_basename(absolute);
    if (report_file_in_core(report, conf_dir, file))
        return;
    g_autofree char *core_dir =
        g_str_has_suffix(conf_dir, "/conf") ? g_path_get_dirname(conf_dir) : g_strdup(conf_dir);
    g_autofree char *core = g_path_get_basename(core_dir);
    g_autoptr(Params) params = params_new();
    report_handler(report, (CheckRequest){.conf_dir = conf_dir,
                                          .config_file = file,
                                          .params = params,
                                          .properties = report->settings->properties,
                                          .core = core,
                                          .handler_name = "dataimport"});
}

static const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}

static ExitCode conclude(const Report *report)
{
    unsigned errors = report->counts[FINDING_ERROR], warnings = report->counts[FINDING_WARNING];
    printf("%u config%s checked%s: %u error%s, %u warning%s. %s\n", report->config_count,
           plural(report->config_count), report->offline ? " offline" : "", errors, plural(errors),
           warnings, plural(warnings),
           errors                         ? "It will not run as it is."
           : report->counts[FINDING_NEED] ? "It will run once it has what it needs."
                                          : "It will run.");
    return errors ? EXIT_FAILED : EXIT_OK;
}

static ExitCode check(const Subcommand *self, char **arguments)
{
    gboolean offline = false;
    const GOptionEntry options[] = {
        {"offline", 0, 0, G_OPTION_ARG_NONE, &offline, "Connect to nothing, and open no data",
         NULL},
        {0},
    };
    g_auto(HomeSettings) settings = {0};
    g_auto(GStrv) rest = subcommand_begin(self, options, arguments, &settings);
    if (!rest)
        return EXIT_USAGE;
    const char *path = rest[0] ? rest[0] : settings.home_dir;
    if (!path || (rest[0] && rest[1]))
        return subcommand_misused(self, "give one config file or one home");
    Report report = {.settings = &settings, .offline = offline};
    g_autoptr(GError) error = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        report_file(&report, path);
    else if (!report_home(&report, path, &error))
        return subcommand_failed(error);
    return conclude(&report);
}

const Subcommand check_command = {
    .name = "check",
    .arguments = "[--offline] FILE-OR-HOME",
    .summary = "Says what will not run and what looks wrong, and changes nothing.",
    .examples = "  dihd check --offline data-config.xml\n"
                "  dihd check --solr http://localhost:8983/solr /var/solr/data\n",
    .run = check,
};

static ExitCode print_reference(const Subcommand *self, char **arguments)
{
    g_auto(HomeSettings) settings = {0};
    g_auto(GStrv) rest = subcommand_begin(self, NULL, arguments, &settings);
    if (!rest)
        return EXIT_USAGE;
    g_autofree char *page = vocabulary_reference();
    (void)fputs(page, stdout);
    return EXIT_OK;
}

const Subcommand reference_command = {
    .name = "reference",
    .arguments = "",
    .summary = "Prints every element and attribute that a config can have.",
    .examples = "  dihd reference | less\n",
    .run = print_reference,
};
