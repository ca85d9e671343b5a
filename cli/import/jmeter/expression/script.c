#include "cli/import/jmeter/expression/script.h"

#include "cli/import/jmeter/expression/term.h"
#include "cli/import/jmeter/expression/variable.h"

/* In the text, a reference is MARK and then its place among the parts. XML cannot hold MARK. */
enum { MARK = '\x01', PLACE_DIGITS = 6, MAX_DEPTH = 8, MAX_TERMS = 60, MAX_SCRIPT_BYTES = 65536 };

typedef struct {
    jmx_t *jmx;
    const element_t *element;
    const GArray *parts;
    term_rules_t rules;
    bool interpolates; /* "$name" has a meaning of its own */
    const char *at;
    int depth, terms;
    jmx_value_t latest; /* of the values that it reads */
} script_t;

static const term_t INVALID;

static script_t script_new(jmx_t *jmx, const element_t *element, const GArray *parts,
                           const char *language)
{
    GString *text = g_string_new("");
    for (guint i = 0; i < parts->len && text->len <= MAX_SCRIPT_BYTES; i++) {
        const jmx_value_t *part = &g_array_index(parts, jmx_value_t, i);
        if (part->when == VALUE_LITERAL)
            g_string_append(text, part->usual);
        else
            g_string_append_printf(text, "%c%0*u", MARK, PLACE_DIGITS, i);
    }
    if (text->len > MAX_SCRIPT_BYTES)
        g_string_assign(text, "?");
    bool is_groovy = strcmp(language, "groovy") == 0;
    bool coerces = g_str_has_prefix(language, "jexl") || strcmp(language, "javascript") == 0;
    return (script_t){.jmx = jmx,
                      .element = element,
                      .parts = parts,
                      .rules = {jmx->writer, coerces, coerces || is_groovy},
                      .interpolates = is_groovy,
                      .at = writer_keep(jmx->writer, g_string_free(text, FALSE))};
}

static bool is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

static void skip_space(script_t *self)
{
    for (const char *before = NULL; before != self->at;) {
        before = self->at;
        self->at += strspn(self->at, " \t\r\n");
        const char *end = g_str_has_prefix(self->at, "/*") ? strstr(self->at + 2, "*/") : NULL;
        if (end)
            self->at = end + 2;
        else if (g_str_has_prefix(self->at, "//"))
            self->at += strcspn(self->at, "\n");
    }
}

static bool take(script_t *self, const char *token)
{
    skip_space(self);
    size_t length = strlen(token);
    if (strncmp(self->at, token, length) != 0 ||
        (is_word_character(token[length - 1]) && is_word_character(self->at[length])))
        return false;
    self->at += length;
    return true;
}

static bool is_at_end(script_t *self)
{
    skip_space(self);
    return !*self->at;
}

static const char *take_run(script_t *self, const char *characters)
{
    const char *start = self->at;
    self->at += strspn(start, characters);
    return writer_keep(self->jmx->writer, g_strndup(start, (size_t)(self->at - start)));
}

static jmx_value_t take_reference(script_t *self)
{
    g_autofree char *place = g_strndup(self->at + 1, PLACE_DIGITS);
    self->at += 1 + PLACE_DIGITS;
    return g_array_index(self->parts, jmx_value_t, g_ascii_strtoull(place, NULL, 10));
}

static term_t term_of(script_t *self, jmx_value_t value, term_type_t type)
{
    static const term_level_t levels[] = {
        [SHAPE_TERM] = LEVEL_PRIMARY, [SHAPE_CHAIN] = LEVEL_CHAIN, [SHAPE_CHOICE] = LEVEL_OR};
    self->latest.when = MAX(self->latest.when, value.when);
    if (!value.lua)
        return INVALID;
    if (type == TERM_BARE && value.is_number)
        return (term_t){TERM_NUMBER, LEVEL_PRIMARY, .lua = value.lua};
    return (term_t){type, value.when == VALUE_LITERAL ? LEVEL_LITERAL : levels[value.shape],
                    .lua = jmx_as_string(self->jmx, value)};
}

/* A text in quotes. It has no `lua` if there is none here. */
static jmx_value_t take_string(script_t *self)
{
    skip_space(self);
    char quote = *self->at;
    if (quote != '"' && quote != '\'')
        return (jmx_value_t){0};
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(jmx_value_t));
    for (self->at++; *self->at != quote;) {
        const char *at = self->at;
        bool is_escape = *at == '\\';
        if (!*at || (is_escape && (!at[1] || !strchr("\\\"'", at[1]))) ||
            (*at == '$' && quote == '"' && self->interpolates && at[1] != '{'))
            return (jmx_value_t){0};
        jmx_value_t value = {0};
        if (*at == MARK) {
            value = take_reference(self);
        } else {
            size_t length = is_escape ? 1 : 1 + strcspn(at + 1, "\\\"'$\x01");
            value.usual = writer_keep(self->jmx->writer, g_strndup(at + is_escape, length));
            self->at += is_escape + length;
        }
        g_array_append_val(values, value);
    }
    self->at++;
    return jmx_join(self->jmx, (jmx_value_t *)values->data, values->len);
}

