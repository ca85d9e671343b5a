#include "common/plan/bundle.h"

#include <errno.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include "common/base/lendable.h"
#include "common/base/units.h"
#include "common/plan/foreign.h"

struct bundle {
    GPtrArray *files;
    GHashTable *by_name;
    char *directory; /* NULL unless the bundle reads from disk */
    int64_t bytes;
};

static void file_free(void *data)
{
    bundle_file_t *file = data;
    g_free(file->name);
    g_free(file->hash);
    g_bytes_unref(file->content);
    g_free(file);
}

bundle_t *bundle_new(void)
{
    bundle_t *self = g_new0(bundle_t, 1);
    self->files = g_ptr_array_new_with_free_func(file_free);
    self->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return self;
}

void bundle_destroy(bundle_t **self)
{
    if (!*self)
        return;
    g_hash_table_unref((*self)->by_name);
    g_ptr_array_unref((*self)->files);
    g_free((*self)->directory);
    g_clear_pointer(self, g_free);
}

static const char *key_of(const char *name)
{
    while (g_str_has_prefix(name, "./") && name[2] != '/')
        name += 2;
    return name;
}

static bool check_room(const bundle_t *self, const char *name, int64_t size, GError **error)
{
    if (self->files->len >= BUNDLE_MAX_FILES)
        return error_set(error, "cannot add %s: a scenario has at most %s files", name,
                         units_count(BUNDLE_MAX_FILES).text);
    if (size > BUNDLE_MAX_BYTES - self->bytes)
        return error_set(error, "cannot add %s (%s): a scenario's files hold at most %s together",
                         name, units_bytes(size).text, units_bytes(BUNDLE_MAX_BYTES).text);
    return true;
}

/* OpenSSL's, because data files are large and it is several times faster than GLib's. */
static char *hash_of(GBytes *content)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256(g_bytes_get_data(content, NULL), g_bytes_get_size(content), digest);
    GString *hex = g_string_sized_new(2 * sizeof digest);
    for (size_t i = 0; i < sizeof digest; i++)
        g_string_append_printf(hex, "%02x", digest[i]);
    return g_string_free(hex, FALSE);
}

/* Takes over the hash. */
static void insert(bundle_t *self, const char *name, char *hash, GBytes *content)
{
    bundle_file_t *file = g_new(bundle_file_t, 1);
    *file = (bundle_file_t){g_strdup(name), hash, g_bytes_ref(content)};
    g_ptr_array_add(self->files, file);
    g_hash_table_insert(self->by_name, file->name, file);
    self->bytes += (int64_t)g_bytes_get_size(content);
}

bool bundle_add(bundle_t *self, const char *name, GBytes *content, GError **error)
{
    int64_t size = (int64_t)g_bytes_get_size(content);
    if (bundle_find(self, name))
        return error_set(error, "the scenario has two files named %s", name);
    if (!check_room(self, name, size, error))
        return false;
    insert(self, key_of(name), hash_of(content), content);
    return true;
}

bundle_t *bundle_copy(const bundle_t *original)
{
    bundle_t *self = bundle_new();
    self->directory = g_strdup(original->directory);
    for (size_t i = 0; i < bundle_count(original); i++) {
        const bundle_file_t *file = bundle_file(original, i);
        lendable_withdraw(file->content); /* the copy may go to another thread */
        insert(self, file->name, g_strdup(file->hash), file->content);
    }
    return self;
}

static bool add_from_disk(bundle_t *self, const char *name, const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, "cannot read %s: %s", path, g_strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, "cannot read %s: it is %s", path,
                         S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    char *data;
    size_t size;
    if (!check_room(self, name, status.st_size, error) ||
        !g_file_get_contents(path, &data, &size, error))
        return false;
    g_autoptr(GBytes) content = lendable_new_take(data, size);
    return bundle_add(self, name, content, error);
}

bundle_t *bundle_open(const char *path, GError **error)
{
    bundle_t *self = bundle_new();
    self->directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    if (!add_from_disk(self, name, path, error) ||
        !foreign_refuse(path, bundle_find(self, name), error))
        bundle_destroy(&self);
    return self;
}

GBytes *bundle_find(const bundle_t *self, const char *name)
{
    const bundle_file_t *file = g_hash_table_lookup(self->by_name, key_of(name));
    return file ? file->content : NULL;
}

static char *path_of(const bundle_t *self, const char *name)
{
    return g_path_is_absolute(name) ? g_strdup(name)
                                    : g_build_filename(self->directory, name, NULL);
}

bool bundle_came_from(const bundle_t *self, const char *path)
{
    struct stat asked, own;
    if (!self->directory || stat(path, &asked) != 0)
        return false;
    for (size_t i = 0; i < bundle_count(self); i++) {
        g_autofree char *source = path_of(self, bundle_file(self, i)->name);
        if (stat(source, &own) == 0 && own.st_dev == asked.st_dev && own.st_ino == asked.st_ino)
            return true;
    }
    return false;
}

GBytes *bundle_get(bundle_t *self, const char *name, GError **error)
{
    GBytes *content = bundle_find(self, name);
    if (content)
        return content;
    if (!self->directory) {
        error_set(error, "%s is not among the scenario's files", name);
        return NULL;
    }
    g_autofree char *path = path_of(self, name);
    return add_from_disk(self, name, key_of(path), error) ? bundle_find(self, name) : NULL;
}

const char *bundle_directory(const bundle_t *self)
{
    return self->directory;
}

size_t bundle_count(const bundle_t *self)
{
    return self->files->len;
}

const bundle_file_t *bundle_file(const bundle_t *self, size_t index)
{
    return self->files->pdata[index];
}

char *bundle_hash(const bundle_t *self)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (size_t i = 0; i < bundle_count(self); i++) {
        const bundle_file_t *file = bundle_file(self, i);
        g_checksum_update(sum, (const guchar *)file->name, (gssize)strlen(file->name) + 1);
        g_checksum_update(sum, (const guchar *)file->hash, -1);
    }
    return g_strdup(g_checksum_get_string(sum));
}
