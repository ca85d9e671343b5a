#include "worker/http/request_builder.h"

#include "common/base/text.h"

#define ENCODINGS "gzip, deflate, br"
#define NO_HOST "there is no host to send this to: give -H, or `host` in the class, or a whole URL"

enum { MAX_KEPT_TEXT = 4096 };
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
    LENGTH = 1 << 8,
    TRANSFER_ENCODING = 1 << 9,
    ABOUT_BODY = 1 << 10,
    SESSION_TOKEN = 1 << 11,
    DEFAULTS = USER_AGENT | ACCEPT | ACCEPT_ENCODING,
    FOR_HOME = HOST | AUTHORIZATION | PROXY_AUTHORIZATION | COOKIE | SESSION_TOKEN,
};

struct http_given_header {
    http_header_t header;
    unsigned kind;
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
        KIND("content-length", LENGTH),
        KIND("transfer-encoding", TRANSFER_ENCODING),
        KIND("content-encoding", ABOUT_BODY),
        KIND("content-language", ABOUT_BODY),
        KIND("content-location", ABOUT_BODY),
        KIND("proxy-authorization", PROXY_AUTHORIZATION),
        KIND("x-amz-security-token", SESSION_TOKEN),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (name.length == kinds[i].length && http_text_is(name, kinds[i].name))
            return kinds[i].kind;
    return 0;
}

bool http_header_is_for_home(view_t name)
{
    return classify(name) & FOR_HOME;
}

static bool refuse(GError **error, const char *what, view_t text, const char *fault)
{
    g_autofree char *shown = text_printable(text);
    return error_set(error, "%s \"%s\" %s", what, shown, fault);
}

static bool breaks_line(view_t text)
{
    return memchr(text.data, '\r', text.length) || memchr(text.data, '\n', text.length) ||
           memchr(text.data, '\0', text.length);
}

static bool check(const http_request_t *request, GError **error)
{
    if (request->header_count > HTTP_MAX_HEADERS)
        return error_set(error, "a request has at most %d headers", HTTP_MAX_HEADERS);
    if (!http_text_is_token(request->method))
        return refuse(error, "the method", request->method, "is not valid");
    for (size_t i = 0; i < request->header_count; i++) {
        const http_header_t *header = &request->headers[i];
        if (!http_text_is_token(header->name))
            return refuse(error, "the header name", header->name, "is not valid");
        if (!header->value.data)
            continue;
        if (breaks_line(header->value))
            return refuse(error, "the header", header->name, "has a CR, LF or NUL in its value");
        if (http_text_is(header->name, "transfer-encoding") &&
            !http_text_is(http_text_trim(header->value), "chunked"))
            return refuse(error, "the header", header->name, "can only be \"chunked\"");
    }
    return true;
}

static inline void join_path(GString *out, const char *base, view_t target)
{
    if (target.length > 0 && target.data[0] == '/' && base[1] == '\0') {
        url_append_encoded(out, target);
        return;
    }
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

bool http_locate(const url_t *base, url_cache_t *urls, view_t target, url_t *url, GError **error)
{
    if (url_is_whole(target))
        return url_cache_parse(urls, url, target, error);
    if (!base->origin)
        return error_set(error, NO_HOST);
    GString *path = g_string_new(NULL);
    join_path(path, base->path, target);
    *url = (url_t){.origin = origin_ref(base->origin), .path = g_string_free(path, FALSE)};
    return true;
}

static http_auth_t choose_auth(http_auth_t given, const url_t *url)
{
    if (given.scheme != HTTP_AUTH_NONE || (!url->user && !url->password))
        return given;
    return (http_auth_t){HTTP_AUTH_BASIC, view_of(url->user ? url->user : ""),
                         view_of(url->password ? url->password : "")};
}

static view_t keep(buffer_t *store, view_t text)
{
    view_t copy = {store->data + store->length, text.length};
    buffer_append(store, text);
    return copy;
}

static char *encode_basic_auth(http_auth_t auth)
{
    if (auth.scheme != HTTP_AUTH_BASIC)
        return NULL;
    g_autoptr(GString) pair = g_string_new(NULL);
    http_text_append(pair, auth.user);
    http_text_append(g_string_append_c(pair, ':'), auth.password);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair->str, pair->len);
    return g_strconcat("Basic ", encoded, NULL);
}

