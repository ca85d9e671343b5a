#include "worker/script/users/shared.h"

#include "common/lua/json.h"
#include "worker/script/users/binding.h"
#include "worker/script/users/errors.h"

/* Travels with the values, but is never among them. */
#define INCOMPLETE_KEY "throng.setup_failed"
#define READ_ONLY "throng.shared can be changed only by a group of the setup phase"

enum { MAX_BYTES = 4 << 20, BYTES_FOR_A_KEY = 8, BYTES_REVIEWED_FOR_A_JOB = 8 };

struct shared {
    runtime_t *runtime;
    int table, guard;    /* references: throng.shared, and the metatable of the tables in it */
    GHashTable *known;   /* key -> its JSON at the last review */
    GHashTable *changed; /* the keys that shared_take has yet to give out */
    size_t size;         /* of all that is known */
    size_t credit;       /* bytes of review that jobs have paid for since the last */
    bool writable;
    bool incomplete;
};

static int set_new_key(lua_State *lua)
{
    if (!binding_runtime(lua)->shared->writable)
        binding_raise(lua, READ_ONLY);
    luaL_checktype(lua, 1, LUA_TTABLE);
    if (lua_isfunction(lua, 3) || lua_isthread(lua, 3))
        binding_raise_type(lua, 3, "a value in throng.shared", "one that JSON can hold");
    lua_settop(lua, 3);
    lua_rawset(lua, 1);
    return 0;
}

/* Guards the value on top of the stack and the tables in it. JSON bounds the depth. */
static void guard(const shared_t *self, lua_State *lua) // NOLINT(misc-no-recursion)
{
    if (!lua_istable(lua, -1) || !lua_checkstack(lua, 3))
        return;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        guard(self, lua);
    if (lua_getmetatable(lua, -1)) {
        lua_pop(lua, 1);
        return;
    }
    lua_rawgeti(lua, LUA_REGISTRYINDEX, self->guard);
    lua_setmetatable(lua, -2);
}

static size_t size_of(const char *key, const char *json)
{
    return json ? BYTES_FOR_A_KEY + strlen(key) + strlen(json) : 0;
}

/* With NULL for `json`, the key is forgotten. */
static void remember(shared_t *self, const char *key, const char *json)
{
    self->size += size_of(key, json) - size_of(key, g_hash_table_lookup(self->known, key));
    if (json)
        g_hash_table_insert(self->known, g_strdup(key), g_strdup(json));
    else
        g_hash_table_remove(self->known, key);
}

static void push_known(const shared_t *self, lua_State *lua, const char *key)
{
    const char *json = g_hash_table_lookup(self->known, key);
    if (!json || !lua_json_decode(lua, view_of(json), NULL))
        lua_pushnil(lua);
}

/* Sets a key of throng.shared to a fresh copy of what is known. */
static void restore(const shared_t *self, const char *key)
{
    lua_State *lua = self->runtime->lua;
    lua_rawgeti(lua, LUA_REGISTRYINDEX, self->table);
    lua_pushstring(lua, key);
    push_known(self, lua, key);
    guard(self, lua);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
}

static void refuse(shared_t *self, const char *key, const char *cause)
{
    g_autofree char *message = g_strdup_printf("throng.shared.%.100s: %s", key, cause);
    errors_record_script_error(self->runtime, message, "");
    restore(self, key);
}

static void review_change(shared_t *self, const char *key, const char *json)
{
    const char *before = g_hash_table_lookup(self->known, key);
    if (g_strcmp0(json, before) == 0)
        return;
    if (!self->writable) {
        refuse(self, key, READ_ONLY);
    } else if (self->size + size_of(key, json) - size_of(key, before) > MAX_BYTES) {
        refuse(self, key, "throng.shared holds at most 4 MB");
    } else {
        g_hash_table_add(self->changed, g_strdup(key));
        remember(self, key, json);
    }
}

/* Reviews the key and value on top of the stack, above their table. */
static void review_entry(shared_t *self, lua_State *lua, GString *json)
{
    g_autoptr(GError) error = NULL;
    view_t key = lua_type(lua, -2) == LUA_TSTRING ? binding_view(lua, -2) : (view_t){0};
    if (!key.data || !g_utf8_validate_len(key.data, key.length, NULL)) {
        errors_record_script_error(self->runtime, "the keys of throng.shared must be text", "");
        lua_pushvalue(lua, -2);
        lua_pushnil(lua);
        lua_rawset(lua, -5);
    } else if (lua_json_encode(lua, lua_gettop(lua), g_string_truncate(json, 0), &error)) {
        review_change(self, key.data, json->str);
    } else {
        refuse(self, key.data, self->writable ? error->message : READ_ONLY);
    }
}

/* Pushes the table that the module calls `shared`, or an empty one if that is no table. */
static void push_current(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, SCENARIO_MODULE);
    lua_pushliteral(lua, "shared");
    lua_rawget(lua, -2);
    lua_replace(lua, -2);
    if (!lua_istable(lua, -1)) {
        lua_pop(lua, 1);
        lua_newtable(lua);
    }
}

