#include "cli/import/har/select.h"

#include <libpsl.h>

#include "common/base/text.h"
#include "worker/net/url.h"

enum { FARTHEST_HOP = 100, MAX_HOPS = 10 };

static const char *site_of(const char *host)
{
    bool is_address = *host == '[' || g_hostname_is_ip_address(host);
    const char *site = is_address ? NULL : psl_registrable_domain(psl_builtin(), host);
    return site ? site : host;
}

/* The first page's entry, or without pages one of the origin that has the most requests. */
static const har_entry_t *find_main(GArray *entries)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    const har_entry_t *best = NULL;
    guint most = 0;
    for (guint i = 0; i < entries->len; i++) {
        const har_entry_t *entry = &g_array_index(entries, har_entry_t, i);
        if (entry->is_page)
            return entry;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, entry->origin)) +
                      (!entry->is_static && entry->status / 100 != 3);
        g_hash_table_insert(counts, (char *)entry->origin, GUINT_TO_POINTER(count));
        if (!best || count > most) {
            best = entry;
            most = count;
        }
    }
    return best;
}

/* Where it redirects to, as Throng would follow it. The URL has no origin if that is nowhere. */
static url_t redirect_of(const har_entry_t *entry)
{
    const char *location = har_header(entry->response, "Location");
    location = *location ? location : har_text(entry->response, "redirectURL");
    g_autofree char *base = g_strconcat(entry->origin, entry->target, NULL);
    url_t url = {0};
    if (entry->status / 100 == 3 && *location && url_parse(&url, view_of(base), NULL) &&
        !url_follow(&url, view_of(location)))
        url_clear(&url);
    return url;
}

static har_entry_t *find_hop(const GPtrArray *kept, guint from)
{
    const har_entry_t *entry = kept->pdata[from];
    g_auto(url_t) url = redirect_of(entry);
    const char *method = entry->status >= 307 ? entry->method : "GET";
    for (guint i = from + 1; url.origin && i < MIN(kept->len, from + FARTHEST_HOP); i++) {
        har_entry_t *next = kept->pdata[i];
        if (!next->is_hop && !next->is_socket && strcmp(next->method, method) == 0 &&
            strcmp(url.origin->text.data, next->origin) == 0 && strcmp(url.path, next->target) == 0)
            return next;
    }
    return NULL;
}

/* A chain is followed only if all of it is replayed, so that it never leads to a site left out. */
static bool ends_within(const har_entry_t *entry)
{
    for (int hops = 0; entry->hop; entry = entry->hop)
        if (++hops > MAX_HOPS)
            return false;
    g_auto(url_t) url = redirect_of(entry);
    return !url.origin;
}

static void link_redirects(const GPtrArray *kept)
{
    for (guint i = 0; i < kept->len; i++) {
        har_entry_t *entry = kept->pdata[i];
        entry->hop = find_hop(kept, i);
        if (entry->hop)
            entry->hop->is_hop = true;
    }
    for (guint i = 0; i < kept->len; i++) {
        har_entry_t *entry = kept->pdata[i];
        if (entry->hop && !ends_within(entry)) {
            entry->hop->is_hop = false;
            entry->hop = NULL;
        }
    }
}

/* Such as from http to https, or to www. The request that it leads to stands for it. */
static bool only_leads_to(const har_entry_t *entry, const har_entry_t *home)
{
    g_auto(url_t) to = redirect_of(entry);
    if (!to.origin || g_str_equal(entry->origin, home->origin) ||
        (!g_str_equal(entry->method, "GET") && entry->status < 307))
        return false;
    bool opens_visit = entry < home && g_str_equal(entry->target, "/") && !strchr(to.path, '?') &&
                       g_str_equal(site_of(to.origin->host), site_of(home->host));
    return opens_visit ||
           (g_str_equal(to.origin->text.data, home->origin) && g_str_equal(to.path, entry->target));
}

static void note_left_out(scenario_builder_t *builder, guint count, const char *kind,
                          const char *option)
{
    if (count)
        builder_note(builder, writer_format(builder->writer, "left out %u request%s %s (see %s)",
                                            count, text_plural(count), kind, option));
}

GPtrArray *har_select(scenario_builder_t *builder, GArray *entries, const char **main_origin)
{
    GPtrArray *kept = writer_list(builder->writer);
    const har_entry_t *first = find_main(entries);
    guint foreign = 0, assets = 0;
    for (guint i = 0; first && i < entries->len; i++) {
        har_entry_t *entry = &g_array_index(entries, har_entry_t, i);
        if (!builder->options->third_party &&
            strcmp(site_of(entry->host), site_of(first->host)) != 0)
            foreign++;
        else if (!builder->options->static_assets && entry->is_static)
            assets++;
        else if (only_leads_to(entry, first))
            builder_note(builder, writer_format(builder->writer,
                                                "left out the redirect from %s to the main host",
                                                entry->origin));
        else
            g_ptr_array_add(kept, entry);
    }
    note_left_out(builder, assets, "for static assets", "--static-assets");
    note_left_out(builder, foreign, "to other sites", "--third-party");
    link_redirects(kept);
    *main_origin = first ? first->origin : NULL;
    return kept;
}
