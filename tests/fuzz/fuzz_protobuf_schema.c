/* The codec can use every message of a schema that loads. The input serves as the message too. */
#include <lauxlib.h>

#include "common/protobuf/decode.h"
#include "common/protobuf/descriptor.h"
#include "common/protobuf/encode.h"

static void recode(lua_State *lua, const protobuf_message_t *type, view_t bytes)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (protobuf_decode(lua, type, bytes, NULL))
        protobuf_encode(lua, 1, type, out, NULL);
    lua_settop(lua, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    view_t bytes = {(const char *)data, size};
    g_autoptr(GError) error = NULL;
    protobuf_schema_t *schema = protobuf_schema_load(bytes, &error);
    g_assert_true(!schema != !error);
    if (!schema)
        return 0;
    protobuf_schema_method(schema, view_of("features.Store/Get"), &error);
    lua_State *lua = luaL_newstate();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, schema->messages);
    for (void *type; g_hash_table_iter_next(&iterator, NULL, &type);) {
        recode(lua, type, view_of(""));
        recode(lua, type, bytes);
    }
    lua_close(lua);
    protobuf_schema_destroy(&schema);
    return 0;
}
