#include <glib/gstdio.h>
#include <sys/stat.h>

#include "common/protobuf/decode.h"
#include "common/protobuf/descriptor.h"
#include "common/protobuf/encode.h"
#include "common/protobuf/protoc.h"
#include "common/scenario/proto.h"
#include "tests/support/lua_fixture.h"
#include "tests/support/scenario_fixture.h"

#define BYTES(literal) ((view_t){literal, sizeof literal - 1})

/* `encode` and `decode` take a type in the package "features", unless the name has a dot. */
static const char SCENARIO[] = PRELUDE ONE_CLASS
    "api, json, proto = throng.proto('features.pb'), throng.json, throng.proto\n"
    "local function full(name) return name:find('.', 1, true) and name or 'features.' .. name end\n"
    "function encode(name, value) return api:encode(full(name), value) end\n"
    "function decode(name, bytes) return api:decode(full(name), bytes) end\n"
    "function recode(name, value) return assert(decode(name, encode(name, value))) end\n"
    "function same(a, b) assert(a == b, tostring(a) .. ' ~= ' .. tostring(b)) end\n"
    "function raises(part, ...)\n"
    "  local ok, message = pcall(...)\n"
    "  assert(not ok and message:find(part, 1, true), message)\n"
    "end\n"
    "function refuses(part, ...) raises(part, assert, decode(...)) end";

static int load_features(void **state)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) set =
        protoc_compile("tests/fixtures/protobuf", "features.proto", NULL, MINUTE, &error);
    assert_string_equal(error ? error->message : "", "");
    loaded.bundle = bundle_new();
    add_text(loaded.bundle, "test.lua", SCENARIO);
    bundle_add(loaded.bundle, "features.pb", set, NULL);
    loaded.settings = settings_new();
    loaded.scenario = scenario_load(loaded.bundle, loaded.settings, 0, &loaded.error);
    assert_non_null(loaded.scenario);
    *state = sandbox_state(scenario_sandbox(loaded.scenario));
    return 0;
}

static void absent_fields_give_defaults_and_stay_absent(void **state)
{
    run_lua(*state,
            "local s, all = decode('Scalars', ''), decode('All', '')\n"
            "same(s.f_int64, 0) same(s.f_string, '') same(s.f_bool, false) same(s.other, nil)\n"
            "same(s.f_color, 'COLOR_NONE') same(next(s), nil) same(encode('Scalars', s), '')\n"
            "same(all.child, nil) same(all.maybe, nil) same(all.text, nil) same(all.choice, nil)\n"
            "same(json.encode(all.tags), '[]') same(json.encode(all.counts), '{}')\n"
            "table.insert(all.tags, 'a') same(encode('All', all), '\\66\\1a')\n"
            "same(#decode('All', '').tags, 0)\n"
            "all = recode('All', { maybe = 0, number = 0, child = {}, tags = json.null })\n"
            "same(all.maybe, 0) same(all.number, 0) same(all.choice, 'number') assert(all.child)\n"
            "local old = recode('legacy.Old', { id = 0 })\n"
            "same(old.name, nil) same(tostring(old.offset), '-9007199254740993')\n"
            "same(old.ratio, 0.1) same(old.limit, -1/0) same(old.magic, '\\0\\255\\n\\\\\\'')\n"
            "same(old.size, 'LARGE') same(old.open, true) same(rawget(old, 'open'), nil)\n"
            "same(encode('legacy.Old', old), '\\8\\0') same(encode('All', nil), '')");
}

static void the_wire_may_leave_out_or_mistype_fields(void **state)
{
    run_lua(*state, "same(decode('All', '\\82\\0').counts[''], 0)\n"
                    "same(decode('All', '\\90\\2\\8\\1').by_id[1].f_int32, 0)\n"
                    "same(decode('All', '\\82\\5\\16\\2\\10\\1a').counts.a, 2)\n"
                    "same(decode('legacy.Old', '\\90\\0').sizes[''], 'SMALL')\n"
                    "same(next(decode('Scalars', '\\42\\1x\\8\\1')), nil)\n"
                    "same(decode('Scalars', '\\40\\255\\255\\255\\255\\15').f_int32, -1)");
}

