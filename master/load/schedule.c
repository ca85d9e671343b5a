#include "master/load/schedule.h"

#include <math.h>

#include "common/base/invariant.h"
#include "master/load/shared_values.h"

typedef struct {
    uint32_t index;
    group_t *group;
    usec_t over_at;
} group_slot_t;

struct schedule {
    run_context_t *context;
    int phase;        /* a plan_phase_t; -1 before the first, and past teardown at the end */
    size_t *waits;    /* for each group: its dependencies that are not over */
    group_t **groups; /* those running, by the plan's index */
    guint *positions; /* of those, in `running` */
    GArray *ready;    /* indexes of the groups that can start */
    GArray *running;  /* of group_slot_t */
    GArray *over;     /* of group_slot_t: kept until their last second has been asked about */
    bool begun, stopped, skip_teardown;
    usec_t opened_at; /* when the first groups of this phase start; NEVER until that is known */
    usec_t main_start, main_end, stopped_at;
    usec_t planned_main_end; /* also by its groups' durations; or NEVER */
    bool out_of_users;

    shared_values_t *shared;
    char *shared_text; /* as last sent; NULL if there is nothing */
    bool shared_changed;
};

static void clear_slot(void *slot)
{
    group_destroy(&((group_slot_t *)slot)->group);
}

static GArray *new_slots(void)
{
    GArray *slots = g_array_new(FALSE, FALSE, sizeof(group_slot_t));
    g_array_set_clear_func(slots, clear_slot);
    return slots;
}

static group_slot_t *running_slot(const schedule_t *self, guint position)
{
    return &g_array_index(self->running, group_slot_t, position);
}

schedule_t *schedule_new(run_context_t *context)
{
    schedule_t *self = g_new(schedule_t, 1);
    *self = (schedule_t){.context = context,
                         .phase = -1,
                         .waits = g_new0(size_t, context->plan->group_count),
                         .groups = g_new0(group_t *, context->plan->group_count),
                         .positions = g_new0(guint, context->plan->group_count),
                         .ready = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                         .running = new_slots(),
                         .over = new_slots(),
                         .main_start = NEVER,
                         .main_end = NEVER,
                         .shared = shared_values_new()};
    return self;
}

void schedule_destroy(schedule_t **self)
{
    if (!*self)
        return;
    g_array_unref((*self)->running);
    g_array_unref((*self)->over);
    g_array_unref((*self)->ready);
    g_free((*self)->groups);
    g_free((*self)->positions);
    g_free((*self)->waits);
    shared_values_destroy(&(*self)->shared);
    g_free((*self)->shared_text);
    g_clear_pointer(self, g_free);
}

bool schedule_share(schedule_t *self, const char *json, GError **error)
{
    self->shared_changed = true;
    return shared_values_merge(self->shared, json, error);
}

static void send_shared(const schedule_t *self, const member_t *member)
{
    if (!self->shared_text || member->state != MEMBER_WORKING)
        return;
    message_t *order = message_new(MESSAGE_SHARED);
    order->shared.json = g_strdup(self->shared_text);
    members_send(&self->context->members, member, order);
}

static void publish_shared(schedule_t *self)
{
    if (!self->shared_changed)
        return;
    self->shared_changed = false;
    g_free(self->shared_text);
    self->shared_text = shared_values_json(self->shared);
    for (guint i = 0; i < members_total(&self->context->members); i++)
        send_shared(self, members_at(&self->context->members, i));
}

static bool in_phase(const schedule_t *self, uint32_t index)
{
    return (int)self->context->plan->groups[index].phase == self->phase;
}

static void enter_next_phase(schedule_t *self)
{
    INVARIANT(self->running->len == 0 && self->ready->len == 0 && !schedule_is_over(self));
    const plan_t *plan = self->context->plan;
    self->phase++;
    self->opened_at = NEVER;
    if (self->phase == PHASE_TEARDOWN)
        self->stopped = self->skip_teardown;
    for (uint32_t index = 0; index < plan->group_count && !self->stopped; index++) {
        if (!in_phase(self, index))
            continue;
        graph_nodes_t needs = graph_dependencies(plan->group_graph, index);
        for (size_t i = 0; i < needs.count; i++)
            self->waits[index] += in_phase(self, needs.nodes[i]);
        if (self->waits[index] == 0)
            g_array_append_val(self->ready, index);
    }
}

/* Whether it matters that every worker has the group's orders before it starts. */
static bool has_timetable(const plan_group_t *group)
{
    return group->open || group->shape != PLAN_NO_FUNCTION || group->searched ||
           group->duration != NEVER || isfinite(group->spawn_rate);
}

