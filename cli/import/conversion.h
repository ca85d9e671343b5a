/* What an import is asked for and what it gives, whatever the format. */
#pragma once

#include "common/base/error.h"
#include "common/base/view.h"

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
