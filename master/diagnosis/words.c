#include "master/diagnosis/words.h"

#include <math.h>

units_text_t words_about(double number)
{
    return format_brief(number < 10 ? round(number * 10) / 10 : round(number));
}

static units_text_t with_unit(units_text_t number, const char *unit)
{
    g_strlcat(number.text, unit, sizeof number.text);
    return number;
}

units_text_t words_ms(double milliseconds)
{
    if (milliseconds < 1)
        return with_unit(format_brief(round(milliseconds * 100) / 100), " ms");
    return milliseconds < 999.5 ? with_unit(words_about(milliseconds), " ms")
                                : with_unit(words_about(milliseconds / 1000), " s");
}

units_text_t words_share(double ratio)
{
    double steps = ratio < 0.095 ? 1000 : 100;
    return format_share(ratio < 0.001 ? ratio : round(ratio * steps) / steps);
}

units_text_t words_count(double count, const char *noun)
{
    units_text_t out = with_unit(with_unit(format_brief(round(count)), " "), noun);
    return with_unit(out, round(count) == 1 ? "" : "s");
}

units_text_t words_load(const subject_t *subject, double load)
{
    return subject->is_open ? with_unit(words_about(load), "/s") : words_count(load, "user");
}

char *words_name(const trend_t *trend)
{
    static const char *const prefixes[TREND_KINDS] = {
        [TREND_REQUEST] = "",
        [TREND_FIRST_MESSAGE] = "the first message of ",
        [TREND_GAP] = "each further message of ",
    };
    const view_t *texts = trend->key.texts;
    if (trend->kind == TREND_ALL_REQUESTS)
        return g_strdup("the average request");
    return g_strconcat(prefixes[trend->kind], texts[1].data, texts[1].length > 0 ? " " : "",
                       texts[0].data, NULL);
}

char *words_change(const evidence_t *evidence, const change_t *change)
{
    g_autofree char *name = words_name(change->trend);
    units_text_t quick = words_ms(change->quick_ms), slow = words_ms(change->slow_ms);
    units_text_t from = format_seconds(evidence_time_s(evidence, change->slow.from));
    units_text_t until = format_seconds(evidence_time_s(evidence, change->slow.until));
    if (!change->began)
        return g_strdup_printf("%s sped up from %s to %s at %s", name, slow.text, quick.text,
                               until.text);
    if (change->ended)
        return g_strdup_printf("%s slowed from %s to %s between %s and %s", name, quick.text,
                               slow.text, from.text, until.text);
    return g_strdup_printf("%s slowed from %s to %s at %s", name, quick.text, slow.text, from.text);
}
