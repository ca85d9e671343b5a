#include "worker/net/sent_files.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MIN_BYTES = 64 << 10, MAX_TOTAL_BYTES = 32 << 20 };

typedef struct {
    view_t bytes;
    off_t offset;
} file_t;

void sent_files_clear(sent_files_t *self)
{
    if (self->files) {
        close(self->fd);
        g_array_unref(self->files);
    }
    *self = (sent_files_t){0};
}

/* Where the copy of those bytes begins, or -1. */
static off_t find(const sent_files_t *self, view_t bytes)
{
    for (guint i = 0; self->files && i < self->files->len; i++) {
        const file_t *file = &g_array_index(self->files, file_t, i);
        size_t at = (uintptr_t)bytes.data - (uintptr_t)file->bytes.data;
        if (at < file->bytes.length && bytes.length <= file->bytes.length - at)
            return file->offset + (off_t)at;
    }
    return -1;
}

void sent_files_add(sent_files_t *self, view_t bytes)
{
    if (bytes.length < MIN_BYTES || self->size + bytes.length > MAX_TOTAL_BYTES ||
        find(self, bytes) >= 0)
        return;
    if (!self->files) {
        self->fd = memfd_create("uploads", MFD_CLOEXEC);
        if (self->fd < 0)
            return;
        self->files = g_array_new(FALSE, FALSE, sizeof(file_t));
    }
    file_t file = {bytes, (off_t)self->size};
    self->size += bytes.length;
    if (pwrite(self->fd, bytes.data, bytes.length, file.offset) == (ssize_t)bytes.length)
        g_array_append_val(self->files, file);
}

ssize_t sent_files_send(const sent_files_t *self, int socket, view_t bytes)
{
    off_t start = bytes.length < MIN_BYTES ? -1 : find(self, bytes), at = start;
    if (start < 0)
        return send(socket, bytes.data, bytes.length, MSG_NOSIGNAL);
    /* A signal can cut sendfile short, and only a full socket promises a later edge. */
    for (off_t end = start + (off_t)bytes.length; at < end;)
        if (sendfile(socket, self->fd, &at, (size_t)(end - at)) < 0 && errno != EINTR)
            return at > start && errno == EAGAIN ? at - start : -1;
    return at - start;
}
