/* Cuts a file into chunks, and puts it back together. */
#pragma once

#include "proto/message.h"

/* The next chunk of at most `most` bytes, for a message to own. Advances *sent. */
message_file_t file_transfer_chunk(const char *key, GBytes *content, size_t *sent, size_t most);

/* Zero it to begin with. */
typedef struct {
    char *key, *bytes;
    size_t received, size;
} file_transfer_t;

/* Sets *whole, which the caller then owns, once the last chunk is in. Fails if a chunk does not
 * fit the file, or the file is larger than `room`. */
bool file_transfer_add(file_transfer_t *self, const message_file_t *chunk, int64_t room,
                       GBytes **whole, GError **error);
void file_transfer_clear(file_transfer_t *self);
