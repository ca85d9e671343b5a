#include "worker/script/users/steps.h"

#include "worker/script/users/fiber.h"

typedef struct {
    uint32_t settled; /* dependencies that have ended or were skipped */
    bool blocked;     /* one of them did not pass */
} progress_t;

/* One allocation: `queue` follows `progress`. */
struct steps {
    uint32_t *queue; /* with parallel = true, the steps in the order that they became ready */
    size_t queued, taken, running;
    bool advancing;
    progress_t progress[];
};

static gint compare_steps(gconstpointer left, gconstpointer right, gpointer class)
{
    const plan_step_t *steps = ((const plan_class_t *)class)->steps;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (steps[a].priority != steps[b].priority)
        return steps[a].priority < steps[b].priority ? -1 : 1;
    return a < b ? -1 : 1;
}

static void sort_queue_from(steps_t *self, size_t first, const plan_class_t *class)
{
    if (self->queued - first > 1)
        g_qsort_with_data(self->queue + first, (gint)(self->queued - first), sizeof *self->queue,
                          compare_steps, (gpointer) class);
}

static void settle(user_t *user, uint32_t step, step_end_t end, usec_t duration)
{
    steps_t *self = user->steps;
    const plan_class_t *class = user->class;
    recorder_record_step(user->runtime->config.stats, user->spec.class_index, step, end, duration);
    size_t first_new = self->queued;
    graph_nodes_t dependents = graph_dependents(class->step_graph, step);
    for (size_t i = 0; i < dependents.count; i++) {
        uint32_t dependent = dependents.nodes[i];
        progress_t *progress = &self->progress[dependent];
        progress->blocked |= end != STEP_PASSED;
        if (class->parallel &&
            ++progress->settled == graph_dependencies(class->step_graph, dependent).count)
            self->queue[self->queued++] = dependent;
    }
    sort_queue_from(self, first_new, class);
}

static bool take_ready(steps_t *self, const plan_class_t *class, uint32_t *step)
{
    if (class->parallel ? self->taken == self->queued
                        : self->running > 0 || self->taken == class->step_count)
        return false;
    *step = (class->parallel ? self->queue : class->step_order)[self->taken++];
    return true;
}

static bool is_skipped(const user_t *user, uint32_t step)
{
    if (user->class->steps[step].always_run)
        return user->iteration.skip == SKIP_ALL_STEPS;
    return user->iteration.skip != SKIP_NO_STEPS || user->steps->progress[step].blocked;
}

/* A step that never yields is done before fiber_start returns. This loop then takes the next,
 * so that a long chain does not grow the stack. */
static void advance(user_t *user)
{
    steps_t *self = user->steps;
    self->advancing = true;
    for (uint32_t index; take_ready(self, user->class, &index);) {
        const plan_step_t *step = &user->class->steps[index];
        if (is_skipped(user, index)) {
            runtime_note(user->runtime, NOTE_HEADING, "step %s: skipped", step->name);
            settle(user, index, STEP_SKIPPED, 0);
            continue;
        }
        self->running++;
        fiber_start(user, &(job_t){JOB_STEP, step->run, step->name, index});
        if (user->state != USER_ITERATING)
            return;
    }
    self->advancing = false;
    if (self->running == 0) {
        steps_destroy(&user->steps);
        user_iteration_done(user);
    }
}

void steps_begin(user_t *user)
{
    const plan_class_t *class = user->class;
    steps_t *self =
        g_malloc0(sizeof *self + class->step_count * (sizeof(progress_t) + sizeof(uint32_t)));
    self->queue = (uint32_t *)(self->progress + class->step_count);
    for (uint32_t step = 0; class->parallel && step < class->step_count; step++) {
        if (graph_dependencies(class->step_graph, step).count == 0)
            self->queue[self->queued++] = step;
    }
    sort_queue_from(self, 0, class);
    user->steps = self;
    advance(user);
}

void steps_record(user_t *user, const outcome_t *outcome)
{
    step_end_t end = outcome->failed || outcome->end == JOB_RAISED ? STEP_FAILED
                     : outcome->end == JOB_OUT_OF_ROWS             ? STEP_SKIPPED
                                                                   : STEP_PASSED;
    /* What it and its dependents would have stored is missing for the steps that still run. */
    user->had_failure |= outcome->failed;
    settle(user, outcome->job.step, end, outcome->duration);
}

void steps_done(user_t *user, const outcome_t *outcome)
{
    steps_record(user, outcome);
    user->steps->running--;
    if (!user->steps->advancing)
        advance(user);
}

void steps_destroy(steps_t **self)
{
    g_clear_pointer(self, g_free);
}
