/* Assembles an imported scenario, and lists what could not be carried over. */
#pragma once

#include "cli/import/conversion.h"
#include "cli/import/lua_writer.h"

typedef struct {
    lua_writer_t *writer;
    const import_options_t *options;
    GPtrArray *gaps, *notes;
    guint marked; /* how many of the gaps have their comment in the code */
    GHashTable *said;
    GPtrArray *helpers; /* Lua sources in the form of helpers.lua, to which a format adds its own */
} scenario_builder_t;

scenario_builder_t *builder_new(const import_options_t *options);
void builder_destroy(scenario_builder_t **self);

/* Each takes outside text, and ignores a repeat. */
void builder_gap(scenario_builder_t *self, const char *text);
void builder_note(scenario_builder_t *self, const char *text);

/* `statements`, under a comment for each gap that has none yet. */
const char *builder_mark(scenario_builder_t *self, const char *statements);

/* The statement that keeps a scenario from loading until the user has accepted these origins, which
 * are Lua; "" if there are none, or if --third-party did. */
const char *builder_need_hosts(scenario_builder_t *self, const GPtrArray *origins);

/* Outside text as the name of a class or group: printable, short and not given out before. */
const char *builder_name(scenario_builder_t *self, const char *label);

/* A call such as u:get(target, { options }). `method` is outside text. */
const char *builder_request(scenario_builder_t *self, const char *method, const char *target,
                            const GPtrArray *options);

/* The declaration of a class whose iteration is `body`, after the keys in `keys`. */
const char *builder_class(scenario_builder_t *self, GPtrArray *keys, const char *on_start,
                          const char *body);

/* Puts the heading and the helpers that `body` calls before it, and checks that it compiles. */
bool builder_finish(scenario_builder_t *self, const char *body, import_result_t *result,
                    GError **error);
