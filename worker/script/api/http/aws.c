#include "worker/script/api/http/aws.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "common/base/embed.h"
#include "common/lua/builtin.h"
#include "worker/script/users/binding.h"

EMBED(aws_source, "worker/script/api/http/aws.lua");

/* The body's parts are never joined, so it is hashed here. */
static int hash_body(lua_State *lua)
{
    const http_request_t *request = lua_touserdata(lua, 1);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_DigestInit(context, EVP_sha256());
    for (size_t i = 0; i < request->body_part_count; i++)
        EVP_DigestUpdate(context, request->body[i].bytes.data, request->body[i].bytes.length);
    EVP_DigestFinal_ex(context, digest, NULL);
    EVP_MD_CTX_free(context);
    char hex[2 * sizeof digest + 1];
    OPENSSL_buf2hexstr_ex(hex, sizeof hex, NULL, digest, sizeof digest, '\0');
    lua_pushstring(lua, hex);
    return 1;
}

/* As a list of names and values in turn. */
static void push_headers(lua_State *lua, const http_request_t *request)
{
    lua_newtable(lua);
    int count = 0;
    for (size_t i = 0; i < request->header_count; i++) {
        if (!request->headers[i].value.data)
            continue;
        binding_push_view(lua, request->headers[i].name);
        lua_rawseti(lua, -2, ++count);
        binding_push_view(lua, request->headers[i].value);
        lua_rawseti(lua, -2, ++count);
    }
}

static void add_headers(request_args_t *request, lua_State *lua)
{
    for (guint i = request->headers->len; i-- > 0;)
        if (http_text_is(g_array_index(request->headers, http_header_t, i).name, "authorization"))
            g_array_remove_index(request->headers, i);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        request_args_add_header(request, binding_view(lua, -2), binding_view(lua, -1));
    request->http.headers = (void *)request->headers->data;
    request->http.header_count = request->headers->len;
}

bool aws_sign(request_args_t *request, lua_State *lua, const http_session_t *session,
              GError **error)
{
    static const luaL_Reg natives[] = {{"hash_body", hash_body}, {NULL, NULL}};
    static const builtin_t module = {"throng.aws", aws_source, natives};
    builtin_push(lua, &module, "sign");
    url_t url = {0};
    if (!http_session_locate(session, request->http.target, &url, error))
        return false;
    lua_getfield(lua, LUA_REGISTRYINDEX, REQUEST_AWS_AUTH);
    binding_push_view(lua, request->http.method);
    binding_push_view(lua, url.origin->authority);
    lua_pushstring(lua, url.path);
    url_clear(&url);
    push_headers(lua, &request->http);
    lua_pushlightuserdata(lua, &request->http);
    lua_call(lua, 6, 1);
    add_headers(request, lua);
    return true;
}
