#include "worker/script/html/page.h"

#include "common/base/embed.h"
#include "common/lua/builtin.h"
#include "worker/http/headers.h"
#include "worker/net/url.h"
#include "worker/script/html/document.h"
#include "worker/script/html/selector.h"
#include "worker/script/users/binding.h"

#define PAGES "throng.pages"

EMBED(forms_source, "worker/script/html/forms.lua");

/* Each element has the text of all within it, so a list can be far larger than its page. */
enum { MAX_QUERIES = 512, MAX_RESULT_MEGABYTES = 256 };

typedef enum { BY_XPATH = 'x', BY_HTML_SELECTOR = 'h', BY_XML_SELECTOR = 's' } language_t;

/* It lives in the Lua state, so nothing is lost when an error is raised. */
typedef struct {
    document_t *document;
    uint64_t serial;
    GHashTable *queries; /* the language's letter and the text -> xmlXPathCompExpr */
    GString *scratch;
} pages_t;

static int free_pages(lua_State *lua)
{
    pages_t *self = lua_touserdata(lua, 1);
    document_destroy(&self->document);
    g_hash_table_unref(self->queries);
    g_string_free(self->scratch, TRUE);
    return 0;
}

static pages_t *pages_of(lua_State *lua)
{
    lua_getfield(lua, LUA_REGISTRYINDEX, PAGES);
    pages_t *self = lua_touserdata(lua, -1);
    lua_pop(lua, 1);
    if (self)
        return self;
    self = lua_newuserdata(lua, sizeof *self);
    *self = (pages_t){.queries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                       (GDestroyNotify)xmlXPathFreeCompExpr),
                      .scratch = g_string_new(NULL)};
    lua_newtable(lua);
    lua_pushcfunction(lua, free_pages);
    lua_setfield(lua, -2, "__gc");
    lua_setmetatable(lua, -2);
    lua_setfield(lua, LUA_REGISTRYINDEX, PAGES);
    return self;
}

/* On failure it pushes the cause. */
static bool parse(pages_t *self, lua_State *lua, const page_t *page)
{
    if (self->document && *page->serial == self->serial)
        return true;
    document_destroy(&self->document);
    *page->serial = ++self->serial;
    GError *error = NULL;
    self->document = document_parse(page->text, page->content.kind == CONTENT_XML, &error);
    if (error) {
        lua_pushstring(lua, error->message);
        g_error_free(error);
    }
    return self->document != NULL;
}

static _Noreturn void refuse(lua_State *lua, language_t language, GError *error)
{
    g_prefix_error(&error, "%s \"%.100s\": ", language == BY_XPATH ? "XPath" : "selector",
                   lua_tostring(lua, 2));
    binding_raise_error(lua, error);
}

static void push_xpath(lua_State *lua, language_t language)
{
    GError *error = NULL;
    char *xpath = selector_to_xpath(binding_string(lua, 2, "a selector").data,
                                    language == BY_HTML_SELECTOR, &error);
    if (!xpath)
        refuse(lua, language, error);
    lua_pushstring(lua, xpath);
    g_free(xpath);
}

static xmlXPathCompExpr *compile(pages_t *self, lua_State *lua, language_t language)
{
    view_t text = binding_string(lua, 2, language == BY_XPATH ? "an XPath" : "a selector");
    GString *key = g_string_append_c(g_string_truncate(self->scratch, 0), (char)language);
    xmlXPathCompExpr *query =
        g_hash_table_lookup(self->queries, g_string_append(key, text.data)->str);
    if (query)
        return query;
    if (language != BY_XPATH)
        push_xpath(lua, language);
    GError *error = NULL;
    query = document_compile(language == BY_XPATH ? text.data : lua_tostring(lua, -1), &error);
    if (!query)
        refuse(lua, language, error);
    if (g_hash_table_size(self->queries) == MAX_QUERIES)
        g_hash_table_remove_all(self->queries);
    g_hash_table_insert(self->queries, g_strdup(key->str), query);
    return query;
}

/* Returns its length. */
static size_t push_text(pages_t *self, lua_State *lua, const xmlNode *root)
{
    GString *text = g_string_truncate(self->scratch, 0);
    for (const xmlNode *node = root; node; node = node_next(node, root))
        if ((node->type == XML_TEXT_NODE || (node == root && node->type == XML_COMMENT_NODE)) &&
            node->content)
            http_text_append(text, view_of((const char *)node->content));
    lua_pushlstring(lua, text->str, text->len);
    return text->len;
}

static void push_name(lua_State *lua, const xmlNs *space, const xmlChar *name)
{
    if (space && space->prefix)
        lua_pushfstring(lua, "%s:%s", space->prefix, name);
    else
        lua_pushstring(lua, (const char *)name);
}

