#include "worker/net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)

typedef STACK_OF(X509) certificates_t;

typedef struct {
    X509 *certificate;
    certificates_t *chain;
    EVP_PKEY *key;
    bool tried, usable;
} identity_t;

struct tls {
    const plan_http_t *options;
    X509_STORE *store; /* borrowed; NULL for the system's */
    SSL_CTX *context;  /* the native engine's, once it is needed */
    identity_t *identities;
};

static BIO *open_bytes(GBytes *bytes)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(bytes, &size);
    return BIO_new_mem_buf(size ? data : "", (int)size);
}

static certificates_t *read_certificates(GBytes *pem)
{
    g_autoptr(BIO) input = open_bytes(pem);
    certificates_t *all = sk_X509_new_null();
    for (X509 *one; (one = PEM_read_bio_X509_AUX(input, NULL, NULL, ""));)
        sk_X509_push(all, one);
    ERR_clear_error();
    return all;
}

/* Any certificate in a store is trusted, whether or not it is a root. */
static X509_STORE *store_new(void)
{
    X509_STORE *store = X509_STORE_new();
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    return store;
}

static void store_free(void *store)
{
    X509_STORE_free(store);
}

static X509_STORE *read_store(GBytes *pem)
{
    certificates_t *all = read_certificates(pem);
    X509_STORE *store = sk_X509_num(all) > 0 ? store_new() : NULL;
    for (int i = 0; i < sk_X509_num(all); i++)
        X509_STORE_add_cert(store, sk_X509_value(all, i));
    sk_X509_pop_free(all, X509_free);
    return store;
}

static void *read_system_store(G_GNUC_UNUSED void *unused)
{
    X509_STORE *store = store_new();
    X509_STORE_set_default_paths(store);
    return store;
}

static X509_STORE *trusted(const tls_t *self)
{
    static GOnce system_store = G_ONCE_INIT;
    return self->store ? self->store : g_once(&system_store, read_system_store, NULL);
}

GHashTable *tls_stores_new(void)
{
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                 store_free);
}

static X509_STORE *find_store(GHashTable *stores, GBytes *pem)
{
    if (!g_hash_table_contains(stores, pem))
        g_hash_table_insert(stores, g_bytes_ref(pem), read_store(pem));
    return g_hash_table_lookup(stores, pem);
}

static void read_identity(identity_t *self, const plan_identity_t *pem)
{
    self->chain = read_certificates(pem->certificate);
    self->certificate = sk_X509_shift(self->chain);
    g_autoptr(BIO) input = open_bytes(pem->key ? pem->key : pem->certificate);
    self->key = PEM_read_bio_PrivateKey(input, NULL, NULL, ""); /* never prompts for a password */
    self->usable =
        self->certificate && self->key && X509_check_private_key(self->certificate, self->key);
    self->tried = true;
    ERR_clear_error();
}

bool tls_load_identity(tls_t *self, uint32_t identity)
{
    if (!self->identities)
        return true;
    if (!self->identities[identity].tried)
        read_identity(&self->identities[identity], &self->options->identities[identity]);
    return self->identities[identity].usable;
}

/* OpenSSL takes the suites of TLS 1.3 apart from the rest. */
static bool set_ciphers(SSL_CTX *context, const char *ciphers)
{
    g_autoptr(GString) suites = g_string_new(NULL), others = g_string_new(NULL);
    g_auto(GStrv) names = g_strsplit(ciphers, ":", -1);
    for (char **name = names; *name; name++) {
        GString *list = g_str_has_prefix(*name, "TLS_") ? suites : others;
        g_string_append_printf(list, "%s%s", list->len ? ":" : "", *name);
    }
    bool ok = (!suites->len || SSL_CTX_set_ciphersuites(context, suites->str)) &&
              (!others->len || SSL_CTX_set_cipher_list(context, others->str));
    ERR_clear_error();
    return ok;
}

/* Versions before 1.2 sign with SHA-1, and their servers may predate secure renegotiation. */
static bool set_protocols(SSL_CTX *context, const plan_http_t *options)
{
    SSL_CTX_set_min_proto_version(context, TLS1_VERSION + options->tls_min);
    SSL_CTX_set_max_proto_version(context, TLS1_VERSION + options->tls_max);
    if (options->tls_min < PLAN_TLS_1_2) {
        SSL_CTX_set_security_level(context, 0);
        SSL_CTX_set_options(context, SSL_OP_LEGACY_SERVER_CONNECT);
    }
    return !options->ciphers || set_ciphers(context, options->ciphers);
}

