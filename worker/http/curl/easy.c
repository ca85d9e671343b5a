#include "worker/http/curl/easy.h"

#include <errno.h>

/* libcurl allocates it for each transfer, and malloc would map a block of 128 KB afresh. */
enum { READ_BYTES = 96 << 10 };

struct http_easy {
    CURL *easy;
    const http_connection_t *connection;
    http_share_t *share;
    http_exchange_t *exchange;
    struct curl_slist *headers, *proxy_headers, *addresses;
    GString *scratch;
    char error[CURL_ERROR_SIZE];
    struct {
        bool warm, needs_connection, has_connection;
        bool opened_socket, on_http2;
        bool unanswered; /* the request has gone out, and nothing has come back */
        bool in_head;
        int sends, socket_error;
        size_t head_bytes;
        uint32_t zone; /* of an IPv6 address, which libcurl's list of addresses cannot hold */
    } attempt;
};

static void enter(const http_easy_t *self, stage_t stage)
{
    meter_enter_unstamped(&self->exchange->meter, stage, self->exchange->loop);
}

static long get_number(const http_easy_t *self, CURLINFO info)
{
    long number = 0;
    curl_easy_getinfo(self->easy, info, &number);
    return number;
}

static curl_off_t get_amount(const http_easy_t *self, CURLINFO info)
{
    curl_off_t amount = 0;
    curl_easy_getinfo(self->easy, info, &amount);
    return amount;
}

static bool has_prior_knowledge(const http_easy_t *self)
{
    const http_connection_t *connection = self->connection;
    return connection->endpoint.route->options->version == HTTP_VERSION_2 &&
           !connection->endpoint.origin->tls && !connection->endpoint.route->proxy;
}

static bool is_on_http2(const http_easy_t *self)
{
    const struct curl_tlssessioninfo *tls = NULL;
    const unsigned char *protocol = NULL;
    unsigned length = 0;
    curl_easy_getinfo(self->easy, CURLINFO_TLS_SSL_PTR, &tls);
    if (tls && tls->internals)
        SSL_get0_alpn_selected(tls->internals, &protocol, &length);
    return has_prior_knowledge(self) ||
           view_equal((view_t){(const char *)protocol, length}, HTTP_LITERAL("h2"));
}

/* Fails the exchange rather than let the server act on its request twice. On HTTP/2, libcurl starts
 * again with no error only when the server has said that it did not take the stream. */
static bool may_send(const http_easy_t *self)
{
    bool turned_away = self->attempt.on_http2 && !self->error[0];
    if (!self->attempt.unanswered || turned_away ||
        http_builder_is_repeatable(&self->exchange->request))
        return true;
    http_exchange_fail(self->exchange, FAILURE_RESET, HTTP_NO_REPLY);
    return false;
}

static curl_socket_t open_socket(void *transfer, G_GNUC_UNUSED curlsocktype purpose,
                                 struct curl_sockaddr *address)
{
    http_easy_t *self = transfer;
    if (!may_send(self))
        return CURL_SOCKET_BAD;
    if (self->attempt.warm) {
        self->attempt.needs_connection = true;
        self->exchange->meter.resent += self->attempt.unanswered;
        return CURL_SOCKET_BAD;
    }
    self->attempt.opened_socket = true;
    if (address->family == AF_INET6)
        ((struct sockaddr_in6 *)&address->addr)->sin6_scope_id = self->attempt.zone;
    enter(self, STAGE_CONNECT);
    int fd = route_socket(self->connection->endpoint.route, address->family,
                          self->connection->endpoint.number);
    if (fd < 0) {
        self->attempt.socket_error = -fd;
        return CURL_SOCKET_BAD;
    }
    self->share->last_socket = fd;
    http_multi_adopt(self->share->multi, fd);
    /* Until it has had a reply, libcurl 8 makes other requests wait on it, even once it is idle. */
    curl_easy_setopt(self->easy, CURLOPT_FORBID_REUSE, 1L);
    return fd;
}

