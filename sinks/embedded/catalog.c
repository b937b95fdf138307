#include "sinks/embedded/catalog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum { TURN_PAUSE_MS = 1 };

struct Shelf {
    char *link;
    int turnstile_fd;
    const Cancel *cancel;
    Index *index;
};

static bool fail_on_file(const char *action, const char *path, GError **error)
{
    return error_set(error, ERROR_FAILED, "the embedded index cannot %s %s: %s", action, path,
                     g_strerror(errno));
}

char *catalog_link_path(const char *state_dir, const char *core)
{
    g_autofree char *name = g_uri_escape_string(core, NULL, true);
    return g_strdup_printf("%s/index/%s.db", state_dir, name);
}

/* Leaves `path` NULL if the link or its file is absent. */
static bool follow_link(const char *link, char **path, GError **error)
{
    *path = realpath(link, NULL);
    return *path || errno == ENOENT || fail_on_file("find", link, error);
}

static void remove_files(const char *path)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *file = g_strconcat(path, suffixes[i], NULL);
        unlink(file);
    }
}

static bool sync_folder_of(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_on_file("open", folder, error);
    bool synced = fsync(fd) == 0 || fail_on_file("write", folder, error);
    close(fd);
    return synced;
}

/* The link comes last, so that nobody ever finds half an index. */
static bool create_linked(const char *link, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(link);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strconcat(unique, ".sqlite", NULL);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    Index *index = index_create(path, error);
    bool created = index != NULL;
    index_close(index);
    unlink(link);
    if (created && (symlink(name, link) == 0 || fail_on_file("make", link, error)))
        return sync_folder_of(link, error);
    remove_files(path);
    return false;
}

/* SQLite gives its lock to whoever asks first, which would always be a running import. A writer
 * holds the turnstile while it waits for that lock, so the import cannot go twice in a row. */
static bool enter_turnstile(const Shelf *shelf, GError **error)
{
    while (flock(shelf->turnstile_fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return fail_on_file("lock", shelf->link, error);
        if (!cancel_sleep(shelf->cancel, TURN_PAUSE_MS, error))
            return false;
    }
    return true;
}

static void leave_turnstile(const Shelf *shelf)
{
    flock(shelf->turnstile_fd, LOCK_UN);
}

static bool ensure_index(const Shelf *shelf, GError **error)
{
    if (!enter_turnstile(shelf, error))
        return false;
    g_autofree char *path = NULL;
    bool exists =
        follow_link(shelf->link, &path, error) && (path || create_linked(shelf->link, error));
    leave_turnstile(shelf);
    return exists;
}

static bool open_turnstile(Shelf *shelf, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(shelf->link);
    if (g_mkdir_with_parents(folder, 0700) != 0)
        return fail_on_file("make", folder, error);
    g_autofree char *path = g_strconcat(shelf->link, ".lock", NULL);
    shelf->turnstile_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return shelf->turnstile_fd >= 0 || fail_on_file("open", path, error);
}

Shelf *shelf_open(const char *state_dir, const char *core, const Cancel *cancel, GError **error)
{
    Shelf *shelf = g_new(Shelf, 1);
    *shelf = (Shelf){catalog_link_path(state_dir, core), -1, cancel, NULL};
    if (!open_turnstile(shelf, error) || !ensure_index(shelf, error))
        g_clear_pointer(&shelf, shelf_close);
    return shelf;
}

bool shelf_is_linked(const Shelf *shelf)
{
    return g_file_test(shelf->link, G_FILE_TEST_EXISTS);
}

void shelf_close(Shelf *shelf)
{
    if (!shelf)
        return;
    index_close(shelf->index);
    if (shelf->turnstile_fd >= 0)
        close(shelf->turnstile_fd);
    g_free(shelf->link);
    g_free(shelf);
}

/* A spare loses its link when it is promoted, and keeps the index that it has open. */
static bool refresh(Shelf *shelf, GError **error)
{
    g_autofree char *path = NULL;
    if (!follow_link(shelf->link, &path, error))
        return false;
    if (shelf->index && (!path || g_str_equal(path, index_path(shelf->index))))
        return true;
    index_close(shelf->index);
    shelf->index = index_open(path ? path : shelf->link, shelf->cancel, error);
    return shelf->index != NULL;
}

Index *shelf_begin_read(Shelf *shelf, GError **error)
{
    if (!refresh(shelf, error))
        return NULL;
    index_begin_read(shelf->index);
    return shelf->index;
}

Index *shelf_begin_write(Shelf *shelf, GError **error)
{
    if (!enter_turnstile(shelf, error))
        return NULL;
    bool is_open = refresh(shelf, error);
    if (is_open)
        index_begin_write(shelf->index);
    leave_turnstile(shelf);
    return is_open ? shelf->index : NULL;
}

Index *catalog_read(const char *state_dir, const char *core, GError **error)
{
    g_autofree char *link = catalog_link_path(state_dir, core);
    g_autofree char *path = NULL;
    if (!follow_link(link, &path, error))
        return NULL;
    Index *index = path ? index_open(path, NULL, error) : index_create(NULL, error);
    if (index)
        index_begin_read(index);
    return index;
}

void catalog_remove(const char *state_dir, const char *core)
{
    g_autofree char *link = catalog_link_path(state_dir, core);
    g_autofree char *path = realpath(link, NULL);
    unlink(link);
    if (path)
        remove_files(path);
}

bool catalog_replace(const char *state_dir, const char *core, const char *spare, const char *keeper,
                     GError **error)
{
    g_autofree char *live_link = catalog_link_path(state_dir, core);
    g_autofree char *spare_link = catalog_link_path(state_dir, spare);
    g_autofree char *kept_link = catalog_link_path(state_dir, keeper);
    catalog_remove(state_dir, keeper);
    if (renameat2(AT_FDCWD, spare_link, AT_FDCWD, live_link, RENAME_EXCHANGE) != 0)
        return fail_on_file("replace", live_link, error);
    if (rename(spare_link, kept_link) != 0)
        return fail_on_file("make", kept_link, error);
    return sync_folder_of(live_link, error);
}
