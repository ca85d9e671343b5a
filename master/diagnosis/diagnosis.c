#include "master/diagnosis/diagnosis.h"

#include <math.h>

#include "master/diagnosis/findings/findings.h"
#include "master/diagnosis/words.h"
#include "master/summary/read.h"
#include "master/summary/values.h"

enum { MAX_CHANGES = 10 };

typedef enum { TARGET, GENERATOR, USER_CAP, FAILURES, NONE, UNKNOWN, LIMITS } limit_t;

static const struct {
    const char *key, *title;
} limits[LIMITS] = {
    [TARGET] = {"target", "The target is the limit"},
    [GENERATOR] = {"generator", "The generator is the limit"},
    [USER_CAP] = {"user_cap", "The cap on users is the limit"},
    [FAILURES] = {"failures", "Failures are the limit"},
    [NONE] = {"none", "Neither side is the limit"},
    [UNKNOWN] = {"unknown", "Cannot tell"},
};

typedef struct {
    limit_t limit;
    finding_fn *find;
    const char *next_step;
    enum {
        PLAIN,
        OF_SEARCH, /* it decides the run, whatever other groups met */
        OF_RUN,    /* it is the same for every group */
        TOO_EARLY  /* the group says nothing about the run, if another does */
    } scope;
} rule_t;

#define ADD_WORKERS "Add workers or cores, or lighten the script"
#define SEE_THEN "See what the target was doing at that time"
#define SEE_STUCK "See what the target is stuck on"
#define RUN_LONGER "Run for longer"
#define SEE_ERRORS "Start with the errors"

/* The first that finds something decides a group, and the earliest of those decides the run. */
static const rule_t rules[] = {
    {GENERATOR, found_search_at_generator, ADD_WORKERS, OF_SEARCH},
    {USER_CAP, found_search_at_user_cap, "Raise max_users (or -u)", OF_SEARCH},
    {FAILURES, found_search_at_failures, SEE_ERRORS, OF_SEARCH},
    {TARGET, found_search_saturated, "Search with a tighter threshold on latency", OF_SEARCH},
    {NONE, found_search_at_max, "Raise it to find the limit", OF_SEARCH},
    {TARGET, found_search_at_target, "See what the target was doing in that trial", OF_SEARCH},
    {UNKNOWN, found_search_undecided, NULL, OF_SEARCH},

    {GENERATOR, found_shortage, "Raise that limit, or add machines", OF_RUN},
    {FAILURES, found_many_failures, "Mend that before trusting the latencies", PLAIN},
    {GENERATOR, found_saturation, ADD_WORKERS, OF_RUN},
    {TARGET, found_growing_queue, "Find the highest rate that it holds with --find rate", PLAIN},
    {TARGET, found_unanswered, SEE_STUCK, PLAIN},
    {TARGET, found_hung, SEE_STUCK, PLAIN},
    {TARGET, found_timeouts, "See what holds it up, or allow it a longer timeout", PLAIN},
    {FAILURES, found_lost_users, SEE_ERRORS, PLAIN},
    {TARGET, found_slower_with_load, "Find the highest load that it holds with --find", PLAIN},
    {TARGET, found_step, SEE_THEN, PLAIN},
    {TARGET, found_drift, "Look for a queue or a leak in the target", PLAIN},
    {TARGET, found_standing_queue, "More users would only wait longer", PLAIN},
    {TARGET, found_stall, SEE_THEN, PLAIN},
    {GENERATOR, found_pool_queue, "Raise the class's http.connections", PLAIN},
    {TARGET, found_busy_cpu, "Expect it to slow under more load", OF_RUN},
    {USER_CAP, found_dropped_arrivals, NULL, PLAIN},
    {FAILURES, found_some_failures, SEE_ERRORS, PLAIN},
    {UNKNOWN, found_silent_streams, "If messages were due, set idle_timeout to catch that", PLAIN},
    {UNKNOWN, found_summary_lacking, "Run it again", OF_RUN},
    {UNKNOWN, found_too_little, NULL, TOO_EARLY},
    {TARGET, found_mostly_waiting, "To see whether it can do more, add users or use --find", PLAIN},
    {UNKNOWN, found_late_replies, RUN_LONGER, PLAIN},
    {UNKNOWN, found_unsteady, RUN_LONGER, PLAIN},
    {UNKNOWN, found_spikes, "Run for longer, to see whether they recur", PLAIN},
    {UNKNOWN, found_queueing, "Use --find to see how near its limit the target is", PLAIN},
    {NONE, found_room, "To find the limit, raise the load or use --find", PLAIN},
    {UNKNOWN, found_doubt, "Ramp the load up slowly, or use --find", PLAIN},
};

/* Names keep their letters, so only an article gets a capital. */
static json_t *sentence(const char *text)
{
    return g_str_has_prefix(text, "the ") || g_str_has_prefix(text, "each ")
               ? json_sprintf("%c%s.", g_ascii_toupper(*text), text + 1)
               : json_sprintf("%s.", text);
}