static void start_ready_groups(schedule_t *self, usec_t now)
{
    INVARIANT(!self->stopped);
    const plan_t *plan = self->context->plan;
    int64_t users = 0;
    for (guint i = 0; i < self->ready->len; i++)
        users += plan->groups[g_array_index(self->ready, uint32_t, i)].users;
    usec_t at = self->begun ? MAX(now + group_lead(self->context, users), 0) : 0;
    bool opens_phase = self->opened_at == NEVER;
    self->opened_at = MIN(self->opened_at, at);
    self->begun = true;
    if (self->phase == PHASE_MAIN && self->main_start == NEVER) {
        self->main_start = at;
        self->main_end = MIN(at + plan->run_time, NEVER);
        self->planned_main_end = MIN(at + plan_phase_duration(plan, PHASE_MAIN), NEVER);
    }
    publish_shared(self);
    for (guint i = 0; i < self->ready->len; i++) {
        group_slot_t slot = {.index = g_array_index(self->ready, uint32_t, i)};
        INVARIANT(in_phase(self, slot.index) && self->waits[slot.index] == 0);
        INVARIANT(!self->groups[slot.index]);
        usec_t cutoff = self->phase == PHASE_MAIN ? self->main_end : NEVER;
        bool at_once = !opens_phase && !has_timetable(&plan->groups[slot.index]);
        slot.group = self->groups[slot.index] = group_start(
            self->context, slot.index, at_once ? MAX(now, self->opened_at) : at, cutoff);
        self->positions[slot.index] = self->running->len;
        g_array_append_val(self->running, slot);
    }
    g_array_set_size(self->ready, 0);
}

static void retire_group(schedule_t *self, guint position, usec_t now)
{
    group_slot_t slot = *running_slot(self, position);
    running_slot(self, position)->group = NULL;
    self->positions[running_slot(self, self->running->len - 1)->index] = position;
    g_array_remove_index_fast(self->running, position);
    INVARIANT(in_phase(self, slot.index) && self->groups[slot.index] == slot.group);
    self->groups[slot.index] = NULL;
    self->stopped_at = MAX(self->stopped_at, group_stopped_at(slot.group));
    if (self->phase == PHASE_MAIN)
        self->out_of_users = self->planned_main_end == NEVER
                                 ? group_stopped_at(slot.group) == 0
                                 : self->stopped_at < self->planned_main_end;
    group_vacate(slot.group, now);
    slot.over_at = now;
    g_array_append_val(self->over, slot);

    graph_nodes_t waiting = graph_dependents(self->context->plan->group_graph, slot.index);
    for (size_t i = 0; i < waiting.count && !self->stopped; i++) {
        if (in_phase(self, waiting.nodes[i]) && --self->waits[waiting.nodes[i]] == 0)
            g_array_append_val(self->ready, waiting.nodes[i]);
    }
}

static void start_no_more(schedule_t *self)
{
    self->stopped = true;
    g_array_set_size(self->ready, 0);
}

static void start_what_is_ready(schedule_t *self, usec_t now)
{
    if (self->ready->len > 0 && members_count(&self->context->members, MEMBER_WORKING) > 0)
        start_ready_groups(self, now);
}

static void notice_main_end(schedule_t *self, usec_t now)
{
    if (self->phase == PHASE_MAIN && now >= self->main_end)
        start_no_more(self);
}

void schedule_attend(schedule_t *self, int64_t index, usec_t now)
{
    group_t *group = schedule_group(self, index);
    if (!group)
        return;
    group_end_if_due(group, now);
    if (!group_is_over(group))
        return;
    notice_main_end(self, now);
    retire_group(self, self->positions[index], now);
    start_what_is_ready(self, now);
}

bool schedule_tick(schedule_t *self, usec_t now, GError **error)
{
    notice_main_end(self, now);
    for (guint i = self->running->len; i-- > 0;) {
        if (group_is_over(running_slot(self, i)->group))
            retire_group(self, i, now);
    }
    while (self->running->len == 0 && self->ready->len == 0 && !schedule_is_over(self))
        enter_next_phase(self);
    start_what_is_ready(self, now);
    for (guint i = 0; i < self->running->len; i++) {
        if (!group_tick(running_slot(self, i)->group, now, error))
            return false;
    }
    return true;
}

void schedule_stop(schedule_t *self, usec_t now, bool at_once)
{
    start_no_more(self);
    self->skip_teardown |= at_once;
    usec_t grace = at_once ? 0 : self->context->settings->stop_timeout;
    for (guint i = 0; i < self->running->len; i++)
        group_end(running_slot(self, i)->group, now, now + grace);
}