/* The name in vars.get("name"), and the token after it. NULL if either is missing. */
static const char *take_name(script_t *self, const char *after)
{
    jmx_value_t name = take_string(self);
    return name.lua && name.when == VALUE_LITERAL && take(self, after) ? name.usual : NULL;
}

static term_t variable(script_t *self, const char *name)
{
    if (!name)
        return INVALID;
    term_t term = term_of(self, jmx_variable(self->jmx, self->element, name), TERM_STRING);
    term.stored = term_lua(&self->rules, term, LEVEL_CHAIN);
    term.unset = jmx_unset_value(self->jmx, name).lua;
    return term;
}

static term_t property(script_t *self, const char *name)
{
    if (!name)
        return INVALID;
    lua_writer_t *writer = self->jmx->writer;
    jmx_value_t given = jmx_given_property(self->jmx, self->element, jmx_literal(self->jmx, name));
    self->latest.when = MAX(self->latest.when, given.when);
    return (term_t){TERM_STRING, LEVEL_OR, writer_format(writer, "%s or \"null\"", given.lua),
                    .stored = jmx_as_comparand(self->jmx, given), .unset = "nil"};
}

static term_t parse_expression(script_t *self, term_level_t level);

/* Starts after the opening bracket. */
static term_t parse_bracketed(script_t *self)
{
    term_t term = ++self->depth > MAX_DEPTH ? INVALID : parse_expression(self, LEVEL_OR);
    self->depth--;
    return take(self, ")") ? term : INVALID;
}

static term_t parse_call(script_t *self)
{
    static const char *const to_number[] = {"Integer.parseInt(", "Integer.valueOf(",
                                            "Long.parseLong(", "parseInt("};
    for (size_t i = 0; i < G_N_ELEMENTS(to_number); i++)
        if (take(self, to_number[i]))
            return term_as(&self->rules, parse_bracketed(self), TERM_NUMBER);
    if (take(self, "String.valueOf("))
        return term_as(&self->rules, parse_bracketed(self), TERM_STRING);
    if (take(self, "vars.get("))
        return variable(self, take_name(self, ")"));
    if (take(self, "vars["))
        return variable(self, take_name(self, "]"));
    if (take(self, "props.get("))
        return property(self, take_name(self, ")"));
    if (take(self, "UUID.randomUUID()") || take(self, "java.util.UUID.randomUUID()"))
        return term_of(self, jmx_fresh(self->jmx, "throng.uuid()"), TERM_STRING);
    if (!take(self, "System.currentTimeMillis()"))
        return INVALID;
    return term_of(self, jmx_fresh(self->jmx, "milliseconds()"), TERM_NUMBER);
}

static term_t parse_primary(script_t *self)
{
    if (take(self, "("))
        return parse_bracketed(self);
    if (*self->at == MARK)
        return term_of(self, take_reference(self), TERM_BARE);
    if (*self->at == '"' || *self->at == '\'')
        return term_of(self, take_string(self), TERM_STRING);
    if (g_ascii_isdigit(*self->at)) {
        const char *digits = take_run(self, G_CSET_DIGITS ".");
        bool is_plain = g_regex_match_simple("^(0|[1-9]\\d{0,13})(\\.\\d+)?$", digits, 0, 0);
        return is_plain ? (term_t){TERM_NUMBER, LEVEL_LITERAL, .lua = digits} : INVALID;
    }
    if (take(self, "true"))
        return (term_t){TERM_BOOLEAN, LEVEL_LITERAL, .lua = "true"};
    if (take(self, "false"))
        return (term_t){TERM_BOOLEAN, LEVEL_LITERAL, .lua = "false"};
    return take(self, "null") ? (term_t){TERM_NULL, LEVEL_LITERAL, .lua = "nil"} : parse_call(self);
}

static term_t parse_method(script_t *self, term_t object)
{
    const char *name = take_run(self, G_CSET_A_2_Z G_CSET_a_2_z);
    if (!take(self, "(") || take(self, ")"))
        return term_method(&self->rules, object, name, NULL);
    term_t argument = parse_bracketed(self);
    return term_method(&self->rules, object, name, &argument);
}

static term_t parse_cast(script_t *self, term_t term)
{
    if (take(self, "String"))
        return term_as(&self->rules, term, TERM_STRING);
    if (take(self, "int") || take(self, "Integer") || take(self, "long") || take(self, "Long"))
        return term_as(&self->rules, term, TERM_NUMBER);
    return INVALID;
}

static term_t parse_operand(script_t *self)
{
    if (++self->terms > MAX_TERMS)
        return INVALID;
    if (take(self, "!") || take(self, "not"))
        return term_unary(&self->rules, '!', parse_operand(self));
    if (take(self, "-"))
        return term_unary(&self->rules, '-', parse_operand(self));
    term_t term = parse_primary(self);
    while (term.type != TERM_INVALID && take(self, "."))
        term = ++self->terms > MAX_TERMS ? INVALID : parse_method(self, term);
    return take(self, "as") ? parse_cast(self, term) : term;
}

