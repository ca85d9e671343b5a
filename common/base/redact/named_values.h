/* Finds values that go by a credential's name in a URL, header lines, JSON, XML or a form. */
#pragma once

#include "common/base/redact/spans.h"
#include "common/base/view.h"

typedef enum {
    IN_MESSAGE = 1, /* or in a name: these have words of their own, which must stay */
    IN_HTTP = 2,
    IN_ANY = IN_MESSAGE | IN_HTTP,
} text_kind_t;

/* One thread at a time. */
void named_values_find(text_kind_t kind, view_t text, GArray **spans);