static size_t size_of_texts(const http_request_t *request)
{
    size_t size = request->method.length;
    for (size_t i = 0; i < request->header_count; i++)
        size += request->headers[i].name.length + request->headers[i].value.length;
    for (size_t i = 0; i < request->body_part_count; i++)
        size += request->body[i].lent ? 0 : request->body[i].bytes.length;
    return size;
}

/* The store holds the two arrays and then the texts, and never moves once it is reserved. */
static void store(http_builder_t *self, const http_request_t *request, http_auth_t auth)
{
    buffer_t *out = &self->store;
    g_autofree char *basic_auth = encode_basic_auth(auth);
    view_t basic = basic_auth ? view_of(basic_auth) : (view_t){0};
    size_t arrays = request->header_count * sizeof(http_given_header_t) +
                    request->body_part_count * sizeof(view_t);
    buffer_reserve(out, arrays + size_of_texts(request) + auth.user.length + auth.password.length +
                            basic.length);
    http_given_header_t *headers = (http_given_header_t *)out->data;
    view_t *body = (view_t *)(headers + request->header_count);
    out->length = arrays;

    self->method = keep(out, request->method);
    self->auth = (http_auth_t){auth.scheme, keep(out, auth.user), keep(out, auth.password)};
    self->basic_auth = keep(out, basic);
    self->headers = headers;
    self->header_count = 0;
    for (size_t i = 0; i < request->header_count; i++) {
        view_t name = request->headers[i].name, value = http_text_trim(request->headers[i].value);
        unsigned kind = classify(name);
        if (!value.data) {
            self->defaults_left_out |= kind & DEFAULTS;
            continue;
        }
        headers[self->header_count++] =
            (http_given_header_t){{keep(out, name), keep(out, value)}, kind};
        self->closes |= kind == CONNECTION && http_text_is(value, "close");
        self->is_chunked |= kind == TRANSFER_ENCODING && request->body;
    }
    self->body = request->body ? body : NULL;
    self->body_part_count = request->body_part_count;
    for (size_t i = 0; i < request->body_part_count; i++) {
        const http_body_part_t *part = &request->body[i];
        body[i] = part->lent ? part->bytes : keep(out, part->bytes);
        self->body_length += part->bytes.length;
    }
}

static bool aim_at_url(http_builder_t *self, const http_request_t *request, const url_t *base,
                       url_cache_t *urls, GError **error)
{
    g_auto(url_t) url = {0};
    if (!url_cache_parse(urls, &url, request->target, error))
        return false;
    bool at_base = base->origin && origin_equal(url.origin, base->origin);
    http_auth_t auth = choose_auth(request->auth, &url);
    store(self, request, at_base ? choose_auth(auth, base) : auth);
    self->origin = g_steal_pointer(&url.origin);
    g_string_append(self->path, url.path);
    return true;
}

static bool aim_at_path(http_builder_t *self, const http_request_t *request, const url_t *base,
                        GError **error)
{
    if (!base->origin)
        return error_set(error, NO_HOST);
    store(self, request, choose_auth(request->auth, base));
    self->origin = origin_ref(base->origin);
    join_path(self->path, base->path, request->target);
    return true;
}

bool http_builder_fill(http_builder_t *self, const http_request_t *request, const url_t *base,
                       url_cache_t *urls, GError **error)
{
    if (!self->path)
        self->path = g_string_new(NULL);
    self->body_length = 0;
    self->body_is_open = request->body_is_open;
    self->transport = request->transport;
    self->body_dropped = self->closes = self->is_chunked = false;
    self->defaults_left_out = 0;
    if (!check(request, error))
        return false;
    return url_is_whole(request->target) ? aim_at_url(self, request, base, urls, error)
                                         : aim_at_path(self, request, base, error);
}

