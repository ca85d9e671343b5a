#include "common/lua/helpers.h"

#include <glib.h>
#include <lauxlib.h>
#include <openssl/rand.h>

#include "common/base/clock.h"
#include "common/base/view.h"

typedef enum { FORMAT_HEX, FORMAT_BASE64, FORMAT_BASE64URL, FORMAT_RAW } format_t;

enum { MAX_DIGEST_LENGTH = 64 };

static const char *const FORMATS[] = {"hex", "base64", "base64url", "raw", NULL};
static const char *const ALGORITHMS[] = {"md5", "sha1", "sha256", "sha384", "sha512", NULL};
static const GChecksumType CHECKSUMS[] = {G_CHECKSUM_MD5, G_CHECKSUM_SHA1, G_CHECKSUM_SHA256,
                                          G_CHECKSUM_SHA384, G_CHECKSUM_SHA512};

static view_t check_text(lua_State *lua, int argument)
{
    view_t text = {0};
    text.data = luaL_checklstring(lua, argument, &text.length);
    return text;
}

static void write_hex(char *out, const guint8 *bytes, size_t length)
{
    static const char DIGITS[] = "0123456789abcdef";
    for (size_t i = 0; i < length; i++) {
        *out++ = DIGITS[bytes[i] >> 4];
        *out++ = DIGITS[bytes[i] & 0xf];
    }
}

/* From the system's entropy, never from --seed: a repeated run must not repeat its ids. */
static int uuid(lua_State *lua)
{
    guint8 bytes[16];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        return luaL_error(lua, "the system gave no random bytes");
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;

    char text[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    char *out = text;
    for (size_t i = 0; i < sizeof bytes; i++, out += 2) {
        out += *out == '-';
        write_hex(out, &bytes[i], 1);
    }
    lua_pushstring(lua, text);
    return 1;
}

static int now(lua_State *lua)
{
    lua_pushnumber(lua, clock_seconds(clock_read(CLOCK_REALTIME)));
    return 1;
}

static int push_base64(lua_State *lua, view_t bytes, format_t format)
{
    g_autofree char *text = g_base64_encode((const guchar *)bytes.data, bytes.length);
    if (format == FORMAT_BASE64URL)
        g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_')[strcspn(text, "=")] = '\0';
    lua_pushstring(lua, text);
    return 1;
}

static int base64_encode(lua_State *lua)
{
    return push_base64(lua, check_text(lua, 1), FORMAT_BASE64);
}

static int base64url_encode(lua_State *lua)
{
    return push_base64(lua, check_text(lua, 1), FORMAT_BASE64URL);
}

/* Rewrites either alphabet as padded base64, in `out` of 4 bytes more than the text. GLib's
 * decoder would skip what it does not know, and so return wrong bytes for a wrong input. */
static bool normalize_base64(view_t text, char *out)
{
    size_t length = 0;
    bool padded = false;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        padded |= c == '=';
        if (c == '=' || g_ascii_isspace(c))
            continue;
        if (padded || !(g_ascii_isalnum(c) || c == '+' || c == '/' || c == '-' || c == '_'))
            return false;
        out[length++] = c;
    }
    g_strlcpy(out + length, "==", (4 - length % 4) % 4 + 1);
    g_strdelimit(g_strdelimit(out, "-", '+'), "_", '/');
    return length % 4 != 1;
}

static int base64_decode(lua_State *lua)
{
    view_t text = check_text(lua, 1);
    char *buffer = lua_newuserdata(lua, text.length + 4);
    luaL_argcheck(lua, normalize_base64(text, buffer), 1, "not base64");
    gsize length = 0;
    if (*buffer)
        g_base64_decode_inplace(buffer, &length);
    lua_pushlstring(lua, buffer, length);
    return 1;
}

static int url_encode(lua_State *lua)
{
    view_t text = check_text(lua, 1);
    g_autofree char *encoded = g_uri_escape_bytes((const guint8 *)text.data, text.length, NULL);
    lua_pushstring(lua, encoded);
    return 1;
}

