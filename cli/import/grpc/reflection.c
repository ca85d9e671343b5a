/* Reflection is a stream in both directions, but nothing stops a client from sending all of its
 * questions first. So each round of them is one ordinary POST. */
#include "cli/import/grpc/reflection.h"

#include "common/base/text.h"
#include "common/protobuf/writer.h"
#include "worker/streams/grpc/wire.h"

enum { MAX_BYTES = 64 << 20, MAX_NAMES = 10000 };

/* Field numbers in reflection.proto and descriptor.proto. */
enum { ASK_FILE = 3, ASK_SYMBOL = 4, ASK_SERVICES = 7 };
enum { ANSWER_FILES = 4, ANSWER_SERVICES = 6 };
enum { LIST_ITEM = 1, NAME = 1, FILE_IMPORT = 3 };

typedef struct {
    loop_t *loop;
    http_session_t *session;
    const char *version;
    const reflection_options_t *options;
    usec_t deadline;
    size_t received;
    buffer_t questions, body;
    bool is_waiting;
    GError *failure;
    int code;                  /* of the last round */
    GHashTable *files, *asked; /* names of files */
    GPtrArray *imports, *services;
    GString *set;
} client_t;

static bool judge(client_t *self, const http_reply_t *reply, GError **error)
{
    if (reply->body_cut)
        return error_set(error, "its answers are too large: the limit is %d MB", MAX_BYTES >> 20);
    grpc_outcome_t outcome = grpc_judge(reply);
    self->code = outcome.code;
    if (outcome.code == GRPC_OK)
        return true;
    if (outcome.code == GRPC_UNIMPLEMENTED)
        return error_set(error, "the server has no reflection; turn that on, or give its .proto "
                                "files to throng.proto");
    g_autofree char *cause = text_printable(view_of(outcome.failure.message));
    switch (outcome.failure.kind) {
    case FAILURE_TIMEOUT:
        return error_set(error, "no answer within %s; --timeout allows longer",
                         units_duration(self->options->timeout).text);
    case FAILURE_DNS:
    case FAILURE_CONNECT:
        return error_set(error, "cannot reach the server: %s", cause);
    case FAILURE_TLS:
        return error_set(error, "%s; see --ca-file and --insecure, or use grpc:// if it has no TLS",
                         cause);
    case FAILURE_STATUS: {
        g_autofree char *details =
            text_printable(outcome.details.data ? outcome.details : view_of("no reason given"));
        return error_set(error, "reflection failed: %s (%.200s)", cause, details);
    }
    default:
        return error_set(error, "no gRPC answer: %s; use grpcs:// if the server has TLS", cause);
    }
}

static void on_reply(void *context, const http_reply_t *reply)
{
    client_t *self = context;
    self->is_waiting = false;
    if (!judge(self, reply, &self->failure))
        return;
    self->body = *reply->body;
    *reply->body = (buffer_t){0};
    self->received += self->body.length;
}

/* Leaves the answers in `body`. */
static bool send_questions(client_t *self, GError **error)
{
    g_autofree char *path =
        g_strdup_printf("/grpc.reflection.%s.ServerReflection/ServerReflectionInfo", self->version);
    const http_header_t headers[] = {{view_of("content-type"), view_of("application/grpc")},
                                     {view_of("te"), view_of("trailers")}};
    usec_t left = self->deadline - loop_now(self->loop);
    http_request_t request = {.method = view_of("POST"),
                              .target = view_of(path),
                              .headers = headers,
                              .header_count = G_N_ELEMENTS(headers),
                              .body = &(http_body_part_t){.bytes = buffer_view(&self->questions)},
                              .body_part_count = 1,
                              .timeout = MAX(left, 1),
                              .max_body = MAX_BYTES - self->received,
                              .transport = HTTP_NATIVE_2};
    buffer_release(&self->body);
    self->is_waiting = http_send(self->session, &request, on_reply, self, &self->failure) != NULL;
    while (self->is_waiting)
        loop_turn(self->loop);
    buffer_release(&self->questions);
    if (!self->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&self->failure));
    return false;
}

static void add_question(client_t *self, uint32_t kind, const char *name)
{
    g_autoptr(GString) message = g_string_new("");
    size_t start = writer_open(message, kind);
    writer_append(message, view_of(name));
    writer_close(message, start);
    grpc_write_message(&self->questions, (view_t){message->str, message->len}, false);
}

typedef bool take_fn(client_t *self, view_t bytes);

/* Gives `take` each field of bytes with that number. False if anything is malformed. */
static bool each_field(client_t *self, view_t message, uint32_t number, take_fn *take)
{
    wire_reader_t reader = {message.data, message.data + message.length, NULL};
    for (wire_field_t field; reader.at < reader.end;) {
        if (!wire_read_field(&reader, &field))
            return false;
        if (field.number == number && field.type == WIRE_BYTES &&
            !take(self, (view_t){field.data, field.value}))
            return false;
    }
    return true;
}

