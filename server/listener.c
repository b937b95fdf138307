#include "server/listener.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>

#include "base/limits.h"

#define MAX_CONNECTIONS (4 * (CROWD_MAX_IDLE + CROWD_MAX_BLOCKED))
#define SILENCE_TIMEOUT_S 60

/* For a request's head, and some 60 bytes for each header in it. libmicrohttpd zeroes it after each
 * request, so all of it stays resident. */
#define CONNECTION_MEMORY_BYTES (64 * KIB)

struct Listener {
    int socket_fd; /* -1 once the daemon owns it */
    char *url;
    char *certificate;
    char *key;
    const Site *site;
    Crowd *crowd;
    struct MHD_Daemon *daemon;
};

typedef union {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
} SocketAddress;

static SocketAddress socket_address(const Address *address, uint16_t port)
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        return (SocketAddress){.ipv4 = {.sin_family = AF_INET,
                                        .sin_port = htons(port),
                                        .sin_addr = {address->s6_addr32[3]}}};
    return (SocketAddress){
        .ipv6 = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = *address}};
}

static char *url_of(const SocketAddress *address, bool has_tls)
{
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getnameinfo(&address->any, sizeof *address, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return g_strdup_printf(address->any.sa_family == AF_INET ? "%s://%s:%s" : "%s://[%s]:%s",
                           has_tls ? "https" : "http", host, port);
}

static bool take_port(Listener *listener, const ListenerSettings *settings, GError **error)
{
    SocketAddress address = socket_address(&settings->address, settings->port);
    socklen_t size = sizeof address;
    int fd = listener->socket_fd =
        socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_taken = fd >= 0 &&
                    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                    bind(fd, &address.any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
                    getsockname(fd, &address.any, &size) == 0;
    int cause = errno;
    listener->url = url_of(&address, listener->certificate != NULL);
    return is_taken || error_set(error, ERROR_FAILED,
                                 "cannot listen on %s: %s; choose another --port or --bind",
                                 listener->url, g_strerror(cause));
}

Listener *listener_open(const ListenerSettings *settings, GError **error)
{
    g_autoptr(Listener) listener = g_new(Listener, 1);
    *listener = (Listener){.socket_fd = -1, .crowd = crowd_new()};
    if (settings->certificate_file &&
        (!g_file_get_contents(settings->certificate_file, &listener->certificate, NULL, error) ||
         !g_file_get_contents(settings->key_file, &listener->key, NULL, error)))
        return NULL;
    return take_port(listener, settings, error) ? g_steal_pointer(&listener) : NULL;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **guest,
                          enum MHD_ConnectionNotificationCode event)
{
    const Listener *listener = data;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *guest = crowd_arrive(
            listener->crowd,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        crowd_leave(*guest);
}

/* libmicrohttpd would go on to list the parameters in the connection's memory, and hang up with no
 * answer if they did not fit: 0.9.75 forgets its own 431. No option or callback skips the list, and
 * no reply can be queued this early. But `target` is the buffer that it reads them from, and is not
 * itself constant. */
static void fuse_parameters(const char *target)
{
    char *query = strchr(target, '?');
    if (query)
        g_strdelimit(query, "&", '_');
}

static void *on_request_line(void *data, const char *target, struct MHD_Connection *connection)
{
    const Listener *listener = data;
    Guest *guest =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    target = target ? target : "";
    Exchange *exchange = exchange_new(listener->site, connection, guest, target);
    fuse_parameters(target);
    return exchange;
}

static enum MHD_Result on_input(void *data G_GNUC_UNUSED,
                                struct MHD_Connection *connection G_GNUC_UNUSED,
                                const char *path G_GNUC_UNUSED, const char *method,
                                const char *version G_GNUC_UNUSED, const char *piece,
                                size_t *length, void **exchange)
{
    Text taken = {piece, *length};
    *length = 0;
    return exchange_advance(*exchange, method, taken);
}

static void on_request_end(void *data G_GNUC_UNUSED,
                           struct MHD_Connection *connection G_GNUC_UNUSED, void **exchange,
                           enum MHD_RequestTerminationCode reason G_GNUC_UNUSED)
{
    g_clear_pointer(exchange, exchange_free);
}

bool listener_start(Listener *listener, const Site *site, GError **error)
{
    listener->site = site;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener->socket_fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY_BYTES, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, SILENCE_TIMEOUT_S, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)on_connection, listener},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)on_request_line, listener},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_request_end, NULL},
        {listener->certificate ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         listener->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, listener->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (listener->certificate ? MHD_USE_TLS : 0);
    listener->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_input, NULL, MHD_OPTION_ARRAY,
                                        options, MHD_OPTION_END);
    listener->socket_fd = -1;
    return listener->daemon ||
           error_set(error, ERROR_FAILED, "cannot serve %s%s", listener->url,
                     listener->certificate
                         ? ": --tls-cert and --tls-key must be a matching pair in PEM"
                         : "");
}

void listener_close(Listener *listener)
{
    if (listener->daemon)
        MHD_stop_daemon(listener->daemon);
    if (listener->socket_fd >= 0)
        close(listener->socket_fd);
    crowd_free(listener->crowd);
    g_free(listener->url);
    g_free(listener->certificate);
    g_free(listener->key);
    g_free(listener);
}

const char *listener_url(const Listener *listener)
{
    return listener->url;
}