static void input_has_several_forms(void **state)
{
    run_lua(
        *state,
        "local s = recode('Scalars', { fInt64 = '-9223372036854775808', f_int32 = '7',\n"
        "  f_float = '19.99', f_color = 1, f_uint64 = 2^53 - 1, f_double = '-Infinity' })\n"
        "same(s.f_int64, json.decode '-9223372036854775808') same(s.f_int32, 7)\n"
        "same(s.f_float, 19.99) same(s.f_color, 'COLOR_RED') same(s.f_double, -1/0)\n"
        "same(s.f_uint64 .. '', '9007199254740991')\n"
        "same(1 / recode('Scalars', { f_double = -1 / math.huge }).f_double, -math.huge)\n"
        "same(recode('All', { nick = 'a' }).nick_name, 'a')\n"
        "local function known(key, value) return recode('Known', { [key] = value })[key] end\n"
        "same(known('time', '2030-01-31T13:00:00.000000001+01:00'),\n"
        "     '2030-01-31T12:00:00.000000001Z')\n"
        "same(known('time', 1700000000.1), '2023-11-14T22:13:20.100Z')\n"
        "same(known('time', -0.5), '1969-12-31T23:59:59.500Z')\n"
        "same(known('time', { seconds = 1 }), '1970-01-01T00:00:01Z')\n"
        "same(known('time', { nanos = -1 }).nanos, -1)\n"
        "same(known('span', -0.25), '-0.250s') same(known('span', '1m30s'), '90s')\n"
        "same(known('w_bool', false), false) same(known('w_int32', { value = 3 }), 3)\n"
        "same(json.encode(known('mask', 'a.b,c')), '[\"a.b\",\"c\"]')\n"
        "same(known('mask', { paths = { 'a' } })[1], 'a') same(known('value', json.null), "
        "json.null)\n"
        "same(json.encode(known('object', { a = json.array(), b = {}, c = { 1, json.null } })),\n"
        "     '{\"a\":[],\"b\":{},\"c\":[1,null]}')\n"
        "same(known('any', { ['@type'] = 'features.Scalars' })['@type'],\n"
        "     'type.googleapis.com/features.Scalars')\n"
        "same(known('any', { ['@type'] = 'x/other.Type', value = '\\255' }).value, '\\255')");
}

static void encoding_errors_name_the_place(void **state)
{
    run_lua(
        *state,
        "local function bad(part, value) raises(part, encode, 'All', value) end\n"
        "bad('cannot encode features.All: child.items[2]: features.Scalars has no field '\n"
        "    .. '\"f_bol\"; did you mean \"f_bool\"?', { child = { items = { {}, { f_bol = 1 } } } "
        "})\n"
        "bad('flags[true]: features.Color has no value \"RED\"; did you mean \"COLOR_RED\"?',\n"
        "    { flags = { [true] = 'RED' } })\n"
        "bad('maybe: expected a whole number from -2147483648 to 2147483647, not 2147483648',\n"
        "    { maybe = 2^31 })\n"
        "bad('not 1.5', { maybe = 1.5 }) bad('not \"\"', { maybe = '' })\n"
        "bad('string of digits', { number = 9007199254740993 })\n"
        "bad('text: expected a string, not 7', { text = 7 }) bad('UTF-8', { text = '\\255' })\n"
        "bad('fits a float', { scalars = { f_float = 1e39 } })\n"
        "bad('true or false, not 1', { scalars = { f_bool = 1 } })\n"
        "bad('both number and text are set, but they share the oneof choice',\n"
        "    { text = '', number = 1 })\n"
        "bad('both byId and by_id are set', { by_id = {}, byId = {} })\n"
        "bad('items: expected a list, not a table with the key \"a\"', { items = { a = 1 } })\n"
        "bad('tags[2]: expected a string, not nil', { tags = { 'a', nil, 'c' } })\n"
        "bad('tags: expected a list', { tags = 'a' }) bad('the key 1', { {} })\n"
        "bad('counts: as a key, expected a string', { counts = { 5 } })\n"
        "bad('no field \"text\\\\x00\"', { ['text\\0'] = '' }) bad('expected a table', 'a')\n"
        "bad('old: the required field id is missing', { old = {} })\n"
        "bad('known.time: expected a time', { known = { time = '2030-02-30T00:00:00Z' } })\n"
        "bad('known.time', { known = { time = 1.7e12 } }) bad('span', { known = { span = 'x' } })\n"
        "bad('JSON can hold', { known = { object = { a = print } } })\n"
        "bad('\"@type\" is missing', { known = { any = { a = 1 } } })\n"
        "bad('mean \"features.All\"', { known = { any = { ['@type'] = 'features.Al' } } })\n"
        "bad('key \"value\"', { known = { any = { ['@type'] = 'google.protobuf.Duration' } } })\n"
        "raises('did you mean \"features.All\"', api.encode, api, 'All', {})\n"
        "raises('with a colon', api.encode, 'features.All', {})\n"
        "raises('while the scenario loads', proto, 'features.pb')");
}

