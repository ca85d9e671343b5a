/* A class's TLS settings: whom it trusts, and the certificates that its users present. */
#pragma once

#include <openssl/ssl.h>

#include "common/plan/plan.h"
#include "worker/http/url.h"

typedef struct http_tls http_tls_t;

/* A cache of parsed CA files, for classes to share. */
GHashTable *http_tls_stores_new(void);

/* Fails if the CA file or the first client certificate cannot be used. */
http_tls_t *http_tls_new(const plan_http_t *options, GHashTable *stores, GError **error);
void http_tls_destroy(http_tls_t **self);

/* Does the slow part of the set-up now, so that no request is timed with it. */
void http_tls_warm_up(http_tls_t *self);

/* Whether that client certificate and its key can be used; true if the class has none. */
bool http_tls_load_identity(http_tls_t *self, uint32_t identity);

/* A client for a connected socket. Like the next, it needs the identity to be loaded. */
SSL *http_tls_open(http_tls_t *self, int fd, const http_origin_t *origin, uint32_t identity);

/* Gives the same trust and identity to a context that libcurl made. */
bool http_tls_adopt(http_tls_t *self, SSL_CTX *context, uint32_t identity);

/* Lasting messages for an X509_V_ERR value, and for the error that OpenSSL queued. */
const char *http_tls_describe_certificate(long result);
const char *http_tls_describe_failure(const SSL *ssl);
