#include "server/init_command.h"

#include "server/init_from_database.h"
#include "server/init_from_solr.h"

static ExitCode run(const Subcommand *self, char **arguments)
{
    g_autofree char *solr_url = NULL;
    g_autofree char *user = NULL;
    g_auto(GStrv) tables = NULL;
    gboolean with_streams = FALSE;
    const GOptionEntry options[] = {
        {"user", 0, 0, G_OPTION_ARG_FILENAME, &user, "Log in so, with the password in $DB_PASSWORD",
         "NAME"},
        {"table", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tables,
         "Make a core of this table only; may repeat", "NAME"},
        {"streams", 0, 0, G_OPTION_ARG_NONE, &with_streams, "Follow changes through triggers",
         NULL},
        {"from-solr", 0, 0, G_OPTION_ARG_FILENAME, &solr_url,
         "Copy the configs and watermarks of this Solr", "URL"},
        {0},
    };
    g_auto(HomeSettings) settings = {0};
    g_auto(GStrv) rest = subcommand_begin(self, options, arguments, &settings);
    if (!rest)
        return EXIT_USAGE;
    if (g_strv_length(rest) != (solr_url ? 0 : 1))
        return subcommand_misused(self, "give either one JDBC URL or --from-solr");
    if (solr_url && (user || tables || with_streams))
        return subcommand_misused(self, "--user, --table and --streams are for a database; to log "
                                        "in to Solr, set dihd.sink.user and dihd.sink.password");
    if (!settings.home_dir)
        settings.home_dir = g_strdup(".");

    g_autoptr(GError) error = NULL;
    InitOptions from_database = {rest[0], user, tables, with_streams};
    bool written = solr_url ? init_from_solr(&settings, solr_url, &error)
                            : init_from_database(&settings, &from_database, &error);
    return written ? EXIT_OK : subcommand_failed(error);
}

const Subcommand init_command = {
    .name = "init",
    .arguments = "[--home DIR] JDBC-URL | --from-solr URL",
    .summary = "Writes a home from a database's tables, or from a running Solr.",
    .examples = "  dihd init --home home --user search jdbc:postgresql://localhost/shop\n"
                "  dihd init --home home --from-solr http://localhost:8983/solr\n",
    .run = run,
};
