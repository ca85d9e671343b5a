/* CSS selectors, turned into XPath. */
#pragma once

#include "common/base/error.h"

/* The caller frees the expression. In HTML, names are in lower case however they are written. */
char *selector_to_xpath(const char *selector, bool is_html, GError **error);
