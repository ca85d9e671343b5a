#include "common/lua/pack.h"

#include <lauxlib.h>

#include "common/lua/value.h"

enum { MAX_INTEGER_SIZE = 16, NATIVE_ALIGNMENT = 8, MAX_FIXED_SIZE = 100000000 };

typedef enum {
    ITEM_SIGNED,
    ITEM_UNSIGNED,
    ITEM_REAL,
    ITEM_FIXED,      /* c */
    ITEM_COUNTED,    /* s */
    ITEM_TERMINATED, /* z */
    ITEM_PADDING,    /* has no value, and may have no size */
} kind_t;

typedef struct {
    kind_t kind;
    size_t size;    /* for a counted string, that of its length */
    size_t padding; /* before it */
} item_t;

typedef struct {
    lua_State *lua;
    const char *at, *end;
    bool little_endian;
    size_t max_alignment;
} format_t;

static format_t check_format(lua_State *lua)
{
    size_t length;
    const char *text = luaL_checklstring(lua, 1, &length);
    return (format_t){lua, text, text + length, G_BYTE_ORDER == G_LITTLE_ENDIAN, 1};
}

static size_t read_size(format_t *self, size_t fallback, size_t least, size_t most)
{
    if (!g_ascii_isdigit(*self->at))
        return fallback;
    char option = self->at[-1], *end;
    uint64_t size = g_ascii_strtoull(self->at, &end, 10);
    self->at = end;
    if (size < least || size > most)
        luaL_argerror(self->lua, 1,
                      lua_pushfstring(self->lua, "the size after '%c' must be from %d to %d",
                                      option, (int)least, (int)most));
    return size;
}

static size_t read_integer_size(format_t *self, size_t fallback)
{
    return read_size(self, fallback, 1, MAX_INTEGER_SIZE);
}

static item_t read_option(format_t *self)
{
    static const char INTEGERS[] = "bBhHlLjJT";
    static const size_t SIZES[] = {1, 1, 2, 2, 8, 8, 8, 8, 8};
    char option = *self->at++;
    kind_t sign = g_ascii_islower(option) ? ITEM_SIGNED : ITEM_UNSIGNED;
    const char *integer = memchr(INTEGERS, option, sizeof INTEGERS - 1);
    if (integer)
        return (item_t){sign, SIZES[integer - INTEGERS], 0};
    switch (option) {
    case 'i':
    case 'I':
        return (item_t){sign, read_integer_size(self, 4), 0};
    case 'f':
    case 'd':
    case 'n':
        return (item_t){ITEM_REAL, option == 'f' ? 4 : 8, 0};
    case 's':
        return (item_t){ITEM_COUNTED, read_integer_size(self, 8), 0};
    case 'z':
        return (item_t){ITEM_TERMINATED, 0, 0};
    case 'c':
        luaL_argcheck(self->lua, g_ascii_isdigit(*self->at), 1, "'c' needs a size, as in c4");
        return (item_t){ITEM_FIXED, read_size(self, 0, 0, MAX_FIXED_SIZE), 0};
    case '<':
    case '>':
    case '=':
        self->little_endian = option == '=' ? G_BYTE_ORDER == G_LITTLE_ENDIAN : option == '<';
        break;
    case '!':
        self->max_alignment = read_integer_size(self, NATIVE_ALIGNMENT);
        break;
    case 'x':
    case 'X':
    case ' ':
        break;
    default:
        luaL_argerror(self->lua, 1,
                      lua_pushfstring(self->lua, "'%c' is not a format option",
                                      g_ascii_isprint(option) ? option : '?'));
    }
    return (item_t){ITEM_PADDING, option == 'x', 0};
}

/* The next item, which would start at `offset` but for its padding. */
static item_t read_item(format_t *self, size_t offset)
{
    bool aligns_only = *self->at == 'X';
    item_t item = read_option(self), model = item;
    if (aligns_only) {
        model = self->at < self->end ? read_option(self) : item;
        luaL_argcheck(self->lua, model.size > 0 && model.kind != ITEM_FIXED, 1,
                      "'X' must be followed by a number's option");
    }
    size_t alignment = model.kind == ITEM_FIXED ? 1 : CLAMP(model.size, 1, self->max_alignment);
    luaL_argcheck(self->lua, (alignment & (alignment - 1)) == 0, 1,
                  "an alignment must be a power of 2");
    item.padding = -offset & (alignment - 1);
    return item;
}

static void raise_argument(lua_State *lua, int argument, GError *error)
{
    lua_pushstring(lua, error->message);
    g_error_free(error);
    luaL_argerror(lua, argument, lua_tostring(lua, -1));
}

static void add_zeros(luaL_Buffer *buffer, size_t count)
{
    while (count-- > 0)
        luaL_addchar(buffer, '\0');
}

static void add_integer(const format_t *format, luaL_Buffer *buffer, size_t size, uint64_t bits,
                        bool negative)
{
    char bytes[MAX_INTEGER_SIZE];
    for (size_t i = 0; i < size; i++)
        bytes[format->little_endian ? i : size - 1 - i] =
            (char)(i < sizeof bits ? bits >> (8 * i) : 0xffU * negative);
    luaL_addlstring(buffer, bytes, size);
}

