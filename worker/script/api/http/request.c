#include "worker/script/api/http/request.h"

#include "common/lua/json.h"
#include "worker/script/users/binding.h"

enum { DEFAULT_REDIRECTS = 10, MAX_REDIRECTS = 100 };
#define DEFAULT_MAX_BODY ((size_t)10 << 20)
#define MAX_KEPT_BODY ((size_t)1 << 30)

enum {
    NAME,
    HEADERS,
    QUERY,
    BODY,
    JSON,
    FORM,
    MULTIPART,
    AUTH,
    TIMEOUT,
    REDIRECTS,
    EXPECT,
    MAX_BODY,
    COOKIES,
    RESOURCES
};
static const char *const OPTIONS[] = {"name",   "headers",   "query",   "body",      "json",
                                      "form",   "multipart", "auth",    "timeout",   "redirects",
                                      "expect", "max_body",  "cookies", "resources", NULL};

request_args_t *request_args_new(usec_t default_timeout)
{
    request_args_t *self = g_new0(request_args_t, 1);
    self->default_timeout = default_timeout;
    self->params = params_new();
    self->target = g_string_new(NULL);
    self->body = g_string_new(NULL);
    self->headers = g_array_new(FALSE, FALSE, sizeof(http_header_t));
    return self;
}

void request_args_destroy(request_args_t **self)
{
    request_args_t *request = g_steal_pointer(self);
    if (!request)
        return;
    params_destroy(&request->params);
    g_string_free(request->target, TRUE);
    g_string_free(request->body, TRUE);
    g_array_unref(request->headers);
    g_free(request);
}

view_t request_args_method(request_args_t *self, lua_State *lua, int index)
{
    view_t method = binding_string(lua, index, "the method");
    if (method.length > sizeof self->method || method.data[0] == '/')
        binding_raise(lua, "the method must be a word such as \"GET\", and come before the path");
    for (size_t i = 0; i < method.length; i++)
        self->method[i] = g_ascii_toupper(method.data[i]);
    return (view_t){self->method, method.length};
}

void request_args_begin(request_args_t *self, lua_State *lua, view_t method, int path)
{
    self->http = (http_request_t){
        .method = method,
        .target = binding_string(lua, path, "the path"),
        .timeout = self->default_timeout,
        .max_redirects = DEFAULT_REDIRECTS,
        .max_body = DEFAULT_MAX_BODY,
    };
    self->name = self->content_type = self->authorization = (view_t){0};
    self->method_label = method;
    self->expect.listed = false;
    self->body_option = NULL;
    self->has_query = self->is_signed = self->has_resources = false;
    if (self->headers->len > 0)
        g_array_set_size(self->headers, 0);
    params_forget(self->params, lua);
}

/* Names often share their start, so the last letter rules most of them out. */
static bool has_header(const request_args_t *self, view_t name)
{
    enum { CASE_BIT = 0x20 };
    for (guint i = 0; i < self->headers->len; i++) {
        view_t known = g_array_index(self->headers, http_header_t, i).name;
        if (known.length == name.length && name.length > 0 &&
            (known.data[name.length - 1] | CASE_BIT) == (name.data[name.length - 1] | CASE_BIT) &&
            g_ascii_strncasecmp(known.data, name.data, name.length) == 0)
            return true;
    }
    return false;
}

void request_args_add_header(request_args_t *self, view_t name, view_t value)
{
    if (!has_header(self, name))
        g_array_append_vals(self->headers, &(http_header_t){name, value}, 1);
}

/* Its value is on top of the stack. */
static void append_header(request_args_t *self, lua_State *lua, view_t name)
{
    if (self->headers->len >= HTTP_MAX_HEADERS)
        binding_raise(lua, "a request has at most %d headers", HTTP_MAX_HEADERS);
    http_header_t header = {name, {0}};
    if (lua_toboolean(lua, -1))
        header.value = params_text(self->params, lua, -1, name.data);
    g_array_append_val(self->headers, header);
}

static void read_headers(request_args_t *self, lua_State *lua, int table)
{
    if (!lua_istable(lua, table))
        binding_raise_type(lua, table, "headers", "a table");
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        view_t name = binding_string(lua, -2, "the name of a header");
        if (has_header(self, name))
            continue;
        int count = lua_istable(lua, -1) ? (int)lua_objlen(lua, -1) : 0;
        if (count == 0)
            append_header(self, lua, name);
        for (int i = 1; i <= count; i++) {
            lua_rawgeti(lua, -1, i);
            append_header(self, lua, name);
            lua_pop(lua, 1);
        }
    }
}

