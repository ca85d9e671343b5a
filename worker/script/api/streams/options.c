#include "worker/script/api/streams/options.h"

#include "common/base/text.h"
#include "worker/script/users/binding.h"

#define DEFAULT_INBOX ((size_t)16 << 20)
#define DEFAULT_MAX_MESSAGE ((size_t)10 << 20)
#define MAX_BYTES ((size_t)1 << 30)

enum {
    FOR_GRPC = FOR_RPC | FOR_GRPC_STREAM,
    FOR_STREAMS = FOR_HTTP | FOR_WEBSOCKET | FOR_TCP | FOR_GRPC_STREAM,
};

typedef enum {
    NAME,
    TIMEOUT,
    HEADERS,
    AUTH,
    INBOX,
    MAX_MESSAGE,
    FIRST_MESSAGE_TIMEOUT,
    IDLE_TIMEOUT,
    TOTAL_TIMEOUT,
    COMPRESS,
    PROTOCOLS,
    HOST,
    METADATA,
    EXPECT,
    DELIMITER,
    BYTES,
    LENGTH_PREFIX,
    LITTLE_ENDIAN_LENGTH,
    OPTION_COUNT,
} stream_option_t;

/* A streamed request and a WebSocket take a request's options as well. */
static const struct {
    const char *name;
    unsigned kinds;
} OPTIONS[OPTION_COUNT] = {
    [NAME] = {"name", FOR_TCP | FOR_GRPC},
    [TIMEOUT] = {"timeout", FOR_TCP | FOR_GRPC},
    [HEADERS] = {"headers", FOR_GRPC},
    [AUTH] = {"auth", FOR_GRPC},
    [INBOX] = {"inbox", FOR_STREAMS},
    [MAX_MESSAGE] = {"max_message", FOR_STREAMS | FOR_RPC},
    [FIRST_MESSAGE_TIMEOUT] = {"first_message_timeout", FOR_STREAMS},
    [IDLE_TIMEOUT] = {"idle_timeout", FOR_STREAMS},
    [TOTAL_TIMEOUT] = {"total_timeout", FOR_STREAMS},
    [COMPRESS] = {"compress", FOR_WEBSOCKET | FOR_GRPC},
    [PROTOCOLS] = {"protocols", FOR_WEBSOCKET},
    [HOST] = {"host", FOR_GRPC},
    [METADATA] = {"metadata", FOR_GRPC},
    [EXPECT] = {"expect", FOR_GRPC},
    [DELIMITER] = {"delimiter", FOR_TCP},
    [BYTES] = {"bytes", FOR_TCP},
    [LENGTH_PREFIX] = {"length_prefix", FOR_TCP},
    [LITTLE_ENDIAN_LENGTH] = {"little_endian", FOR_TCP},
};

static size_t read_size(lua_State *lua, int value, const char *what, size_t max)
{
    double size = lua_tonumber(lua, value);
    if (lua_type(lua, value) != LUA_TNUMBER || !(size >= 1 && size <= (double)max) ||
        size != (double)(size_t)size)
        binding_raise(lua, "%s must be a whole number of bytes from 1 to %zu", what, max);
    return (size_t)size;
}

static usec_t read_period(lua_State *lua, int value, const char *what)
{
    usec_t period = binding_duration(lua, value, SECOND, what);
    if (period == 0)
        binding_raise(lua, "%s must be more than 0", what);
    return period;
}

static bool read_flag(lua_State *lua, int value, const char *what)
{
    if (!lua_isboolean(lua, value))
        binding_raise_type(lua, value, what, "true or false");
    return lua_toboolean(lua, value);
}

/* Pushes item `i` of the list at `value`, where a lone value is a list of one. False at the end. */
static bool push_item(lua_State *lua, int value, int i)
{
    if (lua_istable(lua, value))
        lua_rawgeti(lua, value, i);
    else if (i == 1)
        lua_pushvalue(lua, value);
    else
        lua_pushnil(lua);
    if (!lua_isnil(lua, -1))
        return true;
    lua_pop(lua, 1);
    return false;
}

static void read_protocols(stream_options_t *self, lua_State *lua, int value, int kept_at)
{
    lua_pushliteral(lua, "");
    for (int i = 1; push_item(lua, value, i); i++) {
        if (!http_text_is_token(binding_string(lua, -1, "a subprotocol")))
            binding_raise(lua, "a subprotocol must be one word, such as \"v1\"");
        lua_pushstring(lua, i > 1 ? ", " : "");
        lua_insert(lua, -2);
        lua_concat(lua, 3);
    }
    self->protocols = lua_objlen(lua, -1) > 0 ? lua_tostring(lua, -1) : NULL;
    lua_replace(lua, kept_at);
}

static void read_expected(stream_options_t *self, lua_State *lua, int value)
{
    self->expected = 0;
    for (int i = 1; push_item(lua, value, i); i++, lua_pop(lua, 1))
        self->expected |= 1U << binding_key(lua, -1, "gRPC status", grpc_code_names);
}