static size_t push_element(pages_t *self, lua_State *lua, const xmlNode *node)
{
    bool is_element = node->type == XML_ELEMENT_NODE;
    size_t length = 0;
    lua_createtable(lua, 0, 3);
    if (node->type == XML_NAMESPACE_DECL)
        lua_pushstring(lua, (const char *)((const xmlNs *)node)->href);
    else
        length = push_text(self, lua, node);
    lua_setfield(lua, -2, "text");
    lua_createtable(lua, 0, is_element && node->properties ? 2 : 0);
    for (const xmlAttr *each = is_element ? node->properties : NULL; each; each = each->next) {
        push_name(lua, each->ns, each->name);
        push_text(self, lua, (const xmlNode *)each);
        lua_rawset(lua, -3);
    }
    lua_setfield(lua, -2, "attrs");
    if (is_element) {
        push_name(lua, node->ns, node->name);
        lua_setfield(lua, -2, "tag");
    }
    return length;
}

static void push_elements(pages_t *self, lua_State *lua, const xmlNodeSet *nodes)
{
    int count = nodes ? nodes->nodeNr : 0;
    size_t total = 0;
    lua_createtable(lua, count, 0);
    if (count == 0) {
        luaL_newmetatable(lua, NO_MATCH_TYPE);
        lua_setmetatable(lua, -2);
    }
    for (int i = 0; i < count; i++) {
        total += push_element(self, lua, nodes->nodeTab[i]);
        lua_rawseti(lua, -2, i + 1);
        if (i > 0 && total >> 20 >= MAX_RESULT_MEGABYTES)
            binding_raise(lua, "the elements hold over %d MB of text; select fewer",
                          MAX_RESULT_MEGABYTES);
    }
}

static bool push_matches(lua_State *lua, const page_t *page, language_t language)
{
    pages_t *self = pages_of(lua);
    xmlXPathCompExpr *query = compile(self, lua, language);
    if (!parse(self, lua, page))
        return false;
    GError *error = NULL;
    const xmlXPathObject *result = document_query(self->document, query, &error);
    if (!result)
        refuse(lua, language, error);
    if (result->type == XPATH_NUMBER)
        lua_pushnumber(lua, result->floatval);
    else if (result->type == XPATH_BOOLEAN)
        lua_pushboolean(lua, result->boolval);
    else if (result->type == XPATH_STRING)
        lua_pushstring(lua, (const char *)result->stringval);
    else
        push_elements(self, lua, result->nodesetval);
    return true;
}

static language_t selectors_of(const page_t *page)
{
    return page->content.kind == CONTENT_XML ? BY_XML_SELECTOR : BY_HTML_SELECTOR;
}

bool page_select(lua_State *lua, const page_t *page)
{
    return push_matches(lua, page, selectors_of(page));
}

bool page_xpath(lua_State *lua, const page_t *page)
{
    return push_matches(lua, page, BY_XPATH);
}

static void push_resolved(lua_State *lua, view_t from, const char *base, view_t reference)
{
    g_auto(url_t) url = {0};
    if (url_parse(&url, from, NULL) && base)
        url_follow(&url, http_text_trim(view_of(base)));
    if (url.origin && url_follow(&url, http_text_trim(reference)))
        lua_pushfstring(lua, "%s%s", url.origin->text.data, url.path);
    else
        lua_pushnil(lua);
}

bool page_resolve(lua_State *lua, const page_t *page)
{
    view_t reference = binding_string(lua, 2, "a link");
    pages_t *self = page->content.kind == CONTENT_HTML ? pages_of(lua) : NULL;
    if (self && !parse(self, lua, page))
        return false;
    push_resolved(lua, page->url, self ? document_base(self->document) : NULL, reference);
    return true;
}

static int encode(lua_State *lua)
{
    buffer_t store = {0};
    view_t text = charset_encode(lua_tostring(lua, 1), binding_view(lua, 2), &store);
    lua_pushlstring(lua, text.data, text.length);
    buffer_release(&store);
    return 1;
}

static const luaL_Reg FORM_NATIVES[] = {{"encode", encode}, {NULL, NULL}};
static const builtin_t FORMS = {"throng.forms", forms_source, FORM_NATIVES};

bool page_form(lua_State *lua, const page_t *page)
{
    if (lua_isnil(lua, 2)) {
        lua_pushliteral(lua, "form");
        lua_replace(lua, 2);
    }
    builtin_push(lua, &FORMS, "form");
    lua_pushvalue(lua, 1);
    push_xpath(lua, selectors_of(page));
    lua_pushstring(lua, page->content.charset);
    if (!parse(pages_of(lua), lua, page))
        return false;
    lua_call(lua, 3, 1);
    return true;
}

void page_push_submit(lua_State *lua)
{
    builtin_push_lazy(lua, &FORMS, "submit");
}