static void read_query(request_args_t *self, lua_State *lua, int value)
{
    if (self->has_query)
        binding_raise(lua, "a request has one query, but this entry of the batch gives two");
    self->has_query = true;
    GString *target = g_string_truncate(self->target, 0);
    view_t path = self->http.target;
    const char *fragment = memchr(path.data, '#', path.length);
    g_string_append_len(target, path.data, fragment ? fragment - path.data : (gssize)path.length);
    if (!strchr(target->str, '?'))
        g_string_append_c(target, '?');
    else if (!strchr("?&", target->str[target->len - 1]))
        g_string_append_c(target, '&');
    size_t before = target->len;
    params_append_encoded(self->params, lua, value, "query", target);
    if (target->len > before)
        self->http.target = (view_t){target->str, target->len};
}

static void read_body(request_args_t *self, lua_State *lua, int value, int option)
{
    if (self->body_option)
        binding_raise(lua, "a request has one body: give %s or %s, not both", self->body_option,
                      OPTIONS[option]);
    self->body_option = OPTIONS[option];
    GString *body = g_string_truncate(self->body, 0);
    GError *error = NULL;
    if (option == BODY) {
        binding_string(lua, value, "body (for a table, use json or form)");
        params_append_string(self->params, lua, value, body);
    } else if (option == MULTIPART) {
        self->content_type = params_append_multipart(self->params, lua, value, body);
    } else if (option == FORM) {
        params_append_encoded(self->params, lua, value, "form", body);
        self->content_type = view_of("application/x-www-form-urlencoded");
    } else if (!lua_json_encode(lua, value, body, &error)) {
        g_prefix_error(&error, "json: ");
        binding_raise_error(lua, error);
    }
    params_set_body(self->params, body, &self->http);
}

static void keep_table(lua_State *lua, int value, const char *name)
{
    lua_pushvalue(lua, value);
    lua_setfield(lua, LUA_REGISTRYINDEX, name);
}

static bool is_for_aws(lua_State *lua, int auth)
{
    lua_pushliteral(lua, "type");
    lua_rawget(lua, auth);
    bool is_aws = g_strcmp0(lua_tostring(lua, -1), "aws") == 0;
    lua_pop(lua, 1);
    return is_aws;
}

static void read_auth(request_args_t *self, lua_State *lua, int table)
{
    enum { TYPE, USER, PASSWORD, TOKEN };
    static const char *const keys[] = {"type", "user", "password", "token", NULL};
    static const char *const types[] = {"bearer", "basic", "digest", "ntlm", "aws", NULL};
    static const int schemes[] = {HTTP_AUTH_NONE, HTTP_AUTH_BASIC, HTTP_AUTH_DIGEST, HTTP_AUTH_NTLM,
                                  HTTP_AUTH_NONE};
    if (!lua_istable(lua, table))
        binding_raise_type(lua, table, "auth", "a table such as { user = ..., password = ... }");
    if (is_for_aws(lua, table)) {
        keep_table(lua, table, REQUEST_AWS_AUTH);
        self->is_signed = true;
        return;
    }
    view_t given[TOKEN + 1] = {[PASSWORD] = view_of("")};
    int type = -1;
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1)) {
        lua_Integer position = lua_type(lua, -2) == LUA_TNUMBER ? lua_tointeger(lua, -2) : 0;
        int key = position == USER || position == PASSWORD
                      ? (int)position
                      : binding_key(lua, -2, "key of auth", keys);
        given[key] = params_text(self->params, lua, -1, keys[key]);
        if (key == TYPE)
            type = binding_key(lua, -1, "type of auth", types);
    }
    int scheme = type >= 0 ? schemes[type] : given[TOKEN].data ? HTTP_AUTH_NONE : HTTP_AUTH_BASIC;
    if (!given[scheme == HTTP_AUTH_NONE ? TOKEN : USER].data)
        binding_raise(lua, "auth needs a user and password, or a bearer token, but got nil");
    if (scheme == HTTP_AUTH_NONE)
        self->authorization = params_join(self->params, "Bearer ", given[TOKEN]);
    else
        self->http.auth = (http_auth_t){scheme, given[USER], given[PASSWORD]};
}

size_t request_read_count(lua_State *lua, int value, const char *what, size_t min, size_t max)
{
    double count = lua_tonumber(lua, value);
    if (lua_type(lua, value) != LUA_TNUMBER || !(count >= (double)min && count <= (double)max) ||
        count != (double)(size_t)count)
        binding_raise(lua, "%s must be a whole number from %zu to %zu", what, min, max);
    return (size_t)count;
}

static void expect_status(expectation_t *expect, lua_State *lua, int value)
{
    size_t status =
        request_read_count(lua, value, "a status in expect", 100, MAX_EXPECTED_STATUSES - 1);
    expect->statuses[status / 8] |= 1 << status % 8;
}

static void read_expect(expectation_t *expect, lua_State *lua, int value)
{
    *expect = (expectation_t){.listed = true};
    if (!lua_istable(lua, value) || lua_objlen(lua, value) == 0) {
        expect_status(expect, lua, value);
        return;
    }
    for (lua_pushnil(lua); lua_next(lua, value); lua_pop(lua, 1))
        expect_status(expect, lua, -1);
}

