#include "common/base/redact/redact.h"

#include "common/base/redact/env_values.h"
#include "common/base/redact/named_values.h"
#include "common/base/redact/unescape.h"

#define HIDDEN "***"

/* As in JSON that quotes a URL which has another in its query. */
enum { MAX_ESCAPE_LEVELS = 3 };

static GMutex lock;
static env_values_t *env_values;
static _Thread_local env_values_t *thread_values;
static _Thread_local bool thread_has_own;

void redact_use_env(const GPtrArray *env)
{
    if (thread_has_own)
        return;
    env_values_t *values = env_values_new(env);
    g_mutex_lock(&lock);
    env_values_destroy(&env_values);
    env_values = values;
    g_mutex_unlock(&lock);
}

void redact_set_thread_env(const GPtrArray *env)
{
    env_values_destroy(&thread_values);
    thread_values = env ? env_values_new(env) : NULL;
    thread_has_own = env != NULL;
}

static env_values_t *values_in_force(void)
{
    return thread_has_own ? thread_values : env_values;
}

static void find(text_kind_t kind, view_t text, int levels, GArray **spans)
{
    if (values_in_force())
        env_values_find(values_in_force(), text, spans);
    named_values_find(kind, text, spans);
    unescaped_t inner;
    if (levels == 0 || !unescaped_init(&inner, text))
        return;
    guint first = *spans ? (*spans)->len : 0;
    find(kind, (view_t){inner.text->str, inner.text->len}, levels - 1, spans);
    for (guint i = first; *spans && i < (*spans)->len; i++) {
        span_t *span = &g_array_index(*spans, span_t, i);
        *span = (span_t){inner.origins[span->start], inner.origins[span->end], span->shown};
    }
    unescaped_clear(&inner);
}

/* Of those that start together the longest comes first, and then one that has a key to show. */
static gint in_order(gconstpointer first, gconstpointer second)
{
    const span_t *a = first, *b = second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return !a->shown - !b->shown;
}

/* Secrets are sought past `length`, so that one which the cut would split is still recognised. */
static GString *hide(text_kind_t kind, view_t text, size_t length)
{
    if (text.length == 0)
        return NULL;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_autoptr(GArray) spans = NULL;
    find(kind, text, MAX_ESCAPE_LEVELS, &spans);
    if (!spans)
        return NULL;
    g_array_sort(spans, in_order);
    GString *out = g_string_sized_new(length);
    size_t done = 0;
    for (guint i = 0; i < spans->len; i++) {
        const span_t *span = &g_array_index(spans, span_t, i);
        if (span->end <= done || span->start >= length)
            continue;
        if (span->start > done)
            g_string_append_len(out, text.data + done, (gssize)(span->start - done));
        if (span->shown || span->start >= done)
            g_string_append(out, span->shown ? span->shown : HIDDEN);
        done = span->end;
    }
    return done < length ? g_string_append_len(out, text.data + done, (gssize)(length - done))
                         : out;
}

static char *hide_or_copy(text_kind_t kind, view_t text, size_t length)
{
    GString *hidden = hide(kind, text, length);
    return hidden ? g_string_free(hidden, FALSE) : g_strndup(length > 0 ? text.data : "", length);
}

GString *redact_if_secret(view_t text)
{
    return hide(IN_MESSAGE, text, text.length);
}

char *redact_message(view_t text)
{
    return hide_or_copy(IN_MESSAGE, text, text.length);
}

char *redact_http(view_t text)
{
    return hide_or_copy(IN_HTTP, text, text.length);
}

char *redact_excerpt(view_t text, size_t length)
{
    length = MIN(length, text.length);
    text.length = MIN(text.length, length + REDACT_MARGIN);
    return hide_or_copy(IN_HTTP, text, length);
}
