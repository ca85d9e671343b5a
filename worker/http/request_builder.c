#include "worker/http/request_builder.h"

#include "common/base/text.h"

/* Up to here, copying a body after its head is cheaper than a second write. */
enum { SHORT_BODY_BYTES = 16384 };

enum { MOVED_PERMANENTLY = 301, FOUND = 302, SEE_OTHER = 303 };

/* The headers that get special treatment. */
enum {
    HOST = 1 << 0,
    USER_AGENT = 1 << 1,
    ACCEPT = 1 << 2,
    ACCEPT_ENCODING = 1 << 3,
    AUTHORIZATION = 1 << 4,
    PROXY_AUTHORIZATION = 1 << 5,
    COOKIE = 1 << 6,
    CONNECTION = 1 << 7,
    FRAMING = 1 << 8,
    ABOUT_BODY = 1 << 9,
    FOR_HOME = HOST | AUTHORIZATION | PROXY_AUTHORIZATION | COOKIE,
};

static unsigned classify(view_t name)
{
#define KIND(text, kind)                                                                           \
    {                                                                                              \
        text, sizeof(text) - 1, kind                                                               \
    }
    static const struct {
        const char *name;
        size_t length;
        unsigned kind;
    } kinds[] = {
        KIND("content-type", ABOUT_BODY),
        KIND("authorization", AUTHORIZATION),
        KIND("accept", ACCEPT),
        KIND("user-agent", USER_AGENT),
        KIND("cookie", COOKIE),
        KIND("host", HOST),
        KIND("accept-encoding", ACCEPT_ENCODING),
        KIND("connection", CONNECTION),
        KIND("content-length", FRAMING),
        KIND("transfer-encoding", FRAMING),
        KIND("content-encoding", ABOUT_BODY),
        KIND("content-language", ABOUT_BODY),
        KIND("content-location", ABOUT_BODY),
        KIND("proxy-authorization", PROXY_AUTHORIZATION),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (name.length == kinds[i].length && http_text_is(name, kinds[i].name))
            return kinds[i].kind;
    return 0;
}

static bool refuse(GError **error, const char *what, view_t text, const char *fault)
{
    g_autofree char *shown = text_printable(text);
    return error_set(error, "%s \"%s\" %s", what, shown, fault);
}

static bool breaks_line(view_t text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '\r' || text.data[i] == '\n' || text.data[i] == '\0')
            return true;
    return false;
}

static bool check(const http_request_t *request, GError **error)
{
    if (!http_text_is_token(request->method))
        return refuse(error, "the method", request->method, "is not valid");
    for (size_t i = 0; i < request->header_count; i++) {
        const http_header_t *header = &request->headers[i];
        if (!http_text_is_token(header->name))
            return refuse(error, "the header name", header->name, "is not valid");
        if (breaks_line(header->value))
            return refuse(error, "the header", header->name, "has a CR, LF or NUL in its value");
    }
    return true;
}

static void append_header(GString *out, view_t name, view_t value)
{
    http_text_append(out, name);
    http_text_append(out, HTTP_LITERAL(": "));
    http_text_append(out, value);
    http_text_append(out, HTTP_LITERAL("\r\n"));
}

static void join_path(GString *out, const char *base, view_t target)
{
    if (target.length == 0) {
        g_string_append(out, base);
        return;
    }
    view_t prefix = {base, strcspn(base, "?")};
    bool only_query = target.data[0] == '?';
    if (!only_query && base[prefix.length - 1] == '/')
        prefix.length--;
    http_text_append(out, prefix);
    if (!only_query && target.data[0] != '/')
        g_string_append_c(out, '/');
    url_append_encoded(out, target);
}

static http_auth_t choose_auth(http_auth_t given, const url_t *url)
{
    if (given.scheme != HTTP_AUTH_NONE || (!url->user && !url->password))
        return given;
    return (http_auth_t){HTTP_AUTH_BASIC, view_of(url->user ? url->user : ""),
                         view_of(url->password ? url->password : "")};
}