/* Reads the key and value on top of the stack. */
static void read_option(request_args_t *self, lua_State *lua)
{
    int value = lua_gettop(lua);
    int option = binding_key(lua, value - 1, "request option", OPTIONS);
    switch (option) {
    case NAME:
        self->name = params_text(self->params, lua, value, "name");
        break;
    case HEADERS:
        read_headers(self, lua, value);
        break;
    case QUERY:
        read_query(self, lua, value);
        break;
    case AUTH:
        read_auth(self, lua, value);
        break;
    case TIMEOUT:
        self->http.timeout = binding_duration(lua, value, SECOND, "timeout");
        if (self->http.timeout == 0)
            binding_raise(lua, "timeout must be more than 0");
        break;
    case REDIRECTS:
        self->http.max_redirects =
            (int)request_read_count(lua, value, "redirects", 0, MAX_REDIRECTS);
        break;
    case EXPECT:
        read_expect(&self->expect, lua, value);
        break;
    case MAX_BODY:
        self->http.max_body = request_read_count(lua, value, "max_body", 0, MAX_KEPT_BODY);
        break;
    case COOKIES:
        if (!lua_isboolean(lua, value))
            binding_raise_type(lua, value, "cookies", "false (send your own in a Cookie header)");
        self->http.no_cookies = !lua_toboolean(lua, value);
        break;
    case RESOURCES:
        keep_table(lua, value, REQUEST_RESOURCES);
        self->has_resources = lua_toboolean(lua, value);
        break;
    default:
        read_body(self, lua, value, option);
    }
}

void request_args_read_options(request_args_t *self, lua_State *lua, int options)
{
    if (lua_isnoneornil(lua, options))
        return;
    if (!lua_istable(lua, options))
        binding_raise_type(lua, options, "the options of a request", "a table");
    for (lua_pushnil(lua); lua_next(lua, options); lua_pop(lua, 1))
        read_option(self, lua);
}

static int push_named(lua_State *lua, int table, const char *key)
{
    lua_pushstring(lua, key);
    lua_rawget(lua, table);
    return lua_gettop(lua);
}

static bool is_option_of_entry(lua_State *lua, int key)
{
    if (lua_type(lua, key) != LUA_TSTRING)
        return lua_tointeger(lua, key) < 1 || lua_tointeger(lua, key) > 3;
    const char *name = lua_tostring(lua, key);
    return strcmp(name, "method") != 0 && strcmp(name, "path") != 0;
}

/* An entry is a path, or { [method,] path [, options] }. Any of these may be given by name. */
void request_args_read_entry(request_args_t *self, lua_State *lua, int entry)
{
    if (!lua_istable(lua, entry)) {
        request_args_begin(self, lua, view_of("GET"), entry);
        return;
    }
    int first = lua_gettop(lua) + 1;
    for (int i = 1; i <= 3; i++)
        lua_rawgeti(lua, entry, i);
    bool has_method = lua_type(lua, first + 1) == LUA_TSTRING;
    int method = has_method ? first : push_named(lua, entry, "method");
    int path = lua_isnil(lua, first) ? push_named(lua, entry, "path") : first + has_method;
    request_args_begin(
        self, lua, lua_isnil(lua, method) ? view_of("GET") : request_args_method(self, lua, method),
        path);
    request_args_read_options(self, lua, first + has_method + 1);
    for (lua_pushnil(lua); lua_next(lua, entry); lua_pop(lua, 1)) {
        if (is_option_of_entry(lua, -2))
            read_option(self, lua);
    }
}

view_t request_default_name(const char *target)
{
    size_t scheme = target[0] == '/' ? 0 : strcspn(target, ":/?#");
    if (scheme > 0 && g_str_has_prefix(target + scheme, "://"))
        target += scheme + 3 + strcspn(target + scheme + 3, "/?#");
    size_t length = strcspn(target, "?#");
    return length > 0 ? (view_t){target, length} : view_of("/");
}

void request_args_finish(request_args_t *self, lua_State *lua, int user_headers)
{
    if (!self->name.data)
        self->name = request_default_name(self->http.target.data);
    if (self->authorization.data || self->http.auth.scheme != HTTP_AUTH_NONE)
        request_args_add_header(self, view_of("Authorization"), self->authorization);
    if (self->content_type.data)
        request_args_add_header(self, view_of("Content-Type"), self->content_type);
    if (!lua_isnil(lua, user_headers))
        read_headers(self, lua, user_headers);
    /* After the user's headers, which may name a more exact type of JSON. */
    if (self->body_option == OPTIONS[JSON])
        request_args_add_header(self, view_of("Content-Type"), view_of("application/json"));
    self->http.headers = (void *)self->headers->data;
    self->http.header_count = self->headers->len;
}
