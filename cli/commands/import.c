#include "cli/import/import.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/import/grpc/grpc.h"
#include "common/base/text.h"

enum { STATUS_INCOMPLETE = 1, STATUS_REFUSED = 2 };

typedef struct {
    char *output, *host;
    bool force, static_assets, third_party;
    reflection_options_t server;
} import_command_options_t;

static const option_t options[] = {
    {.name = "output",
     .letter = 'o',
     .kind = OPTION_FILE,
     .offset = offsetof(import_command_options_t, output),
     .value_name = "FILE",
     .help = "Write the scenario here, not to standard output."},
    {.name = "force",
     .kind = OPTION_FLAG,
     .offset = offsetof(import_command_options_t, force),
     .help = "Replace the output file if it exists."},
    {.name = "host",
     .letter = 'H',
     .kind = OPTION_TEXT,
     .offset = offsetof(import_command_options_t, host),
     .value_name = "URL",
     .help = "Send the requests for the main host here instead."},
    {.name = "static-assets",
     .kind = OPTION_FLAG,
     .offset = offsetof(import_command_options_t, static_assets),
     .help = "Keep a recording's scripts, styles, images, fonts and media."},
    {.name = "third-party",
     .kind = OPTION_FLAG,
     .offset = offsetof(import_command_options_t, third_party),
     .help = "Keep a recording's requests to other sites, and accept a plan's other hosts."},
    {.name = "ca-file",
     .kind = OPTION_FILE,
     .offset = offsetof(import_command_options_t, server.ca_file),
     .value_name = "FILE",
     .help = "Trust the authorities in this file for a grpcs:// server."},
    {.name = "insecure",
     .kind = OPTION_FLAG,
     .offset = offsetof(import_command_options_t, server.insecure),
     .help = "Accept any certificate from a grpcs:// server."},
    {.name = "timeout",
     .kind = OPTION_DURATION,
     .offset = offsetof(import_command_options_t, server.timeout),
     .value_name = "TIME",
     .fallback = "20s",
     .min = 0.001,
     .help = "Give a gRPC server this long to describe itself."},
    {0},
};

static bool fail_on(const char *path, GError **error)
{
    return error_set(error, "%s: %s", path, g_strerror(errno));
}

static bool read_input(const char *path, GString *content, GError **error)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail_on(path, error);
    struct stat status;
    bool too_large = fstat(fileno(file), &status) == 0 && status.st_size > IMPORT_MAX_BYTES;
    char chunk[1 << 16];
    while (!too_large && !feof(file) && !ferror(file)) {
        g_string_append_len(content, chunk, (gssize)fread(chunk, 1, sizeof chunk, file));
        too_large = content->len > IMPORT_MAX_BYTES;
    }
    bool done = !ferror(file) || fail_on(path, error);
    (void)fclose(file);
    if (done && too_large)
        return error_set(error, "%s: too large: the limit is %d MB", path, IMPORT_MAX_BYTES >> 20);
    return done;
}

static bool check_host(const char *host, GError **error)
{
    settings_t *settings = settings_new();
    bool valid = !host || settings_set(settings, "host", host, error);
    settings_destroy(&settings);
    return valid;
}

static bool check_output(const char *path, bool force, const char *input, GError **error)
{
    struct stat output, source;
    if (!path || lstat(path, &output) != 0)
        return true;
    if (stat(input, &source) == 0 && source.st_dev == output.st_dev &&
        source.st_ino == output.st_ino)
        return error_set(error, "%s is the file to import; choose another output", path);
    if (!S_ISREG(output.st_mode))
        return error_set(error, "%s exists, and is not a plain file", path);
    return force || error_set(error, "%s exists; --force replaces it", path);
}

/* Standard output has a folder too, when the shell sends it to a file. */
static char *output_folder(const char *output)
{
    if (output)
        return g_path_get_dirname(output);
    g_autofree char *target = g_file_read_link("/proc/self/fd/1", NULL);
    return target && g_file_test(target, G_FILE_TEST_IS_REGULAR) ? g_path_get_dirname(target)
                                                                 : NULL;
}

