#include "cli/import/har/flow.h"

#include <math.h>

#include "cli/import/har/reply.h"
#include "cli/import/har/request.h"
#include "cli/import/har/socket.h"

enum { MAX_BATCH = 6, MAX_STREAMS = 100 };

#define MIN_PAUSE 0.05   /* seconds */
#define CLOCK_STEP 0.002 /* starts are recorded in whole milliseconds */

typedef struct {
    har_t *har;
    GPtrArray *steps, *sockets;
    double streams_end; /* the last that the recording shows of them */
} flow_t;

static bool stays_open(const har_entry_t *entry)
{
    return entry->is_socket || (entry->is_event_stream && entry->status / 100 == 2);
}

/* How many entries, from the first, were all in flight at one time. */
static guint count_concurrent(const GPtrArray *entries, guint first)
{
    double first_end = INFINITY;
    guint next = first;
    do
        first_end = fmin(first_end, har_last_hop(entries->pdata[next++])->end);
    while (next < entries->len && next - first < MAX_BATCH && !stays_open(entries->pdata[next]) &&
           ((har_entry_t *)entries->pdata[next])->start < first_end - CLOCK_STEP);
    return next - first;
}

static const char *convert_requests(har_t *self, har_entry_t *const *entries, guint count)
{
    lua_writer_t *writer = self->writer;
    GPtrArray *batch = writer_list(writer);
    for (guint i = 0; i < count; i++) {
        GPtrArray *options = writer_list(writer);
        const char *target = har_request(self, entries[i], options);
        if (count == 1)
            return builder_request(self->builder, entries[i]->method, target, options);
        writer_add(writer, batch, "{ %s, %s%s%s }", writer_string(writer, entries[i]->method),
                   target, options->len ? ", " : "",
                   options->len ? writer_table(writer, options) : "");
    }
    return writer_format(writer, "u:batch %s", writer_tall_table(writer, batch));
}

static step_t *add_step(flow_t *self, double start)
{
    step_t *step = g_new(step_t, 1);
    *step = (step_t){.start = start, .end = start, .after = writer_list(self->har->writer)};
    g_ptr_array_add(self->steps, step);
    return step;
}

static void add_messages_before(flow_t *self, double time)
{
    while (!writer_overflowed(self->har->writer)) {
        socket_t *next = NULL;
        for (guint i = 0; i < self->sockets->len; i++)
            if (socket_next_time(self->sockets->pdata[i]) < (next ? socket_next_time(next) : time))
                next = self->sockets->pdata[i];
        if (!next)
            return;
        step_t *step = add_step(self, socket_next_time(next));
        socket_convert_next(next, self->har, step);
        step->marks = builder_mark(self->har->builder, "");
        self->streams_end = fmax(self->streams_end, step->end);
    }
}

static void open_stream(flow_t *self, const har_entry_t *entry, step_t *step)
{
    if (self->sockets->len == MAX_STREAMS) {
        har_gap(self->har->builder, entry, "a user has at most 100 streams");
        return;
    }
    g_ptr_array_add(self->sockets, socket_open(self->har, entry, self->sockets->len + 1, step));
    if (entry->is_event_stream)
        self->streams_end = fmax(self->streams_end, entry->end);
}

/* Returns how many entries the step takes. */
static guint add_entries(flow_t *self, const GPtrArray *entries, guint from)
{
    har_t *har = self->har;
    har_entry_t *const *first = (har_entry_t **)entries->pdata + from;
    step_t *step = add_step(self, first[0]->start);
    guint count = stays_open(first[0]) ? 0 : count_concurrent(entries, from);
    if (count == 0)
        open_stream(self, first[0], step);
    else
        step->call = convert_requests(har, first, count);
    for (guint i = 0; i < count; i++) {
        const char *reply = count == 1 ? "r" : writer_format(har->writer, "r[%u]", i + 1);
        har_reply(har, first[i], (source_t){reply, step->after});
        step->end = fmax(step->end, har_last_hop(first[i])->end);
    }
    step->marks = builder_mark(har->builder, "");
    return MAX(count, 1);
}

static void keep_needed_messages(const flow_t *self)
{
    for (guint i = self->steps->len; i-- > 0;) {
        step_t *step = self->steps->pdata[i];
        step->is_optional &= step->after->len == 0;
        if (!step->is_optional && step->earlier)
            step->earlier->is_optional = false;
    }
}

static void add_pause(lua_writer_t *writer, GPtrArray *statements, double pause)
{
    if (pause >= MIN_PAUSE)
        writer_add(writer, statements, "u:sleep(%s)\n",
                   writer_number(writer, round(pause * 100) / 100));
}

static const char *write_steps(const flow_t *self)
{
    lua_writer_t *writer = self->har->writer;
    GPtrArray *statements = writer_list(writer);
    double idle_from = INFINITY;
    for (guint i = 0; i < self->steps->len; i++) {
        const step_t *step = self->steps->pdata[i];
        writer_push(statements, step->marks);
        if (step->is_optional || !step->call)
            continue;
        add_pause(writer, statements, step->start - idle_from);
        writer_add(writer, statements, "%s%s\n%s", step->after->len ? "r = " : "", step->call,
                   writer_join(writer, step->after, ""));
        idle_from = step->end;
    }
    if (self->sockets->len > 0) {
        add_pause(writer, statements, self->streams_end - idle_from);
        writer_push(statements, "close_streams(u)\n");
    }
    return writer_sequence(writer, statements);
}

const char *har_flow(har_t *har, const GPtrArray *entries)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) sockets = g_ptr_array_new_with_free_func((GDestroyNotify)socket_free);
    flow_t self = {har, steps, sockets, 0};
    for (guint i = 0; i < entries->len && !writer_overflowed(har->writer);) {
        add_messages_before(&self, ((har_entry_t *)entries->pdata[i])->start);
        i += add_entries(&self, entries, i);
    }
    add_messages_before(&self, INFINITY);
    keep_needed_messages(&self);
    const char *body = write_steps(&self);
    return writer_format(har->writer, "u:clear_cookies()\n%s%s%s%s",
                         sockets->len > 0 ? "close_streams(u)\n" : "",
                         writer_uses(body, "taken") ? "local taken = {}\n" : "",
                         writer_uses(body, "r") ? "local r\n" : "", body);
}
