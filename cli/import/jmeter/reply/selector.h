/* The CSS selectors and XPath queries of extractors. */
#pragma once

#include "cli/import/jmeter/context.h"

/* Each gives Lua for the argument of r:select or r:xpath; NULL, after a gap, if that would fail. */
const char *jmx_css_selector(jmx_t *self, const element_t *element, const char *text);
const char *jmx_xpath_query(jmx_t *self, const element_t *element, const char *text);
