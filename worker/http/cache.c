#include "worker/http/cache.h"

#include "worker/http/date.h"
#include "worker/http/headers.h"

enum { OK = 200, MOVED_PERMANENTLY = 301, NOT_MODIFIED = 304, PERMANENT_REDIRECT = 308 };
enum { FIRST_ERROR = 400, UNSTATED = -1 };

/* With no stated lifetime, a file is fresh for a tenth of the time since it was changed. */
enum { HEURISTIC_SHARE = 10 };

struct http_cache {
    GHashTable *entries; /* URL -> http_cached_t */
};

typedef struct {
    int64_t max_age, age, date;
    bool no_store, no_cache;
    view_t expires, etag, last_modified;
} rules_t;

static int64_t read_seconds(view_t text)
{
    int64_t seconds = 0;
    for (size_t i = text.length > 0 && text.data[0] == '"';
         i < text.length && g_ascii_isdigit(text.data[i]); i++)
        seconds = MIN(10 * seconds + (text.data[i] - '0'), INT32_MAX);
    return seconds;
}

static void read_directives(rules_t *rules, view_t list)
{
    while (list.length > 0) {
        view_t value = http_text_trim(http_text_cut(&list, ','));
        view_t name = http_text_cut(&value, '=');
        rules->no_store |= http_text_is(name, "no-store");
        rules->no_cache |= http_text_is(name, "no-cache") && value.length == 0;
        if (http_text_is(name, "max-age"))
            rules->max_age = read_seconds(value);
    }
}

static rules_t read_rules(view_t head, double now)
{
    rules_t rules = {.max_age = UNSTATED, .date = (int64_t)now};
    for (http_header_t header; http_head_next(&head, &header);) {
        if (memchr(header.value.data, '\n', header.value.length) ||
            memchr(header.value.data, '\r', header.value.length))
            continue; /* it could not be sent back */
        if (http_text_is(header.name, "cache-control") || http_text_is(header.name, "pragma"))
            read_directives(&rules, header.value);
        else if (http_text_is(header.name, "vary"))
            rules.no_store |= http_text_is(header.value, "*");
        else if (http_text_is(header.name, "age"))
            rules.age = read_seconds(header.value);
        else if (http_text_is(header.name, "date"))
            http_date_parse(header.value, &rules.date);
        else if (http_text_is(header.name, "expires"))
            rules.expires = header.value;
        else if (http_text_is(header.name, "etag"))
            rules.etag = header.value;
        else if (http_text_is(header.name, "last-modified"))
            rules.last_modified = header.value;
    }
    return rules;
}

static int64_t find_lifetime(const rules_t *rules, int status, int64_t before)
{
    int64_t date = 0;
    if (rules->no_cache)
        return 0;
    if (rules->max_age != UNSTATED)
        return rules->max_age;
    if (rules->expires.data)
        return http_date_parse(rules->expires, &date) ? date - rules->date : 0;
    if (status == NOT_MODIFIED)
        return before;
    if (status == MOVED_PERMANENTLY || status == PERMANENT_REDIRECT)
        return INT32_MAX;
    return status == OK && http_date_parse(rules->last_modified, &date)
               ? (rules->date - date) / HEURISTIC_SHARE
               : 0;
}

static void entry_free(void *entry)
{
    http_cached_t *self = entry;
    g_free(self->etag);
    g_free(self->last_modified);
    g_strfreev(self->links);
    g_free(self);
}

const http_cached_t *http_cache_find(const http_cache_t *self, const char *url)
{
    return self ? g_hash_table_lookup(self->entries, url) : NULL;
}

static http_cached_t *add_entry(http_cache_t *self, const char *url, const rules_t *rules,
                                char **links)
{
    http_cached_t *entry = g_new0(http_cached_t, 1);
    entry->etag = g_strndup(rules->etag.data, rules->etag.length);
    entry->last_modified = g_strndup(rules->last_modified.data, rules->last_modified.length);
    entry->links = g_strdupv(links);
    g_hash_table_insert(self->entries, g_strdup(url), entry);
    return entry;
}

void http_cache_store(http_cache_t **self, const char *url, int status, view_t head, char **links,
                      double now)
{
    if (!*self) {
        *self = g_new(http_cache_t, 1);
        (*self)->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    }
    GHashTable *entries = (*self)->entries;
    rules_t rules = read_rules(head, now);
    if (status != NOT_MODIFIED || rules.no_store)
        g_hash_table_remove(entries, url);
    http_cached_t *entry = g_hash_table_lookup(entries, url);
    int64_t lifetime = find_lifetime(&rules, status, entry ? entry->lifetime : 0);
    bool is_of_use = lifetime > 0 || rules.etag.data || rules.last_modified.data;
    if (is_of_use && !rules.no_store && status != NOT_MODIFIED && status < FIRST_ERROR &&
        g_hash_table_size(entries) < HTTP_MAX_CACHED)
        entry = add_entry(*self, url, &rules, links);
    if (entry) {
        entry->lifetime = lifetime;
        entry->fresh_until = lifetime > rules.age ? now + (double)(lifetime - rules.age) : 0;
    }
}

void http_cache_destroy(http_cache_t **self)
{
    if (*self)
        g_hash_table_unref((*self)->entries);
    g_clear_pointer(self, g_free);
}
