#include "cli/lab/bootstrap.h"

#include <sys/utsname.h>

#include "common/base/embed.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/base/version.h"

EMBED(bootstrap_script, "cli/lab/bootstrap.sh");

#define MARK "throng: "
#define LOGIN_LIMIT (20 * SECOND)
#define STEP_LIMIT MINUTE
#define PROGRESS_EVERY (5 * SECOND)

typedef struct {
    ssh_t *ssh;
    const char *host;
    const build_t *build;
    usec_t next_progress;
    int64_t to_copy, copied;
} dialogue_t;

static char *script_for(const build_t *build)
{
    GString *script = g_string_new(bootstrap_script);
    g_string_append(script, "each_file() {\n");
    for (size_t i = 0; i < bundle_count(build->files); i++) {
        const bundle_file_t *file = bundle_file(build->files, i);
        g_autofree char *name = g_shell_quote(file->name);
        g_autofree char *path = g_shell_quote(build->paths->pdata[i]);
        g_string_append_printf(script, "\"$1\" %zu %s %zu %s %s\n", i, name,
                               g_bytes_get_size(file->content), file->hash, path);
    }
    struct utsname system;
    uname(&system);
    g_autofree char *id = bundle_hash(build->files);
    g_string_append_printf(script, "}\nmain 'throng " THRONG_VERSION "' '%s %s' %.16s\n",
                           system.sysname, system.machine, id);
    return g_string_free(script, FALSE);
}

/* The words of the script's next line. Anything else is a login script's, or a shell's refusal. */
static char **next_words(ssh_t *ssh, GError **error)
{
    for (char *line; (line = ssh_read_line(ssh, error)); g_free(line)) {
        if (g_str_has_prefix(line, MARK) && line[strlen(MARK)]) {
            char **words = g_strsplit(line + strlen(MARK), " ", -1);
            g_free(line);
            return words;
        }
        ssh_remember(ssh, line);
    }
    return NULL;
}

static bool is_order(char **words, const char *verb, guint arguments)
{
    return g_str_equal(words[0], verb) && g_strv_length(words) == arguments + 1;
}

static guint64 number_in(const char *word)
{
    return g_ascii_strtoull(word, NULL, 10);
}

static bool send_chunk(dialogue_t *self, char **words, GError **error)
{
    guint64 index = number_in(words[1]), offset = number_in(words[2]), length = number_in(words[3]);
    size_t size = 0;
    const char *content = NULL;
    if (index < bundle_count(self->build->files))
        content = g_bytes_get_data(bundle_file(self->build->files, index)->content, &size);
    if (!content || offset > size || length > size - offset)
        return error_set(error, "it asks for a file that is no part of this build");
    if (clock_now() >= self->next_progress) {
        self->next_progress = clock_now() + PROGRESS_EVERY;
        log_info("%s: copied %s of %s", self->host, units_bytes(self->copied).text,
                 units_bytes(self->to_copy).text);
    }
    self->copied += (int64_t)length;
    return ssh_write(self->ssh, (view_t){content + offset, length}, error);
}

static void begin_copy(dialogue_t *self, int64_t bytes)
{
    self->to_copy = bytes;
    self->next_progress = clock_now() + PROGRESS_EVERY;
    if (bytes > 0)
        log_info("%s: copying Throng (%s)", self->host, units_bytes(bytes).text);
}

bool bootstrap_run(ssh_t *ssh, const char *host, const build_t *build, bootstrap_t *outcome,
                   GError **error)
{
    dialogue_t self = {.ssh = ssh, .host = host, .build = build};
    g_autofree char *script = script_for(build);
    ssh_allow(ssh, LOGIN_LIMIT);
    if (!ssh_write(ssh, view_of(script), error))
        return false;
    while (true) {
        g_auto(GStrv) words = next_words(ssh, error);
        if (!words)
            return false;
        ssh_allow(ssh, STEP_LIMIT);
        if (is_order(words, "hello", 0)) {
            ssh_logged_in(ssh);
        } else if (is_order(words, "using", 1)) {
            g_strlcpy(outcome->source, words[1], sizeof outcome->source);
        } else if (is_order(words, "copying", 1)) {
            begin_copy(&self, (int64_t)number_in(words[1]));
        } else if (is_order(words, "send", 3) && !send_chunk(&self, words, error)) {
            return false;
        } else if (is_order(words, "relay", 1)) {
            outcome->cores = (int)CLAMP(number_in(words[1]), 1, G_MAXINT16);
            return true;
        }
    }
}