static bool write_output(const char *output, const char *scenario, GError **error)
{
    if (output)
        return g_file_set_contents(output, scenario, -1, error);
    return (fputs(scenario, stdout) != EOF && fflush(stdout) == 0) ||
           fail_on("standard output", error);
}

static int report(const char *input, const import_result_t *result)
{
    g_autofree char *path = text_printable(view_of(input));
    for (guint i = 0; i < result->notes->len; i++)
        (void)fprintf(stderr, "%s: note: %s\n", path, (char *)result->notes->pdata[i]);
    for (guint i = 0; i < result->gaps->len; i++)
        (void)fprintf(stderr, "%s: not imported: %s\n", path, (char *)result->gaps->pdata[i]);
    if (result->gaps->len == 0)
        return 0;
    (void)fputs("The scenario is incomplete: what is missing is marked TODO in it.\n", stderr);
    return STATUS_INCOMPLETE;
}

static bool convert_file(const import_options_t *wanted, import_result_t *result, GError **error)
{
    g_autoptr(GString) content = g_string_new("");
    return read_input(wanted->path, content, error) &&
           import_convert((view_t){content->str, content->len}, wanted, result, error);
}

/* The descriptor set goes beside the scenario, and is named after it. */
static bool ask_server(const import_command_options_t *given, const import_options_t *wanted,
                       import_result_t *result, GError **error)
{
    g_autofree char *stem = g_path_get_basename(given->output ? given->output : "grpc");
    if (g_str_has_suffix(stem, ".lua"))
        *strrchr(stem, '.') = '\0';
    g_autofree char *name = g_strconcat(stem, ".pb", NULL);
    g_autofree char *path = g_build_filename(wanted->folder ? wanted->folder : ".", name, NULL);
    g_autoptr(GString) set = g_string_new("");
    if (!check_output(path, given->force, wanted->path, error) ||
        !grpc_import(wanted, &given->server, name, set, result, error))
        return false;
    if (!g_file_set_contents(path, set->str, (gssize)set->len, error)) {
        import_result_clear(result);
        return false;
    }
    g_ptr_array_add(result->notes, g_strdup_printf("its descriptors are in %s", path));
    return true;
}

static int run(const invocation_t *invocation, GError **error)
{
    const import_command_options_t *given = invocation->options;
    const char *path = invocation->arguments[0];
    g_autofree char *folder = output_folder(given->output);
    import_options_t wanted = {path, folder, given->host, given->static_assets, given->third_party};
    import_result_t result;
    if (!check_host(given->host, error) ||
        !check_output(given->output, given->force, path, error) ||
        !(strstr(path, "://") ? ask_server(given, &wanted, &result, error)
                              : convert_file(&wanted, &result, error)))
        return STATUS_REFUSED;
    bool written = write_output(given->output, result.scenario, error);
    int status = written ? report(path, &result) : STATUS_REFUSED;
    import_result_clear(&result);
    return status;
}

const command_t command_import = {
    .name = "import",
    .usage = "FILE|URL [OPTIONS]",
    .summary = "Make a scenario from a JMeter plan, a recording or a gRPC server",
    .description =
        "Reads a JMeter plan (.jmx) or a browser recording (.har) and writes a scenario that sends "
        "the same requests. Credentials in a recording become values to give with -e.\n\n"
        "Given grpc://HOST:PORT, or grpcs:// for TLS, it asks that server by reflection, and "
        "writes "
        "a scenario that calls each method. The server's descriptors go beside it, as NAME.pb for "
        "-o NAME.lua and otherwise as grpc.pb.\n\n"
        "Whatever cannot be carried over is listed, and marked in the scenario with TODO. The exit "
        "status is then 1. It is 2, and nothing is written, if the input cannot be read.",
    .examples = "throng import plan.jmx -o plan.lua\n"
                "throng import checkout.har -H http://127.0.0.1:8080 -o checkout.lua\n"
                "throng import grpc://127.0.0.1:50051 -o carts.lua",
    .min_arguments = 1,
    .max_arguments = 1,
    .options = options,
    .options_size = sizeof(import_command_options_t),
    .run = run,
};
