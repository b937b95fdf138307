#include "importer/stream/stream_tap.h"

#include "base/clock.h"
#include "base/limits.h"
#include "importer/pipeline/key.h"
#include "importer/pipeline/run.h"
#include "state/store.h"

/* Small pages keep the writers fed. But where each must be flushed, large ones spread that cost. */
#define READ_AHEAD_EVENTS 2000
#define PAGE_EVENTS 14000
#define PAGE_BYTES (6 * MIB)

#define COUNT_EVERY_MS 1000
#define IDLE_POSITION_EVERY_MS 10000

static bool load_position(Tap *tap, const char *index_identity, GError **error)
{
    tap->position_key = g_strjoin("/", "stream", tap->setup.name, index_identity, NULL);
    bool loaded =
        store_get_note(tap->stream->request.store, tap->position_key, &tap->position, error);
    if (tap->position)
        tap->setup.position = text_copy(tap->arena, text_of(tap->position)).data;
    return loaded;
}

bool tap_open(Tap *tap, Stream *stream, const Scope *scope, const Schema *schema,
              const char *index_identity, GError **error)
{
    const ImportRequest *request = &stream->request;
    g_autofree char *name =
        g_strjoin("/", request->core, request->handler_name, stream->entity->name, NULL);
    *tap = (Tap){.stream = stream, .arena = arena_new()};
    StreamSetup *setup = &tap->setup;
    *setup = (StreamSetup){.config = request->config,
                           .entity = stream->entity,
                           .element = stream->element,
                           .scope = scope,
                           .schema = schema,
                           .name = arena_copy(tap->arena, name, strlen(name)),
                           .cancel = request->cancel,
                           .key_columns = key_columns_of};
    return (!index_identity || load_position(tap, index_identity, error)) &&
           (tap->driver = stream_driver_of(setup->element, error)) &&
           (setup->data_source =
                stream_data_source(setup->config, setup->entity, setup->element, error)) &&
           (tap->subscription = tap->driver->open(setup, error));
}

void tap_clear(Tap *tap)
{
    if (tap->subscription)
        tap->driver->close(tap->subscription);
    g_free(tap->position_key);
    g_free(tap->position);
    arena_free(tap->arena);
}

static void set_lag(Stream *stream, int64_t events)
{
    stream->lag_events = events;
    if (events == 0)
        stream->behind_since_ms = 0;
    else if (stream->behind_since_ms == 0)
        stream->behind_since_ms = clock_now_ms();
}

static bool count_waiting(Tap *tap, GError **error)
{
    int64_t count = LAG_UNKNOWN;
    const StreamDriver *driver = tap->driver;
    bool counted =
        !driver->count_waiting || driver->count_waiting(tap->subscription, &count, error);
    set_lag(tap->stream, counted ? count : LAG_UNKNOWN);
    tap->counted_ms = clock_now_ms();
    return counted;
}

bool tap_poll(Tap *tap, int64_t wait_ms, Arena *arena, EventPage *page, Round *round,
              GError **error)
{
    *page = (EventPage){.arena = arena,
                        .max_events = tap->driver->reads_ahead ? READ_AHEAD_EVENTS : PAGE_EVENTS,
                        .max_bytes = PAGE_BYTES};
    if (!tap->driver->poll(tap->subscription, wait_ms, page, error))
        return false;
    round->has_more = event_page_is_full(page) || page->has_more;
    round->event_count += (int64_t)page->count;
    if (page->count > 0)
        set_lag(tap->stream, MAX(tap->stream->lag_events, round->event_count));
    return true;
}

static bool save_position(Tap *tap, Round round, GError **error)
{
    const char *position = tap->driver->position ? tap->driver->position(tap->subscription) : NULL;
    if (g_strcmp0(position, tap->position) == 0 ||
        (round.event_count == 0 && clock_now_ms() - tap->positioned_ms < IDLE_POSITION_EVERY_MS))
        return true;
    g_free(tap->position);
    tap->position = g_strdup(position);
    tap->positioned_ms = clock_now_ms();
    return store_set_note(tap->stream->request.store, tap->position_key, position, error);
}

bool tap_acknowledge(Tap *tap, Round round, GError **error)
{
    if ((tap->driver->acknowledge && !tap->driver->acknowledge(tap->subscription, error)) ||
        !save_position(tap, round, error))
        return false;
    tap->stream->event_count += round.event_count;
    if (!round.has_more)
        set_lag(tap->stream, 0);
    return !round.has_more || clock_now_ms() - tap->counted_ms < COUNT_EVERY_MS ||
           count_waiting(tap, error);
}

void tap_watch(Stream *stream, int64_t duration_ms)
{
    const ImportRequest *request = &stream->request;
    JobVariables variables = run_variables_of(request);
    Scope scope = {.job = &variables};
    g_autoptr(Schema) schema = schema_new(NULL);
    g_auto(Tap) tap = {0};
    bool can_count = tap_open(&tap, stream, &scope, schema, NULL, NULL);
    int64_t until_ms = clock_now_ms() + duration_ms;
    for (int64_t left_ms = duration_ms; left_ms > 0; left_ms = until_ms - clock_now_ms()) {
        g_autoptr(GError) ignored = NULL;
        can_count = can_count && count_waiting(&tap, &ignored);
        if (!can_count)
            set_lag(stream, LAG_UNKNOWN);
        if (!cancel_sleep(request->cancel, MIN(left_ms, COUNT_EVERY_MS), NULL))
            return;
    }
}
