#include "cli/import/jmeter/expression/term.h"

static const term_t INVALID;

static term_t make(term_type_t type, term_level_t level, const char *lua)
{
    return (term_t){.type = type, .level = level, .lua = lua};
}

const char *term_lua(const term_rules_t *rules, term_t term, term_level_t level)
{
    return term.level < level ? writer_format(rules->writer, "(%s)", term.lua) : term.lua;
}

static term_t comparison(const term_rules_t *rules, const char *left, const char *sign,
                         const char *right)
{
    static const char *const signs[] = {"==", "~=", "<", ">=", ">", "<="};
    size_t place = 0;
    while (place + 1 < G_N_ELEMENTS(signs) && strcmp(signs[place], sign) != 0)
        place++;
    term_t term = make(TERM_BOOLEAN, LEVEL_COMPARISON,
                       writer_format(rules->writer, "%s %s %s", left, sign, right));
    term.opposite = writer_format(rules->writer, "%s %s %s", left, signs[place ^ 1], right);
    return term;
}

static bool is_text(term_t term)
{
    return term.type == TERM_STRING || term.type == TERM_BARE;
}

term_t term_as(const term_rules_t *rules, term_t term, term_type_t type)
{
    lua_writer_t *writer = rules->writer;
    if (term.type == type)
        return term;
    if (term.type == TERM_INVALID || term.type == TERM_NULL)
        return INVALID;
    if (type == TERM_STRING && term.type == TERM_BARE)
        return make(type, term.level, term.lua);
    if (type == TERM_STRING)
        return make(type, LEVEL_PRIMARY, writer_format(writer, "tostring(%s)", term.lua));
    if (!is_text(term))
        return INVALID;
    if (type == TERM_NUMBER)
        return make(type, LEVEL_PRIMARY, writer_format(writer, "numeric(%s)", term.lua));
    return comparison(rules, term_lua(rules, term, LEVEL_CHAIN), "==", "\"true\"");
}

/* Only a reference without quotes takes whatever type its place needs. */
static term_t expect(const term_rules_t *rules, term_t term, term_type_t type)
{
    return term.type == type || term.type == TERM_BARE ? term_as(rules, term, type) : INVALID;
}

term_t term_unary(const term_rules_t *rules, char sign, term_t operand)
{
    operand = expect(rules, operand, sign == '-' ? TERM_NUMBER : TERM_BOOLEAN);
    if (operand.type == TERM_INVALID)
        return INVALID;
    if (operand.opposite)
        return (term_t){TERM_BOOLEAN, LEVEL_COMPARISON, operand.opposite, .opposite = operand.lua};
    return make(operand.type, LEVEL_UNARY,
                writer_format(rules->writer, "%s%s", sign == '-' ? "-" : "not ",
                              term_lua(rules, operand, LEVEL_LITERAL)));
}

static term_t join(const term_rules_t *rules, term_type_t type, term_level_t level, term_t left,
                   const char *sign, term_t right)
{
    if (left.type == TERM_INVALID || left.type != right.type)
        return INVALID;
    const char *second = term_lua(rules, right, level + 1);
    if (level == LEVEL_COMPARISON)
        return comparison(rules, term_lua(rules, left, level + 1), sign, second);
    return make(
        type, level,
        writer_format(rules->writer, "%s %s %s", term_lua(rules, left, level), sign, second));
}

static term_t compare_with_null(const term_rules_t *rules, const char *sign, term_t term)
{
    bool can_be_null = term.stored && !strpbrk(sign, "<>");
    return can_be_null ? comparison(rules, term.stored, sign, term.unset) : INVALID;
}

static term_t compare(const term_rules_t *rules, const char *sign, term_t left, term_t right)
{
    if (left.type == TERM_NULL || right.type == TERM_NULL)
        return compare_with_null(rules, sign, left.type == TERM_NULL ? right : left);
    bool orders = *sign == '<' || *sign == '>';
    bool has_string = left.type == TERM_STRING || right.type == TERM_STRING;
    term_type_t type = left.type == TERM_BARE ? right.type : left.type;
    if (type == TERM_BARE)
        type = orders ? TERM_NUMBER : TERM_STRING;
    else if (has_string && left.type != right.type && !rules->coerces)
        return INVALID;
    else if (has_string && left.type != right.type)
        type = TERM_NUMBER;
    if ((type == TERM_BOOLEAN && orders) || (type == TERM_STRING && !rules->compares_text))
        return INVALID;
    /* A quoted word is no number, and a bare reference beside it would be a name. */
    term_t quoted = left.type == TERM_STRING ? left : right;
    if (type == TERM_NUMBER && has_string && quoted.level == LEVEL_LITERAL &&
        !g_regex_match_simple("^\"-?\\d+(\\.\\d+)?\"$", quoted.lua, 0, 0))
        return INVALID;
    return join(rules, TERM_BOOLEAN, LEVEL_COMPARISON, term_as(rules, left, type), sign,
                term_as(rules, right, type));
}

