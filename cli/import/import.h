/* Turns a JMeter plan or a browser recording into the text of a scenario. */
#pragma once

#include "cli/import/conversion.h"

#define IMPORT_MAX_BYTES (256 << 20)

/* Tells the format from the content. After a failure there is nothing to clear. */
bool import_convert(view_t content, const import_options_t *options, import_result_t *result,
                    GError **error);
void import_result_clear(import_result_t *self);
