#include "worker/script/api/http/reply_internal.h"

static inline view_t copy_to(char **end, view_t text)
{
    view_t copy = {*end, text.length};
    if (text.length > 0)
        *end = mempcpy(*end, text.data, text.length);
    return copy;
}

static reply_t *push_copy(lua_State *lua, user_t *user, const http_reply_t *answer, view_t error)
{
    runtime_t *runtime = user->runtime;
    bool has_buffer = body_needs_buffer(answer);
    view_t copied = has_buffer ? (view_t){0} : buffer_view(answer->body);
    size_t size = sizeof(reply_t) + answer->origin.length + answer->path.length +
                  answer->head.length + answer->status_line.length + answer->redirects.length +
                  copied.length + error.length;
    user_allow_reply(user, size + answer->body->length);
    reply_t *self = lua_newuserdata(lua, size);

    char *end = self->bytes;
    self->ref.url = copy_to(&end, answer->origin);
    self->ref.url.length += copy_to(&end, answer->path).length;
    self->head = copy_to(&end, answer->head);
    self->status_line_length = (uint32_t)copy_to(&end, answer->status_line).length;
    self->redirects_length = (uint32_t)copy_to(&end, answer->redirects).length;
    self->page_serial = 0;
    self->error = copy_to(&end, error);
    self->body = (body_t){.bytes = copy_to(&end, copied),
                          .encoding = has_buffer ? answer->encoding : HTTP_IDENTITY,
                          .cut = answer->body_cut,
                          .limit = answer->max_body};
    self->awaits_reading = self->body.encoding != HTTP_IDENTITY && !answer->body_skipped;
    self->has_cache = false;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, runtime->reply_types[has_buffer].reference);
    lua_setmetatable(lua, -2);
    if (has_buffer)
        body_hold(runtime->bodies, &self->body, answer->body);
    return self;
}

const char *reply_decode(reply_t *self, user_t *user)
{
    bodies_t *bodies = user->runtime->bodies;
    const char *failure = body_decode(bodies, &self->body);
    if (failure)
        bodies_note_corrupt(bodies, self->ref.row);
    user_allow_reply(user, self->body.bytes.length);
    return failure;
}

view_t reply_body_start(void *runtime, const sample_ref_t *ref, size_t length)
{
    return body_start(((runtime_t *)runtime)->bodies, &LOOP_OWNER(ref, reply_t, ref)->body, length);
}

static void enter(reply_t *self, fiber_t *fiber)
{
    runtime_t *runtime = fiber->user->runtime;
    const sample_t *sample = &self->ref.sample;
    if (recorder_keeps_samples(runtime->config.stats))
        pending_samples_add(runtime->pending_samples, &self->ref, &fiber->pending,
                            user_name(fiber->user).text);
    else
        pending_samples_add(runtime->pending_samples, &self->ref, &fiber->pending, NULL);
    if (reply_has_failed(self)) {
        fiber->failures++;
        fiber_record_held(fiber, self->ref.row, sample->started_at - sample->queued,
                          sample->started_at + sample->latency, sample->failure == FAILURE_TIMEOUT);
        runtime_note(runtime, NOTE_FAILURE, "%s: %s", failure_name(sample->failure),
                     sample->message);
    } else if (runtime->config.hooks.note) {
        runtime_note(runtime, NOTE_DETAIL, "ok in %.1f ms", (double)sample->latency / MILLISECOND);
    }
}

bool reply_push(lua_State *lua, fiber_t *fiber, recorder_row_t *row, const http_reply_t *answer,
                bool status_expected)
{
    usec_t lateness = fiber->user->iteration.lateness;
    sample_t sample = {
        .started_at = answer->started_at,
        .latency = answer->latency,
        .lateness = lateness < 0 ? lateness : lateness + answer->deferred + answer->queued,
        .queued = answer->queued,
        .unread = answer->unread,
        .unsure = answer->unsure,
        .resent = answer->resent,
        .timings = answer->timings,
        .bytes_sent = answer->bytes_sent,
        .bytes_received = answer->bytes_received,
        .status = answer->status,
        .failure = answer->failure,
        .message = answer->failure != FAILURE_NONE ? answer->message : NULL,
        .user_id = fiber->user->spec.id,
    };
    char status_text[24];
    if (sample.failure == FAILURE_NONE && !status_expected) {
        g_snprintf(status_text, sizeof status_text, "HTTP %d", answer->status);
        sample.failure = FAILURE_STATUS;
        sample.message = status_text;
    }
    reply_t *self =
        push_copy(lua, fiber->user, answer, view_of(sample.message ? sample.message : ""));
    self->ref.row = row;
    self->ref.sample = sample;
    if (self->awaits_reading && bodies_want_verified(fiber->user->runtime->bodies, row)) {
        const char *failure = reply_decode(self, fiber->user);
        if (failure && !reply_has_failed(self)) {
            self->ref.sample.failure = FAILURE_PROTOCOL;
            self->ref.sample.message = failure;
            self->error = view_of(failure);
        }
    }
    enter(self, fiber);
    self->ref.sample.message = NULL;
    return !reply_has_failed(self);
}
