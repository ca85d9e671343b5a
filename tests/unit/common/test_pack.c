#include "common/lua/pack.h"
#include "tests/support/lua_fixture.h"

static int open_pack(void **state)
{
    open_lua(state);
    lua_getglobal(*state, "_G");
    pack_register(*state);
    return 0;
}

static void integers_take_their_size_and_order(void **state)
{
    run_lua(*state, "same(pack('>I2 <I2 b B', 258, 258, -1, 255), '\\1\\2\\2\\1\\255\\255')\n"
                    "same(pack('>i3', -2), '\\255\\255\\254') same(#pack('hHiIlLjJT', "
                    "1, 1, 1, 1, 1, 1, 1, 1, 1), 52)\n"
                    "for size = 1, 16 do for _, order in ipairs { '<', '>' } do\n"
                    "  local i, I = order .. 'i' .. size, order .. 'I' .. size\n"
                    "  same(pack(i, -1), ('\\255'):rep(size))\n"
                    "  for _, n in ipairs { -128, 0, 127 } do same(unpack(i, pack(i, n)), n) end\n"
                    "  same(unpack(I, pack(I, 200)), 200)\n"
                    "  same(select(2, unpack(I, pack(I, 0))), size + 1)\n"
                    "end end");
}

static void long_integers_are_exact(void **state)
{
    run_lua(*state, "same(pack('>I8', '18446744073709551615'), ('\\255'):rep(8))\n"
                    "same(unpack('I8', ('\\255'):rep(8)), json.decode '18446744073709551615')\n"
                    "local least = json.decode '-9223372036854775808'\n"
                    "same(pack('>j', least), '\\128' .. ('\\0'):rep(7))\n"
                    "same(unpack('i16', pack('i16', least)), least)\n"
                    "same(unpack('j', pack('j', 99999999999999)), 99999999999999)\n"
                    "same(unpack('j', pack('j', 1e14)), json.decode '100000000000000')");
}

static void floats_strings_and_alignment(void **state)
{
    run_lua(*state,
            "same(pack('>fd', 1.5, -2), '\\63\\192\\0\\0\\192' .. ('\\0'):rep(7))\n"
            "same(unpack('n', pack('n', 0.1)), 0.1) same(unpack('>f', pack('>f', 1/0)), 1/0)\n"
            "local bytes = pack('>s2 z c4 x', 'a\\0', 'bc', 'd')\n"
            "same(bytes, '\\0\\2a\\0bc\\0d\\0\\0\\0\\0')\n"
            "same(table.concat({ unpack('>s2 z c4 x', bytes) }, '|'), 'a\\0|bc|d\\0\\0\\0|13')\n"
            "same(pack('<!4 b i8', 1, 2), '\\1\\0\\0\\0\\2' .. ('\\0'):rep(7))\n"
            "same(#pack('! z Xd c3 h', 'ab', '', 1), 14) same(#pack('b Xi4 i4', 1, 1), 5)\n"
            "same(unpack('<!2 h', 'a\\0\\7\\0', 2), 7) same(unpack('B', 'abc', -1), 99)\n"
            "local long = ('x'):rep(100000)\n"
            "same(select(2, unpack('s s i', pack('s s i', long, long .. 'y', 1))), long .. 'y')");
}

static void bad_arguments_are_named(void **state)
{
    run_lua(*state, "raises('from 0 to 255, not 256', pack, 'B', 256)\n"
                    "raises('from -128 to 127, not 1.5', pack, 'b', 1.5)\n"
                    "raises('not -1', pack, 'J', -1) raises('not NaN', pack, 'i', 0/0)\n"
                    "raises('string of digits', pack, 'j', 9007199254740993)\n"
                    "raises('not \"18446744073709551616\"', pack, 'J', '18446744073709551616')\n"
                    "raises('#3', pack, 'c99999 i', '') raises('a number', pack, 'd', {})\n"
                    "raises(\"'y' is not\", pack, 'y') raises('from 1 to 16', pack, 'i17', 1)\n"
                    "raises('needs a size', pack, 'c', '') raises('followed', pack, 'X')\n"
                    "raises('size after', pack, 'c99999999999999999999999', '')\n"
                    "raises('power of 2', pack, '!4 i3', 1) raises('longer', pack, 'c1', 'ab')\n"
                    "raises('zero byte', pack, 'z', 'a\\0')\n"
                    "raises('does not fit', pack, 's1', ('x'):rep(256))\n"
                    "raises('too short', unpack, 'i4', 'abc') raises('short', unpack, 'z', 'a')\n"
                    "raises('too short', unpack, 's', ('\\255'):rep(9))\n"
                    "raises('64 bits', unpack, '<i9', ('\\0'):rep(8) .. '\\1')\n"
                    "raises('position', unpack, 'b', 'a', 3) raises('#3', unpack, 'b', 'a', 0)\n"
                    "raises('too many', unpack, ('b'):rep(9000), ('x'):rep(9000))");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_take_their_size_and_order),
        cmocka_unit_test(long_integers_are_exact),
        cmocka_unit_test(floats_strings_and_alignment),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, open_pack, close_lua);
}
