#include "cli/import/jmeter/sampler/websocket.h"

#include "cli/import/jmeter/expression/expression.h"
#include "cli/import/jmeter/expression/file.h"
#include "cli/import/jmeter/sampler/header.h"
#include "cli/import/jmeter/sampler/session.h"

bool jmx_is_websocket(const element_t *element)
{
    static const char *const types[] = {
        "OpenWebSocketSampler",        "RequestResponseWebSocketSampler",
        "SingleWriteWebSocketSampler", "SingleReadWebSocketSampler",
        "CloseWebSocketSampler",       NULL};
    return element_is_among(element, types);
}

static jmx_value_t setting(jmx_t *self, const element_t *sampler, const char *name,
                           const char *absent)
{
    const char *text = writer_keep(self->writer, g_strstrip(g_strdup(element_text(sampler, name))));
    return jmx_value(self, sampler, *text ? text : absent);
}

static const char *timeout(jmx_t *self, const element_t *sampler, const char *name,
                           const char *absent)
{
    return jmx_seconds(self, jmx_as_number(self, setting(self, sampler, name, absent)));
}

static const char *name_of(jmx_t *self, const element_t *sampler)
{
    return jmx_as_string(self,
                         jmx_value(self, sampler, *sampler->label ? sampler->label : "WebSocket"));
}

static const char *open_call(jmx_t *self, const element_t *sampler)
{
    lua_writer_t *writer = self->writer;
    jmx_value_t protocol =
        jmx_literal(self, jmx_flag(self, sampler, "TLS", false) ? "https" : "http");
    jmx_value_t server = setting(self, sampler, "server", "");
    jmx_value_t port = setting(self, sampler, "port", "80");
    jmx_target_t target =
        jmx_target_of(self, sampler, protocol, server, port, element_text(sampler, "path"));
    GPtrArray *options = writer_list(writer);
    writer_add(writer, options, "name = %s", name_of(self, sampler));
    jmx_add_headers(self, sampler, (jmx_content_t){0}, false, options);
    jmx_add_cookies(self, sampler, options);
    writer_add(writer, options, "timeout = %s", timeout(self, sampler, "connectTimeout", "20000"));
    return writer_format(writer, "open_socket(u, %s, %s)", jmx_target_finish(self, &target),
                         writer_table(writer, options));
}

static const char *message_of(jmx_t *self, const element_t *sampler)
{
    const char *type = element_text(sampler, "payloadType");
    bool is_binary =
        *type ? strcmp(type, "Binary") == 0 : element_flag(sampler, "binaryPayload", false);
    bool from_file = element_flag(sampler, "loadDataFromFile", false);
    if (strcmp(type, "TextStomp") == 0)
        jmx_gap(self, sampler, "its STOMP frame is sent as plain text");
    const char *data =
        from_file ? jmx_file_content(self, sampler, jmx_property(self, sampler, "dataFile"))
                  : jmx_string(self, sampler, "requestData");
    if (!is_binary)
        return data;
    return writer_format(self->writer, from_file ? "{ binary = %s }" : "{ binary = from_hex(%s) }",
                         data);
}

jmx_call_t jmx_websocket(jmx_t *self, const element_t *sampler)
{
    lua_writer_t *writer = self->writer;
    if (element_is(sampler, "OpenWebSocketSampler"))
        return (jmx_call_t){"", open_call(self, sampler), .reply = REPLY_HANDSHAKE};
    jmx_call_t call = {.before = "", .reply = REPLY_NONE};
    if (element_flag(sampler, "createNewConnection", false))
        call.before = writer_format(writer, "%s\n", open_call(self, sampler));
    else if (self->group->repeats && !jmx_is_same_user(self->group->element))
        jmx_note(self, sampler,
                 "a WebSocket is closed after each iteration, since each is a new user");
    if (element_is(sampler, "CloseWebSocketSampler")) {
        call.lua =
            writer_format(writer, "socket_of(u):close(%s, \"sampler requested close\")",
                          jmx_as_number(self, setting(self, sampler, "statusCode", "1000")).lua);
    } else if (element_is(sampler, "SingleWriteWebSocketSampler")) {
        call.lua = writer_format(writer, "socket_of(u):send(%s)", message_of(self, sampler));
    } else if (element_is(sampler, "SingleReadWebSocketSampler")) {
        bool is_optional = element_flag(sampler, "optional", false);
        call.lua = writer_format(
            writer, "read_message(u, %s%s%s)", timeout(self, sampler, "readTimeout", "6000"),
            is_optional ? "" : ", ", is_optional ? "" : name_of(self, sampler));
        call.reply = REPLY_MESSAGE;
    } else {
        const char *message = message_of(self, sampler);
        call.lua =
            writer_format(writer, "exchange(u, %s, { name = %s, timeout = %s })", message,
                          name_of(self, sampler), timeout(self, sampler, "readTimeout", "6000"));
        call.reply = REPLY_MESSAGE;
    }
    return call;
}