void schedule_end_at(schedule_t *self, usec_t at, usec_t now)
{
    INVARIANT(self->phase == PHASE_MAIN);
    self->main_end = self->planned_main_end = at;
    for (guint i = 0; i < self->running->len; i++)
        group_cut_off_at(running_slot(self, i)->group, at, now);
}

void schedule_members_changed(schedule_t *self, const member_t *member)
{
    send_shared(self, member);
    for (guint i = 0; i < self->running->len; i++)
        group_members_changed(running_slot(self, i)->group, member);
}

group_t *schedule_group(const schedule_t *self, int64_t index)
{
    return (size_t)index < self->context->plan->group_count ? self->groups[index] : NULL;
}

usec_t schedule_main_start(const schedule_t *self)
{
    return self->main_start;
}

bool schedule_is_stopping(const schedule_t *self)
{
    if (self->stopped || self->phase > PHASE_MAIN)
        return true;
    if (self->phase != PHASE_MAIN || self->ready->len > 0)
        return false;
    for (guint i = 0; i < self->running->len; i++) {
        graph_nodes_t waiting =
            graph_dependents(self->context->plan->group_graph, running_slot(self, i)->index);
        if (!group_is_stopping(running_slot(self, i)->group))
            return false;
        for (size_t j = 0; j < waiting.count; j++) {
            if (in_phase(self, waiting.nodes[j]))
                return false;
        }
    }
    return true;
}

bool schedule_is_tearing_down(const schedule_t *self)
{
    return self->phase == PHASE_TEARDOWN && !self->stopped;
}

bool schedule_is_steady(const schedule_t *self, usec_t now)
{
    bool any = false;
    for (guint i = 0; i < self->running->len; i++) {
        const group_t *group = running_slot(self, i)->group;
        if (!group_has_begun(group, now))
            continue;
        if (!group_is_steady(group, now))
            return false;
        any = true;
    }
    return any && self->phase == PHASE_MAIN;
}

bool schedule_is_over(const schedule_t *self)
{
    return self->phase > PHASE_TEARDOWN;
}

usec_t schedule_stopped_at(const schedule_t *self)
{
    return self->stopped_at;
}

bool schedule_ran_out_of_users(const schedule_t *self)
{
    return self->out_of_users;
}

int64_t schedule_planned_users(const schedule_t *self, usec_t now)
{
    int64_t users = 0;
    for (guint i = 0; i < self->running->len; i++) {
        const group_t *group = running_slot(self, i)->group;
        users += group_has_begun(group, now) ? group_planned_users(group) : 0;
    }
    return users;
}

void schedule_count_shortfall(schedule_t *self, usec_t measured_from, usec_t from, usec_t until)
{
    for (guint i = 0; i < self->running->len; i++)
        group_count_shortfall(running_slot(self, i)->group, measured_from, from, until);
    for (guint i = 0; i < self->over->len; i++)
        group_count_shortfall(g_array_index(self->over, group_slot_t, i).group, measured_from, from,
                              until);
}

member_t *schedule_straggler(const schedule_t *self, usec_t now)
{
    member_t *member = NULL;
    for (guint i = 0; i < self->running->len && !member; i++)
        member = group_straggler(running_slot(self, i)->group, now);
    return member;
}

size_t schedule_group_count(const schedule_t *self)
{
    return self->running->len;
}

double schedule_spawn_rate(const schedule_t *self)
{
    double sum = 0;
    for (guint i = 0; i < self->running->len; i++) {
        double rate = group_spawn_rate(running_slot(self, i)->group);
        sum += isfinite(rate) ? rate : 0;
    }
    return sum;
}

static void add_intended(const schedule_t *self, GArray *slots, usec_t from, results_load_t *load)
{
    for (guint i = 0; i < slots->len; i++) {
        const group_slot_t *slot = &g_array_index(slots, group_slot_t, i);
        double intended = group_intended(slot->group, from, from + SECOND);
        if (self->context->plan->groups[slot->index].open)
            load->intended_rate = fmax(load->intended_rate, 0) + intended;
        else
            load->intended_users += (int64_t)intended;
    }
}

void schedule_intended(schedule_t *self, int64_t second, results_load_t *load)
{
    guint past = 0;
    while (past < self->over->len &&
           g_array_index(self->over, group_slot_t, past).over_at <= second * SECOND)
        past++;
    g_array_remove_range(self->over, 0, past);
    load->intended_users = 0;
    load->intended_rate = -1;
    add_intended(self, self->running, second * SECOND, load);
    add_intended(self, self->over, second * SECOND, load);
}