static CURLcode begin_tls(G_GNUC_UNUSED CURL *easy, void *context, void *transfer)
{
    const http_easy_t *self = transfer;
    enter(self, STAGE_TLS);
    return tls_adopt(self->connection->endpoint.route->tls, context,
                     self->connection->endpoint.identity)
               ? CURLE_OK
               : CURLE_SSL_CERTPROBLEM;
}

static int begin_request(void *transfer, G_GNUC_UNUSED char *peer, G_GNUC_UNUSED char *local,
                         G_GNUC_UNUSED int peer_port, G_GNUC_UNUSED int local_port)
{
    http_easy_t *self = transfer;
    if (!may_send(self))
        return CURL_PREREQFUNC_ABORT;
    /* With prior knowledge, libcurl 7.88 would start HTTP/2 anew on a connection that has it. */
    if (has_prior_knowledge(self) && !self->attempt.warm && !self->attempt.opened_socket) {
        self->attempt.has_connection = true;
        return CURL_PREREQFUNC_ABORT;
    }
    http_exchange_t *exchange = self->exchange;
    exchange->meter.resent += self->attempt.unanswered;
    self->attempt.opened_socket = false;
    self->attempt.sends++;
    self->attempt.on_http2 = is_on_http2(self);
    /* libcurl 7.88 loses a reply that comes between its writes of a stream's head and body. */
    if (self->attempt.on_http2 && exchange->request.body_length)
        http_multi_cork(self->share->multi, self->share->last_socket);
    self->attempt.unanswered = true;
    http_multi_expect_silence(self->share->multi, self->share->last_socket,
                              !self->attempt.on_http2);
    exchange->meter.bytes_sent += self->attempt.head_bytes;
    enter(self, exchange->request.body_length >= HTTP_MIN_LENT_BYTES ? STAGE_SEND : STAGE_WAIT);
    return CURL_PREREQFUNC_OK;
}

/* Interim heads and authentication challenges come this way too, each replaced by the next. */
static size_t take_header(char *data, G_GNUC_UNUSED size_t one, size_t length, void *transfer)
{
    http_easy_t *self = transfer;
    http_exchange_t *exchange = self->exchange;
    if (!self->attempt.in_head) {
        if (length < strlen("HTTP/") || memcmp(data, "HTTP/", strlen("HTTP/")) != 0)
            return length; /* a trailer */
        self->attempt.in_head = true;
        self->attempt.unanswered = false;
        curl_easy_setopt(self->easy, CURLOPT_FORBID_REUSE, (long)exchange->request.closes);
        exchange->head.length = 0;
        enter(self, STAGE_TRANSFER);
    }
    if (!http_exchange_add_head(exchange, (view_t){data, length}))
        return 0;
    if (data[0] == '\r' || data[0] == '\n') {
        self->attempt.in_head = false;
        http_exchange_accept_head(exchange, (int)get_number(self, CURLINFO_RESPONSE_CODE));
    }
    return length;
}

static size_t take_body(char *data, G_GNUC_UNUSED size_t one, size_t length, void *transfer)
{
    const http_easy_t *self = transfer;
    if (self->exchange->is_streaming)
        enter(self, STAGE_TRANSFER);
    http_exchange_add_body(self->exchange, (view_t){data, length});
    return length;
}

static size_t give_body(char *out, G_GNUC_UNUSED size_t one, size_t room, void *transfer)
{
    const http_easy_t *self = transfer;
    http_exchange_t *exchange = self->exchange;
    size_t count = http_exchange_take_body(exchange, (span_t){out, room});
    if (http_exchange_has_sent_body(exchange) && exchange->meter.stage == STAGE_SEND)
        enter(self, STAGE_WAIT);
    return count;
}

static int rewind_body(void *transfer, curl_off_t offset, G_GNUC_UNUSED int from_start)
{
    ((http_easy_t *)transfer)->exchange->body_sent = (size_t)offset;
    return CURL_SEEKFUNC_OK;
}

