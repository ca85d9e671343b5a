/* A typed piece of a script's expression, as Lua, and the operations on such pieces. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

typedef enum {
    TERM_INVALID,
    TERM_STRING,
    TERM_NUMBER,
    TERM_BOOLEAN,
    TERM_NULL,
    TERM_BARE, /* a ${reference} without quotes: text that is to be read as a number or boolean */
} term_type_t;

/* How tightly Lua binds it. */
typedef enum {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_COMPARISON,
    LEVEL_CHAIN,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_UNARY,
    LEVEL_LITERAL,
    LEVEL_PRIMARY,
} term_level_t;

typedef struct {
    term_type_t type;
    term_level_t level;
    const char *lua;
    const char *opposite; /* Lua, for a comparison: the one that holds when it does not */
    /* For a variable or property, two pieces of Lua that are equal when it is null. */
    const char *stored, *unset;
} term_t;

/* The rules of one language. */
typedef struct {
    lua_writer_t *writer;
    bool coerces;       /* "7" == 7 */
    bool compares_text; /* == on strings is about their content */
} term_rules_t;

/* Each gives TERM_INVALID if it is given that, or if the types do not fit. */
term_t term_as(const term_rules_t *rules, term_t term, term_type_t type); /* as a cast does */
term_t term_unary(const term_rules_t *rules, char sign, term_t operand);
term_t term_binary(const term_rules_t *rules, const char *sign, term_level_t level, term_t left,
                   term_t right);

/* `argument` is NULL for a method that was given none. */
term_t term_method(const term_rules_t *rules, term_t object, const char *name,
                   const term_t *argument);

/* Its Lua, in brackets if it binds less tightly than `level`. */
const char *term_lua(const term_rules_t *rules, term_t term, term_level_t level);
