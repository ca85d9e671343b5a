#include <jansson.h>

#include "common/base/rng.h"
#include "tests/support/lua_fixture.h"

/* The text decoded and encoded again, or the error. */
static char *recoded(lua_State *lua, const char *text)
{
    g_autoptr(GError) error = NULL;
    bool decoded = lua_json_decode(lua, view_of(text), &error);
    assert_int_equal(lua_gettop(lua), decoded);
    if (!decoded)
        return g_strdup(error->message);
    GString *out = g_string_new(NULL);
    assert_true(lua_json_encode(lua, -1, out, NULL));
    lua_pop(lua, 1);
    return g_string_free(out, FALSE);
}

static void values_survive_a_round_trip(void **state)
{
    static const char *const TEXTS[] = {
        "null",
        "[]",
        "{}",
        "[null,[],{},true,false,null]",
        "{\"\":1,\"a\":null,\"ab\":[[]]}",
        "[0,-1,0.1,19.99,1e+300,0.30000000000000004,9007199254740992]",
        "[9007199254740993,-9223372036854775808,123456789012345678901234567890]",
        "\"é😀/\\\"\\\\\\n\\u0000\\u001f\""};
    for (size_t i = 0; i < G_N_ELEMENTS(TEXTS); i++) {
        g_autofree char *text = recoded(*state, TEXTS[i]);
        assert_string_equal(text, TEXTS[i]);
    }
}

static void decoded_values_are_plain_lua(void **state)
{
    run_lua(*state, "local v = json.decode('\\239\\187\\191 {\"a\": [1, null, 2.5E1]}\\r\\n')\n"
                    "same(#v.a, 3) same(v.a[2], json.null) same(v.a[3], 25)\n"
                    "same(json.decode([[\"\\ud83d\\ude00\\u00e9\\/\"]]), '😀é/')\n"
                    "same(json.decode([[\"\\ud83d\\u0041\"]]), '\\u{fffd}A')\n"
                    "local long = ('ab\\n'):rep(50000) same(json.decode(json.encode(long)), long)");
}

static void long_ids_keep_every_digit(void **state)
{
    run_lua(*state, "local ids = json.decode('[1234567890123456789, 1234567890123456789]')\n"
                    "same('/items/' .. ids[1] .. '?x', '/items/1234567890123456789?x')\n"
                    "same(tostring(ids[1]), '1234567890123456789')\n"
                    "same(({ [ids[1]] = true })[ids[2]], true)\n"
                    "same(json.decode('1700000000123456') + 1, 1700000000123457)");
}

static void numbers_that_lua_would_print_rounded_keep_their_digits(void **state)
{
    run_lua(*state,
            "local n = json.decode('[12345678901234, 123456789012345, 1798754511123456]')\n"
            "same(n[1], 12345678901234)\n"
            "same('/' .. n[2] .. '/' .. n[3], '/123456789012345/1798754511123456')\n"
            "same(n[3] - 1798754511123450, 6) same(n[2] % 1000, 345)\n"
            "same(n[2] / 5 * 5, 0 + n[2]) same(2 * n[2], 246913578024690)\n"
            "assert(n[2] < n[3] and n[2] <= n[2] and not (n[3] <= n[2]))\n"
            "raises('too large', function() return json.decode('9007199254740993') + 1 end)");
}

static void anything_but_json_is_refused(void **state)
{
    static const char *const TEXTS[] = {
        "",        " ",         "<html>",   "[1,]",  "{\"a\":1,}", "{a:1}", "{\"a\" 1}",
        "[1 2]",   "01",        "+1",       "1.",    ".5",         "1e",    "-",
        "NaN",     "1e999",     "tru",      "nulll", "'a'",        "\"a",   "\"\n\"",
        "\"\\x\"", "\"\\u12\"", "\"\xff\"", "\"\\",  "[",          "{} {}", "/**/1"};
    for (size_t i = 0; i < G_N_ELEMENTS(TEXTS); i++) {
        g_autofree char *text = recoded(*state, TEXTS[i]);
        assert_true(g_str_has_prefix(text, "invalid JSON"));
    }
    run_lua(*state, "local value, message = json.decode('[1,x]')\n"
                    "same(value, nil) same(message, 'invalid JSON at byte 4: expected a value')");
}