static void set_callbacks(http_easy_t *self)
{
    CURL *easy = self->easy;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, self);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, self);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, http_multi_close);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, self->share->multi);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, begin_tls);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, self);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, begin_request);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, self);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, give_body);
    curl_easy_setopt(easy, CURLOPT_READDATA, self);
    curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, rewind_body);
    curl_easy_setopt(easy, CURLOPT_SEEKDATA, self);
}

static void set_tls(CURL *easy, const plan_http_t *options)
{
    /* begin_tls supplies the trust store, which libcurl would parse for each connection. */
    curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, options->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, options->insecure ? 0L : 2L);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYPEER, options->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_PROXY_SSL_VERIFYHOST, options->insecure ? 0L : 2L);
}

http_easy_t *http_easy_new(const http_connection_t *connection, http_share_t *share)
{
    const plan_http_t *options = connection->endpoint.route->options;
    http_easy_t *self = g_new0(http_easy_t, 1);
    CURL *easy = self->easy = curl_easy_init();
    self->connection = connection;
    self->share = share;
    self->scratch = g_string_new(NULL);
    set_callbacks(self);
    set_tls(easy, options);
    curl_easy_setopt(easy, CURLOPT_SHARE, share->cache);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, self->error);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)READ_BYTES);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_PIPEWAIT, (long)(options->version == HTTP_VERSION_2));
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)INT_MAX);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    /* Both are set so that the environment has no say. */
    curl_easy_setopt(easy, CURLOPT_PROXY, options->proxy ? options->proxy : "");
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    return self;
}

void http_easy_destroy(http_easy_t **self)
{
    http_easy_t *transfer = g_steal_pointer(self);
    if (!transfer)
        return;
    curl_easy_cleanup(transfer->easy);
    curl_slist_free_all(transfer->headers);
    curl_slist_free_all(transfer->proxy_headers);
    curl_slist_free_all(transfer->addresses);
    g_string_free(transfer->scratch, TRUE);
    g_free(transfer);
}

CURL *http_easy_handle(const http_easy_t *self)
{
    return self->easy;
}

http_exchange_t *http_easy_exchange(CURL *easy)
{
    char *transfer = NULL;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
    return ((http_easy_t *)transfer)->exchange;
}

/* The parts as one terminated string, until the next call. */
static const char *spell(const http_easy_t *self, view_t first, const char *between, view_t last)
{
    http_text_append(g_string_truncate(self->scratch, 0), first);
    http_text_append(g_string_append(self->scratch, between), last);
    return self->scratch->str;
}

static void set_text(const http_easy_t *self, CURLoption option, view_t text)
{
    curl_easy_setopt(self->easy, option, spell(self, text, "", (view_t){0}));
}

static void add_header(http_easy_t *self, struct curl_slist **list, view_t name, view_t value)
{
    *list = curl_slist_append(*list, spell(self, name, value.length ? ": " : ";", value));
}

