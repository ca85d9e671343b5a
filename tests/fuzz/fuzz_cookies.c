/* Whatever a server sets, the Cookie header stays on one line and other sites get nothing. */
#include "worker/http/cookies.h"
#include "worker/http/headers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(url_t) home = {0};
    g_auto(url_t) other = {0};
    url_parse(&home, view_of("https://www.shop.test/a/b"), NULL);
    url_parse(&other, view_of("https://www.other.test/a/b"), NULL);
    view_t path = view_of(home.path);
    http_jar_t *jar = NULL;
    for (view_t rest = {(const char *)data, size}; rest.length;)
        http_jar_store(&jar, home.origin, path, http_text_cut(&rest, '|'), 1000);

    g_autoptr(GString) header = g_string_new(NULL);
    http_jar_append(jar, other.origin, path, 1000, header, 0);
    g_assert_true(header->len == 0);
    http_jar_append(jar, home.origin, path, 1000, header, 0);
    g_assert_true(strcspn(header->str, "\r\n") == header->len);
    http_jar_destroy(&jar);
    return 0;
}
