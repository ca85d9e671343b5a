/* What a name or a value in a recording appears to be. */
#pragma once

#include <stdbool.h>

/* "X-apiKey" gives "X_API_KEY". The caller frees this and the next. */
char *words_of(const char *name);

/* What a name is about, so that "order_id", "orderId" and "orders" agree. Empty for a bare "id". */
char *words_subject(const char *name);

bool words_name_an_id(const char *name);

/* Such as a revision, of which only the latest will do. */
bool words_name_a_version(const char *name);

/* Goes by the name and, where that leaves doubt, by whether the value looks like one. */
bool words_are_credential(const char *name, const char *value);

/* Whether a value is unlikely to turn up twice by chance; and whether it is no slug either. */
bool words_look_generated(const char *value);
bool words_look_random(const char *value);

/* Whether a segment of a path, a class or a key would be the same on another visit. */
bool words_look_fixed(const char *text);
