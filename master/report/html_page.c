#include "master/report/html_page.h"

#include <glib.h>
#include <openssl/sha.h>
#include <string.h>

#include "common/base/embed.h"

EMBED(page_uplot_licence, "master/ui/vendor/uplot/LICENSE");
EMBED(page_uplot_css, "master/ui/vendor/uplot/uPlot.min.css");
EMBED(page_uplot_js, "master/ui/vendor/uplot/uPlot.iife.min.js");
EMBED(page_icon_svg, "master/ui/shared/icon.svg");
EMBED(page_base_css, "master/ui/shared/styles/base.css");
EMBED(page_results_css, "master/ui/shared/styles/results.css");
EMBED(page_overview_css, "master/ui/shared/overview/overview.css");
EMBED(page_charts_css, "master/ui/shared/charts/charts.css");
EMBED(page_print_css, "master/ui/shared/styles/print.css");
EMBED(page_dom_js, "master/ui/shared/dom.js");
EMBED(page_format_js, "master/ui/shared/format.js");
EMBED(page_labels_js, "master/ui/shared/labels.js");
EMBED(page_print_js, "master/ui/shared/print.js");
EMBED(page_theme_js, "master/ui/shared/theme.js");
EMBED(page_clock_js, "master/ui/shared/clock.js");
EMBED(page_table_js, "master/ui/shared/table.js");
EMBED(page_chart_js, "master/ui/shared/chart.js");
EMBED(page_tables_js, "master/ui/shared/tables.js");
EMBED(page_hosts_js, "master/ui/shared/hosts.js");
EMBED(page_marks_js, "master/ui/shared/charts/marks.js");
EMBED(page_timeline_js, "master/ui/shared/charts/timeline.js");
EMBED(page_load_js, "master/ui/shared/charts/load.js");
EMBED(page_distribution_js, "master/ui/shared/charts/distribution.js");
EMBED(page_verdict_js, "master/ui/shared/overview/verdict.js");
EMBED(page_tiles_js, "master/ui/shared/overview/tiles.js");
EMBED(page_answers_js, "master/ui/shared/overview/answers.js");
EMBED(page_requests_js, "master/ui/shared/sections/requests.js");
EMBED(page_problems_js, "master/ui/shared/sections/problems.js");
EMBED(page_scenario_js, "master/ui/shared/sections/scenario.js");
EMBED(page_streams_js, "master/ui/shared/sections/streams.js");
EMBED(page_monitors_js, "master/ui/shared/sections/monitors.js");
EMBED(page_capacity_js, "master/ui/shared/sections/capacity.js");
EMBED(page_detail_js, "master/ui/shared/sections/detail.js");
EMBED(page_results_js, "master/ui/shared/results.js");

/* Each comes after those that it imports. */
static const char *const drawing_modules[] = {
    page_dom_js,      page_format_js,
    page_labels_js,   page_print_js,
    page_theme_js,    page_clock_js,
    page_table_js,    page_chart_js,
    page_tables_js,   page_hosts_js,
    page_marks_js,    page_timeline_js,
    page_load_js,     page_distribution_js,
    page_verdict_js,  page_tiles_js,
    page_answers_js,  page_requests_js,
    page_problems_js, page_scenario_js,
    page_streams_js,  page_monitors_js,
    page_capacity_js, page_detail_js,
    page_results_js,  NULL,
};

/* Modules in one scope need no imports or exports, and the build then needs no bundler. */
static void append_modules(GString *script, const char *const *modules)
{
    g_autoptr(GRegex) linkage =
        g_regex_new("^import [^;]*;\n|^export ", G_REGEX_MULTILINE, 0, NULL);
    for (const char *const *module = modules; *module; module++) {
        g_autofree char *code = g_regex_replace_literal(linkage, *module, -1, 0, "", 0, NULL);
        g_string_append(script, code);
    }
}

static char *join_script(const html_page_t *page)
{
    GString *script = g_string_new(NULL);
    if (page->draws_results) {
        g_string_append_printf(script, "/* uPlot: %s*/\n%s", page_uplot_licence, page_uplot_js);
        append_modules(script, drawing_modules);
    }
    /* In a block of their own, their names cannot clash with those of the shared modules. */
    g_string_append(script, "{\n");
    append_modules(script, page->modules);
    g_string_append(script, "}\n");
    return g_string_free(script, false);
}

static char *join_style(const html_page_t *page)
{
    return g_strconcat(page_uplot_css, page_base_css, page_results_css, page_overview_css,
                       page_charts_css, page_print_css, page->style, NULL);
}

static char *base64_sha256(const char *text)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)text, strlen(text), digest);
    return g_base64_encode(digest, sizeof digest);
}

static char *security_policy(const char *script, const char *style, bool online)
{
    g_autofree char *script_hash = base64_sha256(script);
    g_autofree char *style_hash = base64_sha256(style);
    const char *server = online ? "'self'" : "'none'";
    return g_strdup_printf("default-src 'none'; script-src 'sha256-%s'; style-src 'sha256-%s'; "
                           "img-src data:; base-uri 'none'; connect-src %s; form-action %s",
                           script_hash, style_hash, server, server);
}

/* With no script to choose the theme, the system's choice holds. */
static char *scriptless_style(const html_page_t *page)
{
    g_autofree char *style = join_style(page);
    g_autoptr(GRegex) dark = g_regex_new(":root\\[data-theme=\"dark\"] ({[^}]*})", 0, 0, NULL);
    return g_regex_replace(dark, style, -1, 0,
                           "@media screen and (prefers-color-scheme: dark) { :root \\1 }", 0, NULL);
}

char *html_page_render(const html_page_t *page)
{
    g_autofree char *script = page->modules ? join_script(page) : g_strdup("");
    g_autofree char *style = page->modules ? join_style(page) : scriptless_style(page);
    g_autofree char *element =
        page->modules ? g_strconcat("<script type=\"module\">", script, "</script>\n", NULL) : NULL;
    g_autofree char *policy = security_policy(script, style, page->online);
    g_autofree char *title = g_markup_escape_text(page->title, -1);
    g_autofree char *icon = g_uri_escape_string(page_icon_svg, NULL, false);
    return g_strdup_printf(
        "<!doctype html>\n"
        "<html lang=\"en\">\n"
        "<head>\n"
        "<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>%s</title>\n"
        "<link rel=\"icon\" href=\"data:image/svg+xml,%s\">\n"
        "<style>%s</style>\n"
        "</head>\n"
        "<body>\n"
        "%s"
        "%s"
        "</body>\n"
        "</html>\n",
        policy, title, icon, style, page->body, element ? element : "");
}
