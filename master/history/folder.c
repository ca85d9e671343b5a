#include "master/history/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "master/history/entry.h"
#include "master/summary/file.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

#define SUMMARY_NAME "summary.json"
#define CACHE_NAME "cache.json"
/* Whole numbers up to here pass through JavaScript unchanged. */
#define MAX_ID 9007199254740991

/* A cache with another version is made again, so raise it when an entry's keys change. */
enum { CACHE_VERSION = 1, PRIVATE_FOLDER = 0700, PRIVATE_FILE = 0600 };

bool history_parse_id(const char *text, int64_t *id, GError **error)
{
    guint64 number = 0;
    bool valid = *text != '0' && g_ascii_string_to_unsigned(text, 10, 1, MAX_ID, &number, NULL);
    *id = (int64_t)number;
    return valid || error_set(error, "a run's id is a number, as `throng ctl runs` lists them");
}

static char *path_of(const char *directory, int64_t id, const char *name)
{
    return g_strdup_printf("%s/%" PRId64 "/%s", directory, id, name);
}

bool history_folder_open(const char *directory, GError **error)
{
    return (g_mkdir_with_parents(directory, PRIVATE_FOLDER) == 0 &&
            access(directory, R_OK | W_OK | X_OK) == 0) ||
           error_set(error, "cannot keep runs in %s: %s", directory, g_strerror(errno));
}

int history_folder_claim(const char *directory, int64_t id)
{
    g_autofree char *folder = path_of(directory, id, "");
    bool made =
        g_mkdir_with_parents(directory, PRIVATE_FOLDER) == 0 && mkdir(folder, PRIVATE_FOLDER) == 0;
    return made ? 0 : errno;
}

bool history_folder_release(const char *directory, int64_t id)
{
    g_autofree char *folder = path_of(directory, id, "");
    return rmdir(folder) == 0;
}

/* Changes whenever the file does. */
static char *stamp_of(const struct stat *file)
{
    return g_strdup_printf("%d %jd %jd.%09ld", CACHE_VERSION, (intmax_t)file->st_size,
                           (intmax_t)file->st_mtim.tv_sec, file->st_mtim.tv_nsec);
}

/* Without it a listing is only slower, so it is written in place and may fail. */
static void write_cache(const char *directory, int64_t id, const struct stat *summary,
                        const json_t *entry)
{
    g_autofree char *path = path_of(directory, id, CACHE_NAME), *stamp = stamp_of(summary);
    json_auto_t *cache = json_pack("{ss sO}", "stamp", stamp, "entry", entry);
    g_autofree char *text = json_dumps(cache, JSON_COMPACT | JSON_REAL_PRECISION(15));
    g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, PRIVATE_FILE, NULL);
}

static json_t *read_cache(const char *directory, int64_t id, const struct stat *summary)
{
    g_autofree char *path = path_of(directory, id, CACHE_NAME), *stamp = stamp_of(summary);
    g_autofree char *text = NULL;
    json_auto_t *cache =
        g_file_get_contents(path, &text, NULL, NULL) ? json_loads(text, 0, NULL) : NULL;
    json_t *entry = json_object_get(cache, "entry");
    bool fits = g_str_equal(summary_text(cache, "stamp"), stamp) && json_is_object(entry);
    return fits ? json_incref(entry) : NULL;
}

bool history_folder_write(const char *directory, int64_t id, const GString *summary,
                          const json_t *entry, GError **error)
{
    g_autofree char *path = path_of(directory, id, SUMMARY_NAME);
    g_autoptr(GError) failure = NULL;
    if (!g_file_set_contents_full(path, summary->str, (gssize)summary->len,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                  PRIVATE_FILE, &failure)) {
        /* The rest of GLib's message names a temporary file. */
        const char *cause = g_strrstr(failure->message, ": ");
        return error_set(error, "cannot write %s%s", path, cause ? cause : "");
    }
    struct stat file;
    if (stat(path, &file) == 0)
        write_cache(directory, id, &file, entry);
    return true;
}

static bool is_missing(int cause)
{
    return cause == ENOENT || cause == ENOTDIR;
}

json_t *history_folder_read(const char *directory, int64_t id, GError **error)
{
    g_autofree char *path = path_of(directory, id, SUMMARY_NAME);
    struct stat file;
    int cause = stat(path, &file) == 0 ? 0 : errno;
    if (is_missing(cause)) {
        error_set(error, "there is no run %" PRId64 " in %s", id, directory);
        return NULL;
    }
    /* Reading a pipe would never end. */
    if (cause == 0 && !S_ISREG(file.st_mode)) {
        error_set(error, "%s: not a file", path);
        return NULL;
    }
    json_t *summary = summary_file_load(path, error);
    if (!summary) {
        g_autofree char *cache = path_of(directory, id, CACHE_NAME);
        unlink(cache);
    }
    return summary;
}

/* NULL with no error if the run has yet to be saved. */
static json_t *read_entry(const char *directory, int64_t id, GError **error)
{
    g_autofree char *path = path_of(directory, id, SUMMARY_NAME);
    struct stat file = {0};
    if (stat(path, &file) != 0 && is_missing(errno))
        return NULL;
    json_t *entry = read_cache(directory, id, &file);
    json_auto_t *summary = entry ? NULL : history_folder_read(directory, id, error);
    if (summary)
        write_cache(directory, id, &file, entry = history_entry_of(summary));
    /* A summary that was copied in goes by its folder's name. */
    json_object_set_new(entry, "run_id", json_integer(id));
    return entry;
}

void history_folder_list(const char *directory, GPtrArray *entries, json_t *problems)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) folder = g_dir_open(directory, 0, &error);
    if (!folder && error->code != G_FILE_ERROR_NOENT)
        json_array_append_new(problems, value_text_or_null(error->message));
    for (const char *name; folder && (name = g_dir_read_name(folder)); g_clear_error(&error)) {
        int64_t id;
        json_t *entry =
            history_parse_id(name, &id, NULL) ? read_entry(directory, id, &error) : NULL;
        if (entry)
            g_ptr_array_add(entries, entry);
        else if (error)
            json_array_append_new(problems, value_text_or_null(error->message));
    }
}
