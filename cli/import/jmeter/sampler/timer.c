#include "cli/import/jmeter/sampler/timer.h"

#include "cli/import/jmeter/expression/expression.h"

/* Whose samples a Constant Throughput Timer counts. */
typedef enum { THIS_THREAD, ALL_THREADS, GROUP, ALL_SHARED, GROUP_SHARED } throughput_mode_t;

bool jmx_is_timer(const element_t *element)
{
    static const char *const types[] = {"ConstantTimer",           "UniformRandomTimer",
                                        "GaussianRandomTimer",     "ConstantThroughputTimer",
                                        "VariableThroughputTimer", NULL};
    return element_is_among(element, types);
}

/* It is saved as a number from 0, or as a name that ends in one from 1. */
static throughput_mode_t mode_of(const element_t *timer)
{
    const char *text = element_text(timer, "calcMode"), *dot = strchr(text, '.');
    gint64 mode = g_ascii_strtoll(dot ? dot + 1 : text, NULL, 10);
    return mode >= 1 && mode - !!dot <= GROUP_SHARED ? (throughput_mode_t)(mode - !!dot)
                                                     : THIS_THREAD;
}

static bool is_shared_by_all(const element_t *element)
{
    return element_is(element, "ConstantThroughputTimer") && mode_of(element) == ALL_SHARED;
}

/* Whether another group runs beside this one and, if there is a test, holds what passes it. */
static bool has_neighbour(const jmx_t *self, element_test_fn *test)
{
    const element_t *own = self->group->element, *plan = own->parent;
    for (guint i = 0; i < plan->children->len; i++) {
        const element_t *other = plan->children->pdata[i];
        if (other != own && jmx_is_group(other) && strcmp(jmx_phase(other), jmx_phase(own)) == 0 &&
            (!test || element_holds(other, test)))
            return !element_flag(plan, "TestPlan.serialize_threadgroups", false);
    }
    return false;
}

/* Lua for how many users the timer's rate is divided among. */
static const char *sharers(jmx_t *self, const element_t *timer, bool of_all_groups)
{
    if (self->group->is_open) {
        jmx_gap(self, timer, "a throughput cannot be divided among the users of an arrival rate");
        return NULL;
    }
    if (!of_all_groups || !has_neighbour(self, NULL))
        return "users_now(group)";
    if (strcmp(jmx_phase(self->group->element), "main") != 0)
        jmx_gap(self, timer, "each setUp or tearDown group has the whole throughput");
    self->survey->counts_all_users = true;
    return "all_users_now(group)";
}

static bool is_for_all_groups(const jmx_t *self, const element_t *timer)
{
    return !element_is_inside(timer, self->group->element);
}

static const char *pacing(jmx_t *self, const element_t *timer)
{
    throughput_mode_t mode = mode_of(timer);
    const char *each_minute = jmx_number(self, timer, "throughput").lua;
    if (strcmp(each_minute, "0") == 0)
        return "0";
    if (mode == THIS_THREAD)
        return writer_format(self->writer, "pace(u, %s, %s)", jmx_slot(self, timer, timer),
                             each_minute);
    if (mode == ALL_SHARED && has_neighbour(self, is_shared_by_all))
        jmx_gap(self, timer, "it does not share its throughput with the timers of other groups");
    const char *users = sharers(
        self, timer, mode == ALL_THREADS || (mode == ALL_SHARED && is_for_all_groups(self, timer)));
    if (!users)
        return "0";
    if (mode < ALL_SHARED)
        return writer_format(self->writer, "pace(u, %s, %s / %s)", jmx_slot(self, timer, timer),
                             each_minute, users);
    return writer_format(self->writer, "pace_in_turn(u, %s, %s)", each_minute, users);
}

/* Lua for the variable that holds a Throughput Shaping Timer's rows. */
static const char *profile_of(jmx_t *self, const element_t *timer)
{
    lua_writer_t *writer = self->writer;
    const char *slot = jmx_slot(self, timer, timer);
    const char *name = g_hash_table_lookup(self->group->shared, slot);
    if (name)
        return name;
    const GPtrArray *rows = element_list(timer, "load_profile");
    GPtrArray *lines = writer_list(writer);
    for (guint i = 0; i < rows->len; i++) {
        const char *cells[3];
        for (guint j = 0; j < G_N_ELEMENTS(cells); j++) {
            jmx_value_t cell = jmx_number(self, element_cell(rows->pdata[i], j), "");
            if (cell.when == VALUE_AT_USE)
                jmx_gap(self, timer, "its rows cannot change during the run");
            cells[j] = cell.when == VALUE_AT_USE ? "1" : cell.lua;
        }
        writer_add(writer, lines, "{ from = %s, to = %s, over = %s }", cells[0], cells[1],
                   cells[2]);
    }
    name = writer_unique(writer, "local", "rates", "");
    writer_add(writer, self->group->locals, "local %s = %s\n\n", name,
               lines->len ? writer_tall_table(writer, lines) : "{}");
    g_hash_table_insert(self->group->shared, (char *)slot, (char *)name);
    return name;
}

static const char *shaping(jmx_t *self, const element_t *timer)
{
    const char *users = sharers(self, timer, is_for_all_groups(self, timer));
    return users ? writer_format(self->writer, "follow_rates(u, group, %s, %s)",
                                 profile_of(self, timer), users)
                 : "0";
}

static const char *delay_of(jmx_t *self, const element_t *timer)
{
    if (element_is(timer, "ConstantThroughputTimer"))
        return pacing(self, timer);
    if (element_is(timer, "VariableThroughputTimer"))
        return shaping(self, timer);
    const char *delay = jmx_seconds(self, jmx_number(self, timer, "ConstantTimer.delay"));
    const char *range = jmx_seconds(self, jmx_number(self, timer, "RandomTimer.range"));
    if (strcmp(range, "0") == 0)
        return delay;
    if (element_is(timer, "GaussianRandomTimer"))
        return writer_format(self->writer, "gaussian(%s, %s)", delay, range);
    if (strcmp(delay, "0") == 0)
        return writer_format(self->writer, "math.random() * %s", range);
    return writer_format(self->writer, "%s + math.random() * %s", delay, range);
}

const char *jmx_wait(jmx_t *self, const char *more)
{
    GPtrArray *terms = writer_list(self->writer);
    for (guint i = 0; i < self->scope->len; i++) {
        const element_t *element = self->scope->pdata[i];
        const char *delay = jmx_is_timer(element) ? delay_of(self, element) : "0";
        if (strcmp(delay, "0") != 0)
            writer_push(terms, delay);
    }
    if (more && strcmp(more, "0") != 0)
        writer_push(terms, more);
    if (terms->len == 0)
        return "";
    const char *sum = writer_join(self->writer, terms, " + ");
    /* Many users who share a rate each wait long, and their requests would trail after the end. */
    bool may_pass_the_end = writer_uses(sum, "group");
    return writer_format(self->writer,
                         may_pass_the_end ? "sleep_within(u, group, %s)\n" : "u:sleep(%s)\n", sum);
}
