#include "master/web/dashboard.h"

#include "common/base/embed.h"
#include "master/report/html_page.h"
#include "master/web/response.h"

EMBED(dashboard_html, "master/ui/dashboard/dashboard.html");
EMBED(dashboard_css, "master/ui/dashboard/dashboard.css");
EMBED(dashboard_history_css, "master/ui/dashboard/history.css");
EMBED(dashboard_comparison_css, "master/compare/comparison.css");
EMBED(dashboard_token_js, "master/ui/dashboard/token.js");
EMBED(dashboard_api_js, "master/ui/dashboard/api.js");
EMBED(dashboard_feed_js, "master/ui/dashboard/feed.js");
EMBED(dashboard_fields_js, "master/ui/dashboard/fields.js");
EMBED(dashboard_refusal_js, "master/ui/dashboard/refusal.js");
EMBED(dashboard_kept_js, "master/ui/dashboard/kept.js");
EMBED(dashboard_trends_js, "master/ui/dashboard/trends.js");
EMBED(dashboard_history_js, "master/ui/dashboard/history.js");
EMBED(dashboard_pages_js, "master/ui/dashboard/pages.js");
EMBED(dashboard_controls_js, "master/ui/dashboard/controls.js");
EMBED(dashboard_js, "master/ui/dashboard/dashboard.js");
EMBED(locked_html, "master/ui/dashboard/locked.html");
EMBED(locked_js, "master/ui/dashboard/locked.js");

static void serve_home(web_request_t *request)
{
    g_autofree char *style = g_strconcat(dashboard_css, dashboard_history_css, "#comparison {",
                                         dashboard_comparison_css, "}", NULL);
    const html_page_t page = {
        .title = "Throng",
        .body = dashboard_html,
        .style = style,
        .modules = (const char *[]){dashboard_token_js, dashboard_api_js, dashboard_feed_js,
                                    dashboard_fields_js, dashboard_refusal_js, dashboard_kept_js,
                                    dashboard_trends_js, dashboard_history_js, dashboard_pages_js,
                                    dashboard_controls_js, dashboard_js, NULL},
        .draws_results = true,
        .online = true,
    };
    web_request_reply(request, MHD_HTTP_OK, response_page(html_page_render(&page)));
}

struct MHD_Response *dashboard_locked_page(void)
{
    const html_page_t page = {
        .title = "Throng",
        .body = locked_html,
        .style = dashboard_css,
        .modules = (const char *[]){dashboard_token_js, locked_js, NULL},
        .online = true,
    };
    return response_page(html_page_render(&page));
}

static void reply_page(web_request_t *request, json_t *answer, const char *error)
{
    if (error) {
        web_request_reply(request, MHD_HTTP_NOT_FOUND, response_error(error));
        return;
    }
    struct MHD_Response *response = response_page(g_strdup(json_string_value(answer)));
    if (web_request_has_query(request, "download"))
        response_as_file(response, "throng-report.html");
    web_request_reply(request, MHD_HTTP_OK, response);
}

void dashboard_serve_report(web_request_t *request)
{
    g_auto(GStrv) arguments = web_request_arguments(request, "run");
    web_request_ask(request, "report", arguments, reply_page);
}

static void serve_comparison(web_request_t *request)
{
    g_auto(GStrv) arguments = web_request_arguments(request, "before after");
    web_request_ask(request, "compare", arguments, reply_page);
}

/* One answer for each of the page's refreshes, with no error before the first run. */
static void reply_view(web_request_t *request, json_t *status, json_t *summary)
{
    g_autofree char *status_text = response_json_text(status);
    g_autofree char *summary_text = summary ? response_json_text(summary) : g_strdup("null");
    char *view = g_strconcat("{\"status\":", status_text, ",\"summary\":", summary_text, "}", NULL);
    web_request_reply(request, MHD_HTTP_OK, response_text("application/json", view));
}

static void serve_view(web_request_t *request)
{
    web_request_observe(request, web_request_has_query(request, "brief"), reply_view);
}

const web_route_t dashboard_routes[] = {
    {"GET", "/", serve_home, NULL},
    {"GET", "/report", dashboard_serve_report, NULL},
    {"GET", "/compare", serve_comparison, NULL},
    {"GET", "/api/view", serve_view, NULL},
    {0},
};
