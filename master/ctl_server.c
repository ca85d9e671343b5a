#include "master/ctl_server.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "common/base/version.h"
#include "master/summary/dump.h"
#include "proto/file_transfer.h"

enum { MAX_CALLERS = 256 };

#define FORGET_AFTER MINUTE

typedef struct {
    ctl_server_t *server;
    char *id;
    usec_t heard_at;
    int64_t request;
    bool pending;
    bundle_t *bundle;
    int64_t uploaded;
    file_transfer_t transfer;
} caller_t;

struct ctl_server {
    master_t *master;
    wire_t wire;
    GHashTable *callers;
    usec_t now;
};

static void free_caller(void *pointer)
{
    caller_t *caller = pointer;
    master_forget(caller->server->master, caller);
    bundle_destroy(&caller->bundle);
    file_transfer_clear(&caller->transfer);
    g_free(caller->id);
    g_free(caller);
}

ctl_server_t *ctl_server_new(master_t *master, wire_t wire)
{
    ctl_server_t *self = g_new(ctl_server_t, 1);
    *self = (ctl_server_t){master, wire,
                           g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_caller), 0};
    return self;
}

void ctl_server_destroy(ctl_server_t **self)
{
    if (!*self)
        return;
    g_hash_table_unref((*self)->callers);
    g_clear_pointer(self, g_free);
}

/* With neither an answer nor an error, the reply says that one is still to come. */
static void reply(ctl_server_t *self, const char *id, int64_t request, json_t *answer,
                  const char *error)
{
    message_t *message = message_new(MESSAGE_REPLY);
    message->seq = request;
    if (answer)
        message->reply.json = json_is_string(answer) ? g_strdup(json_string_value(answer))
                                                     : g_string_free(dump_compact(answer), false);
    message->reply.error = g_strdup(error);
    message->reply.pending = !answer && !error;
    wire_send(self->wire, id, message);
}

static void on_answer(void *context, json_t *answer, const char *error)
{
    caller_t *caller = context;
    caller->pending = false;
    reply(caller->server, caller->id, caller->request, answer, error);
}

static bool store_chunk(caller_t *caller, const message_file_t *chunk, GError **error)
{
    g_autoptr(GBytes) whole = NULL;
    if (!file_transfer_add(&caller->transfer, chunk, BUNDLE_MAX_BYTES - caller->uploaded, &whole,
                           error))
        return false;
    if (!whole)
        return true;
    if (!caller->bundle)
        caller->bundle = bundle_new();
    caller->uploaded += chunk->size;
    return bundle_add(caller->bundle, chunk->key, whole, error);
}

static void accept_upload(caller_t *caller, const message_file_t *chunk)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *stored = store_chunk(caller, chunk, &error) ? json_object() : NULL;
    if (!stored)
        bundle_destroy(&caller->bundle);
    on_answer(caller, stored, error ? error->message : NULL);
}

static void accept_command(caller_t *caller, const message_t *message)
{
    if (message->command.protocol != PROTOCOL_VERSION) {
        g_autofree char *why =
            g_strdup_printf("ctl speaks protocol %" PRId64
                            ", the master protocol %d (version %s); run the same release on both",
                            message->command.protocol, PROTOCOL_VERSION, THRONG_VERSION);
        log_warning("refused a command: %s", why);
        on_answer(caller, NULL, why);
        return;
    }
    caller->pending = true;
    caller->uploaded = 0;
    master_command(caller->server->master, message->command.verb ? message->command.verb : "",
                   message->command.arguments, g_steal_pointer(&caller->bundle), on_answer, caller);
}

static gboolean is_idle(void *id, void *pointer, void *context)
{
    (void)id;
    const caller_t *caller = pointer;
    bool owed = caller->pending || caller->bundle || caller->transfer.key;
    return !owed || ((ctl_server_t *)context)->now - caller->heard_at > FORGET_AFTER;
}

void ctl_server_tick(ctl_server_t *self, usec_t now)
{
    self->now = now;
    g_hash_table_foreach_remove(self->callers, is_idle, self);
}

static caller_t *add_caller(ctl_server_t *self, const char *id)
{
    if (g_hash_table_size(self->callers) >= MAX_CALLERS)
        ctl_server_tick(self, self->now);
    if (g_hash_table_size(self->callers) >= MAX_CALLERS)
        return NULL;
    caller_t *caller = g_new(caller_t, 1);
    *caller = (caller_t){.server = self, .id = g_strdup(id)};
    g_hash_table_insert(self->callers, caller->id, caller);
    return caller;
}

bool ctl_server_receive(ctl_server_t *self, const message_t *message, usec_t now)
{
    if (message->type != MESSAGE_UPLOAD && message->type != MESSAGE_COMMAND &&
        message->type != MESSAGE_WAITING)
        return false;
    caller_t *caller = g_hash_table_lookup(self->callers, message->node_id);
    if (message->type == MESSAGE_WAITING) {
        bool pending = caller && caller->pending && caller->request == message->seq;
        reply(
            self, message->node_id, message->seq, NULL,
            pending
                ? NULL
                : "the connection to the master broke before it answered; see `throng ctl status`");
    } else if (caller || (caller = add_caller(self, message->node_id))) {
        master_forget(self->master, caller);
        caller->request = message->seq;
        if (message->type == MESSAGE_UPLOAD)
            accept_upload(caller, &message->file);
        else
            accept_command(caller, message);
    } else {
        reply(self, message->node_id, message->seq, NULL, "too many commands are waiting");
    }
    if (caller)
        caller->heard_at = now;
    return true;
}
