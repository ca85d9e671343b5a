#include "common/protobuf/scalar.h"

#include <math.h>

#include "common/lua/json/utf8.h"
#include "common/lua/value.h"

enum { SHORT_STRING = 32 };

typedef struct {
    wire_type_t wire_type;
    int bits; /* 0 unless it is an integer */
    bool is_signed, zigzag;
} layout_t;

static const layout_t LAYOUTS[] = {
    [PROTOBUF_DOUBLE] = {.wire_type = WIRE_FIXED64},
    [PROTOBUF_FLOAT] = {.wire_type = WIRE_FIXED32},
    [PROTOBUF_BOOL] = {.wire_type = WIRE_VARINT},
    [PROTOBUF_STRING] = {.wire_type = WIRE_BYTES},
    [PROTOBUF_BYTES] = {.wire_type = WIRE_BYTES},
    [PROTOBUF_MESSAGE] = {.wire_type = WIRE_BYTES},
    [PROTOBUF_GROUP] = {.wire_type = WIRE_GROUP},
    [PROTOBUF_ENUM] = {WIRE_VARINT, 32, true, false},
    [PROTOBUF_INT32] = {WIRE_VARINT, 32, true, false},
    [PROTOBUF_INT64] = {WIRE_VARINT, 64, true, false},
    [PROTOBUF_UINT32] = {WIRE_VARINT, 32, false, false},
    [PROTOBUF_UINT64] = {WIRE_VARINT, 64, false, false},
    [PROTOBUF_SINT32] = {WIRE_VARINT, 32, true, true},
    [PROTOBUF_SINT64] = {WIRE_VARINT, 64, true, true},
    [PROTOBUF_FIXED32] = {WIRE_FIXED32, 32, false, false},
    [PROTOBUF_FIXED64] = {WIRE_FIXED64, 64, false, false},
    [PROTOBUF_SFIXED32] = {WIRE_FIXED32, 32, true, false},
    [PROTOBUF_SFIXED64] = {WIRE_FIXED64, 64, true, false},
};

wire_type_t scalar_wire_type(protobuf_type_t type)
{
    return LAYOUTS[type].wire_type;
}

/* The float nearest to 19.99 is 19.9899997711, and a script will compare it with 19.99. So this
 * takes a short decimal that stands for the same float, if there is one. */
