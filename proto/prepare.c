#include "proto/prepare.h"

#include "proto/file_transfer.h"

message_t *prepare_order_new(const bundle_t *bundle, char **settings, int64_t workers, bool samples)
{
    size_t files = bundle_count(bundle);
    message_t *order = message_new(MESSAGE_PREPARE);
    message_prepare_t *prepare = &order->prepare;
    message_set_texts(&prepare->names, g_new0(char *, files + 1));
    message_set_texts(&prepare->hashes, g_new0(char *, files + 1));
    for (size_t i = 0; i < files; i++) {
        prepare->names[i] = g_strdup(bundle_file(bundle, i)->name);
        prepare->hashes[i] = g_strdup(bundle_file(bundle, i)->hash);
    }
    message_set_texts(&prepare->settings, g_strdupv(settings));
    prepare->workers = workers;
    prepare->samples = samples;
    return order;
}

static void send_file(const bundle_file_t *file, message_sink_t orders)
{
    size_t size = g_bytes_get_size(file->content), sent = 0;
    do {
        message_t *chunk = message_new(MESSAGE_FILE);
        chunk->file = file_transfer_chunk(file->hash, file->content, &sent, MESSAGE_FILE_CHUNK);
        message_send(orders, chunk);
    } while (sent < size);
}

void prepare_send_files(const bundle_t *bundle, char *const *hashes, message_sink_t orders)
{
    g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *hashes; hashes++)
        g_hash_table_add(needed, *hashes);
    for (size_t i = 0; i < bundle_count(bundle); i++) {
        if (g_hash_table_remove(needed, bundle_file(bundle, i)->hash))
            send_file(bundle_file(bundle, i), orders);
    }
}
