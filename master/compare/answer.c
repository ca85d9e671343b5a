#include "master/compare/answer.h"

#include "master/summary/values.h"

static const char *const outcome_names[] = {"unjudged", "ok",      "better",
                                            "unclear",  "unclear", "worse"};

const char *figure_verb(const figure_t *figure)
{
    if (figure->outcome == UNCLEAR)
        return "went";
    return figure->after > figure->before ? "rose" : "fell";
}

const char *figure_doubt(const figure_t *figure)
{
    if (figure->outcome != UNCLEAR && figure->outcome != SUSPECT)
        return "";
    if (isnan(figure->low))
        return ", in too few samples";
    return figure->outcome == SUSPECT ? ", which may be noise" : ", but noise could hide more";
}

answer_t answer_start(const char *kind, const char *name)
{
    return (answer_t){.json = json_pack("{ssss}", "kind", kind, "name", name),
                      .text = g_string_new(NULL)};
}

void answer_set_figure(answer_t *self, const char *key, const figure_t *figure)
{
    json_t *json = json_pack("{ss}", "outcome", outcome_names[figure->outcome]);
    value_set_number(json, "before", figure->before);
    value_set_number(json, "after", figure->after);
    value_set_number(json, "change", figure->change);
    value_set_number(json, "low", figure->low);
    value_set_number(json, "high", figure->high);
    value_set(self->json, key, json);
}

void answer_add(answer_t *self, outcome_t outcome, const char *format, ...)
{
    if (outcome > self->outcome)
        g_string_truncate(self->text, 0);
    self->outcome = MAX(self->outcome, outcome);
    if (outcome < self->outcome || outcome <= SAME)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_string_append(self->text, self->text->len > 0 ? "; " : "");
    g_string_append_vprintf(self->text, format, arguments);
    va_end(arguments);
}

json_t *answer_finish(answer_t *self)
{
    value_set(self->json, "outcome", json_string(outcome_names[self->outcome]));
    value_set(self->json, "past_limit", json_boolean(self->outcome >= SUSPECT));
    value_set(self->json, "text", self->text->len > 0 ? json_string(self->text->str) : json_null());
    g_string_free(self->text, TRUE);
    return self->json;
}
