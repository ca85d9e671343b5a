/* Reads and assigns ${variables}, the plan's and those that each user has, and properties. */
#pragma once

#include "cli/import/jmeter/expression/value.h"

#define JMX_LAST_SAMPLE_OK "JMeterThread.last_sample_ok"

jmx_value_t jmx_variable(jmx_t *self, const element_t *element, const char *name);

/* JMeter leaves a reference as it is until the variable is set, and so does u.vars. */
jmx_value_t jmx_unset_value(jmx_t *self, const char *name);

/* Declares that code reads variables from u.vars by names that start with `prefix`. */
void jmx_read_by_name(jmx_t *self, const char *prefix);

bool jmx_is_read(const jmx_t *self, const char *name);

/* Whether the plan may read any variable whose name is `stem` and more, such as stem_matchNr. */
bool jmx_is_stem_read(const jmx_t *self, const char *stem);

/* Returns the Lua for a user's variable that is about to be assigned. */
const char *jmx_assign(jmx_t *self, const char *name);

/* Lua for a property, which is nil unless -e or a setup group gives it. */
jmx_value_t jmx_given_property(jmx_t *self, const element_t *element, jmx_value_t name);

/* Lua for the key in throng.shared of a property that is about to be set; NULL if it cannot be. */
const char *jmx_assign_property(jmx_t *self, const char *name);
