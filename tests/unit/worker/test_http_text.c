/* The HTTP client's parsers: heads, URLs, cookies and content encodings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <zlib.h>

#include "worker/http/cookies.h"
#include "worker/http/decoder.h"
#include "worker/http/headers.h"

#define NOW 1700000000

static void assert_view(view_t view, const char *expected)
{
    g_autofree char *text = g_strndup(view.data, view.length);
    assert_string_equal(text, expected);
}

static void heads_split_into_trimmed_headers(G_GNUC_UNUSED void **state)
{
    view_t head = view_of("A: 1\r\nno colon\r\nEmpty:\r\nb:\t x:y \nFolded: a\r\n b\r\n\r\n");
    const char *expected[] = {"A", "1", "Empty", "", "b", "x:y", "Folded", "a\r\n b"};
    assert_view(http_head_find(head, "a"), "1");
    assert_null(http_head_find(head, "c").data);
    http_header_t header;
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i += 2) {
        assert_true(http_head_next(&head, &header));
        assert_view(header.name, expected[i]);
        assert_view(header.value, expected[i + 1]);
    }
    assert_false(http_head_next(&head, &header));
}

static void the_end_of_a_head_is_found_wherever_reads_divide_it(G_GNUC_UNUSED void **state)
{
    const char *text = "HTTP/1.1 200 OK\r\nA: b\r\n\r\nbody\r\n\r\n";
    size_t end = (size_t)(strstr(text, "body") - text);
    for (size_t cut = 0; cut < end; cut++) {
        assert_int_equal(http_head_end((view_t){0}, (view_t){text, cut}), 0);
        assert_int_equal(http_head_end((view_t){text, cut}, view_of(text + cut)), end - cut);
    }
}

static void assert_url(const url_t *url, const char *expected)
{
    g_autofree char *text = g_strconcat(url->origin->text.data, url->path, NULL);
    assert_string_equal(text, expected);
}

static void urls_are_normalised_and_encoded(G_GNUC_UNUSED void **state)
{
    const char *cases[][2] = {
        {"HTTP://Shop.Test:80", "http://shop.test/"},
        {"https://shop.test:443?a=1#top", "https://shop.test/?a=1"},
        {"https://shop.test:80/a b/é?q=x y", "https://shop.test:80/a%20b/%C3%A9?q=x%20y"},
        {"http://[::1]:8080/a/../%2F", "http://[::1]:8080/a/../%2F"},
        {"http://bücher.test/\r\n", "http://xn--bcher-kva.test/%0D%0A"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(url_t) url = {0};
        assert_true(url_parse(&url, view_of(cases[i][0]), NULL));
        assert_url(&url, cases[i][1]);
    }
}

static void credentials_are_kept_apart_from_the_origin(G_GNUC_UNUSED void **state)
{
    g_auto(url_t) url = {0};
    assert_true(url_parse(&url, view_of("http://ann:p%40ss@[::1]:81/"), NULL));
    assert_url(&url, "http://[::1]:81/");
    assert_string_equal(url.origin->host, "::1");
    assert_string_equal(url.user, "ann");
    assert_string_equal(url.password, "p@ss");
}

static void bad_urls_are_refused_without_quoting_them(G_GNUC_UNUSED void **state)
{
    const char *cases[] = {"file:///secret",          "ftp://secret.test/",      "secret.test",
                           "http://a:secret@b:99999", "http://secret host.test", "http://"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(url_t) url = {0};
        g_autoptr(GError) error = NULL;
        assert_false(url_parse(&url, view_of(cases[i]), &error));
        assert_null(strstr(error->message, "secret"));
    }
}

static void references_resolve_against_the_last_url(G_GNUC_UNUSED void **state)
{
    const char *cases[][2] = {
        {"d", "https://a.test/b/d"},
        {"../d?x=1", "https://a.test/d?x=1"},
        {"?y", "https://a.test/b/c?y"},
        {"#part", "https://a.test/b/c?q"},
        {"//b.test/x y", "https://b.test/x%20y"},
        {"http://b.test:81", "http://b.test:81/"},
        {"file:///etc/hosts", NULL},
        {"gopher://b.test/", NULL},
    };
    g_auto(url_t) base = {0};
    assert_true(url_parse(&base, view_of("https://a.test/b/c?q"), NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(url_t) url = {0};
        bool joined = url_join(&url, base.origin, base.path, view_of(cases[i][0]), NULL);
        assert_int_equal(joined, cases[i][1] != NULL);
        if (joined)
            assert_url(&url, cases[i][1]);
    }
}

static void set_cookie(http_jar_t **jar, const char *from, const char *text)
{
    g_auto(url_t) url = {0};
    assert_true(url_parse(&url, view_of(from), NULL));
    http_jar_store(jar, url.origin, view_of(url.path), view_of(text), NOW);
}

static char *cookies_for(const http_jar_t *jar, const char *to, const char *given)
{
    g_auto(url_t) url = {0};
    assert_true(url_parse(&url, view_of(to), NULL));
    GString *out = g_string_new(given);
    http_jar_append(jar, url.origin, view_of(url.path), NOW + 10, out, 0);
    return g_string_free(out, FALSE);
}

static void cookies_go_only_where_they_belong(G_GNUC_UNUSED void **state)
{
    const char *cases[][4] = {
        {"http://a.test/", " k = v ; HttpOnly", "http://a.test:81/x", "k=v"},
        {"http://a.test/", "k=v", "http://www.a.test/", ""},
        {"http://www.a.test/", "k=v; Domain=.A.test", "http://img.a.test/", "k=v"},
        {"http://a.test/", "k=v; Domain=a.test", "http://www.a.test/", "k=v"},
        {"http://a.test/", "k=v; Domain=a.test", "http://aa.test/", ""},
        {"http://a.test/", "k=v; Domain=b.test", "http://b.test/", ""},
        {"http://a.test/", "k=v; Domain=test", "http://b.test/", ""},
        {"http://a.co.uk/", "k=v; Domain=co.uk", "http://b.co.uk/", ""},
        {"http://localhost/", "k=v; Domain=localhost", "http://localhost/", "k=v"},
        {"http://127.0.0.1/", "k=v; Domain=0.0.1", "http://127.0.0.1/", ""},
        {"http://a.test/x/y?z=/", "k=v", "http://a.test/x?q", "k=v"},
        {"http://a.test/x/y", "k=v", "http://a.test/xy", ""},
        {"http://a.test/x/y", "k=v; path=/", "http://a.test/z", "k=v"},
        {"https://a.test/", "k=v; Secure", "http://a.test/", ""},
        {"https://a.test/", "k=v; Secure", "https://a.test/", "k=v"},
        {"http://a.test/", "k=v; Max-Age=5", "http://a.test/", ""},
        {"http://a.test/", "k=v; Max-Age=99999999999999999999", "http://a.test/", "k=v"},
        {"http://a.test/", "k=v; Expires=Thu, 01-Jan-1970 00:00:00 GMT", "http://a.test/", ""},
        {"http://a.test/", "k=v; Max-Age=60; Expires=1 Jan 2001", "http://a.test/", "k=v"},
        {"http://a.test/", "k=v; Expires=soon", "http://a.test/", "k=v"},
        {"http://a.test/", "k=a\r\n X: b", "http://a.test/", ""},
        {"http://a.test/", "nothing", "http://a.test/", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        http_jar_t *jar = NULL;
        set_cookie(&jar, cases[i][0], cases[i][1]);
        g_autofree char *sent = cookies_for(jar, cases[i][2], "");
        if (!g_str_equal(sent, cases[i][3]))
            fail_msg("\"%s\" gave \"%s\" for %s", cases[i][1], sent, cases[i][2]);
        http_jar_destroy(&jar);
    }
}

static void cookies_are_ordered_replaced_and_merged(G_GNUC_UNUSED void **state)
{
    const char *texts[] = {"a=1", "b=1", "c=1", "deep=1; Path=/x", "a=2", "b=; Max-Age=0"};
    http_jar_t *jar = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        set_cookie(&jar, "http://a.test/", texts[i]);
    g_autofree char *alone = cookies_for(jar, "http://a.test/x", "");
    assert_string_equal(alone, "deep=1; a=2; c=1");
    g_autofree char *merged = cookies_for(jar, "http://a.test/", "z=0; a=mine");
    assert_string_equal(merged, "z=0; a=mine; c=1");
    http_jar_destroy(&jar);
}

static void a_full_jar_keeps_what_was_set_lately(G_GNUC_UNUSED void **state)
{
    http_jar_t *jar = NULL;
    for (int i = 0; i < 1000; i++) {
        g_autofree char *text = g_strdup_printf("c%d=1", i);
        set_cookie(&jar, "http://a.test/", text);
        set_cookie(&jar, "http://a.test/", "session=1");
    }
    g_autofree char *sent = cookies_for(jar, "http://a.test/", "");
    g_auto(GStrv) pairs = g_strsplit(sent, "; ", 0);
    assert_int_equal(g_strv_length(pairs), HTTP_MAX_COOKIES);
    assert_string_equal(pairs[0], "session=1");
    assert_string_equal(pairs[HTTP_MAX_COOKIES - 1], "c999=1");
    http_jar_destroy(&jar);
}

static void append_deflated(GString *out, size_t count, int window)
{
    g_autofree char *plain = g_strnfill(count, 'x');
    unsigned char packed[16384];
    z_stream stream = {.next_in = (Bytef *)plain,
                       .avail_in = (uInt)count,
                       .next_out = packed,
                       .avail_out = sizeof packed};
    deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, window, 8, Z_DEFAULT_STRATEGY);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    g_string_append_len(out, (char *)packed, (gssize)stream.total_out);
    deflateEnd(&stream);
}

static http_decoded_t decode_xs(view_t packed, size_t limit, size_t expected)
{
    buffer_t out = {0};
    http_decoded_t result =
        http_decode(http_encoding_named(view_of("Deflate")), packed, limit, &out);
    assert_true(result >= DECODED_CORRUPT || out.length == expected);
    for (size_t i = 0; i < out.length; i++)
        assert_int_equal(out.data[i], 'x');
    assert_true(out.capacity <= 2 * limit + 4096);
    buffer_release(&out);
    return result;
}

static void every_wrapping_decodes_whole_and_is_known_when_cut(G_GNUC_UNUSED void **state)
{
    const int windows[] = {MAX_WBITS, -MAX_WBITS, MAX_WBITS + 16};
    for (size_t i = 0; i < G_N_ELEMENTS(windows); i++) {
        g_autoptr(GString) packed = g_string_new(NULL);
        append_deflated(packed, 65536, windows[i]);
        assert_int_equal(decode_xs(http_text_of(packed), 65536, 65536), DECODED_WHOLE);
        assert_int_equal(decode_xs(http_text_of(packed), 65535, 65535), DECODED_START);
        for (size_t length = 1; length < packed->len; length++)
            assert_int_equal(decode_xs((view_t){packed->str, length}, 65536, 0), DECODED_CUT_SHORT);
    }
}

static void gzip_members_add_up_until_the_limit(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    append_deflated(packed, 10, MAX_WBITS + 16);
    append_deflated(packed, 10, MAX_WBITS + 16);
    assert_int_equal(decode_xs(http_text_of(packed), 1000, 20), DECODED_WHOLE);
    append_deflated(packed, 4000000, MAX_WBITS + 16);
    assert_int_equal(decode_xs(http_text_of(packed), 1000, 1000), DECODED_START);
}

static void cached_origins_give_the_same_urls(G_GNUC_UNUSED void **state)
{
    const char *cases[] = {"/x y?a=/b#c",
                           "//b.test/x",
                           "/a/../b",
                           "HTTP://B.test:80/é?",
                           "/",
                           "http://b.test",
                           "http://u:p@b.test/x",
                           "http://b.test?q=/",
                           "x:///",
                           "https://b.test:443/a/./b",
                           "http://b.test:99999/",
                           "ftp://b.test/"};
    g_auto(url_t) base = {0};
    assert_true(url_parse(&base, view_of("https://a.test/b/c?q"), NULL));
    url_cache_t cache = {0};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        view_t text = view_of(cases[i % G_N_ELEMENTS(cases)]);
        g_auto(url_t) plain = {0};
        g_auto(url_t) cached = {0};
        bool valid = url_join(&plain, base.origin, base.path, text, NULL);
        assert_int_equal(url_cache_join(&cache, &cached, base.origin, base.path, text, NULL),
                         valid);
        if (!valid)
            continue;
        assert_true(origin_equal(plain.origin, cached.origin));
        assert_true(g_str_has_prefix(cached.path, plain.path));
        assert_true(g_strcmp0(plain.user, cached.user) == 0);
    }
    url_cache_clear(&cache);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heads_split_into_trimmed_headers),
        cmocka_unit_test(the_end_of_a_head_is_found_wherever_reads_divide_it),
        cmocka_unit_test(urls_are_normalised_and_encoded),
        cmocka_unit_test(credentials_are_kept_apart_from_the_origin),
        cmocka_unit_test(bad_urls_are_refused_without_quoting_them),
        cmocka_unit_test(references_resolve_against_the_last_url),
        cmocka_unit_test(cookies_go_only_where_they_belong),
        cmocka_unit_test(cookies_are_ordered_replaced_and_merged),
        cmocka_unit_test(a_full_jar_keeps_what_was_set_lately),
        cmocka_unit_test(every_wrapping_decodes_whole_and_is_known_when_cut),
        cmocka_unit_test(cached_origins_give_the_same_urls),
        cmocka_unit_test(gzip_members_add_up_until_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
