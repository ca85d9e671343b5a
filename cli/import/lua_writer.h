/* Writes pieces of Lua. Outside text enters only through the functions that say so, which keep it
 * text. Every string and list that is returned lives as long as the code_t. A statement ends in a
 * line break; an expression does not. */
#pragma once

#include "common/base/error.h"

typedef struct code code_t;

code_t *code_new(void);
void code_destroy(code_t **self);

/* Whether so much was written that the import should give up. */
bool code_overflowed(const code_t *self);

const char *code_keep(code_t *self, char *owned);
const char *code_format(code_t *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
GPtrArray *code_list(code_t *self);
void code_add(code_t *self, GPtrArray *list, const char *format, ...) G_GNUC_PRINTF(3, 4);
const char *code_join(code_t *self, const GPtrArray *list, const char *separator);

static inline void code_push(GPtrArray *list, const char *piece)
{
    g_ptr_array_add(list, (char *)piece);
}

/* These take outside text. */
const char *code_string(code_t *self, const char *text);
const char *code_comment(code_t *self, const char *text);
const char *code_field(code_t *self, const char *table, const char *key); /* t.key or t["key"] */
const char *code_entry(code_t *self, const char *key, const char *value); /* key = value */

/* Adds `text` to the parts of a concatenation, a literal for each of its lines. */
void code_add_text(code_t *self, GPtrArray *parts, const char *text);

/* `name`, with a number after `separator` if it was given out before for this `purpose`. */
const char *code_unique(code_t *self, const char *purpose, const char *name, const char *separator);

const char *code_number(code_t *self, double number);
const char *code_concat(code_t *self, const GPtrArray *parts);
const char *code_table(code_t *self, const GPtrArray *items); /* on one line if it is short */
const char *code_tall_table(code_t *self, const GPtrArray *items);
const char *code_block(code_t *self, const char *head, const char *body, const char *tail);
const char *code_function(code_t *self, const char *parameter, const char *body);

/* Statements in order. Long runs are cut into functions, since Lua limits the size of one. */
const char *code_sequence(code_t *self, const GPtrArray *statements);

/* Whether `lua` reads the variable, or has the keyword, outside its strings and comments. */
bool code_uses(const char *lua, const char *name);
