/* Writes pieces of Lua. Outside text enters only through the functions that say so, which keep it
 * text. Every string and list that is returned lives as long as the writer. A statement ends in a
 * line break; an expression does not. */
#pragma once

#include "common/base/error.h"

typedef struct lua_writer lua_writer_t;

lua_writer_t *lua_writer_new(void);
void lua_writer_destroy(lua_writer_t **self);

/* Whether so much was written that the import should give up. */
bool writer_overflowed(const lua_writer_t *self);

const char *writer_keep(lua_writer_t *self, char *owned);
const char *writer_format(lua_writer_t *self, const char *format, ...) G_GNUC_PRINTF(2, 3);
GPtrArray *writer_list(lua_writer_t *self);
void writer_add(lua_writer_t *self, GPtrArray *list, const char *format, ...) G_GNUC_PRINTF(3, 4);
const char *writer_join(lua_writer_t *self, const GPtrArray *list, const char *separator);

static inline void writer_push(GPtrArray *list, const char *piece)
{
    g_ptr_array_add(list, (char *)piece);
}

/* These take outside text. */
const char *writer_string(lua_writer_t *self, const char *text);
const char *writer_comment(lua_writer_t *self, const char *text);
const char *writer_field(lua_writer_t *self, const char *table, const char *key); /* t.key */
const char *writer_entry(lua_writer_t *self, const char *key, const char *value); /* key = value */

/* Adds `text` to the parts of a concatenation, a literal for each of its lines. */
void writer_add_text(lua_writer_t *self, GPtrArray *parts, const char *text);

/* `name`, with a number after `separator` if it was given out before for this `purpose`. */
const char *writer_unique(lua_writer_t *self, const char *purpose, const char *name,
                          const char *separator);

const char *writer_number(lua_writer_t *self, double number);
const char *writer_concat(lua_writer_t *self, const GPtrArray *parts);
const char *writer_table(lua_writer_t *self, const GPtrArray *items); /* on one line if short */
const char *writer_tall_table(lua_writer_t *self, const GPtrArray *items);
const char *writer_block(lua_writer_t *self, const char *head, const char *body, const char *tail);
const char *writer_function(lua_writer_t *self, const char *parameter, const char *body);

/* Statements in order. Long runs are cut into functions, since Lua limits the size of one. */
const char *writer_sequence(lua_writer_t *self, const GPtrArray *statements);

/* Whether `lua` reads the variable, or has the keyword, outside its strings and comments. */
bool writer_uses(const char *lua, const char *name);

/* Adds a copy of every such name to the set. */
void writer_collect_uses(const char *lua, GHashTable *names);
