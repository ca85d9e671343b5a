#include "cli/import/har/socket.h"

#include <math.h>

#include "cli/import/har/body.h"
#include "cli/import/har/correlation/offers.h"
#include "cli/import/har/correlation/words.h"
#include "cli/import/har/request.h"

enum { TEXT = 1, BINARY = 2 };

#define ANSWER_TIME 1.0 /* seconds, within which a message is taken to answer the one before */

static void add_handshake(har_t *har, const har_entry_t *entry, GPtrArray *options)
{
    lua_writer_t *writer = har->writer;
    g_auto(GStrv) names = g_strsplit(har_header(entry->request, "Sec-WebSocket-Protocol"), ",", -1);
    GPtrArray *protocols = writer_list(writer);
    for (char **name = names; *name; name++)
        writer_push(protocols, secrets_text(har->secrets, g_strstrip(*name)));
    if (protocols->len > 0)
        writer_add(writer, options, "protocols = %s", writer_table(writer, protocols));
    if (strstr(har_header(entry->response, "Sec-WebSocket-Extensions"), "permessage-deflate"))
        writer_push(options, "compress = true");
    if (!json_is_array(entry->messages) && entry->status < 300)
        har_gap(har->builder, entry,
                "the recording lacks the WebSocket's messages; Chrome saves them");
}

socket_t *socket_open(har_t *har, const har_entry_t *entry, guint number, step_t *step)
{
    lua_writer_t *writer = har->writer;
    socket_t *self = g_new0(socket_t, 1);
    self->entry = entry;
    self->variable = writer_format(writer, "u.streams[%u]", number);
    self->latest = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *options = writer_list(writer);
    const char *target = har_request(har, entry, options);
    har_fill_jar(har, entry);
    if (entry->is_socket)
        add_handshake(har, entry, options);
    step->call = writer_format(
        writer, "%s = u:%s%s%s%s)", self->variable,
        entry->is_socket
            ? "websocket("
            : writer_format(writer, "stream(%s, ", writer_string(writer, entry->method)),
        target, options->len ? ", " : "", options->len ? writer_table(writer, options) : "");
    return self;
}

void socket_free(socket_t *self)
{
    g_hash_table_unref(self->latest);
    g_free(self);
}

static double time_of(const json_t *message)
{
    return json_number_value(json_object_get(message, "time"));
}

static const json_t *next_message(const socket_t *self)
{
    return json_array_get(self->entry->messages, self->next);
}

double socket_next_time(const socket_t *self)
{
    return next_message(self) ? fmax(time_of(next_message(self)), self->entry->start) : INFINITY;
}

static int opcode_of(const json_t *message)
{
    const json_t *opcode = json_object_get(message, "opcode");
    return opcode ? (int)CLAMP(json_number_value(opcode), 0, 15) : TEXT;
}

static bool is_data(const json_t *message, const char *direction)
{
    return g_str_equal(har_text(message, "type"), direction) &&
           (opcode_of(message) == TEXT || opcode_of(message) == BINARY);
}

/* The option that tells a message from others by its type; "" if it shows none. */
static const char *match_of(lua_writer_t *writer, const json_t *document)
{
    static const char *const keys[] = {"type", "event", "action", "op", "msg_type", "kind"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *kind = har_text(document, keys[i]);
        if (words_look_fixed(kind)) {
            g_autofree char *escaped = g_regex_escape_string(kind, -1);
            return writer_format(writer, "{ match = [[\"%s\": *\"%s\"]] }", keys[i], escaped);
        }
    }
    return "";
}

/* Offers the values of the next message, and returns its match. */
static const char *receive(socket_t *self, har_t *har, step_t *step)
{
    const json_t *message = next_message(self);
    self->next++;
    step->end = fmax(step->start, time_of(message));
    const char *text = opcode_of(message) == TEXT ? har_text(message, "data") : "";
    json_t *document = har_parse_json(text);
    offers_t offers = {har->supplies, har->writer, {"r", step->after}, NULL};
    if (document)
        offers_from_json(&offers, document);
    else
        offers_from_text(&offers, text, "r and r.data", false);
    const char *match = match_of(har->writer, document);
    json_decref(document);
    return match;
}

static const char *convert_data(har_t *har, const socket_t *self, const json_t *message)
{
    const char *data = har_text(message, "data"), *lua = NULL;
    if (opcode_of(message) == TEXT) {
        lua = har_json_with_values(har, data);
        return lua ? writer_format(har->writer, "{ json = %s }", lua)
                   : secrets_text(har->secrets, data);
    }
    if (*data && !(lua = har_base64(har, data)))
        har_gap(har->builder, self->entry, "a binary message is not in base64");
    return writer_format(har->writer, "{ binary = %s }", lua ? lua : "\"\"");
}

static void send_next(socket_t *self, har_t *har, step_t *step)
{
    const char *data = convert_data(har, self, next_message(self));
    self->next++;
    if (!is_data(next_message(self), "receive") ||
        socket_next_time(self) > step->start + ANSWER_TIME) {
        step->call = writer_format(har->writer, "%s:send(%s)", self->variable, data);
        return;
    }
    const char *match = receive(self, har, step);
    step->call = writer_format(har->writer, "%s:call(%s%s%s)", self->variable, data,
                               *match ? ", " : "", match);
}

void socket_convert_next(socket_t *self, har_t *har, step_t *step)
{
    if (is_data(next_message(self), "send")) {
        send_next(self, har, step);
        return;
    }
    step->is_optional = true;
    if (!is_data(next_message(self), "receive")) {
        self->next++;
        return;
    }
    /* A greeting is awaited, or it might pass for the answer to the first message. */
    step->is_optional = self->next > 0 || step->start > self->entry->start + ANSWER_TIME;
    const char *match = receive(self, har, step);
    step->call = writer_format(har->writer, "%s:receive(%s)", self->variable, match);
    step->earlier = g_hash_table_lookup(self->latest, match);
    g_hash_table_insert(self->latest, (char *)match, step);
}