/* Takes an operator of that level, and returns Lua's; or NULL. */
static const char *take_operator(script_t *self, term_level_t level, bool *is_strict)
{
    static const struct {
        const char *token, *lua;
        term_level_t level;
    } operators[] = {
        {"||", "or", LEVEL_OR},          {"or", "or", LEVEL_OR},
        {"&&", "and", LEVEL_AND},        {"and", "and", LEVEL_AND},
        {"===", "==", LEVEL_COMPARISON}, {"!==", "~=", LEVEL_COMPARISON},
        {"==", "==", LEVEL_COMPARISON},  {"eq", "==", LEVEL_COMPARISON},
        {"!=", "~=", LEVEL_COMPARISON},  {"ne", "~=", LEVEL_COMPARISON},
        {"<=", "<=", LEVEL_COMPARISON},  {"le", "<=", LEVEL_COMPARISON},
        {">=", ">=", LEVEL_COMPARISON},  {"ge", ">=", LEVEL_COMPARISON},
        {"<", "<", LEVEL_COMPARISON},    {"lt", "<", LEVEL_COMPARISON},
        {">", ">", LEVEL_COMPARISON},    {"gt", ">", LEVEL_COMPARISON},
        {"+", "+", LEVEL_SUM},           {"-", "-", LEVEL_SUM},
        {"*", "*", LEVEL_PRODUCT},       {"%", "%", LEVEL_PRODUCT},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        if (operators[i].level != level || !take(self, operators[i].token))
            continue;
        *is_strict = g_str_has_suffix(operators[i].token + 1, "==");
        return operators[i].lua;
    }
    return NULL;
}

static term_t parse_expression(script_t *self, term_level_t level)
{
    if (level == LEVEL_UNARY)
        return parse_operand(self);
    term_t left = parse_expression(self, level + 1);
    bool is_strict;
    const char *sign;
    while (left.type != TERM_INVALID && (sign = take_operator(self, level, &is_strict))) {
        term_rules_t rules = self->rules;
        rules.coerces &= !is_strict;
        left = term_binary(&rules, sign, level, left, parse_expression(self, level + 1));
    }
    return left;
}

jmx_value_t jmx_script_value(jmx_t *self, const element_t *element, const GArray *parts,
                             const char *language)
{
    script_t script = script_new(self, element, parts, language);
    term_t term = parse_expression(&script, LEVEL_OR);
    term_t text = term_as(&script.rules, term, TERM_STRING);
    take(&script, ";");
    if (text.type == TERM_INVALID || !is_at_end(&script))
        return (jmx_value_t){0};
    jmx_value_t value = jmx_derived(script.latest, term_lua(&script.rules, text, LEVEL_PRIMARY));
    value.test = term.type == TERM_BOOLEAN ? term.lua : NULL;
    return value;
}

/* Starts after the opening bracket of a `put`. Returns Lua for the value, or NULL. */
static const char *parse_put(script_t *self, const char **name)
{
    *name = take_name(self, ",");
    term_t value = *name ? parse_bracketed(self) : INVALID;
    return value.type == TERM_STRING ? value.lua : NULL;
}

/* What is logged is left out, so any arguments will do that set nothing. */
static bool skip_log(script_t *self)
{
    take_run(self, G_CSET_a_2_z);
    return take(self, "(") && parse_bracketed(self).type != TERM_INVALID;
}

static const char *parse_statement(script_t *self)
{
    lua_writer_t *writer = self->jmx->writer;
    const char *name, *value;
    self->terms = 0;
    if (take(self, ";"))
        return "";
    if (take(self, "log."))
        return skip_log(self) ? "" : NULL;
    if (take(self, "vars.put(")) {
        value = parse_put(self, &name);
        return value ? writer_format(writer, "%s = %s\n", jmx_assign(self->jmx, name), value)
                     : NULL;
    }
    if (take(self, "props.put(") || take(self, "props.setProperty(")) {
        value = parse_put(self, &name);
        const char *key = value ? jmx_assign_property(self->jmx, name) : NULL;
        return key ? writer_format(writer, "set_property(%s, %s)\n", key, value) : NULL;
    }
    value = *self->at == MARK ? take_reference(self).lua : "";
    return g_str_has_prefix(value, "set_property(") ? writer_format(writer, "%s\n", value) : NULL;
}

const char *jmx_script_statements(jmx_t *self, const element_t *element, const GArray *parts,
                                  const char *language)
{
    script_t script = script_new(self, element, parts, language);
    GPtrArray *statements = writer_list(self->writer);
    while (!is_at_end(&script)) {
        const char *statement = parse_statement(&script);
        if (!statement)
            return NULL;
        writer_push(statements, statement);
    }
    return writer_join(self->writer, statements, "");
}
