#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/base/rng.h"
#include "common/csv/table.h"

#define CLEAN "user=ann|pw=a1|\nuser=bob|pw=b2|\n"

static const table_options_t DEFAULTS = {.skip = -1};

/* The rows as "column=value|", or the error. */
static char *describe(view_t text, table_options_t options)
{
    g_autoptr(GBytes) content = g_bytes_new(text.data, text.length);
    g_autoptr(GError) error = NULL;
    table_t *table = table_new("f.csv", content, &options, &error);
    if (!table)
        return g_strdup(error->message);
    GString *out = g_string_new(NULL);
    for (size_t row = 0; row < table_row_count(table); row++) {
        const view_t *values = table_row(table, row);
        for (size_t i = 0; i < table_column_count(table); i++)
            g_string_append_printf(out, "%s=%.*s|", table_column_name(table, i),
                                   (int)values[i].length, values[i].data);
        g_string_append_c(out, '\n');
    }
    table_destroy(&table);
    return g_string_free(out, FALSE);
}

static void assert_reads(const char *text, table_options_t options, const char *expected)
{
    g_autofree char *actual = describe(view_of(text), options);
    assert_string_equal(actual, expected);
}

static void assert_refused(const char *text, table_options_t options, int line, const char *cause)
{
    g_autofree char *actual = describe(view_of(text), options);
    g_autofree char *place = g_strdup_printf("f.csv:%d: ", line);
    if (!g_str_has_prefix(actual, place) || !strstr(actual, cause))
        fail_msg("expected %s...%s, got %s", place, cause, actual);
}

