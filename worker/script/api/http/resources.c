#include "worker/script/api/http/resources.h"

#include "worker/script/api/http/calls.h"
#include "worker/script/html/links.h"
#include "worker/script/users/binding.h"

enum { DEFAULT_PARALLEL = 6, MAX_PARALLEL = 100, MAX_HOSTS = 100 };
enum { MAX_DEPTH = 10 }; /* of redirects and imports, beyond which none is followed */
enum { ADDED_HEADERS = 3, NOT_MODIFIED = 304 };

typedef struct {
    int parallel;
    bool uses_cache;
    const char *hosts[MAX_HOSTS + 1];
} options_t;

typedef struct {
    origin_t *origin;
    int depth;
    char url[];
} resource_t;

typedef struct load load_t;

typedef struct {
    call_t call;
    load_t *load;
    resource_t *resource;
} slot_t;

struct load {
    call_t *page;
    int reply; /* a reference to the page's */
    bool uses_cache, failed;
    char **hosts;

    http_request_t request; /* what resources take over from the page's, in `texts` */
    GStringChunk *texts;
    GArray *headers;

    url_t first;    /* where the script sent it: no other origin gets its credentials */
    origin_t *site; /* where the page came from; NULL if that is another's site */
    const char *referer, *site_referer;

    url_cache_t urls;
    GHashTable *seen; /* URLs */
    GPtrArray *queue; /* of resource_t; those before `taken` have been */
    guint taken;
    int busy, slot_count;
    slot_t slots[];
};

/* A fiber's wait state. The page is sent first, since that may raise an error. */
typedef struct {
    call_t page;
    load_t *load;
} loading_t;

static double now(void)
{
    return clock_seconds(clock_read(CLOCK_REALTIME));
}

static void read_hosts(options_t *options, lua_State *lua)
{
    int count = lua_istable(lua, -1) ? (int)lua_objlen(lua, -1) : -1;
    if (count < 0 || count > MAX_HOSTS)
        binding_raise(lua, "resources.hosts must be a list of at most %d names", MAX_HOSTS);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(lua, -1, i + 1);
        options->hosts[i] = binding_string(lua, -1, "each of resources.hosts").data;
        if (strchr(options->hosts[i], '/'))
            binding_raise(lua, "resources.hosts takes names such as \"cdn.shop.test\", not URLs");
        lua_pop(lua, 1);
    }
}

static void read_options(options_t *options, lua_State *lua)
{
    enum { HOSTS, PARALLEL, CACHE };
    static const char *const keys[] = {"hosts", "parallel", "cache", NULL};
    lua_getfield(lua, LUA_REGISTRYINDEX, REQUEST_RESOURCES);
    if (lua_isboolean(lua, -1))
        return;
    if (!lua_istable(lua, -1))
        binding_raise_type(lua, -1, "resources", "true or a table");
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        int key = binding_key(lua, -2, "key of resources", keys);
        if (key == HOSTS)
            read_hosts(options, lua);
        else if (key == CACHE)
            options->uses_cache = lua_toboolean(lua, -1);
        else
            options->parallel =
                (int)request_read_count(lua, -1, "resources.parallel", 1, MAX_PARALLEL);
    }
}

static bool is_named(view_t name, const char *const *starts)
{
    for (; *starts; starts++)
        if (http_text_is((view_t){name.data, MIN(name.length, strlen(*starts))}, *starts))
            return true;
    return false;
}

static view_t keep(load_t *self, view_t text)
{
    if (text.data)
        text.data = g_string_chunk_insert_len(self->texts, text.data, (gssize)text.length);
    return text;
}

/* Resources follow no redirects by themselves, since one may lead off the site. */
static void inherit(load_t *self, const http_request_t *page)
{
    static const char *const about_page[] = {"content-", "if-",        "origin",    "referer",
                                             "range",    "sec-fetch-", "transfer-", NULL};
    self->request = (http_request_t){
        .method = HTTP_LITERAL("GET"),
        .auth = {page->auth.scheme, keep(self, page->auth.user), keep(self, page->auth.password)},
        .timeout = page->timeout,
        .max_body = page->max_body,
        .no_cookies = page->no_cookies,
    };
    for (size_t i = 0; i < MIN(page->header_count, HTTP_MAX_HEADERS - ADDED_HEADERS); i++) {
        const http_header_t *header = &page->headers[i];
        if (!is_named(header->name, about_page) && !http_text_is(header->name, "accept"))
            g_array_append_vals(
                self->headers,
                &(http_header_t){keep(self, header->name), keep(self, header->value)}, 1);
    }
}

