#include "master/history/store.h"

#include <errno.h>
#include <inttypes.h>

#include "common/base/log.h"
#include "master/history/entry.h"
#include "master/history/folder.h"
#include "master/summary/file.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

typedef struct {
    int64_t id;
    GString *text;
    json_t *entry;
} unsaved_t;

struct history_store {
    char *directory;
    size_t memory;
    GHashTable *claimed; /* the ids whose folders this master made */
    int64_t reserved;    /* the latest id, whose run may never have begun */
    GQueue unsaved;      /* oldest first */
    char *failure;       /* of the latest write that failed */
};

history_store_t *history_store_new(const char *directory, size_t memory)
{
    history_store_t *self = g_new(history_store_t, 1);
    *self = (history_store_t){.directory = g_strdup(directory),
                              .memory = memory,
                              .claimed =
                                  g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL)};
    return self;
}

static void forget(history_store_t *self, unsaved_t *run)
{
    g_queue_remove(&self->unsaved, run);
    g_string_free(run->text, true);
    json_decref(run->entry);
    g_free(run);
}

static void give_up_oldest(history_store_t *self)
{
    unsaved_t *run = g_queue_peek_head(&self->unsaved);
    log_warning("run %" PRId64 " is no longer kept: %s", run->id, self->failure);
    forget(self, run);
}

static void release_unused(history_store_t *self)
{
    if (g_hash_table_contains(self->claimed, &self->reserved) &&
        history_folder_release(self->directory, self->reserved))
        g_hash_table_remove(self->claimed, &self->reserved);
}

void history_store_destroy(history_store_t **self)
{
    history_store_t *store = g_steal_pointer(self);
    if (!store)
        return;
    history_store_retry(store);
    while (store->unsaved.length > 0)
        give_up_oldest(store);
    release_unused(store);
    g_hash_table_unref(store->claimed);
    g_free(store->directory);
    g_free(store->failure);
    g_free(store);
}

static int claim(history_store_t *self, int64_t id)
{
    int cause = history_folder_claim(self->directory, id);
    if (cause == 0)
        g_hash_table_add(self->claimed, g_memdup2(&id, sizeof id));
    return cause;
}

int64_t history_store_reserve(history_store_t *self, int64_t least)
{
    release_unused(self);
    for (self->reserved = least; claim(self, self->reserved) == EEXIST;)
        self->reserved++;
    return self->reserved;
}

/* The folder is claimed again, in case that failed before or it has been deleted. */
static bool write_run(history_store_t *self, const unsaved_t *run, GError **error)
{
    int cause = claim(self, run->id);
    if (cause != 0 && !(cause == EEXIST && g_hash_table_contains(self->claimed, &run->id)))
        return error_set(error, "cannot make %s/%" PRId64 ": %s", self->directory, run->id,
                         g_strerror(cause));
    return history_folder_write(self->directory, run->id, run->text, run->entry, error);
}

static bool save(history_store_t *self, unsaved_t *run)
{
    g_autoptr(GError) error = NULL;
    if (write_run(self, run, &error)) {
        forget(self, run);
        return true;
    }
    g_free(self->failure);
    self->failure = g_strdup(error->message);
    return false;
}

static unsaved_t *find_unsaved(const history_store_t *self, int64_t id)
{
    for (GList *link = self->unsaved.head; link; link = link->next) {
        if (((unsaved_t *)link->data)->id == id)
            return link->data;
    }
    return NULL;
}

static size_t memory_in_use(const history_store_t *self)
{
    size_t bytes = 0;
    for (GList *link = self->unsaved.head; link; link = link->next)
        bytes += ((unsaved_t *)link->data)->text->len;
    return bytes;
}

void history_store_put(history_store_t *self, const json_t *summary)
{
    int64_t id = summary_count(summary, "run_id");
    unsaved_t *earlier = find_unsaved(self, id), *run = g_new(unsaved_t, 1);
    bool warned = earlier != NULL;
    if (earlier)
        forget(self, earlier);
    *run = (unsaved_t){id, summary_file_text(summary), history_entry_of(summary)};
    g_queue_push_tail(&self->unsaved, run);
    if (!save(self, run) && !warned)
        log_warning("%s; run %" PRId64 " is kept in memory until it can be written", self->failure,
                    id);
    while (self->unsaved.length > 1 && memory_in_use(self) > self->memory)
        give_up_oldest(self);
}

void history_store_retry(history_store_t *self)
{
    for (GList *link = self->unsaved.head, *next; link; link = next) {
        next = link->next;
        int64_t id = ((unsaved_t *)link->data)->id;
        if (save(self, link->data))
            log_info("run %" PRId64 " has now been written to %s", id, self->directory);
    }
}

char *history_store_trouble(const history_store_t *self)
{
    guint count = self->unsaved.length;
    if (count == 0)
        return NULL;
    return g_strdup_printf("%u run%s only in the master's memory: %s", count,
                           count == 1 ? " is" : "s are", self->failure);
}

json_t *history_store_get(history_store_t *self, int64_t id, GError **error)
{
    const unsaved_t *run = find_unsaved(self, id);
    json_t *summary = run ? json_loadb(run->text->str, run->text->len, 0, NULL) : NULL;
    return summary ? summary : history_folder_read(self->directory, id, error);
}

static int newest_first(const void *a, const void *b)
{
    int64_t first = summary_count(*(json_t *const *)a, "run_id");
    int64_t second = summary_count(*(json_t *const *)b, "run_id");
    return (first < second) - (first > second);
}

json_t *history_store_list(history_store_t *self)
{
    history_store_retry(self);
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (GList *link = self->unsaved.head; link; link = link->next)
        g_ptr_array_add(entries, json_deep_copy(((unsaved_t *)link->data)->entry));
    json_t *runs = json_array(), *skipped = json_array();
    history_folder_list(self->directory, entries, skipped);

    /* The sort is stable, so a run in memory comes before its older self on disk. */
    g_ptr_array_sort(entries, newest_first);
    int64_t previous = 0;
    for (guint i = 0; i < entries->len; i++) {
        json_auto_t *entry = entries->pdata[i];
        int64_t id = summary_count(entry, "run_id");
        json_object_set_new(entry, "saved", json_boolean(!find_unsaved(self, id)));
        if (id != previous)
            json_array_append(runs, entry);
        previous = id;
    }
    g_autofree char *trouble = history_store_trouble(self);
    return json_pack("{so so so so}", "directory", value_text_or_null(self->directory), "runs",
                     runs, "skipped", skipped, "trouble", value_text_or_null(trouble));
}
