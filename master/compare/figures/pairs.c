#include "master/compare/figures/pairs.h"

#include "master/summary/read.h"

typedef struct {
    const char *kind;
    GPtrArray *pairs;
    GHashTable *by_name; /* those of this kind */
    const json_t *summary;
    int side;
    bool lacks_failed; /* some summary is too old to count the iterations that failed */
} matcher_t;

static void pair_free(void *pointer)
{
    pair_t *pair = pointer;
    g_free(pair->name);
    json_decref(pair->owned);
    g_array_unref(pair->entries[BEFORE]);
    g_array_unref(pair->entries[AFTER]);
    g_free(pair);
}

static pair_t *pair_named(matcher_t *self, const char *name)
{
    pair_t *pair = g_hash_table_lookup(self->by_name, name);
    if (pair)
        return pair;
    pair = g_new(pair_t, 1);
    *pair = (pair_t){.kind = self->kind, .name = g_strdup(name)};
    for (int side = 0; side < SIDES; side++)
        pair->entries[side] = g_array_new(FALSE, FALSE, sizeof(entry_t));
    g_ptr_array_add(self->pairs, pair);
    g_hash_table_insert(self->by_name, pair->name, pair);
    return pair;
}

static void add(matcher_t *self, const char *name, entry_t entry)
{
    entry.summary = self->summary;
    entry.timed = json_is_object(entry.latency) ? entry.timed : 0;
    entry.failures = MIN(entry.failures, entry.count);
    if (entry.count > 0)
        g_array_append_val(pair_named(self, name)->entries[self->side], entry);
}

/* Latency is as thresholds judge it: with what requests waited inside Throng, where any did. */
static entry_t entry_of(const json_t *row, double count, double failures)
{
    bool scheduled = summary_has(row, "scheduled_latency_ms");
    /* Older summaries do not say which of the interrupted hung. */
    double hung = summary_number(row, summary_has(row, "hung") ? "hung" : "interrupted");
    return (entry_t){
        .latency = json_object_get(row, scheduled ? "scheduled_latency_ms" : "latency_ms"),
        .own_latency = json_object_get(row, "latency_ms"),
        .histogram = json_object_get(row, scheduled ? "scheduled_histogram" : "histogram"),
        .blocks = json_object_get(row, "blocks"),
        .timed = count,
        .count = count + hung,
        .failures = failures + hung,
        .hung = hung,
        .is_scheduled = scheduled};
}

static void add_row(matcher_t *self, const json_t *row)
{
    g_autofree char *name = summary_row_name(row);
    add(self, name, entry_of(row, summary_number(row, "count"), summary_number(row, "failures")));
}

static void add_step(matcher_t *self, const json_t *step)
{
    g_autofree char *name =
        g_strdup_printf("%s: %s", summary_text(step, "class"), summary_text(step, "name"));
    double failed = summary_number(step, "failed");
    add(self, name, entry_of(step, summary_number(step, "passed") + failed, failed));
}

/* Its failures go with its duration. */
static void add_stream(matcher_t *self, const json_t *stream)
{
    static const char *const parts[][2] = {
        {"duration_ms", "duration"}, {"first_message_ms", "first message"}, {"gap_ms", "gap"}};
    g_autofree char *stream_name = summary_row_name(stream);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        const json_t *latency = json_object_get(stream, parts[i][0]);
        double timed = summary_number(latency, "count");
        g_autofree char *name = g_strdup_printf("%s (%s)", stream_name, parts[i][1]);
        add(self, name,
            (entry_t){.latency = latency,
                      .own_latency = latency,
                      .blocks = json_object_get(latency, "blocks"),
                      .timed = timed,
                      .count = i == 0 ? MAX(timed, summary_number(stream, "opened")) : timed,
                      .failures = i == 0 ? summary_number(stream, "failed") : 0});
    }
}

static void match_total(GPtrArray *pairs, json_t *const summaries[SIDES])
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    matcher_t self = {.kind = "total", .pairs = pairs, .by_name = by_name};
    pair_named(&self, "Total");
    for (self.side = 0; self.side < SIDES; self.side++) {
        for (size_t i = 0; (self.summary = json_array_get(summaries[self.side], i)); i++) {
            const json_t *row = json_object_get(self.summary, "total");
            add(&self, "Total",
                entry_of(row, summary_number(row, "count"), summary_number(row, "failures")));
        }
    }
}

static void match_list(GPtrArray *pairs, json_t *const summaries[SIDES], const char *kind,
                       void (*add_one)(matcher_t *, const json_t *))
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *key = g_strconcat(kind, "s", NULL);
    matcher_t self = {.kind = kind, .pairs = pairs, .by_name = by_name};
    size_t first = pairs->len;
    bool overflowed = false;
    for (self.side = 0; self.side < SIDES; self.side++) {
        for (size_t i = 0; (self.summary = json_array_get(summaries[self.side], i)); i++) {
            json_t *row;
            for (EACH_IN(row, self.summary, key)) {
                add_one(&self, row);
                overflowed |=
                    self.side == AFTER && g_str_equal(summary_text(row, "name"), "(other)");
            }
        }
    }
    for (size_t i = first; i < pairs->len; i++)
        ((pair_t *)pairs->pdata[i])->may_be_in_other = overflowed;
}