/* Returns whether the request has a body, whose length or chunks are left for libcurl to write. */
static bool load_headers(http_easy_t *self, http_builder_t *request)
{
    http_headers_t list;
    http_builder_list_headers(request, &list);
    self->attempt.head_bytes = http_builder_head_size(request, &list);
    g_clear_pointer(&self->headers, curl_slist_free_all);
    g_clear_pointer(&self->proxy_headers, curl_slist_free_all);
    add_header(self, &self->headers, HTTP_LITERAL("Host"), list.authority);
    bool has_body = request->is_chunked;
    for (const http_header_t *header = list.headers; header < list.headers + list.count; header++) {
        if (http_text_is(header->name, "content-length"))
            has_body = true;
        else if (request->has_proxy && http_text_is(header->name, "proxy-authorization"))
            add_header(self, &self->proxy_headers, header->name, header->value);
        else
            add_header(self, &self->headers, header->name, header->value);
    }
    /* A name with no value keeps libcurl from adding its own. */
    if (!list.has_accept)
        self->headers = curl_slist_append(self->headers, "Accept:");
    if (has_body) {
        self->headers = curl_slist_append(self->headers, "Expect:");
        self->headers = curl_slist_append(self->headers, "Content-Type:");
    }
    curl_easy_setopt(self->easy, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(self->easy, CURLOPT_PROXYHEADER, self->proxy_headers);
    return has_body;
}

/* A short body is one part, and goes in the same write as the head. give_body supplies the rest. */
static void load_body(const http_easy_t *self, const http_builder_t *request)
{
    const char *whole = request->body_length > 0 ? request->body[0].data : "";
    curl_easy_setopt(self->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
    curl_easy_setopt(self->easy, CURLOPT_POSTFIELDS,
                     request->body_length < HTTP_MIN_LENT_BYTES ? whole : NULL);
}

static void load_request(http_easy_t *self, http_builder_t *request)
{
    CURL *easy = self->easy;
    curl_easy_setopt(easy, CURLOPT_URL,
                     spell(self, request->origin->text, "", http_text_of(request->path)));
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    if (load_headers(self, request))
        load_body(self, request);
    if (view_equal(request->method, HTTP_LITERAL("HEAD")))
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    set_text(self, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)request->closes);
    if (http_builder_negotiates(request)) {
        /* Without CURLAUTH_ONLY libcurl probes first, and a POST that needs no login goes twice. */
        unsigned long scheme =
            request->auth.scheme == HTTP_AUTH_NTLM ? CURLAUTH_NTLM : CURLAUTH_DIGEST;
        curl_easy_setopt(easy, CURLOPT_HTTPAUTH, scheme | CURLAUTH_ONLY);
        set_text(self, CURLOPT_USERNAME, request->auth.user);
        set_text(self, CURLOPT_PASSWORD, request->auth.password);
    }
}

/* The entry is for any host, since libcurl may spell the name differently; but a SOCKS proxy may
 * need the target's true address as well. */
static void load_address(http_easy_t *self, const net_address_t *address)
{
    const route_t *route = self->connection->endpoint.route;
    const origin_t *peer = route_peer(route, self->connection->endpoint.origin);
    char text[NI_MAXHOST];
    getnameinfo(&address->any, sizeof *address, text, sizeof text, NULL, 0, NI_NUMERICHOST);
    *strchrnul(text, '%') = '\0';
    self->attempt.zone = address->any.sa_family == AF_INET6 ? address->v6.sin6_scope_id : 0;
    g_string_printf(self->scratch, address->any.sa_family == AF_INET6 ? "%s:%u:[%s]" : "%s:%u:%s",
                    route->proxy ? peer->host : "*", peer->port, text);
    curl_slist_free_all(self->addresses);
    self->addresses = curl_slist_append(NULL, self->scratch->str);
    bool is_literal = g_str_equal(peer->host, text);
    curl_easy_setopt(self->easy, CURLOPT_RESOLVE, is_literal ? NULL : self->addresses);
}

static long choose_version(const http_easy_t *self)
{
    if (self->connection->endpoint.route->options->version != HTTP_VERSION_2)
        return CURL_HTTP_VERSION_1_1;
    return has_prior_knowledge(self) && !self->attempt.warm ? CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE
                                                            : CURL_HTTP_VERSION_2TLS;
}

void http_easy_load(http_easy_t *self, http_exchange_t *exchange, const net_address_t *address)
{
    self->exchange = exchange;
    memset(&self->attempt, 0, sizeof self->attempt);
    self->attempt.warm = !address;
    exchange->body_sent = 0;
    curl_easy_setopt(self->easy, CURLOPT_HTTP_VERSION, choose_version(self));
    load_request(self, &exchange->request);
    if (address)
        load_address(self, address);
}

/* A handle remembers credentials and challenges, and libcurl 7.88 never resets its count of
 * retries. */
bool http_easy_is_reusable(const http_easy_t *self)
{
    return !http_builder_negotiates(&self->exchange->request) && self->attempt.sends <= 1 &&
           !self->attempt.unanswered;
}

int http_easy_connect_error(const http_easy_t *self)
{
    int error = self->attempt.socket_error;
    error = error ? error : (int)get_number(self, CURLINFO_OS_ERRNO);
    return error ? error : ECONNABORTED;
}

/* libcurl has one code for a lost connection, a TLS alert and bad chunks. */
static void fail_broken(const http_easy_t *self)
{
    http_exchange_t *exchange = self->exchange;
    if (strstr(self->error, "chunk"))
        http_exchange_fail(exchange, FAILURE_PROTOCOL, HTTP_BAD_REPLY);
    else if (strstr(self->error, " alert "))
        http_exchange_fail(exchange, FAILURE_TLS, "TLS failed: the server sent an alert");
    else
        http_exchange_fail_broken(exchange, (net_failure_t){FAILURE_RESET, NULL});
}

/* libcurl checks the name itself, after OpenSSL has accepted the chain. */
static const char *describe_certificate(const http_easy_t *self)
{
    const origin_t *proxy = self->connection->endpoint.route->proxy;
    bool of_proxy = proxy && proxy->tls && get_number(self, CURLINFO_HTTP_CONNECTCODE) == 0;
    long result =
        get_number(self, of_proxy ? CURLINFO_PROXY_SSL_VERIFYRESULT : CURLINFO_SSL_VERIFYRESULT);
    return tls_describe_certificate(
        result > X509_V_ERR_UNSPECIFIED ? result : X509_V_ERR_HOSTNAME_MISMATCH, of_proxy);
}

static void fail(const http_easy_t *self, CURLcode result)
{
    http_exchange_t *exchange = self->exchange;
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
        http_exchange_fail(exchange, FAILURE_DNS, curl_easy_strerror(result));
        break;
    case CURLE_PEER_FAILED_VERIFICATION:
        http_exchange_fail(exchange, FAILURE_TLS, describe_certificate(self));
        break;
    case CURLE_OPERATION_TIMEDOUT:
        http_exchange_fail(exchange, FAILURE_CONNECT, g_strerror(ETIMEDOUT));
        break;
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
        fail_broken(self);
        break;
    case CURLE_HTTP2_STREAM:
        http_exchange_fail(exchange, FAILURE_RESET, HTTP_STREAM_RESET);
        break;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
        http_exchange_fail(exchange, FAILURE_PROTOCOL, HTTP_BAD_REPLY);
        break;
    default:
        http_exchange_fail(exchange, FAILURE_PROTOCOL, curl_easy_strerror(result));
    }
}

