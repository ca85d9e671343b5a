#include "worker/script/api/http/jar.h"

#include <inttypes.h>

#include "worker/script/api/http/request.h"
#include "worker/script/users/binding.h"
#include "worker/script/users/fiber.h"

enum { URL, DOMAIN, PATH, SECURE, MAX_AGE };
static const char *const OPTIONS[] = {"url", "domain", "path", "secure", "max_age", NULL};

typedef struct {
    view_t name, value, texts[PATH + 1];
    bool secure;
    usec_t max_age; /* NEVER: as long as the user lasts */
} cookie_args_t;

static url_t locate(lua_State *lua, user_t *user, view_t target)
{
    url_t url = {0};
    GError *error = NULL;
    if (!http_session_locate(user_session(user), target, &url, &error))
        binding_raise_error(lua, error);
    return url;
}

static int user_cookie(lua_State *lua)
{
    user_t *user = fiber_of_user(lua)->user;
    view_t name = binding_string(lua, 2, "the name of a cookie");
    bool has_url = !lua_isnoneornil(lua, 3);
    url_t url = {0};
    if (has_url || user->class->host)
        url = locate(lua, user, has_url ? binding_string(lua, 3, "the URL") : view_of(""));
    view_t value = http_jar_find(*http_session_jar(user_session(user)), name, url.origin,
                                 has_url ? url.path : NULL, time(NULL));
    url_clear(&url);
    if (value.data)
        lua_pushlstring(lua, value.data, value.length);
    else
        lua_pushnil(lua);
    return 1;
}

/* A semicolon would start an attribute. */
static view_t read_part(lua_State *lua, params_t *params, int index, const char *what)
{
    view_t text = params_text(params, lua, index, what);
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == ';' || g_ascii_iscntrl(text.data[i]))
            binding_raise(lua, "%s cannot hold a semicolon or a control character", what);
    return text;
}

static void read_options(cookie_args_t *args, lua_State *lua, params_t *params)
{
    if (!lua_istable(lua, 4))
        binding_raise_type(lua, 4, "the options of a cookie", "a table");
    for (lua_pushnil(lua); lua_next(lua, 4); lua_pop(lua, 1)) {
        int option = binding_key(lua, -2, "option of a cookie", OPTIONS);
        if (option == SECURE)
            args->secure = lua_toboolean(lua, -1);
        else if (option == MAX_AGE)
            args->max_age = binding_duration(lua, -1, SECOND, "max_age");
        else if (option == URL)
            args->texts[URL] = binding_string(lua, -1, "url");
        else
            args->texts[option] = read_part(lua, params, -1, OPTIONS[option]);
    }
    if (args->texts[PATH].data[0] != '/')
        binding_raise(lua, "the path of a cookie must start with /");
}

static bool store(http_jar_t **jar, const cookie_args_t *args, const url_t *url)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s=%s; Path=%s; Domain=%s%s", args->name.data, args->value.data,
                    args->texts[PATH].data, args->texts[DOMAIN].data,
                    args->secure ? "; Secure" : "");
    if (args->max_age != NEVER)
        g_string_append_printf(line, "; Max-Age=%" PRId64, (args->max_age + SECOND - 1) / SECOND);
    return http_jar_store(jar, url->origin, view_of("/"), http_text_of(line), time(NULL));
}

static int user_set_cookie(lua_State *lua)
{
    user_t *user = fiber_of_user(lua)->user;
    params_t *params = user->runtime->request->params;
    params_forget(params, lua);
    bool deletes = lua_isboolean(lua, 3) && !lua_toboolean(lua, 3);
    cookie_args_t args = {.name = read_part(lua, params, 2, "the name of a cookie"),
                          .value = read_part(lua, params, 3, "the value of a cookie"),
                          .texts = {view_of(""), view_of(""), view_of("/")},
                          .max_age = NEVER};
    if (args.name.length == 0 || strchr(args.name.data, '='))
        binding_raise(lua, "the name of a cookie cannot be empty, or hold =");
    if (!lua_isnoneornil(lua, 4))
        read_options(&args, lua, params);
    args.max_age = deletes ? 0 : args.max_age;
    const char *domain = args.texts[DOMAIN].data;
    if (*domain && args.texts[URL].length == 0)
        args.texts[URL] = params_join(params, "http://", view_of(domain + (*domain == '.')));
    url_t url = locate(lua, user, args.texts[URL]);
    bool is_stored = store(http_session_jar(user_session(user)), &args, &url);
    url_clear(&url);
    if (!is_stored)
        binding_raise(lua,
                      "cookie \"%.60s\" is over %d bytes, or its domain is not that of its URL",
                      args.name.data, HTTP_MAX_COOKIE_BYTES);
    return 0;
}

static int user_url(lua_State *lua)
{
    user_t *user = fiber_of_user(lua)->user;
    url_t url = locate(lua, user,
                       lua_isnoneornil(lua, 2) ? view_of("") : binding_string(lua, 2, "the path"));
    lua_pushfstring(lua, "%s%s", url.origin->text.data, url.path);
    url_clear(&url);
    return 1;
}

static int user_clear_cache(lua_State *lua)
{
    http_cache_destroy(http_session_cache(user_session(fiber_of_user(lua)->user)));
    return 0;
}

void jar_set_methods(runtime_t *runtime)
{
    static const luaL_Reg methods[] = {{"cookie", user_cookie},
                                       {"set_cookie", user_set_cookie},
                                       {"url", user_url},
                                       {"clear_cache", user_clear_cache},
                                       {NULL, NULL}};
    binding_set_functions(runtime, methods);
}
