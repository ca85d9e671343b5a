#include "tests/support/test.h"

#include "common/base/redact/redact.h"

static int use_env(void **state G_GNUC_UNUSED)
{
    g_autoptr(GPtrArray) env = g_ptr_array_new();
    g_ptr_array_add(env, "SHORT=on");
    g_ptr_array_add(env, "PART_KEY=open s");
    g_ptr_array_add(env, "WHOLE_KEY=open sesame");
    g_ptr_array_add(env, "BOT_TOKEN=a \"b\\c/d");
    redact_use_env(env);
    return 0;
}

static void hides_credentials_by_their_names(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"http://ann:pw@host/a?api_key=k&page=2", "http://***@host/a?api_key=***&page=2"},
        {"user%5Bpassword%5D=x&pw=y&sig=z", "user%5Bpassword%5D=***&pw=***&sig=***"},
        {"Authorization: Digest a=\"b\"\r\nAccept: x", "Authorization: Digest ***\r\nAccept: x"},
        {"Authorization: abc\r\n", "Authorization: ***\r\n"},
        {"Cookie: a=1; b=2\r\n", "Cookie: a=***\r\n"},
        {"Set-Cookie: a=1; Path=/\r\n", "Set-Cookie: a=***; Path=/\r\n"},
        {"X-Auth-Token: a b\r\n", "X-Auth-Token: ***\r\n"},
        {"{\"accessToken\" : \"a\\\"b\", \"n\": 1}", "{\"accessToken\" : \"***\", \"n\": 1}"},
        {"{\"pin\":1234}", "{\"pin\":***}"},
        {"{\"password\":\"cut off", "{\"password\":\"***"},
        {"name=\"password\"\r\n\r\nx y\r\n--", "name=\"password\"\r\n\r\n***\r\n--"},
        {"<input name=\"csrf\" value=\"x\">", "<input name=\"csrf\" value=\"***\">"},
        {"<Password>x</Password>", "<Password>***</Password>"},
        {"<w:Password Type=\"t\">x</w:Password>", "<w:Password Type=\"t\">***</w:Password>"},
        {"<input name='csrf' type='hidden' value='x'>",
         "<input name='csrf' type='hidden' value='***'>"},
        {"{\"privateKey\":\"x\",\"userPass\":[\"y\"]}",
         "{\"privateKey\":\"***\",\"userPass\":[\"***\"]}"},
        {"\"{\\\"token\\\":\\\"x\\\"}\"", "\"{\\\"token\\\":\\\"***\\\"}\""},
        {"{'password': 'x'}", "{'password': '***'}"},
        {"Authentication: abc\r\n", "Authentication: ***\r\n"},
        {"a eyJhbGciOiJIUzI1NiJ9.e30.c2ln b", "a *** b"},
        {"passcode=1&card_number=2&cvc=3&SAMLResponse=4",
         "passcode=***&card_number=***&cvc=***&SAMLResponse=***"},
        {"/cart;jsessionid=A1", "/cart;jsessionid=***"},
        {"{\"cardNumber\":\"4\",\"pin_code\":1}", "{\"cardNumber\":\"***\",\"pin_code\":***}"},
        {"/back?code=SplxlOBe&zip_code=12345", "/back?code=***&zip_code=12345"},
        {"\xff token=x", "\xff token=***"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *masked = redact_http(view_of(cases[i][0]));
        assert_string_equal(masked, cases[i][1]);
    }
}

static void leaves_ordinary_text(void **state G_GNUC_UNUSED)
{
    const char *text = "GET /sessions/7?author=ann&monkey=on&keyword=a\r\n"
                       "{\"passed\": 3, \"code\": \"OUT_OF_STOCK\"}";
    g_autofree char *masked = redact_http(view_of(text));
    assert_string_equal(masked, text);
}

static void hides_the_values_of_the_environment(void **state G_GNUC_UNUSED)
{
    g_autofree char *masked = redact_message(view_of("on open sesame, open%20sesame"));
    assert_string_equal(masked, "on ${WHOLE_KEY}, ${WHOLE_KEY}");
}

static void hides_a_value_however_it_is_escaped(void **state G_GNUC_UNUSED)
{
    g_autofree char *masked = redact_http(view_of("a \\\"b\\\\c/d, a%20\"b\\c/d"));
    assert_string_equal(masked, "${BOT_TOKEN}, ${BOT_TOKEN}");
}

static void a_message_loses_what_it_quotes_and_keeps_its_words(void **state G_GNUC_UNUSED)
{
    g_autofree char *masked = redact_message(view_of("session.lua:3: {\"token\":\"x\"}"));
    assert_string_equal(masked, "session.lua:3: {\"token\":\"***\"}");
}

static void an_excerpt_shows_no_part_of_a_value(void **state G_GNUC_UNUSED)
{
    g_autofree char *masked = redact_excerpt(view_of("say open sesame now"), 9);
    assert_string_equal(masked, "say ${WHOLE_KEY}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hides_credentials_by_their_names),
        cmocka_unit_test(leaves_ordinary_text),
        cmocka_unit_test(hides_the_values_of_the_environment),
        cmocka_unit_test(hides_a_value_however_it_is_escaped),
        cmocka_unit_test(a_message_loses_what_it_quotes_and_keeps_its_words),
        cmocka_unit_test(an_excerpt_shows_no_part_of_a_value),
    };
    return cmocka_run_group_tests(tests, use_env, NULL);
}