/* This and the next have throng.shared on top of the stack. */
static void review_identity(shared_t *self, lua_State *lua)
{
    push_current(lua);
    if (!lua_rawequal(lua, -1, -2)) {
        errors_record_script_error(self->runtime,
                                   "throng.shared cannot be replaced: set the keys in it", "");
        lua_getfield(lua, LUA_REGISTRYINDEX, SCENARIO_MODULE);
        lua_pushliteral(lua, "shared");
        lua_pushvalue(lua, -4);
        lua_rawset(lua, -3);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
}

static void review_removals(shared_t *self, lua_State *lua)
{
    g_autofree char **keys = (char **)g_hash_table_get_keys_as_array(self->known, NULL);
    for (char **key = keys; *key; key++) {
        lua_pushstring(lua, *key);
        lua_rawget(lua, -2);
        if (lua_isnil(lua, -1))
            review_change(self, *key, NULL);
        lua_pop(lua, 1);
    }
}

void shared_review(shared_t *self)
{
    if (self->credit == 0 || self->runtime->halted)
        return;
    self->credit = 0;
    lua_State *lua = self->runtime->lua;
    g_autoptr(GString) json = g_string_new(NULL);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, self->table);
    review_identity(self, lua);
    review_removals(self, lua);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        review_entry(self, lua, json);
    lua_pop(lua, 1);
}

void shared_job_done(shared_t *self, bool had_failure)
{
    if (self->writable && had_failure && !self->incomplete) {
        self->incomplete = true;
        g_hash_table_add(self->changed, g_strdup(INCOMPLETE_KEY));
    }
    self->credit += BYTES_REVIEWED_FOR_A_JOB;
    if (self->size > 0 && self->credit >= self->size)
        shared_review(self);
}

/* Afterwards the worker that wrote a value has the same copy as any other. */
void shared_set_writable(shared_t *self, bool writable)
{
    if (writable == self->writable)
        return;
    shared_review(self);
    self->writable = writable;
    g_autofree char **keys = (char **)g_hash_table_get_keys_as_array(self->known, NULL);
    for (char **key = keys; *key; key++)
        restore(self, *key);
}

bool shared_is_incomplete(const shared_t *self)
{
    return self->incomplete;
}

char *shared_take(shared_t *self)
{
    shared_review(self);
    if (g_hash_table_size(self->changed) == 0)
        return NULL;
    lua_State *lua = self->runtime->lua;
    GString *object = g_string_new("{");
    g_autofree char **keys = (char **)g_hash_table_get_keys_as_array(self->changed, NULL);
    for (char **key = keys; *key; key++) {
        lua_pushstring(lua, *key);
        lua_json_encode(lua, lua_gettop(lua), object, NULL);
        lua_pop(lua, 1);
        const char *json =
            strcmp(*key, INCOMPLETE_KEY) == 0 ? "true" : g_hash_table_lookup(self->known, *key);
        g_string_append_printf(object, ":%s%c", json ? json : "null", key[1] ? ',' : '}');
    }
    g_hash_table_remove_all(self->changed);
    return g_string_free(object, FALSE);
}

/* Takes in the key and value on top of the stack, unless a newer value is waiting to go out. */
static void merge_entry(shared_t *self, lua_State *lua)
{
    const char *key = lua_type(lua, -2) == LUA_TSTRING ? lua_tostring(lua, -2) : NULL;
    g_autoptr(GString) encoded = g_string_new(NULL);
    if (!key || !lua_json_encode(lua, lua_gettop(lua), encoded, NULL))
        return;
    const char *json = lua_islightuserdata(lua, -1) ? NULL : encoded->str;
    if (strcmp(key, INCOMPLETE_KEY) == 0) {
        self->incomplete = true;
    } else if (!g_hash_table_contains(self->changed, key) &&
               g_strcmp0(json, g_hash_table_lookup(self->known, key)) != 0) {
        remember(self, key, json);
        restore(self, key);
    }
}

void shared_merge(shared_t *self, view_t json)
{
    lua_State *lua = self->runtime->lua;
    shared_review(self);
    if (self->runtime->halted || !lua_json_decode(lua, json, NULL))
        return;
    if (lua_istable(lua, -1)) {
        for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
            merge_entry(self, lua);
    }
    lua_pop(lua, 1);
}

shared_t *shared_new(runtime_t *runtime)
{
    lua_State *lua = runtime->lua;
    shared_t *self = g_new(shared_t, 1);
    *self = (shared_t){
        .runtime = runtime,
        .known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .writable = true,
        .credit = 1,
    };
    push_current(lua);
    lua_newtable(lua);
    binding_set_functions(runtime, (const luaL_Reg[]){{"__newindex", set_new_key}, {NULL, NULL}});
    lua_pushvalue(lua, -1);
    self->guard = luaL_ref(lua, LUA_REGISTRYINDEX);
    lua_setmetatable(lua, -2);
    self->table = luaL_ref(lua, LUA_REGISTRYINDEX);
    /* What the scenario put there while it loaded is the same on every worker. */
    shared_review(self);
    g_hash_table_remove_all(self->changed);
    return self;
}

void shared_destroy(shared_t **self)
{
    shared_t *shared = g_steal_pointer(self);
    if (!shared)
        return;
    g_hash_table_unref(shared->known);
    g_hash_table_unref(shared->changed);
    g_free(shared);
}
