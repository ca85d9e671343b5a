/* Whatever decodes also encodes, unless it lacks a required field, and those bytes decode again. */
#include <lauxlib.h>

#include "common/protobuf/decode.h"
#include "common/protobuf/descriptor.h"
#include "common/protobuf/encode.h"

/* protoc --include_imports on tests/fixtures/protobuf/features.proto */
#define SCHEMA "tests/fuzz/seeds/protobuf_schema/features"

static const protobuf_message_t *load_type(void)
{
    g_autofree char *bytes = NULL;
    size_t length;
    g_assert_true(g_file_get_contents(SCHEMA, &bytes, &length, NULL));
    return protobuf_schema_message(protobuf_schema_load((view_t){bytes, length}, NULL),
                                   view_of("features.All"), NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static lua_State *lua;
    static const protobuf_message_t *type;
    if (!lua) {
        lua = luaL_newstate();
        type = load_type();
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    bool decoded = protobuf_decode(lua, type, (view_t){(const char *)data, size}, &error);
    g_assert_true(lua_gettop(lua) == decoded && !error == decoded);
    if (decoded && protobuf_encode(lua, 1, type, out, &error))
        g_assert_true(protobuf_decode(lua, type, (view_t){out->str, out->len}, NULL));
    else if (decoded)
        g_assert_nonnull(strstr(error->message, "required"));
    lua_settop(lua, 0);
    return 0;
}
