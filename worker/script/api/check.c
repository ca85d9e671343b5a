#include "worker/script/api/check.h"

#include "worker/script/users/binding.h"

static void push_default_label(lua_State *lua)
{
    char label[LUA_IDSIZE + 32];
    char *where = sandbox_where(lua);
    g_snprintf(label, sizeof label, "check failed%s%s", where ? " at " : "", where ? where : "");
    g_free(where);
    lua_pushstring(lua, label);
}

bool check_holds(lua_State *lua)
{
    if (lua_toboolean(lua, 2))
        return true;
    lua_settop(lua, 3);
    if (lua_type(lua, 3) != LUA_TSTRING)
        push_default_label(lua);
    return false;
}