static json_t *judge(const subject_t *subject, const rule_t **rule)
{
    g_autofree char *found = NULL;
    for (*rule = rules; !(found = (*rule)->find(subject));)
        ++*rule;
    g_autoptr(GString) text = g_string_new(found);
    if ((*rule)->limit == TARGET && subject->run->full_resource)
        g_string_append_printf(text, ", with its %s", subject->run->full_resource);
    /* What the other groups of a search met was the search's doing. */
    bool is_beside_search =
        (*rule)->scope != OF_SEARCH && summary_has(subject->summary, "capacity");
    if ((*rule)->next_step && !is_beside_search)
        g_string_append_printf(text, ". %s", (*rule)->next_step);
    return json_pack("{ssssso}", "name", summary_text(subject->row, "name"), "limit",
                     limits[(*rule)->limit].key, "text", sentence(text->str));
}

static json_t *change_json(const evidence_t *evidence, const change_t *change)
{
    const view_t *texts = change->trend->key.texts;
    g_autofree char *text = words_change(evidence, change);
    json_t *json = json_pack("{ssss}", "method", texts[1].data, "name", texts[0].data);
    double quick = round(change->quick_ms * 1000) / 1000,
           slow = round(change->slow_ms * 1000) / 1000;
    value_set_number(
        json, "time_s",
        evidence_time_s(evidence, change->began ? change->slow.from : change->slow.until));
    value_set_number(json, "until_s",
                     change->began && change->ended ? evidence_time_s(evidence, change->slow.until)
                                                    : NAN);
    static const char *const figures[TREND_KINDS] = {
        [TREND_FIRST_MESSAGE] = "first_message", [TREND_GAP] = "gap"};
    value_set(json, "of", value_text_or_null(figures[change->trend->kind]));
    value_set_number(json, "from_ms", change->began ? quick : slow);
    value_set_number(json, "to_ms", change->began ? slow : quick);
    value_set(json, "text", sentence(text));
    return json;
}

/* A name that changed in several groups is listed once. */
static json_t *changes_json(const evidence_t *evidence, GArray *changes)
{
    json_t *list = json_array();
    g_autoptr(GHashTable) listed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_array_sort(changes, change_compare);
    for (guint i = 0; i < changes->len && json_array_size(list) < MAX_CHANGES; i++) {
        const change_t *change = &g_array_index(changes, change_t, i);
        if (change->trend->kind != TREND_ALL_REQUESTS &&
            g_hash_table_add(listed, words_name(change->trend)))
            json_array_append_new(list, change_json(evidence, change));
    }
    return list;
}

/* The lowest decides the run. Setup and teardown matter only if something failed in them, and the
 * run has room only if no group leaves that in doubt. */
static size_t rank(const rule_t *rule, const json_t *row)
{
    size_t count = G_N_ELEMENTS(rules), place = (size_t)(rule - rules);
    if (rule->scope == OF_SEARCH)
        return place;
    if (!g_str_equal(summary_text(row, "phase"), "main"))
        return place + (rule->limit == FAILURES ? 2 : 4) * count;
    return place + (rule->scope == TOO_EARLY ? 3 : rule->limit == NONE) * count;
}

static void conclude(json_t *diagnosis, const char *limit, json_t *text)
{
    value_set(diagnosis, "limit", json_string(limit));
    value_set(diagnosis, "text", text);
}

json_t *diagnosis_make(const json_t *summary, const evidence_t *evidence)
{
    json_t *groups = json_array();
    json_t *diagnosis = json_pack("{sssssos[]}", "limit", limits[UNKNOWN].key, "text",
                                  "The summary has no groups.", "groups", groups, "changes");
    g_autoptr(GArray) changes = g_array_new(FALSE, FALSE, sizeof(change_t));
    size_t lowest = SIZE_MAX;
    run_facts_t run;
    run_facts_init(&run, summary, !summary_flag(summary, "complete") && !evidence->is_stored);
    for (size_t i = 0; i < evidence->group_count; i++) {
        g_auto(subject_t) subject;
        subject_init(&subject, summary, &run, evidence, i);
        const rule_t *rule;
        json_t *group = judge(&subject, &rule);
        json_array_append_new(groups, group);
        g_array_append_vals(changes, subject.changes->data, subject.changes->len);
        if (rank(rule, subject.row) >= lowest)
            continue;
        lowest = rank(rule, subject.row);
        const char *text = summary_text(group, "text");
        conclude(diagnosis, limits[rule->limit].key,
                 evidence->group_count == 1 || rule->scope == OF_RUN
                     ? json_string(text)
                     : json_sprintf("Group %s: %s", summary_text(group, "name"), text));
    }
    run_facts_clear(&run);
    value_set(diagnosis, "changes", changes_json(evidence, changes));
    return diagnosis;
}

void diagnosis_supply(json_t *summary)
{
    if (summary_has(summary, "diagnosis"))
        return;
    evidence_t *evidence = evidence_of_summary(summary);
    value_set(summary, "diagnosis", diagnosis_make(summary, evidence));
    evidence_destroy(&evidence);
}

const char *diagnosis_title(const json_t *diagnosis)
{
    limit_t limit = 0;
    while (limit < UNKNOWN && !g_str_equal(summary_text(diagnosis, "limit"), limits[limit].key))
        limit++;
    return limits[limit].title;
}
