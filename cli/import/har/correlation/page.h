/* The values in a page's fields, attributes and links, each with a selector that finds it again. */
#pragma once

#include "cli/import/har/correlation/offers.h"

/* `follows_write`: the page answers a request that may have created something. */
void offers_from_page(const offers_t *offers, const char *html, bool follows_write);
