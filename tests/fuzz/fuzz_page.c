/* The first line is a selector, and the rest a page to query and to take links from. */
#include "worker/script/html/document.h"
#include "worker/script/html/links.h"
#include "worker/script/html/selector.h"

static void select_from(view_t text, const char *selector)
{
    g_autofree char *xpath = selector_to_xpath(selector, true, NULL);
    xmlXPathCompExpr *query = xpath ? document_compile(xpath, NULL) : NULL;
    document_t *page = document_parse(text, false, NULL);
    g_assert_nonnull(page);
    if (query)
        document_query(page, query, NULL);
    document_destroy(&page);
    xmlXPathFreeCompExpr(query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    view_t text = {(const char *)data, size};
    view_t line = http_text_cut(&text, '\n');
    g_autofree char *selector = g_strndup(line.data, line.length);
    select_from(text, selector ? selector : "");

    buffer_t body = {0};
    buffer_append(&body, text);
    url_cache_t urls = {0};
    http_reply_t reply = {.status = 200, .head = view_of("Content-Type: text/html"), .body = &body};
    g_strfreev(links_of_reply(&reply, "http://shop.test/a/b", true, &urls));
    url_cache_clear(&urls);
    buffer_release(&body);
    return 0;
}
