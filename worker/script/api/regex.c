#include "worker/script/api/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "worker/script/html/page.h"
#include "worker/script/users/binding.h"

enum {
    MAX_CACHED = 512,
    MAX_GROUPS = 99,
    MAX_STEPS = 50 * 1000 * 1000,
    MIN_STACK = 32 << 10,
    MAX_STACK = 64 << 20,
};

struct regexes {
    GHashTable *compiled; /* GString -> pcre2_code */
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
    pcre2_match_data *match;
};

static _Noreturn void raise_regex_error(lua_State *lua, view_t regex, int code)
{
    PCRE2_UCHAR cause[128];
    pcre2_get_error_message(code, cause, sizeof cause);
    binding_raise(lua, "regex \"%.100s\": %s", regex.data, (const char *)cause);
}

static const pcre2_code *compile(regexes_t *self, lua_State *lua, view_t regex)
{
    GString key = {(char *)regex.data, regex.length, 0};
    pcre2_code *code = g_hash_table_lookup(self->compiled, &key);
    if (code)
        return code;
    int cause;
    PCRE2_SIZE offset;
    code = pcre2_compile((PCRE2_SPTR)regex.data, regex.length, 0, &cause, &offset, NULL);
    if (!code)
        raise_regex_error(lua, regex, cause);
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    if (g_hash_table_size(self->compiled) == MAX_CACHED)
        g_hash_table_remove_all(self->compiled);
    g_hash_table_insert(self->compiled, g_string_new_len(regex.data, (gssize)regex.length), code);
    return code;
}

/* The number of groups in the regex at `index` if it matches from `offset` on, else -1. Only a
 * search from the start checks the subject's UTF-8, which takes as long as the search may. */
static int search(regexes_t *self, lua_State *lua, int index, view_t subject, size_t offset)
{
    view_t regex = binding_string(lua, index, "a regex");
    const pcre2_code *code = compile(self, lua, regex);
    uint32_t groups, options;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
    if (groups > MAX_GROUPS)
        binding_raise(lua, "a regex has at most %d groups", MAX_GROUPS);
    pcre2_pattern_info(code, PCRE2_INFO_ALLOPTIONS, &options);
    while (options & PCRE2_UTF && offset > 0 && offset < subject.length &&
           (subject.data[offset] & 0xC0) == 0x80)
        offset++;
    int result = pcre2_match(code, (PCRE2_SPTR)subject.data, subject.length, offset,
                             offset > 0 ? PCRE2_NO_UTF_CHECK : 0, self->match, self->limits);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        raise_regex_error(lua, regex, result);
    return result < 0 ? -1 : (int)groups;
}

static void push_group(const regexes_t *self, lua_State *lua, view_t subject, int group)
{
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(self->match) + 2 * (size_t)group;
    if (bounds[0] == PCRE2_UNSET)
        lua_pushboolean(lua, false);
    else
        lua_pushlstring(lua, subject.data + bounds[0], bounds[1] - MIN(bounds[0], bounds[1]));
}

int regexes_push_match(regexes_t *self, lua_State *lua, view_t subject, int index)
{
    int groups = search(self, lua, index, subject, 0);
    if (groups < 0) {
        lua_pushnil(lua);
        return 1;
    }
    luaL_checkstack(lua, groups, "too many groups");
    for (int group = MIN(groups, 1); group <= groups; group++)
        push_group(self, lua, subject, group);
    return MAX(groups, 1);
}

static int module_matches(lua_State *lua)
{
    regexes_t *self = lua_touserdata(lua, lua_upvalueindex(1));
    view_t subject = binding_string(lua, 1, "the text to search");
    lua_settop(lua, 2);
    lua_newtable(lua);
    int count = 0;
    for (size_t offset = 0; offset <= subject.length;) {
        int groups = search(self, lua, 2, subject, offset);
        if (groups < 0)
            break;
        lua_createtable(lua, groups, 0);
        for (int group = 0; group <= groups; group++) {
            push_group(self, lua, subject, group);
            lua_rawseti(lua, -2, group);
        }
        lua_rawseti(lua, -2, ++count);
        const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(self->match);
        offset = MAX(bounds[1], MAX(bounds[0], offset) + 1);
    }
    if (count == 0) {
        luaL_newmetatable(lua, NO_MATCH_TYPE);
        lua_setmetatable(lua, -2);
    }
    return 1;
}

static void free_regex(void *regex)
{
    g_string_free(regex, TRUE);
}

static void free_code(void *code)
{
    pcre2_code_free(code);
}

regexes_t *regexes_new(lua_State *lua)
{
    regexes_t *self = g_new0(regexes_t, 1);
    self->compiled = g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal,
                                           free_regex, free_code);
    self->match = pcre2_match_data_create(MAX_GROUPS + 1, NULL);
    self->stack = pcre2_jit_stack_create(MIN_STACK, MAX_STACK, NULL);
    self->limits = pcre2_match_context_create(NULL);
    pcre2_jit_stack_assign(self->limits, NULL, self->stack);
    pcre2_set_match_limit(self->limits, MAX_STEPS);
    pcre2_set_heap_limit(self->limits, MAX_STACK >> 10);
    lua_getfield(lua, LUA_REGISTRYINDEX, SCENARIO_MODULE);
    lua_pushliteral(lua, "matches");
    lua_pushlightuserdata(lua, self);
    lua_pushcclosure(lua, module_matches, 1);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
    return self;
}

void regexes_destroy(regexes_t **self)
{
    regexes_t *regexes = g_steal_pointer(self);
    if (!regexes)
        return;
    g_hash_table_unref(regexes->compiled);
    pcre2_match_context_free(regexes->limits);
    pcre2_jit_stack_free(regexes->stack);
    pcre2_match_data_free(regexes->match);
    g_free(regexes);
}