static bool add_name(GPtrArray *names, view_t name)
{
    g_ptr_array_add(names, g_strndup(name.data, name.length));
    return names->len <= MAX_NAMES;
}

static bool take_service_name(client_t *self, view_t name)
{
    view_t own = view_of("grpc.reflection.");
    return view_equal((view_t){name.data, MIN(name.length, own.length)}, own) ||
           add_name(self->services, name);
}

static bool take_service(client_t *self, view_t service)
{
    return each_field(self, service, NAME, take_service_name);
}

static bool take_services(client_t *self, view_t list)
{
    return each_field(self, list, LIST_ITEM, take_service);
}

static bool take_import(client_t *self, view_t name)
{
    return !g_hash_table_add(self->asked, g_strndup(name.data, name.length)) ||
           add_name(self->imports, name);
}

static bool take_file_name(client_t *self, view_t name)
{
    g_hash_table_add(self->files, g_strndup(name.data, name.length));
    return g_hash_table_size(self->files) <= MAX_NAMES;
}

static bool take_file(client_t *self, view_t file)
{
    guint known = g_hash_table_size(self->files);
    if (!each_field(self, file, NAME, take_file_name))
        return false;
    if (g_hash_table_size(self->files) == known)
        return true;
    size_t start = writer_open(self->set, LIST_ITEM);
    writer_append(self->set, file);
    writer_close(self->set, start);
    return each_field(self, file, FILE_IMPORT, take_import);
}

static bool take_files(client_t *self, view_t list)
{
    return each_field(self, list, LIST_ITEM, take_file);
}

/* An answer that is an error has no such field, and so adds nothing. */
static bool read_answers(client_t *self, uint32_t kind, take_fn *take, GError **error)
{
    view_t rest = buffer_view(&self->body);
    while (rest.length >= GRPC_PREFIX_BYTES && rest.data[0] == 0) {
        uint32_t length;
        memcpy(&length, rest.data + 1, sizeof length);
        view_t answer = {rest.data + GRPC_PREFIX_BYTES, GUINT32_FROM_BE(length)};
        if (answer.length > rest.length - GRPC_PREFIX_BYTES ||
            !each_field(self, answer, kind, take))
            break;
        rest =
            (view_t){answer.data + answer.length, rest.length - GRPC_PREFIX_BYTES - answer.length};
    }
    return rest.length == 0 ||
           error_set(error, "its answer is malformed, or names over %d services or files",
                     MAX_NAMES);
}

static bool list_services(client_t *self, const char *version, GError **error)
{
    self->version = version;
    add_question(self, ASK_SERVICES, "*");
    return send_questions(self, error) && read_answers(self, ANSWER_SERVICES, take_services, error);
}

static bool fetch_files(client_t *self, GError **error)
{
    for (guint i = 0; i < self->services->len; i++)
        add_question(self, ASK_SYMBOL, self->services->pdata[i]);
    for (guint next = 0; self->questions.length > 0;) {
        if (!send_questions(self, error) || !read_answers(self, ANSWER_FILES, take_files, error))
            return false;
        for (; next < self->imports->len; next++)
            if (!g_hash_table_contains(self->files, self->imports->pdata[next]))
                add_question(self, ASK_FILE, self->imports->pdata[next]);
    }
    return true;
}

static bool ask(client_t *self, GError **error)
{
    bool is_listed = list_services(self, "v1", error);
    if (!is_listed && self->code == GRPC_UNIMPLEMENTED) {
        g_clear_error(error);
        is_listed = list_services(self, "v1alpha", error);
    }
    return is_listed && fetch_files(self, error);
}

bool reflection_ask(const char *origin, const reflection_options_t *options, GPtrArray *services,
                    GString *set, GError **error)
{
    g_autoptr(GMappedFile) ca_file = NULL;
    if (options->ca_file && !(ca_file = g_mapped_file_new(options->ca_file, false, error)))
        return false;
    g_autoptr(GBytes) ca = ca_file ? g_mapped_file_get_bytes(ca_file) : NULL;
    plan_http_t http = {.keep_alive = true,
                        .insecure = options->insecure,
                        .ca = ca,
                        .tls_min = PLAN_TLS_1_2,
                        .tls_max = PLAN_TLS_1_3};
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) imports = g_ptr_array_new_with_free_func(g_free);
    loop_t *loop = loop_new();
    http_context_t *context = http_context_new(loop, ENGINE_NATIVE);
    http_client_t *client = http_client_new(context, origin, &http, error);
    client_t self = {.loop = loop,
                     .session = client ? http_session_new(client, 1) : NULL,
                     .options = options,
                     .deadline = loop_now(loop) + options->timeout,
                     .files = files,
                     .asked = asked,
                     .imports = imports,
                     .services = services,
                     .set = set};
    bool done = client && ask(&self, error);
    buffer_release(&self.questions);
    buffer_release(&self.body);
    http_session_destroy(&self.session);
    http_client_destroy(&client);
    http_context_destroy(&context);
    loop_destroy(&loop);
    return done && (set->len > 0 || error_set(error, "the server describes no method to call"));
}
