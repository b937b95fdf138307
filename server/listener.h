/* The HTTP daemon: a thread for each connection, so that a resource may block. */
#pragma once

#include "server/exchange.h"

typedef struct {
    Address address;
    uint16_t port;                /* 0: any that is free */
    const char *certificate_file; /* PEM; NULL for plain HTTP */
    const char *key_file;
} ListenerSettings;

typedef struct Listener Listener;

/* Takes the port, but answers nothing yet. */
Listener *listener_open(const ListenerSettings *settings, GError **error);

/* `site` outlives the Listener. */
bool listener_start(Listener *listener, const Site *site, GError **error);

/* Waits for the requests that are being answered. */
void listener_close(Listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_close)

/* "http://127.0.0.1:8985" */
const char *listener_url(const Listener *listener);
