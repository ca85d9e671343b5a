/* A JMeter value as Lua, with what is known of it before the run. */
#pragma once

#include "cli/import/jmeter/context.h"

typedef struct {
    const char *lua;
    const char *usual; /* the value when no -e is given, or NULL if only a run can tell */
    const char *test;  /* if the value is "true" or "false", Lua for which */
    enum {
        VALUE_LITERAL,
        VALUE_CONSTANT,
        VALUE_AT_LOAD,
        VALUE_DRAWN, /* at load, but by chance or the clock */
        VALUE_AT_USE,
    } when;
    bool is_number;                                       /* otherwise a string */
    enum { SHAPE_TERM, SHAPE_CHAIN, SHAPE_CHOICE } shape; /* a, a .. b, a or b */
} jmx_value_t;

jmx_value_t jmx_literal(jmx_t *self, const char *text);
jmx_value_t jmx_fresh(const jmx_t *self, const char *lua);    /* a string that differs each time */
jmx_value_t jmx_derived(jmx_value_t source, const char *lua); /* one that follows from `source` */
jmx_value_t jmx_join(jmx_t *self, const jmx_value_t *values, size_t count);
bool jmx_is_empty(jmx_value_t value);
jmx_value_t jmx_as_number(jmx_t *self, jmx_value_t value);
const char *jmx_as_string(jmx_t *self, jmx_value_t value);
const char *jmx_as_operand(jmx_t *self, jmx_value_t value);   /* a string that may take a method */
const char *jmx_as_comparand(jmx_t *self, jmx_value_t value); /* one that may stand beside == */

/* Milliseconds as Lua seconds. */
const char *jmx_seconds(jmx_t *self, jmx_value_t milliseconds);