static void nesting_is_limited(void **state)
{
    run_lua(*state, "local text = ('['):rep(200) .. (']'):rep(200)\n"
                    "same(json.encode(json.decode(text)), text)\n"
                    "raises('nested over 200', json.encode, { json.decode(text) })\n"
                    "assert(select(2, json.decode(('['):rep(1e6))):find('too deeply'))");
}

static void tables_encode_in_one_fixed_way(void **state)
{
    run_lua(*state,
            "same(json.encode { c = {}, a = json.array(), b = { 1, json.null } },\n"
            "     '{\"a\":[],\"b\":[1,null],\"c\":{}}')\n"
            "local many, keys = {}, {}\n"
            "for i = 100, 199 do many['k' .. i] = 0 keys[i - 99] = '\"k' .. i .. '\":0' end\n"
            "same(json.encode(many), '{' .. table.concat(keys, ',') .. '}')\n"
            "local twice = { 1 } same(json.encode { twice, twice }, '[[1],[1]]')");
}

static void what_json_cannot_hold_is_named_with_its_place(void **state)
{
    run_lua(*state, "raises('NaN, found at a[2].b', json.encode, { a = { 1, { b = 0 / 0 } } })\n"
                    "raises('infinity', json.encode, math.huge)\n"
                    "raises('a function', json.encode, { print })\n"
                    "raises('gaps', json.encode, { 1, nil, 3 })\n"
                    "raises('named keys', json.encode, { 1, a = 2 })\n"
                    "raises('a boolean as a key', json.encode, { [true] = 1 })\n"
                    "raises('not UTF-8', json.encode, { ['\\255'] = 1 })\n"
                    "local t = {} t.t = t raises('contains itself, found at t', json.encode, t)");
}

static json_t *random_value(rng_t *rng, int depth)
{
    static const char *const WORDS[] = {"", "a", "b\n", "é\"", "\\😀", "\x01"};
    const char *word = WORDS[rng_below(rng, G_N_ELEMENTS(WORDS))];
    uint64_t kind = rng_below(rng, depth > 0 ? 8 : 5);
    if (kind == 0)
        return json_integer((json_int_t)rng_next(rng) >> rng_below(rng, 64));
    if (kind == 1)
        return json_real((double)(2 * rng_below(rng, 1000000) + 1) / 1000);
    if (kind == 2)
        return json_real(rng_uniform(rng) / (double)(1 + rng_next(rng) % 1000000000));
    if (kind < 5)
        return kind == 3 ? json_string(word) : json_null();
    json_t *container = kind == 5 ? json_array() : json_object();
    for (uint64_t i = rng_below(rng, G_N_ELEMENTS(WORDS)); i > 0; i--) {
        if (kind == 5)
            json_array_append_new(container, random_value(rng, depth - 1));
        else
            json_object_set_new(container, WORDS[i], random_value(rng, depth - 1));
    }
    return container;
}

static void both_directions_agree_with_jansson(void **state)
{
    static const size_t STYLES[] = {JSON_COMPACT, JSON_INDENT(2) | JSON_ENSURE_ASCII,
                                    JSON_REAL_PRECISION(12)};
    for (uint64_t seed = 0; seed < 3000; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        json_auto_t *value = random_value(&rng, 3);
        g_autofree char *text = json_dumps(value, JSON_ENCODE_ANY | STYLES[seed % 3]);
        g_autofree char *ours = recoded(*state, text);
        json_auto_t *expected = json_loads(text, JSON_DECODE_ANY, NULL);
        json_auto_t *actual = json_loads(ours, JSON_DECODE_ANY, NULL);
        if (!json_equal(expected, actual))
            fail_msg("%s became %s", text, ours);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_survive_a_round_trip),
        cmocka_unit_test(decoded_values_are_plain_lua),
        cmocka_unit_test(long_ids_keep_every_digit),
        cmocka_unit_test(numbers_that_lua_would_print_rounded_keep_their_digits),
        cmocka_unit_test(anything_but_json_is_refused),
        cmocka_unit_test(nesting_is_limited),
        cmocka_unit_test(tables_encode_in_one_fixed_way),
        cmocka_unit_test(what_json_cannot_hold_is_named_with_its_place),
        cmocka_unit_test(both_directions_agree_with_jansson),
    };
    return cmocka_run_group_tests(tests, open_lua, close_lua);
}
