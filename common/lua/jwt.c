#include "common/lua/jwt.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "common/base/embed.h"
#include "common/lua/builtin.h"

#define KEY_TYPE "throng.private_key"

EMBED(jwt_source, "common/lua/jwt.lua");

static int free_key(lua_State *lua)
{
    EVP_PKEY_free(*(EVP_PKEY **)lua_touserdata(lua, 1));
    return 0;
}

/* Returns the key, its kind and its size in bits; or nothing. */
static int read_key(lua_State *lua)
{
    size_t length;
    const char *pem = luaL_checklstring(lua, 1, &length);
    EVP_PKEY **key = lua_newuserdata(lua, sizeof(EVP_PKEY *));
    *key = NULL;
    luaL_newmetatable(lua, KEY_TYPE);
    lua_pushcfunction(lua, free_key);
    lua_setfield(lua, -2, "__gc");
    lua_setmetatable(lua, -2);
    BIO *input = BIO_new_mem_buf(pem, (int)length);
    *key = PEM_read_bio_PrivateKey(input, NULL, NULL, ""); /* never prompts for a password */
    BIO_free(input);
    ERR_clear_error();
    if (!*key)
        return 0;
    lua_pushstring(lua, EVP_PKEY_get0_type_name(*key));
    lua_pushinteger(lua, EVP_PKEY_get_bits(*key));
    return 3;
}

/* Takes a key, a digest's name and the data. An ECDSA signature comes in DER. */
static int sign(lua_State *lua)
{
    EVP_PKEY *key = *(EVP_PKEY **)luaL_checkudata(lua, 1, KEY_TYPE);
    const char *digest = luaL_checkstring(lua, 2);
    size_t length, size = (size_t)EVP_PKEY_get_size(key);
    const unsigned char *data = (const unsigned char *)luaL_checklstring(lua, 3, &length);
    unsigned char *signature = lua_newuserdata(lua, size);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    int ok = EVP_DigestSignInit_ex(context, NULL, digest, NULL, NULL, key, NULL) == 1 &&
             EVP_DigestSign(context, signature, &size, data, length) == 1;
    EVP_MD_CTX_free(context);
    ERR_clear_error();
    if (ok)
        lua_pushlstring(lua, (const char *)signature, size);
    return ok;
}

void jwt_register(lua_State *lua)
{
    static const luaL_Reg natives[] = {{"read_key", read_key}, {"sign", sign}, {NULL, NULL}};
    static const builtin_t module = {"throng.jwt", jwt_source, natives};
    builtin_push_lazy(lua, &module, "encode");
    lua_setfield(lua, -2, "jwt");
}