static void resource_free(void *resource)
{
    origin_unref(&((resource_t *)resource)->origin);
    g_free(resource);
}

static void load_free(load_t *self)
{
    luaL_unref(self->page->fiber->user->runtime->lua, LUA_REGISTRYINDEX, self->reply);
    g_strfreev(self->hosts);
    g_string_chunk_free(self->texts);
    g_array_unref(self->headers);
    url_clear(&self->first);
    url_cache_clear(&self->urls);
    origin_unref(&self->site);
    g_hash_table_unref(self->seen);
    g_ptr_array_unref(self->queue);
    g_free(self);
}

static void cancel_load(fiber_t *fiber)
{
    load_t *self = FIBER_WAIT_STATE(fiber, loading_t)->load;
    call_cancel(self->page);
    for (int i = 0; i < self->slot_count; i++)
        call_cancel(&self->slots[i].call);
    load_free(self);
}

static bool is_allowed(const load_t *self, const origin_t *origin)
{
    for (char **host = self->hosts; *host; host++)
        if (g_ascii_strcasecmp(*host, origin->host) == 0 ||
            g_ascii_strcasecmp(*host, origin->authority.data) == 0)
            return true;
    return self->site && origin_equal(origin, self->site);
}

static http_session_t *session_of(const load_t *self)
{
    return user_session(self->page->fiber->user);
}

static void enqueue(load_t *self, char **urls, int depth)
{
    for (; depth <= MAX_DEPTH && urls && *urls; urls++) {
        g_auto(url_t) url = {0};
        if (g_hash_table_contains(self->seen, *urls) ||
            !http_session_locate(session_of(self), view_of(*urls), &url, NULL) ||
            !is_allowed(self, url.origin))
            continue;
        size_t size = strlen(*urls) + 1;
        resource_t *resource = g_malloc(sizeof *resource + size);
        *resource = (resource_t){origin_ref(url.origin), depth};
        memcpy(resource->url, *urls, size);
        g_hash_table_add(self->seen, resource->url);
        g_ptr_array_add(self->queue, resource);
    }
}

static const http_cached_t *find_cached(const load_t *self, const resource_t *resource)
{
    return self->uses_cache ? http_cache_find(*http_session_cache(session_of(self)), resource->url)
                            : NULL;
}

static http_done_fn on_resource;

static void fetch(load_t *self, slot_t *slot, resource_t *resource, const http_cached_t *cached)
{
    bool is_home = origin_equal(resource->origin, self->first.origin);
    http_header_t headers[HTTP_MAX_HEADERS];
    size_t count = 0;
    for (guint i = 0; i < self->headers->len; i++) {
        headers[count] = g_array_index(self->headers, http_header_t, i);
        count += is_home || !http_header_is_for_home(headers[count].name);
    }
    bool is_own = self->site && origin_equal(resource->origin, self->site);
    headers[count++] = (http_header_t){HTTP_LITERAL("Referer"),
                                       view_of(is_own ? self->referer : self->site_referer)};
    if (cached && cached->etag)
        headers[count++] = (http_header_t){HTTP_LITERAL("If-None-Match"), view_of(cached->etag)};
    if (cached && cached->last_modified)
        headers[count++] =
            (http_header_t){HTTP_LITERAL("If-Modified-Since"), view_of(cached->last_modified)};
    http_request_t request = self->request;
    request.target = view_of(resource->url);
    request.headers = headers;
    request.header_count = count;
    request.auth = is_home ? request.auth : (http_auth_t){0};
    *slot = (slot_t){{.fiber = self->page->fiber}, self, resource};
    self->busy += call_start(&slot->call, &request, request.method,
                             request_default_name(resource->url), on_resource, slot, NULL);
}