/* The kinds of header that the script gave and that are not to be sent. */
static unsigned kinds_left_out(const http_builder_t *self)
{
    unsigned kinds = LENGTH | TRANSFER_ENCODING | (self->body_dropped ? ABOUT_BODY : 0);
    if (self->home && !origin_equal(self->home, self->origin))
        kinds |= self->has_proxy ? FOR_HOME & ~PROXY_AUTHORIZATION : FOR_HOME;
    return kinds;
}

static bool uses_auth(const http_builder_t *self)
{
    if (self->auth.scheme == HTTP_AUTH_NONE || kinds_left_out(self) & AUTHORIZATION)
        return false;
    for (size_t i = 0; i < self->header_count; i++)
        if (self->headers[i].kind == AUTHORIZATION)
            return false;
    return true;
}

bool http_builder_negotiates(const http_builder_t *self)
{
    return self->auth.scheme > HTTP_AUTH_BASIC && uses_auth(self);
}

static void add(http_headers_t *out, view_t name, view_t value)
{
    out->headers[out->count++] = (http_header_t){name, value};
}

static void add_cookies(http_builder_t *self, bool given, http_headers_t *out)
{
    GString *text = self->cookies ? g_string_truncate(self->cookies, 0) : g_string_new(NULL);
    self->cookies = text;
    for (size_t i = 0; given && i < self->header_count; i++)
        if (self->headers[i].kind == COOKIE)
            http_text_append(g_string_append(text, text->len ? "; " : ""),
                             self->headers[i].header.value);
    if (self->jar)
        http_jar_append(*self->jar, self->origin, http_text_of(self->path), time(NULL), text, 0);
    if (text->len > 0)
        add(out, HTTP_LITERAL("Cookie"), http_text_of(text));
}

static void add_length(const http_builder_t *self, http_headers_t *out)
{
    bool expected = self->method.data[0] == 'P' &&
                    (http_text_is(self->method, "post") || http_text_is(self->method, "put") ||
                     http_text_is(self->method, "patch"));
    if (self->body_is_open || (!self->body && !expected))
        return;
    if (self->is_chunked) {
        add(out, HTTP_LITERAL("Transfer-Encoding"), HTTP_LITERAL("chunked"));
        return;
    }
    char *end = out->length + sizeof out->length, *start = end;
    for (size_t rest = self->body_length; rest > 0 || start == end; rest /= 10)
        *--start = (char)('0' + rest % 10);
    add(out, HTTP_LITERAL("Content-Length"), (view_t){start, (size_t)(end - start)});
}

void http_builder_list_headers(http_builder_t *self, http_headers_t *out)
{
    out->authority = self->origin->authority;
    out->count = 0;
    unsigned left_out = kinds_left_out(self), given = 0;
    for (const http_given_header_t *at = self->headers; at < self->headers + self->header_count;
         at++) {
        if (at->kind & left_out)
            continue;
        given |= at->kind;
        if (at->kind == HOST)
            out->authority = at->header.value;
        else if (at->kind != COOKIE)
            add(out, at->header.name, at->header.value);
    }
    out->has_accept = !(self->defaults_left_out & ACCEPT);
    given |= self->defaults_left_out;
    if (!(given & USER_AGENT))
        add(out, HTTP_LITERAL("User-Agent"), HTTP_LITERAL("throng"));
    if (!(given & ACCEPT))
        add(out, HTTP_LITERAL("Accept"), HTTP_LITERAL("*/*"));
    if (!(given & ACCEPT_ENCODING))
        add(out, HTTP_LITERAL("Accept-Encoding"), HTTP_LITERAL(ENCODINGS));
    if (!(given & CONNECTION) && self->closes)
        add(out, HTTP_LITERAL("Connection"), HTTP_LITERAL("close"));
    if ((self->jar && *self->jar) || given & COOKIE)
        add_cookies(self, given & COOKIE, out);
    if (self->auth.scheme == HTTP_AUTH_BASIC && uses_auth(self))
        add(out, HTTP_LITERAL("Authorization"), self->basic_auth);
    add_length(self, out);
}

static inline char *put(char *at, view_t text)
{
    return text.length > 0 ? mempcpy(at, text.data, text.length) : at;
}