term_t term_binary(const term_rules_t *rules, const char *sign, term_level_t level, term_t left,
                   term_t right)
{
    if (left.type == TERM_INVALID || right.type == TERM_INVALID)
        return INVALID;
    if (level == LEVEL_COMPARISON)
        return compare(rules, sign, left, right);
    if (*sign == '+' && (left.type == TERM_STRING || right.type == TERM_STRING))
        return join(rules, TERM_STRING, LEVEL_CHAIN, term_as(rules, left, TERM_STRING), "..",
                    term_as(rules, right, TERM_STRING));
    term_type_t type = level <= LEVEL_AND ? TERM_BOOLEAN : TERM_NUMBER;
    return join(rules, type, level, expect(rules, left, type), sign, expect(rules, right, type));
}

/* In the pattern, @ is the string and ? the argument. */
static const char *fill(const term_rules_t *rules, const char *pattern, term_t object,
                        const term_t *argument)
{
    GString *lua = g_string_new("");
    for (const char *at = pattern; *at; at++) {
        if (*at == '@')
            g_string_append(lua,
                            term_lua(rules, object, at[1] == ':' ? LEVEL_PRIMARY : LEVEL_CHAIN));
        else if (*at == '?' && argument)
            g_string_append(lua, term_lua(rules, *argument, LEVEL_CHAIN));
        else
            g_string_append_c(lua, *at);
    }
    return writer_keep(rules->writer, g_string_free(lua, FALSE));
}

term_t term_method(const term_rules_t *rules, term_t object, const char *name,
                   const term_t *argument)
{
    static const struct {
        const char *name;
        bool has_argument;
        term_type_t type;
        const char *lua, *sign, *other; /* the last two make it a comparison */
    } methods[] = {
        {"equals", true, TERM_BOOLEAN, "@", "==", "?"},
        {"equalsIgnoreCase", true, TERM_BOOLEAN, "@:lower()", "==", "string.lower(?)"},
        {"contains", true, TERM_BOOLEAN, "@:find(?, 1, true)", "~=", "nil"},
        {"includes", true, TERM_BOOLEAN, "@:find(?, 1, true)", "~=", "nil"},
        {"startsWith", true, TERM_BOOLEAN, "@:find(?, 1, true)", "==", "1"},
        {"endsWith", true, TERM_BOOLEAN, "ends_with(@, ?)", NULL, NULL},
        {"isEmpty", false, TERM_BOOLEAN, "@", "==", "\"\""},
        {"toBoolean", false, TERM_BOOLEAN, "@:lower()", "==", "\"true\""},
        {"length", false, TERM_NUMBER, "length_of(@)", NULL, NULL},
        {"toInteger", false, TERM_NUMBER, "numeric(@)", NULL, NULL},
        {"toLong", false, TERM_NUMBER, "numeric(@)", NULL, NULL},
        {"trim", false, TERM_STRING, "@:match(\"^%s*(.-)%s*$\")", NULL, NULL},
        {"toLowerCase", false, TERM_STRING, "@:lower()", NULL, NULL},
        {"toUpperCase", false, TERM_STRING, "@:upper()", NULL, NULL},
    };
    if (strcmp(name, "toString") == 0 && !argument)
        return term_as(rules, object, TERM_STRING);
    if (object.type != TERM_STRING || (argument && argument->type != TERM_STRING))
        return INVALID;
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++) {
        if (strcmp(name, methods[i].name) != 0 || methods[i].has_argument != (argument != NULL))
            continue;
        const char *lua = fill(rules, methods[i].lua, object, argument);
        if (!methods[i].sign)
            return make(methods[i].type, LEVEL_PRIMARY, lua);
        return comparison(rules, lua, methods[i].sign,
                          fill(rules, methods[i].other, object, argument));
    }
    return INVALID;
}
