#include "master/report/html.h"

#include <stdio.h>

#include "common/base/embed.h"
#include "master/report/html_page.h"
#include "master/report/terminal/summary.h"
#include "master/summary/dump.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"

EMBED(report_js, "master/ui/shared/report.js");

/* With no "<" in it, no text can end its script element or open a comment there. */
static char *embeddable_json(const json_t *summary)
{
    g_autoptr(GString) json = dump_compact(summary);
    g_auto(GStrv) parts = g_strsplit(json->str, "<", -1);
    return g_strjoinv("\\u003c", parts);
}

/* What a viewer that forbids scripts shows, as many CI servers do. */
static char *escaped_plain_summary(const json_t *summary)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        g_error("out of memory");
    terminal_print_summary(stream, summary);
    (void)fclose(stream);
    return g_markup_escape_text(text, (gssize)length);
}

char *html_report(const json_t *summary)
{
    const json_t *scenario = json_object_get(summary, "scenario");
    g_autofree char *verdict = summary_headline(summary);
    g_autofree char *title =
        g_strdup_printf("%s: %s - Throng report", verdict, summary_text(scenario, "name"));
    g_autofree char *heading = g_markup_escape_text(title, -1);
    g_autofree char *plain = escaped_plain_summary(summary);
    g_autofree char *json = embeddable_json(summary);
    g_autofree char *body =
        g_strdup_printf("<main id=\"plain\"><h1>%s</h1><pre>%s</pre></main>\n"
                        "<script id=\"summary\" type=\"application/json\">%s</script>\n",
                        heading, plain, json);
    const html_page_t page = {.title = title,
                              .body = body,
                              .modules = (const char *[]){report_js, NULL},
                              .draws_results = true};
    return html_page_render(&page);
}

GString *html_report_text(const json_t *summary)
{
    g_autofree char *html = html_report(summary);
    return g_string_new(html);
}
