#include "tests/support/test.h"

#include "common/base/redact/credential_names.h"
#include "common/base/redact/redact.h"
#include "common/stats/label.h"

static void use_env(const char *const *entries)
{
    g_autoptr(GPtrArray) env = g_ptr_array_new();
    for (; *entries; entries++)
        g_ptr_array_add(env, (char *)*entries);
    redact_use_env(env);
}

#define USE_ENV(...) use_env((const char *const[]){__VA_ARGS__, NULL})

/* The master masks again what a worker has masked, and must get the same. */
static void expect(const char *text, const char *expected)
{
    g_autofree char *once = redact_message(view_of(text));
    g_autofree char *twice = redact_message(view_of(once));
    assert_string_equal(once, expected);
    assert_string_equal(twice, expected);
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
        {"{\"completion_tokens\":128,\"nonce\":1234567}",
         "{\"completion_tokens\":128,\"nonce\":***}"},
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
        {"/in?next=%2Fa%3Ftoken%3Dx%26b%3D1", "/in?next=%2Fa%3Ftoken%3D***%26b%3D1"},
        {"Cookie: a=${A}; b=2\r\n", "Cookie: a=***\r\n"},
        {"<Password>cut off", "<Password>***"},
        {"{\"secrets\": [ \"a\", \"b\" ], \"n\": \"c\"}",
         "{\"secrets\": [ \"***\" ], \"n\": \"c\"}"},
        {"{\"pw\":\"a\",\"n\":\"b\",\"m\":1}", "{\"pw\":\"***\",\"n\":\"b\",\"m\":1}"},
        {"{\"pw\":\"a\",\"cut o", "{\"pw\":\"***"},
        {"{\"credentials\":[{\"a\":{\"b\":\"}\"}},{\"c\":1}],\"n\":1}",
         "{\"credentials\":[***],\"n\":1}"},
        {"{\"token\": {\"id\": \"cut off", "{\"token\": ***"},
        {"{\"name\":\"password\",\"value\":\"x\"}", "{\"name\":\"password\",\"value\":\"***\"}"},
        {"<pin><![CDATA[a]<b]]></pin>", "<pin><![CDATA[***]]></pin>"},
        {"<input value=\"x\" type=\"hidden\" name=\"_csrf\"><input value=\"y\" name=\"q\">",
         "<input value=\"***\" type=\"hidden\" name=\"_csrf\"><input value=\"y\" name=\"q\">"},
        {"{\"query\":\"{ in(user: \\\"a\\\", password: \\\"x\\\") }\"}",
         "{\"query\":\"{ in(user: \\\"a\\\", password: \\\"***\\\") }\"}"},
        {"var csrfToken = 'x';", "var csrfToken = '***';"},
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

static void a_message_loses_what_it_quotes(void **state G_GNUC_UNUSED)
{
    expect("session.lua:3: {\"token\":\"x\"}", "session.lua:3: {\"token\":\"***\"}");
    expect("at /a?access_token=x&b=1", "at /a?access_token=***&b=1");
    expect("/shop;jsessionid=A1/cart", "/shop;jsessionid=***/cart");
    expect("user=a;password=b/c", "user=a;password=***");
    expect("(pin=1), key=A1b2C3d4", "(pin=***), key=***");
    expect("password='a b' failed", "password='***' failed");
    expect("token: a1b2c3d4e5 expired", "token: *** expired");
    expect("sent Basic YW5uOmE= and Bearer a1b2c3d4", "sent Basic *** and Bearer ***");
    expect("200 OK\r\nX-Api-Key: k\r\nSet-Cookie: a=1; Path=/",
           "200 OK\r\nX-Api-Key: ***\r\nSet-Cookie: a=***; Path=/");
}

static void a_message_keeps_its_words(void **state G_GNUC_UNUSED)
{
    static const char *const texts[] = {
        "session.lua:3: attempt to index local 'token' (a nil value)",
        "auth: log in",
        "password: too short",
        "auth.lua: shop.lua:12: token==nil or session>0",
        "Basic authentication required, or Bearer credentials",
        "/chat?max_tokens=100&sort_key=price",
        "/reset?token={token}&pin=[pin]&sid=${sid}",
        "write it as KEY=VALUE, as in -e PASSWORD=...",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_null(redact_if_secret(view_of(texts[i])));
}

static void a_value_is_secret_by_its_key_or_length(void **state G_GNUC_UNUSED)
{
    USE_ENV("ENV=staging", "USERS=100", "A=nineteen-characters", "B=twenty-characters-20",
            "SORT_KEY=price", "KEY=hunter", "USE_AUTH=true");
    expect("staging 100 nineteen-characters price true",
           "staging 100 nineteen-characters price true");
    expect("xtwenty-characters-20x xhunterx", "x${B}x x${KEY}x");
}

static void a_short_value_is_hidden_where_it_can_be_told(void **state G_GNUC_UNUSED)
{
    USE_ENV("PIN=1234", "TOKEN=a", "CVC=404");
    expect("1234 /1234/ 12345 a1234", "${PIN} /${PIN}/ 12345 a1234");
    expect("a HTTP 404 at /a?token=a&cvc=404", "a HTTP 404 at /a?token=***&cvc=***");
}

static void values_may_hold_each_other_or_their_key(void **state G_GNUC_UNUSED)
{
    USE_ENV("A_KEY=open s", "B_KEY=open sesame", "C_KEY=sesame seed", "PASSWORD=PASSWORD");
    expect("open sesame, open sea", "${B_KEY}, ${A_KEY}ea");
    expect("open sesame seed", "${B_KEY}${C_KEY}");
    expect("my PASSWORD", "my ${PASSWORD}");
    expect("?token=open sesame&pw=x-open%20s-y", "?token=${B_KEY}&pw=***");
}

static void a_value_is_found_however_it_is_escaped(void **state G_GNUC_UNUSED)
{
    USE_ENV("PW=a \"b\\c/é😀&");
    expect("a+%22b%5cc%2f%c3%a9%F0%9F%98%80%26", "${PW}");
    expect("a%20\"b\\c/é😀&", "${PW}");
    expect("a%2520%2522b%255Cc%252F%25C3%25A9😀%2526", "${PW}");
    expect("a \\\"b\\\\c\\/\\u00e9\\ud83d\\ude00\\u0026", "${PW}");
    expect("a &quot;b\\c&#x2F;&#233;😀&amp;", "${PW}");
}

static void a_value_that_was_cut_short_is_found(void **state G_GNUC_UNUSED)
{
    USE_ENV("A=0123456789abcdefghijklmnopqrstuvwxyzABCDEFGH",
            "URL=http://a-host-with-a-long-name.test/hooks/T1/B2?x=1");
    expect("got 0123456789abcdefghijklmnopqrstuvwxyz...", "got ${A}...");
    expect("POST /hooks/T1/B2?x=1 as /hooks/T1/B2", "POST ${URL} as ${URL}");
    expect("http://a-host-with-a-long-name.test/", "http://a-host-with-a-long-name.test/");
}

static void no_cut_shows_part_of_a_value(void **state G_GNUC_UNUSED)
{
    USE_ENV("KEY=open sesame");
    g_autofree char *excerpt = redact_excerpt(view_of("say open sesame now"), 9);
    assert_string_equal(excerpt, "say ${KEY}");
    g_autofree char *text = g_strdup_printf("%*sopen sesame", LABEL_MAX_LENGTH - 8, "");
    g_autofree char *label = label_new(view_of(text));
    assert_string_equal(g_strchug(label), "${KEY}");
}

static char *random_text(GRand *random, const char *alphabet, int least, int most)
{
    char *text = g_strnfill((gsize)g_rand_int_range(random, least, most + 1), ' ');
    for (char *at = text; *at; at++)
        *at = alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
    return text;
}

/* What is left of the base64 must be the same whatever the value was. */
static void base64_shows_nothing_of_a_value_at_any_alignment(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 600; round++) {
        g_autofree char *before = random_text(random, "abc:", 0, 5);
        g_autofree char *after = random_text(random, "abc:", 0, 5);
        int length = g_rand_int_range(random, 6, 50);
        g_autofree char *first = NULL;
        for (int i = 0; i < 2; i++) {
            g_autofree char *value = random_text(random, "XYZ019?>~%\\\"&", length, length);
            g_autofree char *entry = g_strconcat("PW=", value, NULL);
            g_autofree char *whole = g_strconcat(before, value, after, NULL);
            g_autofree char *digits = g_base64_encode((guchar *)whole, strlen(whole));
            if (round % 3 == 1)
                g_strdelimit(g_strdelimit(digits, "+", '-'), "/", '_');
            g_autofree char *text = g_uri_escape_string(digits, round % 3 == 2 ? "" : "+/=", FALSE);
            USE_ENV(entry);
            if (!first)
                first = redact_message(view_of(text));
            expect(text, first);
        }
        assert_non_null(strstr(first, "${PW}"));
    }
}

static void the_quick_search_misses_no_word(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {"pw",           "PassWord", "API KEY",
                                        "card[number]", "tokens",   "code"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = g_strconcat("/x/", names[i], NULL);
        assert_int_equal(credential_name_next_word(view_of(text), 0), 3);
    }
    assert_int_equal(credential_name_next_word(view_of("/items/12"), 0), 9);
}

/* Texts have no terminator, so the sanitizers see any reading past their end. */
static void any_bytes_are_safe(void **state G_GNUC_UNUSED)
{
    static const char *const pieces[] = {
        "%",    "%2",     "%41",    "\\",   "\\u",   "\\ud83d", "\\ude00", "\\u0000",
        "&#",   "&#x41;", "&amp;",  "\"",   "=",     ": ",      ";",       "/",
        "\r\n", "token",  "cookie", "<",    ">",     "://",     "@",       "eyJ",
        "a",    "1",      "\xff",   "1234", "MTIzN", "${PIN}",  "basic "};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    USE_ENV("PIN=1234", "KEY=a%41\\1\"");
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 1, 12); count > 0; count--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_autofree char *bytes = g_memdup2(text->str, text->len);
        g_free(redact_excerpt((view_t){bytes, text->len}, (size_t)round % 40));
        g_autofree char *label = label_new((view_t){bytes, text->len});
        assert_true(g_utf8_validate(label, -1, NULL));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hides_credentials_by_their_names),
        cmocka_unit_test(leaves_ordinary_text),
        cmocka_unit_test(a_message_loses_what_it_quotes),
        cmocka_unit_test(a_message_keeps_its_words),
        cmocka_unit_test(a_value_is_secret_by_its_key_or_length),
        cmocka_unit_test(a_short_value_is_hidden_where_it_can_be_told),
        cmocka_unit_test(values_may_hold_each_other_or_their_key),
        cmocka_unit_test(a_value_is_found_however_it_is_escaped),
        cmocka_unit_test(a_value_that_was_cut_short_is_found),
        cmocka_unit_test(no_cut_shows_part_of_a_value),
        cmocka_unit_test(base64_shows_nothing_of_a_value_at_any_alignment),
        cmocka_unit_test(the_quick_search_misses_no_word),
        cmocka_unit_test(any_bytes_are_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
