#include "proto/transport/token.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <openssl/rand.h>
#include <unistd.h>

enum { RANDOM_BYTES = 24, MAX_FILE_LENGTH = 4096 };

static char *to_hex(const guint8 *bytes, size_t length)
{
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < length; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, FALSE);
}

char *token_generate(void)
{
    guint8 bytes[RANDOM_BYTES];
    if (RAND_bytes(bytes, sizeof bytes) != 1)
        g_error("the system has no random numbers");
    return to_hex(bytes, sizeof bytes);
}

/* Linking never replaces a file, so processes that start together end up with the same token. */
static bool create_unless_present(const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return true;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *draft = g_strdup_printf("%s.%08x", path, g_random_int());
    g_autofree char *token = token_generate();
    g_autofree char *line = g_strconcat(token, "\n", NULL);
    bool made =
        g_mkdir_with_parents(folder, 0700) == 0 &&
        g_file_set_contents_full(draft, line, -1, G_FILE_SET_CONTENTS_DURABLE, 0600, NULL) &&
        (link(draft, path) == 0 || errno == EEXIST);
    if (!made)
        error_set(error, "cannot create the token file %s: %s; set THRONG_TOKEN or --token-file",
                  path, g_strerror(errno));
    g_unlink(draft);
    return made;
}

static char *accept_token(const char *text, const char *source, GError **error)
{
    char *token = g_strstrip(g_strdup(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text));
    if (strlen(token) >= TOKEN_MIN_LENGTH)
        return token;
    error_set(error, "the token in %s is shorter than %d characters", source, TOKEN_MIN_LENGTH);
    g_free(token);
    return NULL;
}

static char *read_token(const char *path, GError **error)
{
    char text[MAX_FILE_LENGTH + 1] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? -1 : read(fd, text, MAX_FILE_LENGTH);
    if (length < 0)
        error_set(error, "cannot read the token file %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return length < 0 ? NULL : accept_token(text, path, error);
}

char *token_load(const char *file, GError **error)
{
    const char *from_environment = g_getenv("THRONG_TOKEN");
    if (from_environment && *from_environment)
        return accept_token(from_environment, "THRONG_TOKEN", error);
    if (file)
        return read_token(file, error);
    g_autofree char *path = g_build_filename(g_get_user_config_dir(), "throng", "token", NULL);
    return create_unless_present(path, error) ? read_token(path, error) : NULL;
}

void token_derive(const char *token, const char *purpose, guint8 key[TOKEN_KEY_BYTES])
{
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, (const guchar *)token, strlen(token));
    g_hmac_update(hmac, (const guchar *)purpose, -1);
    gsize length = TOKEN_KEY_BYTES;
    g_hmac_get_digest(hmac, key, &length);
}

char *token_for_web(const char *token)
{
    guint8 key[TOKEN_KEY_BYTES];
    token_derive(token, "throng web", key);
    return to_hex(key, sizeof key / 2);
}