static void store(http_builder_t *self, const http_request_t *request, http_auth_t auth)
{
    GString *out = self->store;
    for (size_t i = 0; i < request->header_count; i++)
        append_header(out, request->headers[i].name, request->headers[i].value);
    self->headers.length = out->len;
    self->method = request->method;
    self->body = request->body;
    self->auth = auth;
    view_t *parts[] = {&self->method, &self->body, &self->auth.user, &self->auth.password};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        http_text_append(out, *parts[i]);
    const char *next = out->str + self->headers.length;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        parts[i]->data = parts[i]->data ? next : NULL;
        next += parts[i]->length;
    }
    self->headers.data = out->str;
}

static bool aim_at_url(http_builder_t *self, const http_request_t *request, const url_t *base,
                       GError **error)
{
    g_auto(url_t) url = {0};
    if (!url_parse(&url, request->target, error))
        return false;
    bool at_base = base->origin && origin_equal(url.origin, base->origin);
    http_auth_t auth = choose_auth(request->auth, &url);
    store(self, request, at_base ? choose_auth(auth, base) : auth);
    self->origin = origin_ref(url.origin);
    g_string_append(self->path, url.path);
    return true;
}

static bool aim_at_path(http_builder_t *self, const http_request_t *request, const url_t *base,
                        GError **error)
{
    if (!base->origin)
        return error_set(error, "there is no host to send this to: give -H, or `host` in the "
                                "class, or a whole URL");
    store(self, request, choose_auth(request->auth, base));
    self->origin = origin_ref(base->origin);
    join_path(self->path, base->path, request->target);
    return true;
}

bool http_builder_fill(http_builder_t *self, const http_request_t *request, const url_t *base,
                       GError **error)
{
    if (!self->store) {
        self->store = g_string_new(NULL);
        self->path = g_string_new(NULL);
        self->wire = g_string_new(NULL);
    }
    self->body_dropped = false;
    return check(request, error) &&
           (url_is_whole(request->target) ? aim_at_url : aim_at_path)(self, request, base, error);
}

static bool is_away(const http_builder_t *self)
{
    return self->home && !origin_equal(self->home, self->origin);
}

/* Returns the kinds that the script gave. Cookies are left for later. */
static unsigned write_given_headers(const http_builder_t *self, http_message_t *message)
{
    unsigned left_out =
        FRAMING | (is_away(self) ? FOR_HOME : 0) | (self->body_dropped ? ABOUT_BODY : 0);
    unsigned given = 0;
    view_t headers = self->headers;
    for (http_header_t header; headers.length && http_head_next(&headers, &header);) {
        unsigned kind = classify(header.name);
        if (kind & left_out)
            continue;
        given |= kind;
        if (kind == CONNECTION && http_text_is(header.value, "close"))
            message->closes = true;
        if (kind != COOKIE)
            append_header(self->wire, header.name, header.value);
    }
    return given;
}

static void write_cookies(const http_builder_t *self, const http_jar_t *jar, bool given)
{
    GString *out = self->wire;
    size_t before = out->len;
    size_t start = g_string_append(out, "Cookie: ")->len;
    view_t headers = self->headers;
    for (http_header_t header; given && http_head_next(&headers, &header);)
        if (classify(header.name) == COOKIE)
            http_text_append(g_string_append(out, out->len > start ? "; " : ""), header.value);
    http_jar_append(jar, self->origin, http_text_of(self->path), time(NULL), out, start);
    if (out->len > start)
        g_string_append(out, "\r\n");
    else
        g_string_truncate(out, before);
}

static void write_basic_auth(const http_builder_t *self)
{
    g_autoptr(GString) pair = g_string_new(NULL);
    http_text_append(pair, self->auth.user);
    http_text_append(g_string_append_c(pair, ':'), self->auth.password);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair->str, pair->len);
    g_string_append_printf(self->wire, "Authorization: Basic %s\r\n", encoded);
}

static void write_length(const http_builder_t *self)
{
    bool expected = self->method.data[0] == 'P' &&
                    (http_text_is(self->method, "POST") || http_text_is(self->method, "PUT") ||
                     http_text_is(self->method, "PATCH"));
    if (!self->body.data && !expected)
        return;
    char digits[24];
    g_snprintf(digits, sizeof digits, "%zu", self->body.length);
    append_header(self->wire, HTTP_LITERAL("Content-Length"), view_of(digits));
}

