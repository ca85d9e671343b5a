#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "common/base/rng.h"
#include "common/lua/json/utf8.h"
#include "tests/support/json_paths.h"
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

static int decode_path(lua_State *lua)
{
    view_t text = {0};
    text.data = lua_tolstring(lua, 1, &text.length);
    GError *error = NULL;
    if (lua_json_decode_path(lua, text, 2, lua_gettop(lua) - 1, &error))
        return 1;
    lua_pushstring(lua, error->message);
    g_error_free(error);
    return lua_error(lua);
}

static void a_path_gives_one_value_or_nil(void **state)
{
    lua_register(*state, "at", decode_path);
    run_lua(*state,
            "local text = [[{\"items\": [{\"id\": 7}, {\"\\u0069d\": null}], \"1\": false}]]\n"
            "same(at(text, 'items', 1, 'id'), 7) same(at(text, 'items', 2, 'id'), json.null)\n"
            "same(at(text, '1'), false) same(at(text, 1), nil) same(at(text, 'items', '1'), nil)\n"
            "same(at(text, 'items', 0), nil) same(at(text, 'items', 3), nil)\n"
            "same(at(text, 'items', 1, 'id', 'x'), nil) same(#at(text).items, 2)\n"
            "same(json.encode(at('[[]]', 1)), '[]')\n"
            "same(at('[1234567890123456789]', 1), json.decode('1234567890123456789'))\n"
            "same(at('{\"a\":1,\"a\":2}', 'a'), 2)\n"
            "same(at('{\"a\":{\"b\":1},\"a\":{}}', 'a', 'b'), nil)\n"
            "raises('byte 4: a number is too large', at, '[1,1e999]', 1)\n"
            "raises('byte 5: a string is not UTF-8', at, '[1,\"\\255\"]', 1)\n"
            "raises('too deeply', at, '[1,' .. ('['):rep(200) .. (']'):rep(201), 1)");
}

#define PICK(rng, choices) (choices)[rng_below(rng, G_N_ELEMENTS(choices))]

/* With the repeated keys and odd spellings that no encoder gives. */
static void append_random_text(GString *text, rng_t *rng, int depth)
{
    static const char *const SPACES[] = {"", "", "", " ", "\r\n\t", "\n                    "};
    static const char *const KEYS[] = {"a",
                                       "\\u0061",
                                       "b",
                                       "",
                                       "1",
                                       "é",
                                       "\\u00e9",
                                       "a\\\"",
                                       "fifteen letters",
                                       "sixteen letters.",
                                       "a key of fully thirty-one bytes",
                                       "a key of all of thirty-two bytes"};
    static const char *const SCALARS[] = {"null",
                                          "true",
                                          "false",
                                          "0",
                                          "-12.50",
                                          "1e308",
                                          "2E-7",
                                          "12345678901234567890",
                                          "\"\"",
                                          "\"\\ud83d\\ude00\\n\"",
                                          "\"more than one block of 日本語\""};
    g_string_append(text, PICK(rng, SPACES));
    uint64_t kind = rng_below(rng, depth > 0 ? 4 : 1);
    if (kind == 0) {
        g_string_append(text, PICK(rng, SCALARS));
        return;
    }
    g_string_append_c(text, kind == 1 ? '[' : '{');
    for (uint64_t left = rng_below(rng, 5); left > 0; left--) {
        if (kind != 1)
            g_string_append_printf(text, "\"%s\":", PICK(rng, KEYS));
        append_random_text(text, rng, depth - 1);
        g_string_append(text, left > 1 ? "," : "");
        g_string_append(text, PICK(rng, SPACES));
    }
    g_string_append_c(text, kind == 1 ? ']' : '}');
}

static void paths_agree_with_whole_decoding(void **state)
{
    static const char DAMAGE[] = "\"\\,:[]{} 09e.-u\0\n\x80\xc3\xff";
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint64_t seed = 0; seed < 4000; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        append_random_text(g_string_truncate(text, 0), &rng, 3);
        if (seed % 4 == 1)
            text->str[rng_below(&rng, text->len)] = PICK(&rng, DAMAGE);
        if (seed % 4 == 2)
            g_string_truncate(text, rng_below(&rng, text->len));
        /* With no terminator, so that the sanitizer sees a read past the end. */
        g_autofree char *exact = g_memdup2(text->str, text->len);
        if (!json_paths_agree(*state, (view_t){exact, text->len}, &rng))
            fail_msg("seed %" PRIu64 ": %s", seed, text->str);
    }
}

static void remembered_keys_never_stand_in_for_others(void **state)
{
    run_lua(*state,
            "for length = 0, 40 do\n"
            "  local stem = ('k'):rep(length)\n"
            "  for _, key in ipairs { stem, stem .. 'a', stem .. 'b', stem .. '\"', stem } do\n"
            "    same(next(json.decode(json.encode { [key] = 1 })), key)\n"
            "  end\n"
            "  same(json.decode('{\"' .. stem), nil)\n"
            "end\n"
            "local list = {}\n"
            "for i = 1, 3000 do list[i] = { ['a' .. i % 700] = i, ['b' .. i % 3] = 0 } end\n"
            "for i, item in ipairs(json.decode(json.encode(list))) do\n"
            "  same(item['a' .. i % 700], i) same(item['b' .. i % 3], 0)\n"
            "end");
}

