/* Turns a JMeter plan or a browser recording into the text of a scenario. */
#pragma once

#include "common/base/error.h"
#include "common/base/view.h"

#define IMPORT_MAX_BYTES (256 << 20)

typedef struct {
    const char *path;   /* of the input: named in messages, and where its data files are */
    const char *folder; /* where the scenario will be saved; NULL if that is not known */
    const char *host;   /* replaces the main host; may be NULL */
    bool static_assets, third_party;
} import_options_t;

typedef struct {
    char *scenario;
    GPtrArray *gaps;  /* lines that say what could not be carried over, and where it is */
    GPtrArray *notes; /* what else the user should know */
} import_result_t;

/* Tells the format from the content. After a failure there is nothing to clear. */
bool import_convert(view_t content, const import_options_t *options, import_result_t *result,
                    GError **error);
void import_result_clear(import_result_t *self);

/* Whether the text holds one of the NULL-terminated signs. */
static inline bool import_has_any(const char *text, const char *const *signs)
{
    while (*signs && !strstr(text, *signs))
        signs++;
    return *signs != NULL;
}