static void read_framing(framing_t *framing, lua_State *lua, int value, stream_option_t option)
{
    if (framing->kind != FRAME_CHUNKS)
        binding_raise(lua, "give one of delimiter, bytes and length_prefix");
    if (option == DELIMITER) {
        view_t delimiter = binding_string(lua, value, "delimiter");
        if (delimiter.length == 0 || delimiter.length > sizeof framing->delimiter)
            binding_raise(lua, "delimiter must be 1 to %zu bytes", sizeof framing->delimiter);
        memcpy(framing->delimiter, delimiter.data, delimiter.length);
        framing->size = delimiter.length;
    } else {
        framing->size =
            read_size(lua, value, OPTIONS[option].name, option == BYTES ? MAX_BYTES : 8);
    }
    framing->kind = option == DELIMITER ? FRAME_DELIMITED
                    : option == BYTES   ? FRAME_COUNTED
                                        : FRAME_PREFIXED;
}

/* Adds metadata to the request's headers. Under a name that ends in -bin it goes as base64. */
static void add_metadata(lua_State *lua, int value, int request, bool encodes)
{
    if (!lua_istable(lua, value))
        binding_raise_type(lua, value, encodes ? "metadata" : "headers", "a table");
    luaL_findtable(lua, request, "headers", 2);
    for (lua_pushnil(lua); lua_next(lua, value); lua_pop(lua, 1)) {
        const char *name = binding_string(lua, -2, "the name of a header").data;
        lua_pushvalue(lua, -2);
        if (encodes && g_str_has_suffix(name, "-bin")) {
            view_t bytes = binding_string(lua, -2, name);
            char *encoded = g_base64_encode((const guchar *)bytes.data, bytes.length);
            lua_pushstring(lua, encoded);
            g_free(encoded);
        } else {
            lua_pushvalue(lua, -2);
        }
        lua_rawset(lua, -5);
    }
    lua_pop(lua, 1);
}

/* OPTION_COUNT for one that is left to the request. */
static stream_option_t find_option(lua_State *lua, int key, stream_kind_t kind)
{
    const char *name = lua_type(lua, key) == LUA_TSTRING ? lua_tostring(lua, key) : "";
    const char *known[OPTION_COUNT + 1] = {0};
    size_t count = 0;
    for (stream_option_t option = 0; option < OPTION_COUNT; option++) {
        if (!(OPTIONS[option].kinds & kind))
            continue;
        if (strcmp(name, OPTIONS[option].name) == 0)
            return option;
        known[count++] = OPTIONS[option].name;
    }
    if (!(kind & (FOR_HTTP | FOR_WEBSOCKET)) || text_nearest(name, known))
        binding_raise_unknown(lua, key, "option", known);
    return OPTION_COUNT;
}

/* Reads the key and value on top of the stack. `request` has a spare slot after it. */
static void read_option(stream_options_t *self, lua_State *lua, int request, stream_kind_t kind)
{
    int value = lua_gettop(lua);
    stream_option_t option = find_option(lua, value - 1, kind);
    const char *what = option < OPTION_COUNT ? OPTIONS[option].name : NULL;
    if (option == INBOX) {
        self->limits.inbox = read_size(lua, value, what, MAX_BYTES);
    } else if (option == MAX_MESSAGE) {
        self->limits.max_message = read_size(lua, value, what, MAX_BYTES);
    } else if (option == FIRST_MESSAGE_TIMEOUT) {
        self->limits.first_message_timeout = read_period(lua, value, what);
    } else if (option == IDLE_TIMEOUT) {
        self->limits.idle_timeout = read_period(lua, value, what);
    } else if (option == TOTAL_TIMEOUT) {
        self->limits.total_timeout = read_period(lua, value, what);
    } else if (option == COMPRESS) {
        self->compresses = read_flag(lua, value, what);
    } else if (option == PROTOCOLS) {
        read_protocols(self, lua, value, request + 1);
    } else if (option == HOST) {
        self->host = binding_string(lua, value, what);
    } else if (option == METADATA || option == HEADERS) {
        add_metadata(lua, value, request, option == METADATA);
    } else if (option == EXPECT) {
        read_expected(self, lua, value);
    } else if (option == DELIMITER || option == BYTES || option == LENGTH_PREFIX) {
        read_framing(&self->framing, lua, value, option);
    } else if (option == LITTLE_ENDIAN_LENGTH) {
        self->framing.little_endian = read_flag(lua, value, what);
    } else if (kind == FOR_TCP && option == NAME) {
        self->name = binding_string(lua, value, what);
    } else if (kind == FOR_TCP) {
        self->timeout = read_period(lua, value, what);
    } else {
        lua_pushvalue(lua, value - 1);
        lua_pushvalue(lua, value);
        lua_rawset(lua, request);
    }
}

int stream_options_read(stream_options_t *self, lua_State *lua, int index, stream_kind_t kind)
{
    *self = (stream_options_t){.limits = {DEFAULT_INBOX, DEFAULT_MAX_MESSAGE, NEVER, NEVER, NEVER},
                               .expected = 1U << GRPC_OK};
    if (lua_isnil(lua, index))
        return index;
    if (!lua_istable(lua, index))
        binding_raise_type(lua, index, "the options", "a table");
    lua_newtable(lua);
    int request = lua_gettop(lua);
    lua_pushnil(lua);
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        read_option(self, lua, request, kind);

    /* A message may come in the same read as the end of the longest. */
    lua_getfield(lua, index, OPTIONS[INBOX].name);
    if (lua_isnil(lua, -1) && self->limits.max_message > DEFAULT_MAX_MESSAGE)
        self->limits.inbox += self->limits.max_message - DEFAULT_MAX_MESSAGE;
    lua_pop(lua, 1);
    return request;
}
