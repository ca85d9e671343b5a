#include "tests/support/lua_fixture.h"

static void uuids_are_version_4_and_ignore_the_seed(void **state)
{
    run_lua(*state,
            "local seen = {}\n"
            "for _ = 1, 1000 do\n"
            "  math.randomseed(1)\n"
            "  local id = throng.uuid()\n"
            "  assert(#id == 36 and id:find('^%x+%-%x%x%x%x%-4%x%x%x%-[89ab]%x%x%x%-%x+$'))\n"
            "  assert(not seen[id]) seen[id] = true\n"
            "end");
}

static void base64_has_both_alphabets(void **state)
{
    run_lua(*state, "same(throng.base64_encode('\\251\\255'), '+/8=')\n"
                    "same(throng.base64url_encode('\\251\\255'), '-_8')\n"
                    "same(throng.base64_decode('Zm9v\\r\\nYg'), 'foob')\n"
                    "raises('not base64', throng.base64_decode, 'Zm9v!')\n"
                    "raises('not base64', throng.base64_decode, 'Zm9vY')\n"
                    "raises('not base64', throng.base64_decode, 'Zg==Zg==')");
}

static void url_encoding_leaves_only_unreserved_characters(void **state)
{
    run_lua(*state, "same(throng.url_encode('a b+/é~._-'), 'a%20b%2B%2F%C3%A9~._-')\n"
                    "same(throng.url_decode('a+b%2b%20'), 'a b+ ')\n"
                    "raises('two hex digits', throng.url_decode, '100%')");
}

static void any_bytes_survive_each_encoding(void **state)
{
    run_lua(*state, "local text = ''\n"
                    "for byte = 0, 256 do\n"
                    "  for _, name in ipairs { 'base64', 'base64url', 'url' } do\n"
                    "    same(throng[name .. '_decode'](throng[name .. '_encode'](text)), text)\n"
                    "  end\n"
                    "  text = text .. string.char(byte % 256)\n"
                    "end");
}

static void digests_match_the_published_vectors(void **state)
{
    run_lua(*state, "same(throng.md5('abc'), '900150983cd24fb0d6963f7d28e17f72')\n"
                    "same(throng.sha1('abc', 'base64'), 'qZk+NkcGgWq6PiVxeFDCbJzQ2J0=')\n"
                    "same(throng.hash('SHA256', ''):sub(1, 16), 'e3b0c44298fc1c14')\n"
                    "same(#throng.sha512('abc', 'raw'), 64)\n"
                    "local data = 'what do ya want for nothing?'\n"
                    "same(throng.hmac('sha256', 'Jefe', data):sub(1, 16), '5bdcc146bf60754e')\n"
                    "same(throng.hmac('sha384', 'Jefe', data):sub(1, 16), 'af45d2e376484031')\n"
                    "raises('not one of md5, sha1', throng.hmac, 'crc', 'key', data)");
}

static void now_is_the_wall_clock(void **state)
{
    run_lua(*state, "local before = os.time()\n"
                    "local now = throng.now()\n"
                    "assert(now >= before and now < os.time() + 2)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uuids_are_version_4_and_ignore_the_seed),
        cmocka_unit_test(base64_has_both_alphabets),
        cmocka_unit_test(url_encoding_leaves_only_unreserved_characters),
        cmocka_unit_test(any_bytes_survive_each_encoding),
        cmocka_unit_test(digests_match_the_published_vectors),
        cmocka_unit_test(now_is_the_wall_clock),
    };
    return cmocka_run_group_tests(tests, open_lua, close_lua);
}