static inline char *put_header(char *at, view_t name, view_t value)
{
    return put(put(put(put(at, name), HTTP_LITERAL(": ")), value), HTTP_LITERAL("\r\n"));
}

size_t http_builder_head_size(const http_builder_t *self, const http_headers_t *list)
{
    size_t size = self->method.length + self->path->len + list->authority.length +
                  strlen("  HTTP/1.1\r\nHost: \r\n\r\n");
    for (size_t i = 0; i < list->count; i++)
        size += list->headers[i].name.length + list->headers[i].value.length + strlen(": \r\n");
    return size;
}

void http_builder_write_head(http_builder_t *self, buffer_t *out)
{
    http_headers_t list;
    http_builder_list_headers(self, &list);
    buffer_reserve(out, http_builder_head_size(self, &list));
    char *at = put(put(buffer_room(out).data, self->method), HTTP_LITERAL(" "));
    at = put(put(at, http_text_of(self->path)), HTTP_LITERAL(" HTTP/1.1\r\n"));
    at = put_header(at, HTTP_LITERAL("Host"), list.authority);
    for (size_t i = 0; i < list.count; i++)
        at = put_header(at, list.headers[i].name, list.headers[i].value);
    out->length = (size_t)(put(at, HTTP_LITERAL("\r\n")) - out->data);
}

view_t http_builder_body_at(const http_builder_t *self, size_t offset)
{
    for (size_t i = 0; i < self->body_part_count; offset -= self->body[i++].length)
        if (offset < self->body[i].length)
            return (view_t){self->body[i].data + offset, self->body[i].length - offset};
    return (view_t){0};
}

size_t http_builder_copy_body(const http_builder_t *self, size_t offset, span_t room)
{
    size_t copied = 0;
    while (copied < room.length && offset + copied < self->body_length) {
        view_t rest = http_builder_body_at(self, offset + copied);
        size_t count = MIN(rest.length, room.length - copied);
        memcpy(room.data + copied, rest.data, count);
        copied += count;
    }
    return copied;
}

bool http_builder_is_repeatable(const http_builder_t *self)
{
    view_t method = self->method;
    return view_equal(method, HTTP_LITERAL("GET")) || view_equal(method, HTTP_LITERAL("HEAD")) ||
           view_equal(method, HTTP_LITERAL("PUT")) || view_equal(method, HTTP_LITERAL("DELETE")) ||
           view_equal(method, HTTP_LITERAL("OPTIONS")) || view_equal(method, HTTP_LITERAL("TRACE"));
}

static bool turns_into_get(view_t method, int status)
{
    if (status == SEE_OTHER)
        return !view_equal(method, HTTP_LITERAL("HEAD"));
    return (status == MOVED_PERMANENTLY || status == FOUND) &&
           view_equal(method, HTTP_LITERAL("POST"));
}

bool http_builder_redirect(http_builder_t *self, int status, view_t location, url_cache_t *urls)
{
    g_auto(url_t) url = {0};
    if (!url_cache_join(urls, &url, self->origin, self->path->str, location, NULL))
        return false;
    if (!self->home)
        self->home = origin_ref(self->origin);
    origin_unref(&self->origin);
    self->origin = origin_ref(url.origin);
    g_string_assign(self->path, url.path);
    if (turns_into_get(self->method, status)) {
        self->method = HTTP_LITERAL("GET");
        self->body = NULL;
        self->body_part_count = self->body_length = 0;
        self->body_dropped = true;
        self->is_chunked = false;
    }
    return true;
}

static void free_text(GString **text)
{
    if (*text)
        g_string_free(g_steal_pointer(text), TRUE);
}

void http_builder_empty(http_builder_t *self)
{
    origin_unref(&self->home);
    origin_unref(&self->origin);
    buffer_release(&self->store);
    if (g_string_truncate(self->path, 0)->allocated_len > MAX_KEPT_TEXT)
        free_text(&self->path);
    if (self->cookies && self->cookies->allocated_len > MAX_KEPT_TEXT)
        free_text(&self->cookies);
}

void http_builder_free(http_builder_t *self)
{
    free_text(&self->path);
    free_text(&self->cookies);
}