static void malformed_bytes_are_refused(void **state)
{
    run_lua(*state, "refuses('invalid features.All at byte 3: a field is cut short',\n"
                    "        'All', '\\112\\1\\34\\5ab')\n"
                    "refuses('cut short', 'All', '\\34' .. ('\\255'):rep(9) .. '\\1')\n"
                    "refuses('cut short', 'Packed', '\\18\\3abc') refuses('short', 'All', '\\8')\n"
                    "refuses('ten bytes', 'All', '\\8' .. ('\\128'):rep(10) .. '\\0')\n"
                    "refuses('not the start', 'All', '\\0') refuses('start', 'All', '\\15')\n"
                    "refuses('not begun', 'All', '\\12') refuses('begun', 'All', '\\11\\20')\n"
                    "refuses('cut short', 'All', '\\11') refuses('UTF-8', 'All', '\\34\\1\\255')\n"
                    "same(decode('legacy.Old', '\\18\\1\\255').name, '\\255')");
}

static void depth_and_size_are_limited(void **state)
{
    run_lua(*state, "local deep = {} for _ = 1, 100 do deep = { child = deep } end\n"
                    "local bytes = encode('All', deep) assert(decode('All', bytes))\n"
                    "raises('nested over 100 deep', encode, 'All', { child = deep })\n"
                    "refuses('too deeply', 'All',\n"
                    "        string.char(18, #bytes % 128 + 128, #bytes / 128) .. bytes)\n"
                    "refuses('too deeply', 'All', ('\\11'):rep(100000))\n"
                    "deep.child = deep raises('contains itself', encode, 'All', deep)\n"
                    "local blobs, blob = {}, ('x'):rep(1e6) for i = 1, 300 do blobs[i] = blob end\n"
                    "raises('larger than 256 MB', encode, 'All', { blobs = blobs })\n"
                    "local all = decode('All', ('\\66\\1a\\18\\2\\66\\0'):rep(50000))\n"
                    "same(#all.tags, 50000) same(#all.child.tags, 50000)");
}

static void a_message_may_have_many_fields(void **state)
{
    g_autoptr(GString) source = g_string_new("syntax = 'proto3'; message Wide {");
    for (int i = 1; i <= 1000; i++)
        g_string_append_printf(source, "int32 f%d = %d;", i, 3 * i);
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp("throng-XXXXXX.proto", &path, NULL), NULL);
    g_file_set_contents(path, g_string_append_c(source, '}')->str, -1, NULL);
    g_autoptr(GBytes) set = protoc_compile(".", path, NULL, MINUTE, NULL);
    g_remove(path);
    protobuf_schema_t *schema =
        protobuf_schema_load((view_t){g_bytes_get_data(set, NULL), g_bytes_get_size(set)}, NULL);
    const protobuf_message_t *type = protobuf_schema_message(schema, view_of("Wide"), NULL);

    run_lua(*state, "local wide = {} for i = 1, 1000 do wide['f' .. i] = i end return wide");
    g_autoptr(GString) out = g_string_new(NULL);
    assert_true(protobuf_encode(*state, -1, type, out, NULL));
    assert_true(protobuf_decode(*state, type, (view_t){out->str, out->len}, NULL));
    protobuf_schema_destroy(&schema);
    lua_setglobal(*state, "wide");
    run_lua(*state, "for i = 1, 1000 do same(wide['f' .. i], i) end");
}

