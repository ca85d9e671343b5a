/* Names and messages as results show them: valid UTF-8, on one line, and of bounded length. */
#pragma once

#include "common/base/view.h"

enum { LABEL_MAX_LENGTH = 500 };

/* Whether the text is short, printable ASCII, and so is a label as it stands. */
bool label_is_plain(view_t text);

/* The label of a label is itself. The caller frees it. */
char *label_new(view_t text);

/* The same for each line of a text such as a traceback, of which the first few are kept. */
char *label_new_lines(view_t text);
