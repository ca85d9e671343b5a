#include "proto/file_transfer.h"

#include "common/base/lendable.h"

message_file_t file_transfer_chunk(const char *key, GBytes *content, size_t *sent, size_t most)
{
    size_t size = g_bytes_get_size(content), length = MIN(size - *sent, most);
    *sent += length;
    return (message_file_t){g_strdup(key), g_bytes_new_from_bytes(content, *sent - length, length),
                            (int64_t)size};
}

bool file_transfer_add(file_transfer_t *self, const message_file_t *chunk, int64_t room,
                       GBytes **whole, GError **error)
{
    if (g_strcmp0(self->key, chunk->key) != 0) {
        file_transfer_clear(self);
        if (chunk->size < 0 || chunk->size > room)
            return error_set(error, "%s is too large for a scenario's files", chunk->key);
        self->key = g_strdup(chunk->key);
        self->size = (size_t)chunk->size;
        self->bytes = g_malloc(self->size + 1);
    }
    size_t length;
    const void *bytes = g_bytes_get_data(chunk->bytes, &length);
    if (length > self->size - self->received) {
        file_transfer_clear(self);
        return error_set(error, "%s is longer than was announced", chunk->key);
    }
    if (length > 0)
        memcpy(self->bytes + self->received, bytes, length);
    self->received += length;
    if (self->received == self->size) {
        *whole = lendable_new_take(g_steal_pointer(&self->bytes), self->size);
        file_transfer_clear(self);
    }
    return true;
}

void file_transfer_clear(file_transfer_t *self)
{
    g_free(self->key);
    g_free(self->bytes);
    *self = (file_transfer_t){0};
}