static int url_decode(lua_State *lua)
{
    view_t text = check_text(lua, 1);
    char *spaced = lua_newuserdata(lua, text.length + 1);
    for (size_t i = 0; i <= text.length; i++)
        spaced[i] = (char)(text.data[i] == '+' ? ' ' : text.data[i]);
    g_autoptr(GBytes) bytes = g_uri_unescape_bytes(spaced, (gssize)text.length, NULL, NULL);
    luaL_argcheck(lua, bytes, 1, "a % is not followed by two hex digits");
    lua_pushlstring(lua, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    return 1;
}

static int check_choice(lua_State *lua, int argument, const char *given, const char *const *choices)
{
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(given, choices[i]) == 0)
            return i;
    }
    lua_pushfstring(lua, "\"%s\" is not one of %s", given, choices[0]);
    for (int i = 1; choices[i]; i++)
        lua_pushfstring(lua, "%s, %s", lua_tostring(lua, -1), choices[i]);
    return luaL_argerror(lua, argument, lua_tostring(lua, -1));
}

static GChecksumType check_algorithm(lua_State *lua, int argument)
{
    return CHECKSUMS[check_choice(lua, argument, luaL_checkstring(lua, argument), ALGORITHMS)];
}

static format_t check_format(lua_State *lua, int argument)
{
    return (format_t)check_choice(lua, argument, luaL_optstring(lua, argument, "hex"), FORMATS);
}

static int push_digest(lua_State *lua, const guint8 *digest, size_t length, format_t format)
{
    if (format == FORMAT_HEX) {
        char text[2 * MAX_DIGEST_LENGTH];
        write_hex(text, digest, length);
        lua_pushlstring(lua, text, 2 * length);
    } else if (format == FORMAT_RAW) {
        lua_pushlstring(lua, (const char *)digest, length);
    } else {
        push_base64(lua, (view_t){(const char *)digest, length}, format);
    }
    return 1;
}

static int push_hash(lua_State *lua, GChecksumType type, int data_argument)
{
    view_t data = check_text(lua, data_argument);
    format_t format = check_format(lua, data_argument + 1);
    guint8 digest[MAX_DIGEST_LENGTH];
    gsize length = sizeof digest;
    GChecksum *checksum = g_checksum_new(type);
    g_checksum_update(checksum, (const guchar *)data.data, (gssize)data.length);
    g_checksum_get_digest(checksum, digest, &length);
    g_checksum_free(checksum);
    return push_digest(lua, digest, length, format);
}

static int hash(lua_State *lua)
{
    return push_hash(lua, check_algorithm(lua, 1), 2);
}

static int named_hash(lua_State *lua)
{
    return push_hash(lua, CHECKSUMS[lua_tointeger(lua, lua_upvalueindex(1))], 1);
}

static int hmac(lua_State *lua)
{
    GChecksumType type = check_algorithm(lua, 1);
    view_t key = check_text(lua, 2);
    view_t data = check_text(lua, 3);
    format_t format = check_format(lua, 4);
    guint8 digest[MAX_DIGEST_LENGTH];
    gsize length = sizeof digest;
    GHmac *state = g_hmac_new(type, (const guchar *)key.data, key.length);
    g_hmac_update(state, (const guchar *)data.data, (gssize)data.length);
    g_hmac_get_digest(state, digest, &length);
    g_hmac_unref(state);
    return push_digest(lua, digest, length, format);
}

void helpers_register(lua_State *lua)
{
    static const luaL_Reg FUNCTIONS[] = {
        {"uuid", uuid},
        {"now", now},
        {"base64_encode", base64_encode},
        {"base64_decode", base64_decode},
        {"base64url_encode", base64url_encode},
        {"base64url_decode", base64_decode},
        {"url_encode", url_encode},
        {"url_decode", url_decode},
        {"hash", hash},
        {"hmac", hmac},
        {NULL, NULL},
    };
    luaL_setfuncs(lua, FUNCTIONS, 0);
    for (int i = 0; ALGORITHMS[i]; i++) {
        lua_pushinteger(lua, i);
        lua_pushcclosure(lua, named_hash, 1);
        lua_setfield(lua, -2, ALGORITHMS[i]);
    }
}
