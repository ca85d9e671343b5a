/* A class's TLS settings: whom it trusts, and the certificates that its users present. */
#pragma once

#include <openssl/ssl.h>

#include "common/plan/plan.h"
#include "worker/net/url.h"

typedef struct tls tls_t;

/* A cache of parsed CA files, for classes to share. */
GHashTable *tls_stores_new(void);

/* Fails if the CA file, the ciphers or the first client certificate cannot be used. */
tls_t *tls_new(const plan_http_t *options, GHashTable *stores, GError **error);
void tls_destroy(tls_t **self);

/* Does the slow part of the set-up now, so that no request is timed with it. */
void tls_warm_up(tls_t *self);

/* Whether that client certificate and its key can be used; true if the class has none. */
bool tls_load_identity(tls_t *self, uint32_t identity);

/* A client with no BIO yet. Like the next, it needs the identity to be loaded. */
SSL *tls_open(tls_t *self, const origin_t *origin, uint32_t identity);

/* Gives the same versions, trust and identity to a context that libcurl made. */
bool tls_adopt(tls_t *self, SSL_CTX *context, uint32_t identity);

/* Lasting messages for an X509_V_ERR value, and for the error that OpenSSL queued. */
const char *tls_describe_certificate(long result, bool of_proxy);
const char *tls_describe_failure(const SSL *ssl);