static bool knows_ciphers(const char *ciphers)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    bool known = set_ciphers(context, ciphers);
    SSL_CTX_free(context);
    return known;
}

tls_t *tls_new(const plan_http_t *options, GHashTable *stores, GError **error)
{
    tls_t *self = g_new0(tls_t, 1);
    self->options = options;
    self->identities = g_new0(identity_t, options->identity_count);
    if (options->ca && !(self->store = find_store(stores, options->ca)))
        error_set(error, "ca_file holds no PEM certificate");
    else if (!tls_load_identity(self, 0))
        error_set(error, "client_cert and client_key must be a PEM certificate and its own "
                         "unencrypted key");
    else if (options->ciphers && !knows_ciphers(options->ciphers))
        error_set(error, "ciphers: OpenSSL does not know \"%s\"; `openssl ciphers` lists its names",
                  options->ciphers);
    else
        return self;
    tls_destroy(&self);
    return NULL;
}

void tls_destroy(tls_t **self)
{
    tls_t *tls = g_steal_pointer(self);
    if (!tls)
        return;
    for (size_t i = 0; i < tls->options->identity_count; i++) {
        X509_free(tls->identities[i].certificate);
        sk_X509_pop_free(tls->identities[i].chain, X509_free);
        EVP_PKEY_free(tls->identities[i].key);
    }
    g_free(tls->identities);
    SSL_CTX_free(tls->context);
    g_free(tls);
}

void tls_warm_up(tls_t *self)
{
    if (self->context)
        return;
    self->context = SSL_CTX_new(TLS_client_method());
    set_protocols(self->context, self->options);
    SSL_CTX_set_mode(self->context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_post_handshake_auth(self->context, self->identities != NULL);
    if (!self->options->insecure) {
        SSL_CTX_set_verify(self->context, SSL_VERIFY_PEER, NULL);
        SSL_CTX_set1_cert_store(self->context, trusted(self));
    }
}

static bool expect_host(SSL *ssl, const char *host)
{
    if (g_hostname_is_ip_address(host))
        return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host);
    g_autofree char *name = g_strndup(host, strlen(host) - g_str_has_suffix(host, "."));
    return SSL_set_tlsext_host_name(ssl, name) && SSL_set1_host(ssl, name);
}

SSL *tls_open(tls_t *self, const origin_t *origin, uint32_t identity)
{
    tls_warm_up(self);
    const identity_t *own = self->identities ? &self->identities[identity] : NULL;
    SSL *ssl = SSL_new(self->context);
    if (ssl && expect_host(ssl, origin->host) &&
        (!own || SSL_use_cert_and_key(ssl, own->certificate, own->key, own->chain, 1)))
        return ssl;
    SSL_free(ssl);
    return NULL;
}

bool tls_adopt(tls_t *self, SSL_CTX *context, uint32_t identity)
{
    const identity_t *own = self->identities ? &self->identities[identity] : NULL;
    SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
    return set_protocols(context, self->options) &&
           (self->options->insecure || SSL_CTX_set1_verify_cert_store(context, trusted(self))) &&
           (!own || SSL_CTX_use_cert_and_key(context, own->certificate, own->key, own->chain, 1));
}

static const char *describe(const char *what, const char *why)
{
    g_autofree char *message = g_strconcat(what, why ? ": " : NULL, why, NULL);
    return g_intern_string(message);
}

const char *tls_describe_certificate(long result, bool of_proxy)
{
    bool other_host = result == X509_V_ERR_IP_ADDRESS_MISMATCH;
    return describe(
        of_proxy ? "proxy certificate not accepted" : "certificate not accepted",
        X509_verify_cert_error_string(other_host ? X509_V_ERR_HOSTNAME_MISMATCH : result));
}

const char *tls_describe_failure(const SSL *ssl)
{
    unsigned long error = ERR_peek_last_error();
    ERR_clear_error();
    if (ssl && ERR_GET_REASON(error) == SSL_R_CERTIFICATE_VERIFY_FAILED)
        return tls_describe_certificate(SSL_get_verify_result(ssl), false);
    return describe("TLS failed", error ? ERR_reason_error_string(error) : "connection closed");
}
