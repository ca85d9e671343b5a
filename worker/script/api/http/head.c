#include "worker/script/api/http/head.h"

#include "worker/http/headers.h"
#include "worker/script/users/binding.h"

static void push_lower_case(lua_State *lua, view_t text)
{
    luaL_Buffer buffer;
    luaL_buffinit(lua, &buffer);
    for (size_t i = 0; i < text.length; i++)
        luaL_addchar(&buffer, g_ascii_tolower(text.data[i]));
    luaL_pushresult(&buffer);
}

static int get_header(lua_State *lua)
{
    if (!lua_istable(lua, 1) || lua_type(lua, 2) != LUA_TSTRING)
        return 0;
    push_lower_case(lua, binding_view(lua, 2));
    lua_rawget(lua, 1);
    return 1;
}

void reply_push_headers(lua_State *lua, view_t head)
{
    lua_createtable(lua, 0, 8);
    int table = lua_gettop(lua);
    for (http_header_t header; http_head_next(&head, &header);) {
        push_lower_case(lua, header.name);
        lua_pushvalue(lua, -1);
        lua_rawget(lua, table);
        if (lua_isnil(lua, -1))
            lua_pop(lua, 1);
        else /* A cookie's date holds a comma. */
            lua_pushstring(lua, strcmp(lua_tostring(lua, -2), "set-cookie") == 0 ? "\n" : ", ");
        lua_pushlstring(lua, header.value.data, header.value.length);
        lua_concat(lua, lua_gettop(lua) - table - 1);
        lua_rawset(lua, table);
    }
    if (luaL_newmetatable(lua, "throng.headers")) {
        lua_pushcfunction(lua, get_header);
        lua_setfield(lua, -2, "__index");
    }
    lua_setmetatable(lua, table);
}

static void set_text(lua_State *lua, const char *key, view_t text)
{
    lua_pushlstring(lua, text.data, text.length);
    lua_setfield(lua, -2, key);
}

static void push_redirect(lua_State *lua, view_t url, view_t head)
{
    view_t status_line = http_text_trim(http_text_cut(&head, '\n'));
    lua_createtable(lua, 0, 5);
    set_text(lua, "url", url);
    set_text(lua, "status_line", status_line);
    set_text(lua, "head", http_text_trim(head));
    http_text_cut(&status_line, ' ');
    lua_pushinteger(lua, (lua_Integer)g_ascii_strtoll(status_line.data, NULL, 10));
    lua_setfield(lua, -2, "status");
    reply_push_headers(lua, head);
    lua_setfield(lua, -2, "headers");
}

void reply_push_redirects(lua_State *lua, view_t redirects)
{
    lua_newtable(lua);
    for (int count = 1; redirects.length > 0; count++) {
        view_t url = http_text_cut(&redirects, '\n');
        size_t length = http_head_end((view_t){0}, redirects);
        if (length == 0)
            break;
        push_redirect(lua, url, (view_t){redirects.data, length});
        lua_rawseti(lua, -2, count);
        redirects = (view_t){redirects.data + length, redirects.length - length};
    }
}
