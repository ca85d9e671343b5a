#include "worker/script/api/http/body.h"

#include "worker/script/api/http/reply_use.h"

enum { FIRST_VERIFIED = 4, VERIFY_EVERY = 256 };

/* Lua cannot see the buffers, so its collector is stepped as they come. It does as much work for
 * this many bytes of them, or a heap's worth if that is more, as for a heap's worth of its own. */
#define GARBAGE_BYTES ((size_t)32 << 20)

/* Once no more come, it is stepped until it has been through the heap twice. */
#define QUIET_TIME SECOND
enum { QUIET_CYCLES = 2, QUIET_STEP_KB = 2048, MIN_STEP_KB = 16 };

typedef struct {
    uint64_t unread;
    uint64_t due; /* counted already, and kept only to be verified */
    bool was_corrupt;
} verification_t;

struct bodies {
    sandbox_t *sandbox;
    lua_State *lua;
    loop_t *loop;
    GHashTable *verifications; /* recorder_row_t -> verification_t */
    reply_use_t *use;
    buffer_t start;
    size_t debt; /* bytes held since the last step */
    bool is_quiet;
    int quiet_cycles;
    loop_timer_t timer;
};

static void on_timer(loop_timer_t *timer)
{
    bodies_t *self = LOOP_OWNER(timer, bodies_t, timer);
    if (self->is_quiet)
        self->quiet_cycles += lua_gc(self->lua, LUA_GCSTEP, QUIET_STEP_KB);
    else
        self->quiet_cycles = 0;
    self->is_quiet = true;
    if (self->quiet_cycles < QUIET_CYCLES)
        loop_timer_start(self->loop, timer, loop_now(self->loop) + QUIET_TIME);
}

bodies_t *bodies_new(runtime_t *runtime)
{
    bodies_t *self = lua_newuserdata(runtime->lua, sizeof *self);
    lua_setfield(runtime->lua, LUA_REGISTRYINDEX, "throng.bodies");
    *self = (bodies_t){.sandbox = runtime->sandbox,
                       .lua = runtime->lua,
                       .loop = runtime->config.loop,
                       .verifications = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       .use = reply_use_new(scenario_bundle(runtime->config.scenario)),
                       .timer.fire = on_timer};
    return self;
}

void bodies_stop(bodies_t *self)
{
    loop_timer_stop(self->loop, &self->timer);
    g_clear_pointer(&self->verifications, g_hash_table_unref);
    reply_use_destroy(&self->use);
    buffer_release(&self->start);
}

static void step_collector(bodies_t *self, size_t bytes)
{
    self->is_quiet = false;
    if (!self->timer.slot)
        loop_timer_start(self->loop, &self->timer, loop_now(self->loop) + QUIET_TIME);
    self->debt += bytes;
    size_t heap_kb = (size_t)lua_gc(self->lua, LUA_GCCOUNT, 0);
    size_t step_kb = self->debt * heap_kb / MAX(GARBAGE_BYTES, heap_kb << 10);
    if (step_kb < MIN_STEP_KB)
        return;
    self->debt = 0;
    lua_gc(self->lua, LUA_GCSTEP, (int)step_kb);
}

void bodies_count(bodies_t *self, int64_t bytes)
{
    sandbox_count_memory(self->sandbox, bytes);
    if (bytes > 0)
        step_collector(self, (size_t)bytes);
}

void body_hold(bodies_t *bodies, body_t *self, buffer_t *buffer)
{
    self->buffer = *buffer;
    self->bytes = buffer_view(buffer);
    *buffer = (buffer_t){0};
    sandbox_count_memory(bodies->sandbox, (int64_t)self->buffer.length);
    step_collector(bodies, self->buffer.capacity);
}

void body_release(bodies_t *bodies, body_t *self)
{
    sandbox_count_memory(bodies->sandbox, -(int64_t)self->buffer.length);
    buffer_release(&self->buffer);
    self->bytes = HTTP_LITERAL("");
}

const char *body_decode(bodies_t *bodies, body_t *self)
{
    buffer_t decoded = {0};
    http_decoded_t result = http_decode(self->encoding, self->bytes, self->limit, &decoded);
    const char *failure =
        self->cut && result == DECODED_CUT_SHORT ? NULL : http_decoded_failure(result);
    body_release(bodies, self);
    self->encoding = HTTP_IDENTITY;
    self->cut = !failure && (self->cut || result == DECODED_START);
    if (failure)
        buffer_release(&decoded);
    body_hold(bodies, self, &decoded);
    return failure;
}

view_t body_start(bodies_t *bodies, const body_t *self, size_t length)
{
    if (self->encoding == HTTP_IDENTITY)
        return self->bytes;
    bodies->start.length = 0;
    http_decode(self->encoding, self->bytes, length, &bodies->start);
    return buffer_view(&bodies->start);
}

static verification_t *verification_of(bodies_t *self, const recorder_row_t *row)
{
    verification_t *verification = g_hash_table_lookup(self->verifications, row);
    if (!verification)
        g_hash_table_insert(self->verifications, (void *)row,
                            verification = g_new0(verification_t, 1));
    return verification;
}

/* After one corrupt body all are decoded, so that the row's failures are counted in full. */
static bool count_unread(verification_t *self)
{
    uint64_t number = ++self->unread;
    return self->was_corrupt || number <= FIRST_VERIFIED || number % VERIFY_EVERY == 0;
}

bool bodies_want_verified(bodies_t *self, const recorder_row_t *row)
{
    verification_t *verification = verification_of(self, row);
    if (verification->due == 0)
        return count_unread(verification);
    verification->due--;
    return true;
}

/* zstd gives nothing until a whole block has come, so its start would make no example. */
bool bodies_want_whole(bodies_t *self, lua_State *thread, const recorder_row_t *row,
                       http_encoding_t encoding)
{
    if (encoding == HTTP_ZSTD || reply_use_may_read(self->use, thread))
        return true;
    if (encoding == HTTP_IDENTITY)
        return false;
    verification_t *verification = verification_of(self, row);
    bool is_due = count_unread(verification);
    verification->due += is_due;
    return is_due;
}

void bodies_note_read(bodies_t *self, const recorder_row_t *row)
{
    verification_of(self, row)->unread--;
}

void bodies_note_corrupt(bodies_t *self, const recorder_row_t *row)
{
    verification_of(self, row)->was_corrupt = true;
}