/* Fills the free slots, and lets the script go on once all are done. */
static void go_on(load_t *self)
{
    fiber_t *fiber = self->page->fiber;
    bool gives_up = self->failed && fiber_ends_on_failure(fiber);
    slot_t *slot = self->slots;
    while (!gives_up && self->busy < self->slot_count && self->taken < self->queue->len) {
        resource_t *resource = self->queue->pdata[self->taken++];
        const http_cached_t *cached = find_cached(self, resource);
        while (slot->call.in_flight)
            slot++;
        if (cached && cached->fresh_until > now())
            enqueue(self, cached->links, resource->depth + 1);
        else
            fetch(self, slot, resource, cached);
    }
    if (self->busy > 0)
        return;
    lua_rawgeti(fiber->lua, LUA_REGISTRYINDEX, self->reply);
    load_free(self);
    if (gives_up)
        fiber_abandon(fiber, JOB_GAVE_UP);
    else
        fiber_wake(fiber, 1);
}

static void on_resource(void *context, const http_reply_t *answer)
{
    slot_t *slot = context;
    load_t *self = slot->load;
    const resource_t *resource = slot->resource;
    g_auto(GStrv) links = links_of_reply(answer, resource->url, false, &self->urls);
    const http_cached_t *cached =
        answer->status == NOT_MODIFIED ? find_cached(self, resource) : NULL;
    enqueue(self, cached ? cached->links : links, resource->depth + 1);
    if (self->uses_cache && answer->status != 0)
        http_cache_store(http_session_cache(session_of(self)), resource->url, answer->status,
                         answer->head, links, now());
    lua_State *lua = self->page->fiber->user->runtime->lua;
    self->failed |= !call_receive(&slot->call, lua, answer);
    lua_pop(lua, 1);
    self->busy--;
    go_on(self);
}

static void on_page(void *context, const http_reply_t *answer)
{
    load_t *self = ((loading_t *)context)->load;
    g_autofree char *path = g_strndup(answer->path.data, answer->path.length);
    g_autofree char *whole = g_strconcat(answer->origin.data, path, NULL);
    self->referer = keep(self, view_of(whole)).data;
    self->site_referer = keep(self, (view_t){whole, answer->origin.length + 1}).data;
    g_auto(url_t) url = {0};
    if (url_cache_parse(&self->urls, &url, view_of(whole), NULL) &&
        http_is_same_site(url.origin, self->first.origin))
        self->site = origin_ref(url.origin);
    g_auto(GStrv) links = links_of_reply(answer, whole, true, &self->urls);
    enqueue(self, links, 0);
    lua_State *lua = self->page->fiber->user->runtime->lua;
    self->failed = !call_receive(self->page, lua, answer);
    self->reply = luaL_ref(lua, LUA_REGISTRYINDEX);
    go_on(self);
}

int resources_send_page(fiber_t *fiber, lua_State *lua)
{
    request_args_t *request = fiber->user->runtime->request;
    options_t options = {.parallel = DEFAULT_PARALLEL, .uses_cache = true};
    read_options(&options, lua);
    if (request->is_signed)
        binding_raise(lua, "resources cannot be fetched with auth of type aws");
    request->has_resources = false;
    loading_t *waiting = FIBER_WAIT_STATE(fiber, loading_t);
    call_send(&waiting->page, fiber, lua, on_page, waiting);

    load_t *self = waiting->load =
        g_malloc0(sizeof *self + (size_t)options.parallel * sizeof(slot_t));
    self->page = &waiting->page;
    self->reply = LUA_NOREF;
    self->uses_cache = options.uses_cache;
    self->hosts = g_strdupv((char **)options.hosts);
    self->texts = g_string_chunk_new(256);
    self->headers = g_array_new(FALSE, FALSE, sizeof(http_header_t));
    self->seen = g_hash_table_new(g_str_hash, g_str_equal);
    self->queue = g_ptr_array_new_with_free_func(resource_free);
    self->slot_count = options.parallel;
    http_session_locate(session_of(self), request->http.target, &self->first, NULL);
    inherit(self, &request->http);
    static const fiber_wait_t loading = {cancel_load, .sends = true};
    return fiber_wait(fiber, &loading);
}
