/* Files that have no name, and so cannot outlive the process. */
#pragma once

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

/* Gives a descriptor for reading and writing, or -1 with errno set. */
static inline int scratch_open(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "scratch-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0)
        unlink(path);
    return fd;
}
