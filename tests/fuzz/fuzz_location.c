/* A redirect's location is refused, or gives a URL that is safe to write into a request. */
#include "worker/net/url.h"

static void assert_one_word(const char *text)
{
    for (; *text; text++)
        g_assert_true(g_ascii_isgraph(*text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(url_t) base = {0};
    g_auto(url_t) url = {0};
    url_parse(&base, view_of("https://shop.test/a/b?c"), NULL);
    if (url_join(&url, base.origin, base.path, (view_t){(const char *)data, size}, NULL)) {
        g_assert_true(url.path[0] == '/' && g_str_has_prefix(url.origin->text.data, "http"));
        assert_one_word(url.origin->text.data);
        assert_one_word(url.path);
    }
    return 0;
}
