#include <lauxlib.h>
#include <lualib.h>

#include "tests/support/test.h"
#include "worker/script/api/http/reply_use.h"

static reply_use_t *use;
static GString *answers;

/* Stands for u:get, and returns its own table as the reply. */
static int get(lua_State *lua)
{
    g_string_append_c(answers, reply_use_may_read(use, lua) ? 'R' : '-');
    lua_settop(lua, 1);
    return 1;
}

/* For each request that the code makes, whether its body might be read. */
static void expect(const char *code, const char *expected)
{
    char *text =
        g_strconcat("local function keep() end; local u = ...; u.check = keep; u.json = keep\n"
                    "local function task() ",
                    code, " end\nlocal result = task()", NULL);
    bundle_t *bundle = bundle_new();
    g_autoptr(GBytes) file = g_bytes_new_take(text, strlen(text));
    assert_true(bundle_add(bundle, "test.lua", file, NULL));
    use = reply_use_new(bundle);
    answers = g_string_new(NULL);
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    assert_int_equal(luaL_loadbuffer(lua, text, strlen(text), "@test.lua"), LUA_OK);
    lua_newtable(lua);
    lua_pushcfunction(lua, get);
    lua_setfield(lua, -2, "get");
    if (lua_pcall(lua, 1, 0, 0) != LUA_OK || !g_str_equal(answers->str, expected))
        fail_msg("%s gives \"%s\" (%s)", code, answers->str, lua_tostring(lua, -1));
    lua_close(lua);
    g_string_free(answers, TRUE);
    reply_use_destroy(&use);
    bundle_destroy(&bundle);
}

static void a_reply_that_is_dropped_or_only_checked_is_not_read(void **state G_GNUC_UNUSED)
{
    expect("u:get('/')", "-");
    expect("u:get('/' .. math.random(9), { name = tostring(1) })", "-");
    expect("local r = u:get('/'); r:check(r.status == 200 or r.ok, 'ok' .. tostring(r.size))", "-");
    expect("u:get('/'):check(true)", "-");
    expect("local status = u:get('/').status; keep(status)", "-");
    expect("local r = u:get('/'); if r.ok then keep(r.headers) else return r.error end", "-");
    expect("local r = u:get('/'); return r:check(r.ok)", "-");
    expect("for i = 1, 2 do local r = u:get('/'); r:check(r.ok) end keep(1, 2)", "--");
    expect("for _, p in ipairs { 1 } do local r = u:get(p); r:check(r.ok) end", "-");
    expect("for p in pairs { 1 } do local r = u:get(p); r:check(r.ok) end", "-");
    expect("local r = u:get('/'); r:json()\nr = u:get('/'); r:check(r.ok)", "R-");
    expect("local r = u:get('/'); r:check(r.ok)\nr = u:get('/'); r:json()", "-R");
    expect("u:get(\n'/',\n{})\nkeep(u:get(\n'/').body)", "-R");
}

static void any_way_to_reach_the_body_counts_as_reading(void **state G_GNUC_UNUSED)
{
    static const char *const uses[] = {"keep(r.body)",
                                       "keep(r.text)",
                                       "r:json()",
                                       "keep(r)",
                                       "keep(1, r, 2)",
                                       "return r",
                                       "return 1, r",
                                       "return r, keep()",
                                       "return keep(r)",
                                       "keep(1, r, keep())",
                                       "keep(1, 2, r)",
                                       "return keep(1, r, keep())",
                                       "u.last = r",
                                       "u[1] = r",
                                       "u[r] = 1",
                                       "last = r",
                                       "u = r",
                                       "keep { r }",
                                       "keep { a = r }",
                                       "local key = 'body'; keep(r[key])",
                                       "local s = r; keep(s.body)",
                                       "local s = nil or r; keep(s.body)",
                                       "r:check(r)",
                                       "r:check(r.ok, r.body)",
                                       "r.check(r, r.body)",
                                       "keep(function() return r end)",
                                       "if not r.ok then keep(r.body) end",
                                       "if r.ok then return end keep(r.body)",
                                       "for _ in keep, r do end",
                                       "while u.never do r = nil end keep(r.body)",
                                       "if u.never then r = nil end keep(r.body)",
                                       "r = u.never or r; keep(r.body)",
                                       "for _ = 1, 0 do r = nil end keep(r.body)",
                                       "goto on; ::back:: do return r end ::on:: goto back",
                                       "local f, _, s; s = r; f = r.check; keep(s.body)",
                                       "local f, s; s = r; f = r.check; f(s)",
                                       "local s = r .. setmetatable({}, { __concat = keep })"};
    for (size_t i = 0; i < G_N_ELEMENTS(uses); i++) {
        g_autofree char *code = g_strconcat("local r = u:get('/')\n", uses[i], NULL);
        expect(code, "R");
    }
    expect("keep(u:get('/'))", "R");
    expect("keep { u:get('/') }", "R");
    expect("local r, _ = u:get('/'); keep(r.body)", "R");
    expect("local r; local f = function() return r.body end\nr = u:get('/'); f()", "R");
    expect("local r; for _ = 1, 2 do if r then keep(r.body) end\nr = u:get('/') end", "RR");
}

static void what_cannot_be_told_apart_counts_as_reading(void **state G_GNUC_UNUSED)
{
    expect("u:get('/'); keep(u:get('/').body)", "RR");
    expect("local a, b = function() u:get('/') end, function() u:get('/'):json() end; a() b()",
           "RR");
    expect("return u:get('/')", "R");
    expect("pcall(u.get, u, '/')", "R");
    expect("loadstring('local u = ...; u:get(1)')(u)", "R");
    expect("local page = { get = function() return u:get('/') end }\nkeep(page:get().body)", "R");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reply_that_is_dropped_or_only_checked_is_not_read),
        cmocka_unit_test(any_way_to_reach_the_body_counts_as_reading),
        cmocka_unit_test(what_cannot_be_told_apart_counts_as_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