static void add_share(matcher_t *self, const char *name, double failures, double count,
                      json_t *blocks)
{
    add(self, name, (entry_t){.count = count, .failures = failures, .blocks = blocks});
    pair_t *pair = pair_named(self, name);
    pair->is_share = true;
    pair->owned = pair->owned ? pair->owned : json_array();
    json_array_append_new(pair->owned, blocks ? blocks : json_null());
}

/* Arrivals are dropped in bursts. The series has those of all groups, so it serves only for one. */
static json_t *arrival_blocks(const json_t *summary, double dropped)
{
    if (dropped != summary_number(json_object_get(summary, "iterations"), "dropped"))
        return NULL;
    json_t *blocks = json_array(), *point;
    for (EACH_IN(point, summary, "series")) {
        double lost = summary_number(point, "dropped");
        json_array_append_new(blocks,
                              json_pack("{sfsfsfsf}", "time_s", summary_number(point, "time_s"),
                                        "width_s", summary_number(point, "width_s"), "count",
                                        summary_number(point, "started") + lost, "failures", lost));
    }
    return blocks;
}

static double count_started(const json_t *iterations)
{
    return summary_number(iterations, "completed") + summary_number(iterations, "interrupted");
}

/* Each group has rows of its own, so that a small one is not lost among the others. */
static void add_iterations(matcher_t *self)
{
    json_t *group, *error;
    for (EACH_IN(group, self->summary, "groups")) {
        const json_t *iterations = json_object_get(group, "iterations");
        double started = count_started(iterations), dropped = summary_number(iterations, "dropped");
        g_autofree char *failed_in = g_strconcat("failed in ", summary_text(group, "name"), NULL);
        g_autofree char *dropped_in = g_strconcat("dropped in ", summary_text(group, "name"), NULL);
        if (!self->lacks_failed)
            add_share(self, failed_in, summary_number(iterations, "failed"), started, NULL);
        if (summary_flag(group, "open_model"))
            add_share(self, dropped_in, dropped, started + dropped,
                      arrival_blocks(self->summary, dropped));
    }
    if (!self->lacks_failed)
        return;
    double failed = 0;
    for (EACH_IN(error, self->summary, "errors"))
        if (g_str_equal(summary_text(error, "kind"), "user"))
            failed += summary_number(error, "count");
    add_share(self, "failed by u:fail", failed,
              count_started(json_object_get(self->summary, "iterations")), NULL);
}

static void add_checks(matcher_t *self)
{
    json_t *check;
    for (EACH_IN(check, self->summary, "checks")) {
        double failed = summary_number(check, "failed");
        add_share(self, summary_text(check, "label"), failed,
                  summary_number(check, "passed") + failed, NULL);
    }
}

static bool any_lacks_failed(json_t *const summaries[SIDES])
{
    const json_t *summary;
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; (summary = json_array_get(summaries[side], i)); i++)
            if (!summary_has(json_object_get(summary, "iterations"), "failed"))
                return true;
    return false;
}

/* A check on one side only may have moved to another line, or be in a summary that lists none.
 * Its request or stream is judged all the same. */
static bool is_worth_a_row(const pair_t *pair)
{
    entry_t before = pair_sum(pair, BEFORE), after = pair_sum(pair, AFTER);
    return before.failures + after.failures > 0 && after.count > 0 &&
           (before.count > 0 || !g_str_equal(pair->kind, "check"));
}

static void match_shares(GPtrArray *pairs, json_t *const summaries[SIDES], const char *kind,
                         void (*add_all)(matcher_t *))
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    matcher_t self = {.kind = kind,
                      .pairs = pairs,
                      .by_name = by_name,
                      .lacks_failed = any_lacks_failed(summaries)};
    guint first = pairs->len;
    for (self.side = 0; self.side < SIDES; self.side++)
        for (size_t i = 0; (self.summary = json_array_get(summaries[self.side], i)); i++)
            add_all(&self);
    for (guint i = pairs->len; i-- > first;)
        if (!is_worth_a_row(pairs->pdata[i]))
            g_ptr_array_remove_index(pairs, i);
}

GPtrArray *pairs_match(json_t *const summaries[SIDES])
{
    GPtrArray *pairs = g_ptr_array_new_with_free_func(pair_free);
    match_total(pairs, summaries);
    match_list(pairs, summaries, "request", add_row);
    match_list(pairs, summaries, "transaction", add_row);
    match_list(pairs, summaries, "step", add_step);
    match_list(pairs, summaries, "timer", add_row);
    match_list(pairs, summaries, "stream", add_stream);
    match_shares(pairs, summaries, "iterations", add_iterations);
    match_shares(pairs, summaries, "check", add_checks);
    return pairs;
}

entry_t pair_sum(const pair_t *self, int side)
{
    entry_t sum = {0};
    for (size_t i = 0; i < self->entries[side]->len; i++) {
        const entry_t *entry = pair_entry(self, side, i);
        sum.timed += entry->timed;
        sum.count += entry->count;
        sum.failures += entry->failures;
        sum.hung += entry->hung;
        sum.is_scheduled |= entry->is_scheduled;
    }
    return sum;
}
