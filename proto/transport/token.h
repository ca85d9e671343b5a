/* The cluster's shared secret, and the keys that are derived from it. */
#pragma once

#include "common/base/error.h"

enum { TOKEN_MIN_LENGTH = 16, TOKEN_KEY_BYTES = 32 };

/* From THRONG_TOKEN, else `file` unless it is NULL, else the user's own token file, which is made
 * on first use. The caller frees it. */
char *token_load(const char *file, GError **error);

char *token_generate(void);

/* A key that reveals neither the token nor the key for another purpose. */
void token_derive(const char *token, const char *purpose, guint8 key[TOKEN_KEY_BYTES]);

/* The dashboard's token. The caller frees it. */
char *token_for_web(const char *token);
