#include "worker/script/html/links.h"

#include "worker/script/html/charset.h"
#include "worker/script/html/document.h"

enum { FIRST_REDIRECT = 300, NOT_MODIFIED = 304, FIRST_ERROR = 400 };
enum { IMPORT_BYTES = 16 << 10 }; /* decoded of a style, which has its imports first */

typedef struct {
    url_t base;
    url_cache_t *cache;
    GPtrArray *urls;
} links_t;

static void add_link(links_t *links, view_t reference)
{
    g_auto(url_t) url = {0};
    if (reference.length > 0 && reference.data[0] != '#' &&
        url_cache_join(links->cache, &url, links->base.origin, links->base.path, reference, NULL))
        g_ptr_array_add(links->urls, g_strconcat(url.origin->text.data, url.path, NULL));
}

static bool is(const xmlNode *node, const char *name)
{
    return node->type == XML_ELEMENT_NODE && g_str_equal(node->name, name);
}

static bool has_word(const xmlNode *element, const char *attribute, const char *word)
{
    const char *value = node_attribute(element, attribute);
    for (view_t words = view_of(value ? value : ""); words.length > 0;)
        if (http_text_is(http_text_trim(http_text_cut(&words, ' ')), word))
            return true;
    return false;
}

static bool is_fetched_link(const xmlNode *link)
{
    return has_word(link, "rel", "stylesheet") || has_word(link, "rel", "icon") ||
           has_word(link, "rel", "preload") || has_word(link, "rel", "modulepreload");
}

static view_t find_reference(const xmlNode *node)
{
    const char *value = NULL;
    if (is(node, "img") || (is(node, "script") && !node_attribute(node, "nomodule")) ||
        (is(node, "input") && has_word(node, "type", "image")))
        value = node_attribute(node, "src");
    else if (is(node, "link") && is_fetched_link(node))
        value = node_attribute(node, "href");
    else if (is(node, "video"))
        value = node_attribute(node, "poster");
    if (value || !is(node, "img") || !(value = node_attribute(node, "srcset")))
        return http_text_trim(view_of(value ? value : ""));
    value += strspn(value, " \t\n");
    size_t length = strcspn(value, " \t\n");
    return (view_t){value, length - (length > 0 && value[length - 1] == ',')};
}

static bool skip(view_t *text, const char *start)
{
    size_t length = strlen(start);
    *text = http_text_trim(*text);
    if (text->length < length || !http_text_is((view_t){text->data, length}, start))
        return false;
    *text = (view_t){text->data + length, text->length - length};
    return true;
}

static view_t take_import(view_t *css)
{
    skip(css, "url(");
    return http_text_trim(http_text_cut(css, skip(css, "\"") ? '"' : skip(css, "'") ? '\'' : ')'));
}

/* Imports come before all other rules but @charset and @layer. */
static void add_imports(view_t css, links_t *links)
{
    for (;;) {
        if (skip(&css, "/*")) {
            while (css.length > 0 && !skip(&css, "*/"))
                css = (view_t){css.data + (css.length > 0), css.length - (css.length > 0)};
            continue;
        }
        if (skip(&css, "@import"))
            add_link(links, take_import(&css));
        else if (!skip(&css, "@charset") && !skip(&css, "@layer"))
            return;
        http_text_cut(&css, ';');
    }
}

static void add_links_of_page(const document_t *page, links_t *links)
{
    const xmlNode *root = document_root(page);
    for (const xmlNode *node = root; node; node = node_next(node, root)) {
        add_link(links, find_reference(node));
        if (is(node, "style") && node->children)
            add_imports(view_of((const char *)node->children->content), links);
        if (is(node, "noscript"))
            while (node->last)
                node = node->last;
    }
}

static void add_links_of_body(links_t *links, const http_reply_t *answer, bool is_page)
{
    buffer_t decoded = {0}, converted = {0};
    view_t body = buffer_view(answer->body);
    if (answer->encoding != HTTP_IDENTITY) {
        http_decode(answer->encoding, body, is_page ? answer->max_body : IMPORT_BYTES, &decoded);
        body = buffer_view(&decoded);
    }
    content_t content = content_describe(http_head_find(answer->head, "content-type"), body);
    if (!is_page) {
        add_imports(content_text(&content, body, &converted), links);
    } else if (content.kind == CONTENT_HTML) {
        document_t *page = document_parse(content_text(&content, body, &converted), false, NULL);
        if (page && document_base(page))
            url_follow(&links->base, http_text_trim(view_of(document_base(page))));
        if (page)
            add_links_of_page(page, links);
        document_destroy(&page);
    }
    buffer_release(&decoded);
    buffer_release(&converted);
}

char **links_of_reply(const http_reply_t *answer, const char *url, bool is_page, url_cache_t *cache)
{
    view_t type = http_head_find(answer->head, "content-type");
    bool is_moved = !is_page && answer->status >= FIRST_REDIRECT && answer->status != NOT_MODIFIED;
    if (answer->status == 0 || (!is_page && answer->status >= FIRST_ERROR) ||
        !(is_page || is_moved || skip(&type, "text/css")))
        return NULL;
    links_t links = {.cache = cache};
    if (!url_cache_parse(cache, &links.base, view_of(url), NULL))
        return NULL;
    links.urls = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    if (is_moved)
        add_link(&links, http_head_find(answer->head, "location"));
    else
        add_links_of_body(&links, answer, is_page);
    url_clear(&links.base);
    return (char **)g_ptr_array_free(links.urls, FALSE);
}
