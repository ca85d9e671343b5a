#include "master/report/junit.h"

#include "master/diagnosis/diagnosis.h"
#include "master/summary/format.h"
#include "master/summary/outcome.h"
#include "master/summary/read.h"

typedef enum { PASSED, FAILED, ERRED, SKIPPED, OUTCOMES } junit_case_t;

typedef struct {
    GString *cases;
    int counts[OUTCOMES];
} suite_t;

static void G_GNUC_PRINTF(2, 3) append_xml(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append(out, markup);
}

static void add_case(suite_t *suite, const char *class, const char *name, junit_case_t outcome,
                     const char *detail)
{
    suite->counts[outcome]++;
    append_xml(suite->cases, "    <testcase classname=\"throng.%s\" name=\"%s\">\n", class, name);
    if (outcome == PASSED) {
        append_xml(suite->cases, "      <system-out>%s</system-out>\n", detail);
    } else {
        static const char *const elements[] = {
            [FAILED] = "failure", [ERRED] = "error", [SKIPPED] = "skipped"};
        const char *element = elements[outcome];
        append_xml(suite->cases, "      <%s message=\"%s\">%s</%s>\n", element, detail, detail,
                   element);
    }
    g_string_append(suite->cases, "    </testcase>\n");
}

static char *describe_row(const json_t *row)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s of %s failed", units_count(summary_count(row, "failures")).text,
                    units_count(summary_count(row, "count")).text);
    if (summary_count(row, "interrupted") > 0)
        g_string_append_printf(text, ", %s cut off",
                               units_count(summary_count(row, "interrupted")).text);
    if (summary_count(row, "hung") > 0)
        g_string_append_printf(text, ", %s of them hung",
                               units_count(summary_count(row, "hung")).text);
    g_string_append_printf(text, "; %s/s", format_brief(summary_number(row, "rps")).text);
    if (summary_has(row, "latency_ms"))
        g_string_append_printf(
            text, "; p95 %s ms",
            format_brief(summary_number(json_object_get(row, "latency_ms"), "p95")).text);
    return g_strdup(text->str);
}

/* It is an error only where the exit status says so and the verdict may not. */
static void add_early_end(suite_t *suite, const json_t *summary)
{
    g_autofree char *caveat = summary_caveat(summary);
    junit_case_t outcome = summary_was_cut_short(summary) ? SKIPPED : PASSED;
    if (caveat)
        add_case(suite, "run", "planned end",
                 summary_run_status(summary) > EXIT_SIGNAL_BASE ? ERRED : outcome, caveat);
}

static void add_verdict(suite_t *suite, const json_t *summary)
{
    const char *verdict = summary_text(summary, "verdict");
    if (g_str_equal(verdict, "pass")) {
        g_autofree char *figures = describe_row(json_object_get(summary, "total"));
        add_case(suite, "run", "verdict", PASSED, figures);
        return;
    }
    g_autoptr(GString) reasons = g_string_new(verdict);
    const json_t *reason;
    for (EACH_IN(reason, summary, "reasons"))
        g_string_append_printf(reasons, "%s %s", reason_index == 0 ? ":" : ";",
                               json_string_value(reason));
    add_case(suite, "run", "verdict", g_str_equal(verdict, "fail") ? FAILED : ERRED, reasons->str);
}

static void add_capacity(suite_t *suite, const json_t *capacity)
{
    bool is_settled = summary_has(capacity, "outcome") &&
                      !g_str_equal(summary_text(capacity, "outcome"), "stopped");
    junit_case_t outcome = is_settled ? PASSED : SKIPPED;
    add_case(suite, "run", "capacity", summary_search_failed(capacity) ? FAILED : outcome,
             summary_text(capacity, "text"));
}

static void add_request(suite_t *suite, const json_t *row)
{
    g_autofree char *name = summary_row_name(row);
    g_autofree char *figures = describe_row(row);
    bool failed = summary_count(row, "failures") > 0 || summary_count(row, "hung") > 0;
    add_case(suite, "requests", name, failed ? FAILED : PASSED, figures);
}

static void add_stream(suite_t *suite, const json_t *stream)
{
    g_autofree char *name = summary_row_name(stream);
    g_autofree char *figures = g_strdup_printf("%s of %s failed; messages: %s sent, %s received",
                                               units_count(summary_count(stream, "failed")).text,
                                               units_count(summary_count(stream, "opened")).text,
                                               units_count(summary_count(stream, "sent")).text,
                                               units_count(summary_count(stream, "received")).text);
    add_case(suite, "streams", name, summary_count(stream, "failed") > 0 ? FAILED : PASSED,
             figures);
}

static void add_cases(suite_t *suite, const json_t *summary)
{
    const json_t *item;
    add_early_end(suite, summary);
    add_verdict(suite, summary);
    if (summary_has(summary, "capacity"))
        add_capacity(suite, json_object_get(summary, "capacity"));
    for (EACH_IN(item, summary, "thresholds"))
        add_case(suite, "thresholds", summary_text(item, "label"),
                 summary_flag(item, "passed") ? PASSED : FAILED, summary_text(item, "value_text"));
    if (summary_length(summary, "thresholds") > 0)
        return;
    for (EACH_IN(item, summary, "requests"))
        add_request(suite, item);
    for (EACH_IN(item, summary, "streams"))
        add_stream(suite, item);
}

/* It decides nothing, so it is the suite's output and no case. */
static void add_diagnosis(GString *out, const json_t *summary)
{
    const json_t *diagnosis = json_object_get(summary, "diagnosis"), *change;
    if (!json_is_object(diagnosis))
        return;
    append_xml(out, "    <system-out>%s. %s", diagnosis_title(diagnosis),
               summary_text(diagnosis, "text"));
    for (EACH_IN(change, diagnosis, "changes"))
        append_xml(out, "\n%s", summary_text(change, "text"));
    g_string_append(out, "</system-out>\n");
}

GString *junit_report(const json_t *summary)
{
    g_autoptr(GString) cases = g_string_new(NULL);
    suite_t suite = {.cases = cases};
    add_cases(&suite, summary);
    add_diagnosis(cases, summary);
    g_autofree char *totals = g_strdup_printf(
        "tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\" time=\"%.3f\"",
        suite.counts[PASSED] + suite.counts[FAILED] + suite.counts[ERRED] + suite.counts[SKIPPED],
        suite.counts[FAILED], suite.counts[ERRED], suite.counts[SKIPPED],
        summary_number(summary, "duration_s"));
    GString *out = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    g_string_append_printf(out, "<testsuites name=\"throng\" %s>\n", totals);
    append_xml(out, "  <testsuite name=\"%s\" timestamp=\"%.19s\" ",
               summary_text(json_object_get(summary, "scenario"), "name"),
               summary_text(summary, "started_at"));
    g_string_append_printf(out, "%s>\n%s  </testsuite>\n</testsuites>\n", totals, cases->str);
    /* Valid in UTF-8 but not in XML, even as references. */
    g_string_replace(out, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(out, "\xef\xbf\xbf", "\\uffff", 0);
    return out;
}