static void wide_objects_nest(void **state)
{
    run_lua(*state,
            "local value, text = 0, '0'\n"
            "for _, width in ipairs { 3, 300, 3, 9000, 100, 100, 100 } do\n"
            "  local object, parts = { inner = value }, { '\"inner\":' .. text }\n"
            "  for i = 10001, 10000 + width do\n"
            "    object['member' .. i] = i\n"
            "    parts[#parts + 1] = '\"member' .. i .. '\":' .. i\n"
            "  end\n"
            "  value, text = object, '{' .. table.concat(parts, ',') .. '}'\n"
            "end\n"
            "assert(json.encode(value) == text and json.encode(json.decode(text)) == text)");
}

static void escapes_are_found_at_every_offset(void **state)
{
    run_lua(*state, "for before = 0, 35 do for after = 0, 18 do\n"
                    "  local a, b = ('a'):rep(before), ('b'):rep(after)\n"
                    "  local text = '\"' .. a .. '\\\\u0000é\\\\\"' .. b .. '\"'\n"
                    "  same(json.encode(a .. '\\0é\"' .. b), text)\n"
                    "  same(json.decode(text), a .. '\\0é\"' .. b)\n"
                    "  raises('not UTF-8', json.encode, a .. '\\195' .. b)\n"
                    "end end");
}

static void the_check_of_utf8_agrees_with_glib(void **state)
{
    (void)state;
    static const uint8_t EDGES[] = {0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2,
                                    0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff};
    rng_t rng = rng_seeded(1, 0);
    for (int i = 0; i < 200000; i++) {
        size_t length = 1 + rng_below(&rng, 180), at = rng_below(&rng, length);
        g_autofree char *text = memset(g_malloc(length), 'a', length);
        text[at++] = (char)PICK(&rng, EDGES);
        for (uint64_t more = rng_below(&rng, 4); more > 0 && at < length; more--)
            text[at++] = (char)EDGES[rng_below(&rng, 8)];
        assert_int_equal(json_is_utf8((view_t){text, length}),
                         g_utf8_validate_len(text, length, NULL));
    }
}

static void assert_read_as_by_strtod(lua_State *lua, const char *text)
{
    assert_true(lua_json_decode(lua, view_of(text), NULL));
    if (lua_tonumber(lua, -1) != strtod(text, NULL))
        fail_msg("%s was read as %.17g", text, lua_tonumber(lua, -1));
    lua_pop(lua, 1);
}

static void assert_written_as_by_printf(lua_State *lua, double number)
{
    char expected[40];
    snprintf(expected, sizeof expected, "%.0f", number);
    for (int digits = 15; strtod(expected, NULL) != number; digits++)
        snprintf(expected, sizeof expected, "%.*g", digits, number);
    g_autoptr(GString) text = g_string_new(NULL);
    lua_pushnumber(lua, number);
    assert_true(lua_json_encode(lua, -1, text, NULL));
    lua_pop(lua, 1);
    assert_string_equal(text->str, expected);
}

static void numbers_agree_with_the_c_library(void **state)
{
    assert_read_as_by_strtod(*state, "9007199254740993.0"); /* halfway between two doubles */
    assert_read_as_by_strtod(*state, "9007199254740993.001");
    assert_read_as_by_strtod(*state, "9999999999999999999e0");
    assert_read_as_by_strtod(*state, "1e-99999999999999999999");
    assert_read_as_by_strtod(*state, "1e00000000000000000002");
    rng_t rng = rng_seeded(1, 0);
    for (int i = 0; i < 20000; i++) {
        char text[60];
        uint64_t digits = rng_next(&rng) >> rng_below(&rng, 64);
        snprintf(text, sizeof text, "%" PRIu64 "e%d", digits, (int)rng_below(&rng, 50) - 25);
        assert_read_as_by_strtod(*state, text);
        double power = pow(10, (double)rng_below(&rng, 24) - 6);
        snprintf(text, sizeof text, "%.*f", 1 + (int)rng_below(&rng, 20),
                 -rng_uniform(&rng) * power);
        assert_read_as_by_strtod(*state, text);
        assert_written_as_by_printf(*state, fabs(strtod(text, NULL)));
        assert_written_as_by_printf(*state, -nextafter(power, i % 2 ? 0 : INFINITY));
        assert_written_as_by_printf(*state,
                                    ldexp((double)(digits >> 11), -(int)rng_below(&rng, 60)));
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
        cmocka_unit_test(a_path_gives_one_value_or_nil),
        cmocka_unit_test(paths_agree_with_whole_decoding),
        cmocka_unit_test(remembered_keys_never_stand_in_for_others),
        cmocka_unit_test(wide_objects_nest),
        cmocka_unit_test(escapes_are_found_at_every_offset),
        cmocka_unit_test(the_check_of_utf8_agrees_with_glib),
        cmocka_unit_test(numbers_agree_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, open_lua, close_lua);
}
