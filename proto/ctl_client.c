#include "proto/ctl_client.h"

#include "common/base/log.h"
#include "common/base/units.h"
#include "proto/file_transfer.h"
#include "proto/transport/dialer.h"
#include "proto/transport/node_id.h"

enum { MAX_ANSWER = 512 << 20, UPLOAD_CHUNK = 1 << 20 };

#define ASK_AGAIN_AFTER SECOND
#define EXPLAIN_AFTER (3 * SECOND / 2)
#define MAX_SILENCE (15 * SECOND)

struct ctl_client {
    dialer_t *dialer;
    char *node_id, *address;
    usec_t patience;
    int64_t requests;
    const char *excuse;
};

ctl_client_t *ctl_client_new(const address_t *master, const char *token, usec_t patience,
                             GError **error)
{
    ctl_client_t *self = g_new0(ctl_client_t, 1);
    self->node_id = node_id_new();
    self->address = address_text(master);
    self->patience = patience;
    self->dialer = dialer_new(master, token, self->node_id, MAX_ANSWER, error);
    if (!self->dialer)
        ctl_client_destroy(&self);
    return self;
}

void ctl_client_destroy(ctl_client_t **self)
{
    if (!*self)
        return;
    dialer_destroy(&(*self)->dialer);
    g_free((*self)->node_id);
    g_free((*self)->address);
    g_clear_pointer(self, g_free);
}

void ctl_client_explain_delay(ctl_client_t *self, const char *excuse)
{
    self->excuse = excuse;
}

static bool await_connection(ctl_client_t *self, GError **error)
{
    for (usec_t deadline = clock_now() + self->patience; !dialer_can_send(self->dialer);) {
        /* The resolver has a time limit of its own. */
        if (dialer_is_looking_up(self->dialer))
            deadline = clock_now() + self->patience;
        if (clock_now() >= deadline)
            return error_set(error, "no master answers at %s (waited %s)", self->address,
                             units_duration(self->patience).text);
        if (!dialer_wait(self->dialer, -1, MIN(deadline, clock_now() + SECOND), error))
            return false;
    }
    return true;
}

static void send_request(ctl_client_t *self, message_t *request)
{
    request->seq = self->requests;
    wire_send(dialer_wire(self->dialer), self->node_id, request);
}

/* The final answer to the present request, if it has come. */
static message_t *take_answer(ctl_client_t *self, usec_t *heard_at)
{
    for (message_t *message; (message = dialer_receive(self->dialer)); message_free(message)) {
        *heard_at = clock_now();
        if (message->type == MESSAGE_REFUSED ||
            (message->type == MESSAGE_REPLY && message->seq == self->requests &&
             !message->reply.pending))
            return message;
    }
    return NULL;
}

static message_t *await_answer(ctl_client_t *self, GError **error)
{
    usec_t began_at = clock_now(), heard_at = began_at, asked_at = began_at;
    while (dialer_wait(self->dialer, -1, asked_at + ASK_AGAIN_AFTER, error)) {
        message_t *answer = take_answer(self, &heard_at);
        if (answer)
            return answer;
        if (asked_at - heard_at > MAX_SILENCE) {
            error_set(error, "the master at %s stopped answering", self->address);
            break;
        }
        if (self->excuse && heard_at - began_at > EXPLAIN_AFTER)
            log_info("%s", g_steal_pointer(&self->excuse));
        if (clock_now() >= asked_at + ASK_AGAIN_AFTER) {
            send_request(self, message_new(MESSAGE_WAITING));
            asked_at = clock_now();
        }
    }
    return NULL;
}

static json_t *ask(ctl_client_t *self, message_t *request, GError **error)
{
    self->requests++;
    send_request(self, request);
    g_autoptr(message_t) answer = await_answer(self, error);
    if (!answer)
        return NULL;
    const char *failure =
        answer->type == MESSAGE_REFUSED ? answer->refused.reason : answer->reply.error;
    json_t *value = failure ? NULL : json_loads(answer->reply.json, JSON_ALLOW_NUL, NULL);
    if (!value)
        error_set(error, "%s", failure ? failure : "the master's answer is not JSON");
    return value;
}

static bool upload(ctl_client_t *self, const bundle_file_t *file, GError **error)
{
    size_t size = g_bytes_get_size(file->content), sent = 0;
    do {
        message_t *chunk = message_new(MESSAGE_UPLOAD);
        chunk->file = file_transfer_chunk(file->name, file->content, &sent, UPLOAD_CHUNK);
        json_t *stored = ask(self, chunk, error);
        if (!stored)
            return false;
        json_decref(stored);
    } while (sent < size);
    return true;
}

json_t *ctl_client_call(ctl_client_t *self, const char *verb, char *const *arguments,
                        const bundle_t *bundle, GError **error)
{
    if (!await_connection(self, error))
        return NULL;
    for (size_t i = 0; bundle && i < bundle_count(bundle); i++) {
        if (!upload(self, bundle_file(bundle, i), error))
            return NULL;
    }
    message_t *command = message_new(MESSAGE_COMMAND);
    command->command.protocol = PROTOCOL_VERSION;
    command->command.verb = g_strdup(verb);
    if (arguments)
        message_set_texts(&command->command.arguments, g_strdupv((char **)arguments));
    return ask(self, command, error);
}
