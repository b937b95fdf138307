#include "server/serve_command.h"

#include "server/listener.h"
#include "server/process.h"

#define DEFAULT_PORT 8985
#define DEFAULT_ADDRESS "127.0.0.1"

typedef struct {
    int port;
    char *bind;
    char *certificate_file;
    char *key_file;
    AccessSettings access;
} ServeFlags;

static void serve_flags_clear(ServeFlags *flags)
{
    g_free(flags->bind);
    g_free(flags->certificate_file);
    g_free(flags->key_file);
    g_free(flags->access.credentials_file);
    g_strfreev(flags->access.host_names);
    g_strfreev(flags->access.trusted_networks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ServeFlags, serve_flags_clear)

static bool read_listener_settings(const ServeFlags *flags, ListenerSettings *settings,
                                   GError **error)
{
    bool is_default = !flags->bind || g_str_equal(flags->bind, "localhost");
    *settings = (ListenerSettings){.port = (uint16_t)flags->port,
                                   .certificate_file = flags->certificate_file,
                                   .key_file = flags->key_file};
    if (flags->port < 0 || flags->port > UINT16_MAX)
        return error_set(error, ERROR_REQUEST, "--port must be from 0 to %d", UINT16_MAX);
    if (!flags->certificate_file != !flags->key_file)
        return error_set(error, ERROR_REQUEST, "--tls-cert and --tls-key go together");
    return address_parse(is_default ? DEFAULT_ADDRESS : flags->bind, &settings->address) ||
           error_set(error, ERROR_REQUEST, "--bind needs an IP address, such as 0.0.0.0 or ::1");
}

static bool serve(const HomeSettings *settings, const ListenerSettings *listening,
                  const Access *access, GError **error)
{
    process_hold_signals();
    g_autoptr(Home) home = home_open(settings, error);
    g_autoptr(ClientPool) solr_clients = client_pool_new();
    Site site = {home, solr_clients, access, settings->state_dir};
    g_autoptr(Listener) listener = home ? listener_open(listening, error) : NULL;
    if (!listener)
        return false;

    home_start(home);
    if (!listener_start(listener, &site, error))
        return false;
    if (home_cores(home)->len == 0)
        g_warning("%s has no cores: each is a folder with conf/data-config.xml",
                  settings->home_dir);
    g_message("dihd " DIHD_VERSION " is serving %s at %s", settings->home_dir,
              listener_url(listener));

    while (process_await_signal(-1) == SIGHUP) {
        g_message("reloading");
        home_reload(home, NULL);
    }
    g_message("stopping");
    home_stop(home); /* first, since requests may be waiting for its jobs */
    return true;
}

static ExitCode run(const Subcommand *self, char **arguments)
{
    g_auto(ServeFlags) flags = {.port = DEFAULT_PORT};
    const GOptionEntry options[] = {
        {"port", 0, 0, G_OPTION_ARG_INT, &flags.port,
         "The port to listen on (" G_STRINGIFY(DEFAULT_PORT) ")", "N"},
        {"bind", 0, 0, G_OPTION_ARG_FILENAME, &flags.bind,
         "The address to listen on (" DEFAULT_ADDRESS ")", "ADDRESS"},
        {"credentials", 0, 0, G_OPTION_ARG_FILENAME, &flags.access.credentials_file,
         "Require a password or token from this file", "FILE"},
        {"trust", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.access.trusted_networks,
         "Ask no credentials of this network", "CIDR"},
        {"host-name", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.access.host_names,
         "A name by which callers reach dihd", "NAME"},
        {"tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &flags.certificate_file,
         "Serve HTTPS with this certificate chain", "FILE"},
        {"tls-key", 0, 0, G_OPTION_ARG_FILENAME, &flags.key_file, "The certificate's private key",
         "FILE"},
        {0},
    };
    g_auto(HomeSettings) settings = {0};
    g_auto(GStrv) rest = subcommand_begin(self, options, arguments, &settings);
    if (!rest)
        return EXIT_USAGE;
    if (rest[0])
        return subcommand_misused(self, "\"%s\" is not an option", rest[0]);

    g_autoptr(GError) error = NULL;
    ListenerSettings listening;
    g_autoptr(Access) access = read_listener_settings(&flags, &listening, &error)
                                   ? access_new(&flags.access, &listening.address, &error)
                                   : NULL;
    if (!access)
        return subcommand_misused(self, "%s", error->message);
    return serve(&settings, &listening, access, &error) ? EXIT_OK : subcommand_failed(error);
}

const Subcommand serve_command = {
    .name = "serve",
    .arguments = "--home DIR",
    .summary = "Serves every core of a home, and runs its schedules and streams.",
    .examples = "  dihd serve --home /var/solr/data --solr http://localhost:8983/solr\n"
                "  curl 'localhost:8985/solr/shop/dataimport?command=full-import'\n",
    .needs_home = true,
    .run = run,
};
