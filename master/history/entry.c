#include "master/history/entry.h"

#include <glib.h>

/* A copy of those keys, each null if it is missing; or null if there is no object. */
static json_t *pick(const json_t *object, const char *keys)
{
    if (!json_is_object(object))
        return json_null();
    json_t *part = json_object();
    g_auto(GStrv) names = g_strsplit(keys, " ", 0);
    for (char **name = names; *name; name++) {
        const json_t *value = json_object_get(object, *name);
        json_object_set_new(part, *name, value ? json_deep_copy(value) : json_null());
    }
    return part;
}

json_t *history_entry_of(const json_t *summary)
{
    static const char *const parts[][2] = {
        {"scenario", "name hash"},
        {"settings", "host rate"},
        {"users", "peak"},
        {"total", "count failures rps latency_ms scheduled_latency_ms"},
        {"capacity", "of outcome lower upper"},
    };
    json_t *entry =
        pick(summary, "run_id started_at labels complete ended ended_early verdict duration_s");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        json_object_set_new(entry, parts[i][0],
                            pick(json_object_get(summary, parts[i][0]), parts[i][1]));
    return entry;
}
