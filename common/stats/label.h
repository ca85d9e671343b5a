/* Names and messages as results show them: without secrets, valid UTF-8, on one line, and of
 * bounded length. */
#pragma once

#include "common/base/view.h"

enum { LABEL_MAX_LENGTH = 500 };

/* Whether the text is short, printable ASCII, and so needs no escape or cut. */
bool label_is_plain(view_t text);

/* The label of a label is itself. The caller frees it. */
char *label_new(view_t text);

/* The same, or NULL if the text is a label as it stands, which is cheap to find out. */
char *label_if_different(view_t text);

/* The label of each line of a text such as a traceback, of which the first few are kept. */
char *label_new_lines(view_t text);
