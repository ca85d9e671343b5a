#include "common/lua/sandbox.h"

#include <lauxlib.h>
#include <signal.h>

#include "common/base/lendable.h"
#include "common/base/units.h"
#include "common/lua/loans.h"
#include "common/lua/stdlib.h"
#include "common/lua/watchdog.h"

/* Once one user has been stuck, the others probably will be, and each holds up the whole loop. */
#define REPEAT_TIME_LIMIT (200 * MILLISECOND)

enum {
    MEGABYTE = 1 << 20,
    /* LuaJIT does not count the C stack that callbacks and nested coroutines use. */
    MAX_C_STACK = MEGABYTE,
    /* A small block is never refused, since C code asks for those outside any protected call. */
    LARGE_BLOCK = MEGABYTE,
    /* One operation may briefly need a few copies of its data before the hook can object. */
    PEAK_FACTOR = 4,
    /* The collector frees small blocks by the thousand, and the script soon wants the same sizes
     * again. Keeping some as spares costs less than LuaJIT's heap does to merge and split them. */
    MAX_SPARE_BYTES = MEGABYTE,
    MAX_SPARE_SIZE = 1024,
    SPARE_SIZE_STEP = 4,
};

typedef enum { OVERRUN_NONE, OVERRUN_TIME, OVERRUN_DEPTH } overrun_t;

struct sandbox {
    lua_State *lua;
    watchdog_watch_t watch;
    int depth;            /* of brackets */
    uintptr_t stack_base; /* at the outermost one */
    volatile sig_atomic_t overrun;
    char *message; /* the first one raised for the overrun, which names the right place */

    lua_Alloc allocate;
    void *heap;
    loans_t *loans; /* NULL until a large content is pushed; from then on it is the heap */
    int64_t used, memory_limit;
    bool collection_due, out_of_memory;

    size_t spare_bytes;
    void *spares[MAX_SPARE_SIZE / SPARE_SIZE_STEP + 1]; /* by size; each points to the next */
};

static sandbox_t *sandbox_of(lua_State *lua)
{
    void *self;
    lua_getallocf(lua, &self);
    return self;
}

char *sandbox_where(lua_State *thread)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(thread, level, &frame); level++) {
        if (!lua_getinfo(thread, "Sl", &frame) || frame.source[0] != '@')
            continue;
        /* A function that died inside an instruction has no current line. */
        int line = frame.currentline > 0 ? frame.currentline : MAX(frame.linedefined, 1);
        return g_strdup_printf("%s:%d", frame.source + 1, line);
    }
    return NULL;
}

static char *locate(lua_State *thread, const char *cause)
{
    g_autofree char *where = sandbox_where(thread);
    return where ? g_strdup_printf("%s: %s", where, cause) : g_strdup(cause);
}

static char *describe_overrun(const sandbox_t *self, lua_State *thread)
{
    g_autofree char *cause = NULL;
    if (self->out_of_memory)
        cause = g_strdup_printf("the script needs more than its %" G_GINT64_FORMAT
                                " MB of memory (see --script-memory)",
                                self->memory_limit / MEGABYTE);
    else if (self->overrun == OVERRUN_TIME)
        cause = g_strdup_printf("the script is stuck: it ran for %s without a request or a sleep",
                                units_duration(self->watch.limit).text);
    else
        cause = g_strdup("stack overflow: calls are nested too deeply");
    return locate(thread, cause);
}

static bool is_halted(const sandbox_t *self)
{
    return self->out_of_memory || self->overrun != OVERRUN_NONE;
}

/* While the sandbox is halted this raises at every instruction, so a pcall gains nothing. */
static void on_instruction(lua_State *thread, lua_Debug *event)
{
    (void)event;
    sandbox_t *self = sandbox_of(thread);
    if (self->collection_due && !is_halted(self)) {
        lua_gc(thread, LUA_GCCOLLECT, 0);
        self->out_of_memory = self->used > self->memory_limit;
        self->collection_due = false;
    }
    if (!is_halted(self)) {
        lua_sethook(thread, NULL, 0, 0);
        return;
    }
    if (!self->message)
        self->message = describe_overrun(self, thread);
    lua_pushstring(thread, self->message);
    lua_error(thread);
}

static void interrupt(sandbox_t *self)
{
    lua_sethook(self->lua, on_instruction, LUA_MASKCOUNT, 1);
}

static void on_overdue(void *context)
{
    sandbox_t *self = context;
    self->overrun = OVERRUN_TIME;
    interrupt(self);
}

static bool admit(sandbox_t *self, int64_t growth)
{
    if (growth < LARGE_BLOCK || self->depth == 0 ||
        self->used + growth <= PEAK_FACTOR * self->memory_limit)
        return true;
    self->out_of_memory = true;
    interrupt(self);
    return false;
}

/* Garbage does not count against the limit, so only the hook, which can collect, may judge. The
 * margin keeps a script that lives just under the limit from collecting all the time. */
static void watch_growth(sandbox_t *self)
{
    if (self->used > self->memory_limit + self->memory_limit / 4 && !self->collection_due) {
        self->collection_due = true;
        interrupt(self);
    }
    uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
    if (self->depth > 0 && stack + MAX_C_STACK < self->stack_base && !self->overrun) {
        self->overrun = OVERRUN_DEPTH;
        interrupt(self);
    }
}

static void *take_spare(sandbox_t *self, size_t size)
{
    void **list = &self->spares[size / SPARE_SIZE_STEP];
    void **block = *list;
    if (block) {
        *list = *block;
        __builtin_prefetch(*list);
        self->spare_bytes -= size;
    }
    return block;
}