static void methods_have_their_types_and_streams(void **state)
{
    lua_getglobal(*state, "json");
    assert_null(scenario_proto_schema(*state, -1));
    lua_getglobal(*state, "api");
    const protobuf_schema_t *schema = scenario_proto_schema(*state, -1);
    static const char *const NAMES[] = {"features.Store/Put", "/features.Store/Watch",
                                        "features.Store.Upload", "features.Store/Chat"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        const protobuf_method_t *method = protobuf_schema_method(schema, view_of(NAMES[i]), NULL);
        assert_int_equal(method->client_streaming * 2 + method->server_streaming, i);
    }
    const protobuf_method_t *put = protobuf_schema_method(schema, view_of(NAMES[0]), NULL);
    assert_string_equal(put->path, "/features.Store/Put");
    assert_string_equal(put->input->name, "features.All");
    assert_string_equal(put->output->name, "google.protobuf.Empty");
    g_autoptr(GError) error = NULL;
    assert_null(protobuf_schema_method(schema, view_of("features.Store/Subscribe"), &error));
    assert_contains(error->message, "it has Put, Watch, Upload, Chat");
}

static void refuse_set(view_t bytes, const char *part)
{
    g_autoptr(GError) error = NULL;
    assert_null(protobuf_schema_load(bytes, &error));
    assert_contains(error->message, part);
}

static void a_faulty_descriptor_set_is_refused(void **state)
{
    (void)state;
    refuse_set(BYTES(""), "describes no file");
    refuse_set(BYTES("\12\5ab"), "not a descriptor set");
    refuse_set(BYTES("\12\12\142\10editions"), "proto2 and proto3");
    refuse_set(BYTES("\12\12\42\3\12\1A\42\3\12\1A"), "A is defined twice");
    refuse_set(BYTES("\12\16\42\14\12\1A\22\7\12\1a\30\0\50\5"), "A.a cannot have its number");
    refuse_set(BYTES("\12\16\42\14\12\1A\22\7\12\1a\30\1\50\77"), "A.a has an unknown type");
    refuse_set(BYTES("\12\20\42\16\12\1A\22\11\12\1a\30\1\62\2.B"), "--include_imports");
    refuse_set(BYTES("\12\11\42\7\12\1A\72\2\70\1"), "not the entry of a map");
}

static void a_type_name_may_be_relative(void **state)
{
    (void)state;
    protobuf_schema_t *schema =
        protobuf_schema_load(BYTES("\12\24\22\1p\42\17\12\1A\22\12\12\3a_b\30\1\62\1A"), NULL);
    const protobuf_message_t *message = protobuf_schema_message(schema, view_of("p.A"), NULL);
    assert_ptr_equal(protobuf_field_named(message, view_of("aB"), NULL)->message, message);
    protobuf_schema_destroy(&schema);
}

static void protoc_is_ended_when_its_time_is_up(void **state)
{
    (void)state;
    g_autofree char *directory = g_dir_make_tmp("throng-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(directory, "pipe.proto", NULL);
    assert_int_equal(mkfifo(path, 0600), 0);
    g_autoptr(GError) error = NULL;
    assert_null(protoc_compile(directory, "pipe.proto", NULL, 100 * MILLISECOND, &error));
    g_remove(path);
    g_rmdir(directory);
    assert_contains(error->message, "did not finish pipe.proto within 100ms");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(absent_fields_give_defaults_and_stay_absent),
        cmocka_unit_test(the_wire_may_leave_out_or_mistype_fields),
        cmocka_unit_test(input_has_several_forms),
        cmocka_unit_test(encoding_errors_name_the_place),
        cmocka_unit_test(malformed_bytes_are_refused),
        cmocka_unit_test(depth_and_size_are_limited),
        cmocka_unit_test(a_message_may_have_many_fields),
        cmocka_unit_test(methods_have_their_types_and_streams),
        cmocka_unit_test(a_faulty_descriptor_set_is_refused),
        cmocka_unit_test(a_type_name_may_be_relative),
        cmocka_unit_test(protoc_is_ended_when_its_time_is_up),
    };
    return cmocka_run_group_tests(tests, load_features, unload);
}