static void add_number(const format_t *format, luaL_Buffer *buffer, item_t item, int argument)
{
    GError *error = NULL;
    uint64_t bits = 0;
    double real = 0;
    bool is_signed = item.kind == ITEM_SIGNED;
    if (item.kind != ITEM_REAL)
        value_to_integer(format->lua, argument, 8 * (int)MIN(item.size, sizeof bits), is_signed,
                         &bits, &error);
    else if (value_to_real(format->lua, argument, &real, &error))
        bits = item.size == 4 ? (float_bits_t){(float)real}.bits : (double_bits_t){real}.bits;
    if (error)
        raise_argument(format->lua, argument, error);
    add_integer(format, buffer, item.size, bits, is_signed && (int64_t)bits < 0);
}

/* Returns how many bytes it added beyond the item's size. */
static size_t add_string(const format_t *format, luaL_Buffer *buffer, item_t item, int argument)
{
    lua_State *lua = format->lua;
    size_t length;
    const char *text = luaL_checklstring(lua, argument, &length);
    if (item.kind == ITEM_FIXED) {
        luaL_argcheck(lua, length <= item.size, argument, "the string is longer than its size");
        luaL_addlstring(buffer, text, length);
        add_zeros(buffer, item.size - length);
        return 0;
    }
    if (item.kind == ITEM_COUNTED) {
        luaL_argcheck(lua, item.size >= sizeof length || length >> (8 * item.size) == 0, argument,
                      "the string's length does not fit its size");
        add_integer(format, buffer, item.size, length, false);
    } else {
        luaL_argcheck(lua, strlen(text) == length, argument, "the string holds a zero byte");
        length++;
    }
    luaL_addlstring(buffer, text, length);
    return length;
}

static int pack(lua_State *lua)
{
    format_t format = check_format(lua);
    int count = lua_gettop(lua), argument = 1;
    luaL_Buffer buffer;
    luaL_buffinit(lua, &buffer);
    for (size_t offset = 0; format.at < format.end;) {
        item_t item = read_item(&format, offset);
        offset += item.padding + item.size;
        add_zeros(&buffer, item.padding);
        if (item.kind == ITEM_PADDING)
            add_zeros(&buffer, item.size);
        else if (++argument > count)
            luaL_argerror(lua, argument, "the format needs another value");
        else if (item.kind <= ITEM_REAL)
            add_number(&format, &buffer, item, argument);
        else
            offset += add_string(&format, &buffer, item, argument);
    }
    luaL_pushresult(&buffer);
    return 1;
}

static const char *take(lua_State *lua, view_t bytes, size_t *offset, uint64_t size)
{
    luaL_argcheck(lua, size <= bytes.length - *offset, 2, "the data is too short");
    *offset += size;
    return bytes.data + *offset - size;
}

static uint64_t integer_at(const format_t *format, const char *at, item_t item)
{
    uint64_t bits = 0;
    bool negative = false;
    for (size_t i = 0; i < MAX(item.size, sizeof bits); i++) {
        uint8_t extension = negative ? 0xff : 0, byte = extension;
        if (i < item.size)
            byte = (uint8_t)at[format->little_endian ? i : item.size - 1 - i];
        if (i < sizeof bits) {
            bits |= (uint64_t)byte << (8 * i);
            negative = item.kind == ITEM_SIGNED && i + 1 >= MIN(item.size, 8) && byte >= 0x80;
        } else {
            luaL_argcheck(format->lua, byte == extension, 2, "an integer does not fit 64 bits");
        }
    }
    return bits;
}

static void push_item(const format_t *format, item_t item, view_t bytes, size_t *offset)
{
    lua_State *lua = format->lua;
    const char *at = take(lua, bytes, offset, item.size);
    if (item.kind == ITEM_FIXED) {
        lua_pushlstring(lua, at, item.size);
    } else if (item.kind == ITEM_TERMINATED) {
        lua_pushstring(lua, take(lua, bytes, offset, strlen(at) + 1));
    } else if (item.kind == ITEM_COUNTED) {
        uint64_t length = integer_at(format, at, item);
        lua_pushlstring(lua, take(lua, bytes, offset, length), length);
    } else if (item.kind == ITEM_REAL) {
        uint64_t bits = integer_at(format, at, item);
        lua_pushnumber(lua, item.size == 4 ? (float_bits_t){.bits = (uint32_t)bits}.number
                                           : (double_bits_t){.bits = bits}.number);
    } else if (item.kind != ITEM_PADDING) {
        value_push_integer(lua, integer_at(format, at, item), item.kind == ITEM_SIGNED);
    }
}

static int unpack(lua_State *lua)
{
    format_t format = check_format(lua);
    view_t bytes;
    bytes.data = luaL_checklstring(lua, 2, &bytes.length);
    double position = luaL_optnumber(lua, 3, 1), end = (double)bytes.length + 1;
    if (position < 0)
        position += end;
    luaL_argcheck(lua, position >= 1 && position <= end && position == (double)(size_t)position, 3,
                  "the position is not in the data");
    size_t offset = (size_t)position - 1;
    int top = lua_gettop(lua);
    while (format.at < format.end) {
        item_t item = read_item(&format, offset);
        luaL_checkstack(lua, LUA_MINSTACK, "too many values to unpack");
        take(lua, bytes, &offset, item.padding);
        push_item(&format, item, bytes, &offset);
    }
    lua_pushnumber(lua, (double)offset + 1);
    return lua_gettop(lua) - top;
}

void pack_register(lua_State *lua)
{
    static const luaL_Reg FUNCTIONS[] = {{"pack", pack}, {"unpack", unpack}, {NULL, NULL}};
    luaL_setfuncs(lua, FUNCTIONS, 0);
}
