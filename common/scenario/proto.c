/* throng.proto. Where the scenario is read from disk, a .proto file is compiled, and its descriptor
 * set joins the bundle. Everywhere else it is found there. */
#include "common/scenario/proto.h"

#include <lauxlib.h>

#include "common/lua/value.h"
#include "common/protobuf/decode.h"
#include "common/protobuf/descriptor.h"
#include "common/protobuf/encode.h"
#include "common/protobuf/protoc.h"
#include "common/scenario/loader.h"

#define PROTO_TYPE "throng.proto"
#define PROTOS "throng.protos" /* registry: the descriptor set's name in the bundle -> object */
#define COMPILE_TIME_LIMIT (20 * SECOND)

enum { KEPT_BUFFER_BYTES = 64 * 1024 };

typedef struct {
    protobuf_schema_t *schema;
    GString *buffer; /* for encoding; held here so that no Lua error can leak it */
} proto_t;

const protobuf_schema_t *scenario_proto_schema(lua_State *lua, int index)
{
    const proto_t *proto = luaL_testudata(lua, index, PROTO_TYPE);
    return proto ? proto->schema : NULL;
}

bool scenario_proto_check_method(lua_State *lua, view_t name, GError **error)
{
    g_autoptr(GPtrArray) schemas = g_ptr_array_new();
    luaL_newmetatable(lua, PROTOS);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        g_ptr_array_add(schemas, (void *)scenario_proto_schema(lua, -1));
    lua_pop(lua, 1);
    return schemas->len == 0 || protobuf_find_method((const protobuf_schema_t **)schemas->pdata,
                                                     schemas->len, name, error);
}

static const char *push_error(lua_State *lua, GError *error)
{
    lua_pushstring(lua, error->message);
    g_error_free(error);
    return lua_tostring(lua, -1);
}

static const protobuf_message_t *check_type(lua_State *lua)
{
    const protobuf_schema_t *schema = scenario_proto_schema(lua, 1);
    if (!schema)
        luaL_error(lua, "call this with a colon, as in api:encode(...)");
    luaL_checktype(lua, 2, LUA_TSTRING);
    GError *error = NULL;
    const protobuf_message_t *type = protobuf_schema_message(schema, value_view(lua, 2), &error);
    if (!type)
        luaL_error(lua, "%s", push_error(lua, error));
    return type;
}

static int encode(lua_State *lua)
{
    const protobuf_message_t *type = check_type(lua);
    proto_t *proto = lua_touserdata(lua, 1);
    GError *error = NULL;
    protobuf_encode(lua, 3, type, g_string_truncate(proto->buffer, 0), &error);
    lua_pushlstring(lua, proto->buffer->str, proto->buffer->len);
    if (proto->buffer->allocated_len > KEPT_BUFFER_BYTES) {
        g_string_free(proto->buffer, TRUE);
        proto->buffer = g_string_new(NULL);
    }
    return error ? luaL_error(lua, "%s", push_error(lua, error)) : 1;
}

static int decode(lua_State *lua)
{
    const protobuf_message_t *type = check_type(lua);
    luaL_checktype(lua, 3, LUA_TSTRING);
    GError *error = NULL;
    if (protobuf_decode(lua, type, value_view(lua, 3), &error))
        return 1;
    lua_pushnil(lua);
    push_error(lua, error);
    return 2;
}

static int collect(lua_State *lua)
{
    proto_t *proto = lua_touserdata(lua, 1);
    protobuf_schema_destroy(&proto->schema);
    g_string_free(proto->buffer, TRUE);
    return 0;
}

static void push_proto(lua_State *lua, protobuf_schema_t *schema)
{
    static const luaL_Reg METHODS[] = {{"encode", encode}, {"decode", decode}, {NULL, NULL}};
    *(proto_t *)lua_newuserdata(lua, sizeof(proto_t)) = (proto_t){schema, g_string_new(NULL)};
    if (luaL_newmetatable(lua, PROTO_TYPE)) {
        luaL_newlib(lua, METHODS);
        lua_setfield(lua, -2, "__index");
        lua_pushcfunction(lua, collect);
        lua_setfield(lua, -2, "__gc");
        lua_pushboolean(lua, false);
        lua_setfield(lua, -2, "__metatable");
    }
    lua_setmetatable(lua, -2);
}

static bool is_source(const char *path)
{
    return g_str_has_suffix(path, ".proto");
}

/* Other import paths may make another descriptor set of the same file. */
static char *name_in_bundle(const char *path, char **import_paths)
{
    if (!is_source(path))
        return g_strdup(path);
    g_autofree char *paths = import_paths ? g_strjoinv(":", import_paths) : g_strdup("");
    return g_strdup_printf("%s (compiled%s%s)", path, *paths ? " with " : "", paths);
}

static GBytes *compile(bundle_t *bundle, const char *name, const char *path, char **import_paths,
                       GError **error)
{
    const char *directory = bundle_directory(bundle);
    if (directory && !bundle_find(bundle, name)) {
        g_autoptr(GBytes) set =
            protoc_compile(directory, path, import_paths, COMPILE_TIME_LIMIT, error);
        if (!set || !bundle_add(bundle, name, set, error))
            return NULL;
    }
    return bundle_get(bundle, name, error);
}

static protobuf_schema_t *load(bundle_t *bundle, const char *name, const char *path,
                               char **import_paths, GError **error)
{
    GBytes *set = is_source(path) ? compile(bundle, name, path, import_paths, error)
                                  : bundle_get(bundle, path, error);
    if (!set)
        return NULL;
    view_t bytes;
    bytes.data = g_bytes_get_data(set, &bytes.length);
    protobuf_schema_t *schema = protobuf_schema_load(bytes, error);
    g_prefix_error(error, "%s: ", path);
    return schema;
}

void proto_declare(scenario_t *self, const fields_t *call)
{
    static const char *const keys[] = {"import_paths", NULL};
    lua_State *lua = call->lua;
    fields_t fields = fields_inside(call, "throng.proto");
    lua_pushvalue(lua, 1);
    g_autofree char *path = fields_pop_text(&fields, "the path");
    if (!lua_isnil(lua, fields.table))
        fields_allow(&fields, keys, 0);
    g_auto(GStrv) import_paths = fields_texts(&fields, "import_paths");
    if (!fields_ok(&fields))
        return;
    g_autofree char *name = name_in_bundle(path, import_paths);
    luaL_newmetatable(lua, PROTOS);
    lua_getfield(lua, -1, name);
    if (!lua_isnil(lua, -1))
        return;
    protobuf_schema_t *schema = load(self->bundle, name, path, import_paths, fields.error);
    g_prefix_error(fields.error, "%s: %s: ", fields.where, fields.subject);
    if (!schema)
        return;
    push_proto(lua, schema);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -4, name);
}
