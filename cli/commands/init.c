#include <errno.h>
#include <stdio.h>

#include "cli/command.h"
#include "common/base/embed.h"
#include "common/base/text.h"

EMBED(starter_scenario, "cli/commands/starter.lua");
EMBED(editor_annotations, "worker/script/api/annotations.lua");

static const struct {
    const char *name, *content, *purpose;
} files[] = {
    {"scenario.lua", starter_scenario, "a first scenario"},
    {".throng/throng.lua", editor_annotations, "the Lua API, for completion in editors"},
    {".luarc.json",
     "{\n"
     "  \"runtime.version\": \"LuaJIT\",\n"
     "  \"workspace.library\": [\".throng\"]\n"
     "}\n",
     "points the Lua language server at it"},
};

/* On failure errno says why, and is EEXIST if something is there already. */
static bool create_file(const char *path, const char *content)
{
    FILE *file = fopen(path, "wx");
    if (!file)
        return false;
    bool written = fputs(content, file) >= 0;
    if (fclose(file) == 0 && written)
        return true;
    int cause = errno;
    remove(path);
    errno = cause;
    return false;
}

static bool write_file(const char *directory, size_t index, GError **error)
{
    g_autofree char *path = g_build_filename(directory, files[index].name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *shown = text_printable(view_of(path));
    if (g_mkdir_with_parents(parent, 0777) != 0)
        return error_set(error, "cannot make the directory %s: %s", parent, g_strerror(errno));
    if (create_file(path, files[index].content))
        printf("Wrote %s: %s\n", shown, files[index].purpose);
    else if (errno == EEXIST)
        printf("Kept %s, which already exists\n", shown);
    else
        return error_set(error, "cannot write %s: %s", path, g_strerror(errno));
    return true;
}

static int run(const invocation_t *invocation, GError **error)
{
    const char *directory = invocation->argument_count ? invocation->arguments[0] : "";
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (!write_file(directory, i, error))
            return EXIT_USAGE;
    }
    printf("\nTo try it on the demo shop%s:\n"
           "  throng demo --serve 127.0.0.1:8080 &\n"
           "  throng run scenario.lua -H http://127.0.0.1:8080 -u 20 -t 30s\n",
           *directory ? ", from that directory" : "");
    return EXIT_PASS;
}

const command_t command_init = {
    .name = "init",
    .usage = "[DIR]",
    .summary = "Write a first scenario",
    .description = "Writes scenario.lua into DIR or the current directory, with the annotations "
                   "that let an editor complete and check the Lua API. It never overwrites a file.",
    .examples = "throng init load-tests",
    .max_arguments = 1,
    .run = run,
};
