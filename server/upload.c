#include "server/upload.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/scratch.h"

struct Upload {
    int fd;
    size_t size_bytes;
    char *path;
    GMappedFile *mapping;
};

static bool fail(GError **error)
{
    return error_set(error, ERROR_FAILED, "cannot keep the request's body: %s", g_strerror(errno));
}

Upload *upload_new(const char *scratch_dir, bool is_small, GError **error)
{
    int fd = is_small ? memfd_create("upload", MFD_CLOEXEC) : scratch_open(scratch_dir);
    if (fd < 0) {
        fail(error);
        return NULL;
    }
    Upload *upload = g_new(Upload, 1);
    *upload = (Upload){.fd = fd, .path = g_strdup_printf("/proc/self/fd/%d", fd)};
    return upload;
}

void upload_free(Upload *upload)
{
    g_clear_pointer(&upload->mapping, g_mapped_file_unref);
    close(upload->fd);
    g_free(upload->path);
    g_free(upload);
}

bool upload_add(Upload *upload, Text bytes, GError **error)
{
    for (size_t done = 0; done < bytes.length;) {
        ssize_t written = write(upload->fd, bytes.data + done, bytes.length - done);
        if (written < 0)
            return fail(error);
        done += written;
    }
    upload->size_bytes += bytes.length;
    return true;
}

size_t upload_size_bytes(const Upload *upload)
{
    return upload->size_bytes;
}

bool upload_finish(Upload *upload, Text *bytes, const char **path, GError **error)
{
    upload->mapping = g_mapped_file_new_from_fd(upload->fd, false, error);
    if (!upload->mapping)
        return false;
    *bytes = (Text){g_mapped_file_get_contents(upload->mapping), upload->size_bytes};
    *path = upload->path;
    return true;
}