/* When there are too many, all go, so that sizes which are no longer wanted do not stay. */
static void keep_spare(sandbox_t *self, void **block, size_t size)
{
    if (self->spare_bytes + size > MAX_SPARE_BYTES) {
        for (size_t each = 0; each <= MAX_SPARE_SIZE; each += SPARE_SIZE_STEP) {
            for (void *spare; (spare = take_spare(self, each));)
                self->allocate(self->heap, spare, each, 0);
        }
    }
    *block = self->spares[size / SPARE_SIZE_STEP];
    self->spares[size / SPARE_SIZE_STEP] = block;
    self->spare_bytes += size;
}

static bool is_spare_size(size_t size)
{
    return size >= sizeof(void *) && size <= MAX_SPARE_SIZE && size % SPARE_SIZE_STEP == 0;
}

static void *resize(sandbox_t *self, void *block, size_t old_size, size_t new_size)
{
    if (block && new_size == 0 && is_spare_size(old_size)) {
        keep_spare(self, block, old_size);
        return NULL;
    }
    void *spare = !block && is_spare_size(new_size) ? take_spare(self, new_size) : NULL;
    return spare ? spare : self->allocate(self->heap, block, old_size, new_size);
}

static void *allocate(void *context, void *block, size_t old_size, size_t new_size)
{
    sandbox_t *self = context;
    int64_t growth = (int64_t)new_size - (int64_t)old_size;
    if (!admit(self, growth))
        return NULL;
    void *result = resize(self, block, old_size, new_size);
    if (result || new_size == 0)
        self->used += growth;
    if (growth > 0)
        watch_growth(self);
    return result;
}

static int halted(lua_State *lua)
{
    lua_pushboolean(lua, is_halted(sandbox_of(lua)));
    return 1;
}

sandbox_t *sandbox_new(size_t memory_limit)
{
    sandbox_t *self = g_new0(sandbox_t, 1);
    self->lua = luaL_newstate();
    if (!self->lua)
        g_error("out of memory");
    self->watch =
        (watchdog_watch_t){.limit = SANDBOX_TIME_LIMIT, .overdue = on_overdue, .context = self};
    self->memory_limit = (int64_t)memory_limit;
    self->used = lua_gc(self->lua, LUA_GCCOUNT, 0) * 1024L + lua_gc(self->lua, LUA_GCCOUNTB, 0);
    self->allocate = lua_getallocf(self->lua, &self->heap);
    lua_setallocf(self->lua, allocate, self);
    stdlib_open(self->lua, halted);
    return self;
}

void sandbox_destroy(sandbox_t **self)
{
    if (!*self)
        return;
    lua_sethook((*self)->lua, NULL, 0, 0);
    /* LuaJIT releases its heap only if it finds its own allocator in place. */
    lua_setallocf((*self)->lua, (*self)->allocate, (*self)->heap);
    if ((*self)->loans)
        loans_close(&(*self)->loans, (*self)->lua);
    else
        lua_close((*self)->lua);
    g_free((*self)->message);
    g_clear_pointer(self, g_free);
}

lua_State *sandbox_state(const sandbox_t *self)
{
    return self->lua;
}

void sandbox_push_content(sandbox_t *self, lua_State *thread, GBytes *content)
{
    size_t length;
    const char *data = g_bytes_get_data(content, &length);
    if (length < LENDABLE_MIN_BYTES) {
        lua_pushlstring(thread, data ? data : "", length);
        return;
    }
    if (!self->loans) {
        self->heap = self->loans = loans_new(self->allocate, self->heap);
        self->allocate = loans_allocate;
    }
    loans_push(self->loans, thread, content);
}

void sandbox_enter(sandbox_t *self)
{
    if (self->depth++ > 0)
        return;
    self->stack_base = (uintptr_t)__builtin_frame_address(0);
    watchdog_begin(&self->watch);
}

void sandbox_leave(sandbox_t *self)
{
    if (--self->depth > 0)
        return;
    watchdog_end(&self->watch);
    if (G_LIKELY(self->overrun == OVERRUN_NONE))
        return;
    if (self->overrun == OVERRUN_TIME)
        self->watch.limit = MIN(self->watch.limit, REPEAT_TIME_LIMIT);
    self->overrun = OVERRUN_NONE;
    g_clear_pointer(&self->message, g_free);
}

void sandbox_limit_time(sandbox_t *self, usec_t limit)
{
    self->watch.limit = limit;
}

void sandbox_allow_memory(sandbox_t *self, int64_t more_bytes)
{
    self->memory_limit += more_bytes;
}

void sandbox_count_memory(sandbox_t *self, int64_t more_bytes)
{
    self->used += more_bytes;
    if (more_bytes > 0)
        watch_growth(self);
}

bool sandbox_out_of_memory(const sandbox_t *self)
{
    return self->out_of_memory;
}

bool sandbox_names_place(const char *message)
{
    const char *colon = strchr(message, ':');
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    return digits > 0 && colon[digits + 1] == ':';
}

char *sandbox_describe_error(const sandbox_t *self, lua_State *thread)
{
    if (is_halted(self))
        return self->message ? g_strdup(self->message) : describe_overrun(self, thread);
    if (!lua_isstring(thread, -1)) {
        g_autofree char *cause = g_strdup_printf("the script raised a %s value, not a message",
                                                 luaL_typename(thread, -1));
        return locate(thread, cause);
    }
    const char *message = lua_tostring(thread, -1);
    return sandbox_names_place(message) ? g_strdup(message) : locate(thread, message);
}