static void write_defaults(const http_builder_t *self, unsigned given, bool keep_alive)
{
    if (!(given & USER_AGENT))
        http_text_append(self->wire, HTTP_LITERAL("User-Agent: throng\r\n"));
    if (!(given & ACCEPT))
        http_text_append(self->wire, HTTP_LITERAL("Accept: */*\r\n"));
    if (!(given & ACCEPT_ENCODING))
        http_text_append(self->wire, HTTP_LITERAL("Accept-Encoding: " HTTP_ENCODINGS "\r\n"));
    if (!(given & CONNECTION) && !keep_alive)
        http_text_append(self->wire, HTTP_LITERAL("Connection: close\r\n"));
}

static void write_start(const http_builder_t *self)
{
    GString *out = g_string_truncate(self->wire, 0);
    http_text_append(out, self->method);
    http_text_append(g_string_append_c(out, ' '), http_text_of(self->path));
    http_text_append(out, HTTP_LITERAL(" HTTP/1.1\r\n"));
    if (is_away(self) || !http_head_find(self->headers, "host").data)
        append_header(out, HTTP_LITERAL("Host"), self->origin->authority);
}

void http_builder_write(http_builder_t *self, const http_jar_t *jar, bool keep_alive,
                        http_message_t *message)
{
    *message = (http_message_t){.method = self->method,
                                .path = http_text_of(self->path),
                                .body = self->body,
                                .closes = !keep_alive};
    write_start(self);
    unsigned given = write_given_headers(self, message);
    write_defaults(self, given, keep_alive);
    if (jar || given & COOKIE)
        write_cookies(self, jar, given & COOKIE);
    if (self->auth.scheme != HTTP_AUTH_NONE && !(given & AUTHORIZATION) && !is_away(self)) {
        if (self->auth.scheme == HTTP_AUTH_BASIC)
            write_basic_auth(self);
        else
            message->auth = self->auth;
    }
    write_length(self);
    http_text_append(self->wire, HTTP_LITERAL("\r\n"));

    size_t head_length = self->wire->len;
    if (self->body.length && self->body.length <= SHORT_BODY_BYTES) {
        http_text_append(self->wire, self->body);
        message->body.data = self->wire->str + head_length;
    }
    message->head = (view_t){self->wire->str, head_length};
}

static bool turns_into_get(view_t method, int status)
{
    if (status == SEE_OTHER)
        return !view_equal(method, HTTP_LITERAL("HEAD"));
    return (status == MOVED_PERMANENTLY || status == FOUND) &&
           view_equal(method, HTTP_LITERAL("POST"));
}

bool http_builder_redirect(http_builder_t *self, int status, view_t location)
{
    g_auto(url_t) url = {0};
    if (!url_join(&url, self->origin, self->path->str, location, NULL))
        return false;
    if (!self->home)
        self->home = origin_ref(self->origin);
    origin_unref(&self->origin);
    self->origin = origin_ref(url.origin);
    g_string_assign(self->path, url.path);
    if (turns_into_get(self->method, status)) {
        self->method = HTTP_LITERAL("GET");
        self->body = (view_t){0};
        self->body_dropped = true;
    }
    return true;
}

void http_builder_empty(http_builder_t *self)
{
    origin_unref(&self->home);
    origin_unref(&self->origin);
    if (self->store->allocated_len + self->wire->allocated_len > HTTP_KEPT_BUFFER_BYTES) {
        http_builder_free(self);
        return;
    }
    g_string_truncate(self->store, 0);
    g_string_truncate(self->path, 0);
}

void http_builder_free(http_builder_t *self)
{
    if (!self->store)
        return;
    g_string_free(g_steal_pointer(&self->store), TRUE);
    g_string_free(g_steal_pointer(&self->path), TRUE);
    g_string_free(g_steal_pointer(&self->wire), TRUE);
}
