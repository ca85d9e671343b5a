#include "worker/control/file_cache.h"

#include "proto/file_transfer.h"

struct file_cache {
    GHashTable *files; /* hash -> GBytes, or NULL while it is missing */
    size_t missing;
    int64_t bytes;
    file_transfer_t transfer;
};

static GHashTable *new_files(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
}

file_cache_t *file_cache_new(void)
{
    file_cache_t *self = g_new0(file_cache_t, 1);
    self->files = new_files();
    return self;
}

void file_cache_destroy(file_cache_t **self)
{
    if (!*self)
        return;
    g_hash_table_unref((*self)->files);
    file_transfer_clear(&(*self)->transfer);
    g_clear_pointer(self, g_free);
}

char **file_cache_keep_only(file_cache_t *self, char *const *hashes)
{
    g_autoptr(GHashTable) previous = self->files;
    g_autoptr(GStrvBuilder) missing = g_strv_builder_new();
    file_transfer_clear(&self->transfer);
    *self = (file_cache_t){.files = new_files()};
    for (; *hashes; hashes++) {
        GBytes *content = g_hash_table_lookup(previous, *hashes);
        if (!g_hash_table_insert(self->files, g_strdup(*hashes),
                                 content ? g_bytes_ref(content) : NULL))
            continue;
        self->bytes += content ? (int64_t)g_bytes_get_size(content) : 0;
        self->missing += !content;
        if (!content)
            g_strv_builder_add(missing, *hashes);
    }
    return g_strv_builder_end(missing);
}

bool file_cache_add(file_cache_t *self, const message_file_t *chunk, GError **error)
{
    void *present;
    if (!g_hash_table_lookup_extended(self->files, chunk->key, NULL, &present) || present)
        return error_set(error, "the master sent a file that was not asked for");
    GBytes *whole = NULL;
    if (!file_transfer_add(&self->transfer, chunk, BUNDLE_MAX_BYTES - self->bytes, &whole, error))
        return false;
    if (whole) {
        g_hash_table_insert(self->files, g_strdup(chunk->key), whole);
        self->bytes += (int64_t)g_bytes_get_size(whole);
        self->missing--;
    }
    return true;
}

bool file_cache_is_complete(const file_cache_t *self)
{
    return self->missing == 0;
}

static bool fill(const file_cache_t *self, bundle_t *bundle, char *const *names,
                 char *const *hashes, GError **error)
{
    for (size_t i = 0; names[i] || hashes[i] || i == 0; i++) {
        if (!names[i] || !hashes[i])
            return error_set(error, "the master's list of files is malformed");
        if (!bundle_add(bundle, names[i], g_hash_table_lookup(self->files, hashes[i]), error))
            return false;
    }
    return true;
}

bundle_t *file_cache_bundle(const file_cache_t *self, char *const *names, char *const *hashes,
                            GError **error)
{
    bundle_t *bundle = bundle_new();
    if (!fill(self, bundle, names, hashes, error))
        bundle_destroy(&bundle);
    return bundle;
}
