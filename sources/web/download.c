#include "sources/web/download.h"

#include <errno.h>

#include "base/limits.h"
#include "base/scratch.h"
#include "base/secret.h"
#include "sources/files/bytes.h"

#define STEP_BYTES (16 * KIB)
#define MEMORY_BYTES (128 * KIB)

void download_clear(Download *download)
{
    buffer_clear(&download->bytes);
    g_clear_pointer(&download->file, fclose);
    download->read_bytes = 0;
}

static bool fail_on_disk(GError **error)
{
    return error_set(error, ERROR_FAILED,
                     "cannot keep a download in %s: %s; set TMPDIR to a folder with room",
                     g_get_tmp_dir(), g_strerror(errno));
}

/* Not tmpfile(), which ignores TMPDIR. */
static FILE *open_scratch_file(void)
{
    int fd = scratch_open(g_get_tmp_dir());
    return fd < 0 ? NULL : fdopen(fd, "w+");
}

static bool move_to_disk(Download *download)
{
    Text bytes = buffer_text(&download->bytes);
    download->file = open_scratch_file();
    bool has_moved =
        download->file && fwrite(bytes.data, 1, bytes.length, download->file) == bytes.length;
    buffer_clear(&download->bytes);
    return has_moved;
}

static bool keep(Download *download, const char *bytes, size_t length, GError **error)
{
    if (!download->file && download->bytes.length + length < MEMORY_BYTES) {
        buffer_add(&download->bytes, bytes, length);
        return true;
    }
    return (download->file || move_to_disk(download) || fail_on_disk(error)) &&
           (fwrite(bytes, 1, length, download->file) == length || fail_on_disk(error));
}

bool download_fetch(Download *download, HttpClient *reply, GError **error)
{
    download_clear(download);
    char bytes[STEP_BYTES];
    ssize_t length;
    for (size_t total = 0; (length = http_read(reply, bytes, sizeof bytes, error)) > 0;) {
        total += (size_t)length;
        if (total > LIMIT_REQUEST_BYTES) {
            g_autofree char *url = secret_mask(http_url(reply));
            return error_set(error, ERROR_FAILED, "%s is over the limit of %zu MiB", url,
                             LIMIT_REQUEST_BYTES / MIB);
        }
        if (!keep(download, bytes, (size_t)length, error))
            return false;
    }
    return length == 0 &&
           (!download->file || fseek(download->file, 0, SEEK_SET) == 0 || fail_on_disk(error));
}

ssize_t download_read(Download *download, void *bytes, size_t capacity, GError **error)
{
    if (download->read_bytes < download->bytes.length) {
        Text unread = {download->bytes.data + download->read_bytes,
                       download->bytes.length - download->read_bytes};
        ssize_t length = bytes_take(&unread, bytes, capacity);
        download->read_bytes += (size_t)length;
        return length;
    }
    size_t length = download->file ? fread(bytes, 1, capacity, download->file) : 0;
    if (download->file && ferror(download->file)) {
        fail_on_disk(error);
        return -1;
    }
    if (length == 0)
        download_clear(download);
    return (ssize_t)length;
}