static double widen(float number)
{
    static const double SCALES[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    for (size_t i = 0; i < G_N_ELEMENTS(SCALES); i++) {
        double decimal = rint(number * SCALES[i]) / SCALES[i];
        if ((float)decimal == number)
            return decimal;
    }
    return number;
}

static void push_integer(lua_State *lua, const layout_t *layout, uint64_t number)
{
    if (layout->bits == 32)
        number = (uint32_t)number;
    if (layout->zigzag)
        number = (uint64_t)wire_unzigzag(number);
    else if (layout->bits == 32 && layout->is_signed)
        number = (uint64_t)(int32_t)number;
    value_push_integer(lua, number, layout->is_signed);
}

void scalar_push_number(lua_State *lua, const protobuf_field_t *field, uint64_t number)
{
    const char *name = NULL;
    if (field->enumeration)
        name = g_hash_table_lookup(field->enumeration->names, GINT_TO_POINTER((int32_t)number));
    if (name)
        lua_pushstring(lua, name);
    else if (LAYOUTS[field->type].bits)
        push_integer(lua, &LAYOUTS[field->type], number);
    else if (field->type == PROTOBUF_BOOL)
        lua_pushboolean(lua, number != 0);
    else if (field->type == PROTOBUF_DOUBLE)
        lua_pushnumber(lua, (double_bits_t){.bits = number}.number);
    else
        lua_pushnumber(lua, widen((float_bits_t){.bits = (uint32_t)number}.number));
}

void scalar_push_default(lua_State *lua, const protobuf_field_t *field)
{
    if (scalar_is_number(field))
        scalar_push_number(lua, field, field->default_number);
    else
        lua_pushlstring(lua, field->default_bytes.data, field->default_bytes.length);
}

static uint64_t bits_of_real(const protobuf_field_t *field, double real)
{
    return field->type == PROTOBUF_DOUBLE ? (double_bits_t){real}.bits
                                          : (float_bits_t){(float)real}.bits;
}

static bool read_real(lua_State *lua, const protobuf_field_t *field, uint64_t *number,
                      GError **error)
{
    double real = 0;
    if (!value_to_real(lua, -1, &real, error))
        return false;
    if (field->type == PROTOBUF_FLOAT && isfinite(real) && isinf((float)real))
        return value_reject(lua, -1, "a number that fits a float", error);
    /* The NaN of 0/0 has its sign set on some processors. */
    *number = bits_of_real(field, isnan(real) ? NAN : real);
    return true;
}

static bool is_enum_name(lua_State *lua)
{
    if (lua_type(lua, -1) != LUA_TSTRING)
        return false;
    char first = *lua_tostring(lua, -1);
    return first != '-' && !g_ascii_isdigit(first);
}

bool scalar_read_number(lua_State *lua, const protobuf_field_t *field, uint64_t *number,
                        GError **error)
{
    const layout_t *layout = &LAYOUTS[field->type];
    if (field->type == PROTOBUF_BOOL) {
        *number = (uint64_t)lua_toboolean(lua, -1);
        return lua_isboolean(lua, -1) || value_reject(lua, -1, "true or false", error);
    }
    if (layout->bits == 0)
        return read_real(lua, field, number, error);
    if (field->enumeration && is_enum_name(lua)) {
        int32_t named = 0;
        bool known = protobuf_enum_number(field->enumeration, value_view(lua, -1), &named, error);
        *number = (uint64_t)named;
        return known;
    }
    if (!value_to_integer(lua, -1, layout->bits, layout->is_signed, number, error))
        return false;
    if (layout->zigzag)
        *number = wire_zigzag((int64_t)*number);
    return true;
}

bool scalar_accepts_bytes(const protobuf_field_t *field, view_t bytes)
{
    if (!field->checks_utf8)
        return true;
    /* Most strings are short and ASCII, and the full check is made for long ones. */
    size_t plain = 0;
    while (plain < MIN(bytes.length, SHORT_STRING) && (uint8_t)bytes.data[plain] < 0x80)
        plain++;
    return plain == bytes.length || json_is_utf8(bytes);
}

/* In place. protoc escapes bytes as C does, with three digits in octal. */
static size_t unescape(char *text)
{
    char *out = text;
    for (const char *at = text; *at; out++) {
        if (*at != '\\' || !at[1]) {
            *out = *at++;
        } else if (strspn((char[]){at[1], at[2], at[2] ? at[3] : 0, 0}, "01234567") == 3) {
            *out = (char)((at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0'));
            at += 4;
        } else {
            *out = at[1] == 'n' ? '\n' : at[1] == 'r' ? '\r' : at[1] == 't' ? '\t' : at[1];
            at += 2;
        }
    }
    return (size_t)(out - text);
}

bool scalar_parse_default(protobuf_field_t *field, char *text, size_t length)
{
    const layout_t *layout = &LAYOUTS[field->type];
    char *end = NULL;
    int32_t named = 0;
    if (!scalar_is_number(field)) {
        field->default_bytes =
            (view_t){text, field->type == PROTOBUF_BYTES ? unescape(text) : length};
    } else if (field->type == PROTOBUF_BOOL) {
        field->default_number = g_str_equal(text, "true");
    } else if (field->enumeration) {
        if (!protobuf_enum_number(field->enumeration, (view_t){text, length}, &named, NULL))
            return false;
        field->default_number = (uint64_t)named;
    } else if (layout->bits == 0) {
        field->default_number = bits_of_real(field, g_ascii_strtod(text, &end));
    } else {
        uint64_t number = g_ascii_strtoull(text, &end, 10);
        field->default_number = layout->zigzag ? wire_zigzag((int64_t)number) : number;
    }
    return !end || !*end;
}