http_outcome_t http_easy_conclude(http_easy_t *self, CURLcode result)
{
    http_exchange_t *exchange = self->exchange;
    exchange->meter.bytes_sent += (uint64_t)get_amount(self, CURLINFO_SIZE_UPLOAD_T);
    if (exchange->state != EXCHANGE_PENDING)
        return TRANSFER_FAILED;
    if (self->attempt.needs_connection)
        return TRANSFER_NEEDS_CONNECTION;
    if (self->attempt.has_connection)
        return TRANSFER_HAS_CONNECTION;
    if (result == CURLE_COULDNT_CONNECT && !self->attempt.warm)
        return TRANSFER_UNCONNECTED;
    if (result == CURLE_OK && (self->attempt.in_head || exchange->status < 101))
        result = CURLE_PARTIAL_FILE;
    if (result == CURLE_OK) {
        enter(self, STAGE_TURN);
        return TRANSFER_SUCCEEDED;
    }
    if (result == CURLE_PROXY || get_number(self, CURLINFO_HTTP_CONNECTCODE) >= 300)
        http_exchange_fail(exchange, FAILURE_CONNECT, "the proxy refused to connect");
    else if (exchange->meter.stage == STAGE_TLS && result != CURLE_PEER_FAILED_VERIFICATION)
        http_exchange_fail(exchange, FAILURE_TLS, "TLS failed in the handshake");
    else
        fail(self, result);
    return TRANSFER_FAILED;
}
