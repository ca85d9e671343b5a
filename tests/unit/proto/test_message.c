#include "tests/support/test.h"

#include "proto/schema.h"
#include "proto/transport/address.h"

static int64_t any_integer(rng_t *rng)
{
    return (int64_t)(rng_next(rng) >> (4 + rng_below(rng, 60)));
}

static char *any_text(rng_t *rng)
{
    char *text = g_malloc0(300);
    for (size_t i = rng_below(rng, 300); i-- > 0;)
        text[i] = (char)(1 + rng_below(rng, 255));
    return text;
}

static void fill(rng_t *rng, const field_t *field, void *value)
{
    size_t count = rng_below(rng, 20);
    if (field->kind == FIELD_BOOL)
        *(bool *)value = count % 2;
    if (field->kind == FIELD_INTEGER)
        *(int64_t *)value = any_integer(rng) - 1;
    if (field->kind == FIELD_NUMBER)
        *(double *)value = rng_uniform(rng) * 1000;
    if (field->kind == FIELD_TEXT)
        *(char **)value = any_text(rng);
    if (field->kind == FIELD_BYTES)
        *(GBytes **)value = g_bytes_new_take(any_text(rng), count * 10);
    if (field->kind == FIELD_TEXTS)
        message_set_texts(value, g_new0(char *, count + 1));
    if (field->kind == FIELD_ROWS)
        g_array_set_size(*(GArray **)value, count);
    for (size_t i = 0; field->kind == FIELD_TEXTS && i < count; i++)
        (*(char ***)value)[i] = any_text(rng);
    for (size_t i = 0; field->kind == FIELD_ROWS && i < count * field->width; i++)
        g_array_index(*(GArray **)value, int64_t, i) = any_integer(rng);
    for (size_t i = 0; field->kind == FIELD_CURVE && i < count; i++)
        curve_add(value, (usec_t)i * SECOND, rng_uniform(rng) * 1000);
}

static message_t *any_message(rng_t *rng)
{
    message_t *message = message_new(rng_below(rng, MESSAGE_TYPE_COUNT));
    for (const field_t *field = schema_common_fields; field->name; field++)
        fill(rng, field, field_in(message, field));
    for (const field_t *field = schema_fields(message->type); field->name; field++)
        fill(rng, field, field_in(message, field));
    return message;
}

static view_t view_of_bytes(GBytes *bytes)
{
    return (view_t){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static void every_message_survives_a_round_trip(void **state)
{
    (void)state;
    rng_t rng = {1};
    for (int trial = 0; trial < 3000; trial++) {
        g_autoptr(message_t) sent = any_message(&rng);
        g_autoptr(GBytes) frame = message_encode(sent, "worker");
        g_autoptr(message_t) received = message_decode(view_of_bytes(frame), NULL);
        assert_non_null(received);
        assert_int_equal(received->type, sent->type);
        assert_int_equal(received->seq, sent->seq);
        g_autoptr(GBytes) again = message_encode(received, received->node_id);
        assert_true(g_bytes_equal(frame, again));
    }
}

static void every_cut_off_frame_is_refused(void **state)
{
    (void)state;
    rng_t rng = {2};
    for (int trial = 0; trial < 60; trial++) {
        g_autoptr(message_t) sent = any_message(&rng);
        g_autoptr(GBytes) frame = message_encode(sent, "worker");
        for (view_t part = view_of_bytes(frame); part.length-- > 0;)
            assert_null(message_decode(part, NULL));
    }
}

#define FRAME(text)                                                                                \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static void a_frame_is_type_fields_and_node_id(void **state)
{
    (void)state;
    g_autoptr(message_t) stop = message_new(MESSAGE_STOP);
    stop->seq = 7;
    stop->stop.deadline = 300;
    g_autoptr(GBytes) frame = message_encode(stop, "w");
    view_t expected = FRAME("\x93\xa4stop\x83\xa3seq\x07\xa5group\x00\xa8"
                            "deadline\xcd\x01\x2c\xa1w");
    assert_true(view_equal(view_of_bytes(frame), expected));
}

static void a_bad_frame_is_refused_with_its_cause(void **state)
{
    (void)state;
    static const struct {
        view_t frame;
        const char *cause;
    } cases[] = {
        {FRAME("\x93\xa4quit\x80\xa1w\x00"), "bytes follow"},
        {FRAME("\x93\xa4quit\x80\xa1\xff"), "UTF-8"},
        {FRAME("\x93\xa4oops\x80\xa1w"), "unknown message type"},
        {FRAME("\x92\xa4quit\x80"), "not of the form"},
        {FRAME("\x93\xa4stop\x81\xa5group\x00\xa1w"), "`deadline` of `stop` is missing"},
        {FRAME("\x93\xa4quit\x81\xa3seq\xa1x\xa1w"), "`seq` of `quit` is invalid"},
        {FRAME("\xdd\x7f\xff\xff\xff"), "cut off"},
        {FRAME("\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x91\x00"),
         "nested"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(message_decode(cases[i].frame, &error));
        assert_non_null(strstr(error->message, cases[i].cause));
    }
}

static void addresses_are_read_as_people_write_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"lab1", "lab1:5557"}, {"lab1:80", "lab1:80"},  {":9", "127.0.0.1:9"},    {"*:0", "*:0"},
        {"::1", "[::1]:5557"}, {"[::1]", "[::1]:5557"}, {"[::1]:80", "[::1]:80"}, {"", NULL},
        {"a:b", NULL},         {"a:70000", NULL},       {"tcp://a:1", NULL},      {"a b", NULL},
        {"a:1:2", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        address_t address;
        bool parsed = address_parse(&address, cases[i][0], ADDRESS_DEFAULT_PORT, NULL);
        g_autofree char *text = parsed ? address_text(&address) : NULL;
        assert_int_equal(g_strcmp0(text, cases[i][1]), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_message_survives_a_round_trip),
        cmocka_unit_test(every_cut_off_frame_is_refused),
        cmocka_unit_test(a_frame_is_type_fields_and_node_id),
        cmocka_unit_test(a_bad_frame_is_refused_with_its_cause),
        cmocka_unit_test(addresses_are_read_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
