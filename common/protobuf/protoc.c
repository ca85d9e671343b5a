#include "common/protobuf/protoc.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/text.h"
#include "common/base/units.h"

enum { MAX_LINES = 10, MAX_ERROR_BYTES = 100000 };

static void add_import_path(GStrvBuilder *arguments, const char *path)
{
    g_autofree char *option = g_strconcat("--proto_path=", path, NULL);
    g_strv_builder_add(arguments, option);
}

static char **arguments_for(const char *path, char *const *import_paths)
{
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, "protoc", "--include_imports",
                            "--descriptor_set_out=/dev/stdout", NULL);
    for (; import_paths && *import_paths; import_paths++)
        add_import_path(arguments, *import_paths);
    g_autofree char *folder = g_path_get_dirname(path);
    add_import_path(arguments, ".");
    add_import_path(arguments, folder);
    /* protoc would take these for an option, and for a file of options. */
    g_autofree char *file = g_strconcat(*path == '-' || *path == '@' ? "./" : "", path, NULL);
    g_strv_builder_add(arguments, file);
    return g_strv_builder_end(arguments);
}

/* The timer outlasts the exec, and its signal ends protoc. */
static void prepare_child(void *time_limit)
{
    usec_t limit = *(usec_t *)time_limit;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {limit / SECOND, limit % SECOND}}, NULL);
}

static GBytes *read_all(int descriptor, GError **error)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, FALSE, error);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

static bool report_errors(const char *path, int descriptor, GError **error)
{
    g_autofree char *text = g_malloc0(MAX_ERROR_BYTES + 1);
    if (pread(descriptor, text, MAX_ERROR_BYTES, 0) <= 0)
        return error_set(error, "protoc failed on %s, and did not say why", path);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
    g_autoptr(GString) shown = g_string_new(NULL);
    for (size_t i = 0, count = 0; lines[i] && count < MAX_LINES; i++) {
        if (!*lines[i] || strstr(lines[i], "warning: ") || strstr(lines[i], " WARNING "))
            continue;
        g_autofree char *line = text_printable(view_of(lines[i]));
        g_string_append_printf(shown, "\n  %s", line);
        if (g_str_has_prefix(line, "google/protobuf/") && strstr(line, "not found"))
            g_string_append(shown, " (On Debian, libprotobuf-dev has it.)");
        count++;
    }
    return error_set(error, "protoc cannot compile %s:%s", path, shown->str);
}

static bool report_not_started(const char *path, const GError *cause, GError **error)
{
    if (!g_error_matches(cause, G_SPAWN_ERROR, G_SPAWN_ERROR_NOENT))
        return error_set(error, "cannot run protoc for %s: %s", path, cause->message);
    return error_set(error,
                     "compiling %s needs protoc, which is not on the PATH. Install it (on Debian: "
                     "apt install protobuf-compiler libprotobuf-dev), or give a descriptor set",
                     path);
}

static bool run(const char *directory, const char *path, char **arguments, usec_t time_limit,
                int output, int errors, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GPid child;
    if (!g_spawn_async_with_fds(directory, arguments, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child,
                                &time_limit, &child, -1, output, errors, &cause))
        return report_not_started(path, cause, error);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return error_set(error, "cannot wait for protoc: %s", g_strerror(errno));
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return error_set(error, "protoc did not finish %s within %s; give a descriptor set instead",
                         path, units_duration(time_limit).text);
    return status == 0 || report_errors(path, errors, error);
}

GBytes *protoc_compile(const char *directory, const char *path, char *const *import_paths,
                       usec_t time_limit, GError **error)
{
    g_auto(GStrv) arguments = arguments_for(path, import_paths);
    /* Unlike pipes, these need no one to read them while protoc runs. */
    int output = memfd_create("descriptors", MFD_CLOEXEC);
    int errors = memfd_create("errors", MFD_CLOEXEC);
    GBytes *set = NULL;
    if (output < 0 || errors < 0)
        error_set(error, "cannot run protoc for %s: %s", path, g_strerror(errno));
    else if (run(directory, path, arguments, time_limit, output, errors, error))
        set = read_all(output, error);
    close(output);
    close(errors);
    return set;
}