static void saved_and_typed_forms_read_like_the_clean_file(G_GNUC_UNUSED void **state)
{
    static const char *const FORMS[] = {
        "user,pw\nann,a1\nbob,b2",
        "\xef\xbb\xbfuser,pw\r\nann,a1\r\nbob,b2\r\n",
        "user;pw\rann;a1\rbob;b2\r",
        "user\tpw\r\r\nann\ta1\r\r\nbob\tb2\r\r\n",
        "sep=|\nuser|pw\nann|a1\nbob|b2\n",
        "\"sep=;\"\r\nuser;pw\r\nann;a1\r\nbob;b2\r\n",
        "\n,\nuser,pw\n\nann,a1\n \t\n,,,\n\"\",\"\"\nbob,b2\n\n\n",
        "user,pw,,\nann,a1,,\nbob,b2\n",
        ",user,pw\n0,ann,a1\n1,bob,b2\n",
        " user , pw\n ann , a1\nbob, \"b2\" \n",
        "Accounts\n\nuser,pw\nann,a1\nbob,b2\n",
        "# Exported today\n# By ops\nuser,pw\nann,a1\nbob,b2\n",
        "Accounts;\nMarch;\n;\nuser;pw\nann;a1\nbob;b2\n",
        "Accounts, March\n\nuser;pw\nann;a1\nbob;b2\n",
        "\"Accounts, March\",\n,\nuser,pw\nann,a1\nbob,b2\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(FORMS); i++)
        assert_reads(FORMS[i], DEFAULTS, CLEAN);
    assert_reads("Title,,\na,b,c\n1,2,3\n", DEFAULTS, "a=1|b=2|c=3|\n");
    assert_reads("id;\n1;\n2;\n", DEFAULTS, "id=1|\nid=2|\n");
}

static void values_stay_intact(G_GNUC_UNUSED void **state)
{
    assert_reads("a,b\r\n\"x,y\",\"1\r\n2\"\r\n\"say \"\"hi\"\"\",\"\"\"\"\r\n 007 ,5\" disk",
                 DEFAULTS, "a=x,y|b=1\r\n2|\na=say \"hi\"|b=\"|\na= 007 |b=5\" disk|\n");
    assert_reads("item;price\ntea;1,50\n", DEFAULTS, "item=tea|price=1,50|\n");
    assert_reads("a,tags\n1,x;y\n2,z;w\n", DEFAULTS, "a=1|tags=x;y|\na=2|tags=z;w|\n");
    assert_reads("agent\nplain\nX (a; b)\nlast\n", DEFAULTS,
                 "agent=plain|\nagent=X (a; b)|\nagent=last|\n");
    assert_reads(",a\n0,x\n1,y\n", (table_options_t){.skip = 0}, "a=x|\na=y|\n");
}

static void options_settle_the_layout(G_GNUC_UNUSED void **state)
{
    const char *const names[] = {"user", "pw", NULL};
    assert_reads("a \"title\nuser,pw\nann,a1\nbob,b2\n", (table_options_t){.skip = 1}, CLEAN);
    assert_reads("user pw\nann a1\nbob b2", (table_options_t){.delimiter = ' ', .skip = -1}, CLEAN);
    assert_reads("ann;a1\nbob;b2\n", (table_options_t){.columns = names, .skip = -1}, CLEAN);
    assert_reads("x,x\nann,a1\nbob,b2\n", (table_options_t){.columns = names, .skip = 1}, CLEAN);
    assert_refused("a,b,c\n", (table_options_t){.columns = names, .skip = -1}, 1, "`columns`");
}

static void what_can_be_read_two_ways_names_the_option(G_GNUC_UNUSED void **state)
{
    assert_refused("Accounts\nuser,pw\nann,a1\n", DEFAULTS, 1, "skip = 1 if the header is line 2");
    assert_refused("Accounts\n\nuser\nann\nbob\n", DEFAULTS, 1, "skip = 2");
    assert_refused("Report,\nDate,today\n,\nuser,pw\nann,a1\n", DEFAULTS, 1, "skip");
    assert_refused("Report, March\nuser,pw,age\nann,a1,3\n", DEFAULTS, 2, "`skip`");
    assert_refused("Report, March\n\nuser,pw\nann,a1\n", DEFAULTS, 1, "skip = 2");
    assert_refused("# Exported today\n# By ops\nuser\nann\n", DEFAULTS, 1, "skip = 2");
    assert_refused("a;b,c\n1;2,3\n", DEFAULTS, 1, "delimiter = \";\"");
}

static void faults_name_their_line_and_cause(G_GNUC_UNUSED void **state)
{
    assert_refused("a,b\r\n\"1\r\n2\",3\r\n4\r\n", DEFAULTS, 4, "has 1 value, but the header");
    assert_refused("a;b\n1;2\n\n3;4;5\n", DEFAULTS, 4, "has 3 values");
    assert_refused("Title\n\na,b\n1,2\n3\n", DEFAULTS, 5, "header on line 3 has 2");
    assert_refused("\na,b,a\n1,2,3\n", DEFAULTS, 2, "two columns are named \"a\"");
    assert_refused("a,b\n1,2\n3,\"4\n5,6\n", DEFAULTS, 3, "never closed");
    assert_refused("a,b\n1,\"2\n3,\"4\"\n", DEFAULTS, 2, "not closed at the end");
    assert_refused("a,b\n", DEFAULTS, 1, "no rows");
    assert_refused("", DEFAULTS, 1, "no rows");
    assert_refused("a\n1\n", (table_options_t){.skip = INT64_MAX}, 3, "no rows");
    g_autofree char *wide = g_strnfill(20000, ',');
    assert_refused(wide, DEFAULTS, 1, "more than 16384 values");
}

static void encodings_are_named_never_guessed(G_GNUC_UNUSED void **state)
{
    const char *latin = "name\nann\nZo\xeb\n";
    assert_refused(latin, DEFAULTS, 3, "encoding = ");
    assert_reads(latin, (table_options_t){.encoding = "windows-1252", .skip = -1},
                 "name=ann|\nname=Zoë|\n");
    assert_refused(latin, (table_options_t){.encoding = "ascii", .skip = -1}, 3, "not ascii");
    assert_refused(latin, (table_options_t){.encoding = "nope", .skip = -1}, 1, "unknown encoding");

    static const char UTF16[] = "\xff\xfen\0\n\0\xeb\0";
    g_autofree char *rows = describe((view_t){UTF16, sizeof UTF16 - 1}, DEFAULTS);
    assert_string_equal(rows, "n=ë|\n");
}

static void append_random_value(rng_t *rng, char delimiter, GString *file, GString *expected)
{
    static const char *const PIECES[] = {"x", "é", " ", ",", ";", "\t", "\"", "\n", "\r\n"};
    g_autoptr(GString) value = g_string_new("v");
    for (uint64_t count = rng_below(rng, 4); count > 0; count--)
        g_string_insert(value, rng_below(rng, 2) ? 0 : -1,
                        PIECES[rng_below(rng, G_N_ELEMENTS(PIECES))]);
    g_string_append_printf(expected, "%s|", value->str);
    bool quoted = strpbrk(value->str, (char[]){delimiter, '"', '\n', '\0'}) || rng_below(rng, 2);
    g_string_replace(value, "\"", "\"\"", 0);
    g_string_append_printf(file, quoted ? "\"%s\"" : "%s", value->str);
}

static void whatever_is_written_is_read_back(G_GNUC_UNUSED void **state)
{
    for (uint64_t seed = 0; seed < 20000; seed++) {
        rng_t rng = rng_seeded(seed, 0);
        char delimiter = ",;\t"[rng_below(&rng, 3)];
        const char *line_end = (const char *[]){"\n", "\r\n", "\r"}[rng_below(&rng, 3)];
        uint64_t columns = 2 + rng_below(&rng, 4);
        g_autoptr(GString) file = g_string_new("c0");
        g_autoptr(GString) expected = g_string_new(NULL);
        for (size_t i = 1; i < columns; i++)
            g_string_append_printf(file, "%cc%zu", delimiter, i);
        for (uint64_t rows = 1 + rng_below(&rng, 5); rows > 0; rows--) {
            do
                g_string_append(file, line_end);
            while (rng_below(&rng, 5) == 0);
            for (size_t i = 0; i < columns; i++) {
                g_string_append_len(file, &delimiter, i > 0);
                g_string_append_printf(expected, "c%zu=", i);
                append_random_value(&rng, delimiter, file, expected);
            }
            g_string_append_c(expected, '\n');
        }
        assert_reads(file->str, DEFAULTS, expected->str);
    }
}

static void rows_point_into_the_one_copy_of_the_file(G_GNUC_UNUSED void **state)
{
    static const char TEXT[] = "a,b\n1,2\n3,\"4\"\n";
    g_autoptr(GBytes) content = g_bytes_new_static(TEXT, strlen(TEXT));
    table_t *table = table_new("f.csv", content, &DEFAULTS, NULL);
    assert_ptr_equal(table_row(table, 1)[1].data, strchr(TEXT, '4'));
    assert_ptr_equal(table_row(table, 0)[0].data, strchr(TEXT, '1'));
    table_destroy(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(saved_and_typed_forms_read_like_the_clean_file),
        cmocka_unit_test(values_stay_intact),
        cmocka_unit_test(options_settle_the_layout),
        cmocka_unit_test(what_can_be_read_two_ways_names_the_option),
        cmocka_unit_test(faults_name_their_line_and_cause),
        cmocka_unit_test(encodings_are_named_never_guessed),
        cmocka_unit_test(whatever_is_written_is_read_back),
        cmocka_unit_test(rows_point_into_the_one_copy_of_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
