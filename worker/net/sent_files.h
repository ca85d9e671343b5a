/* Copies, in the kernel's own pages, of files that are sent again and again. A socket takes those
 * pages as they are, which saves two thirds of the cost of an upload. Zeroed, it is empty. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "common/base/view.h"

typedef struct {
    GArray *files; /* NULL until `fd` is open */
    int fd;
    size_t size;
} sent_files_t;

void sent_files_clear(sent_files_t *self);

/* The bytes must stay as they are, and where they are, until it is cleared. Short files, and those
 * past a limit on the whole, are left out. */
void sent_files_add(sent_files_t *self, view_t bytes);

/* As send, for any bytes. */
ssize_t sent_files_send(const sent_files_t *self, int socket, view_t bytes);
