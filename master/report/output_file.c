#include "master/report/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/io/console.h"

enum { NEW_FILE_MODE = 0666, PERMISSIONS = 0777 };

static bool refuse(const char *path, int cause, GError **error)
{
    return error_set(error, "cannot write %s: %s", path, g_strerror(cause));
}

/* Standard output or error if the path leads to the same file, else -1. */
static int standard_stream_at(const char *path)
{
    struct stat named, stream;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (stat(path, &named) == 0 && fstat(fd, &stream) == 0 && named.st_dev == stream.st_dev &&
            named.st_ino == stream.st_ino)
            return fd;
    return -1;
}

/* The file that a rename may replace, or NULL if the path has to be written through. */
static char *replaceable_file(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return g_strdup(path);
    bool names_descriptor = g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/proc/");
    if (names_descriptor || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        standard_stream_at(path) >= 0)
        return NULL;
    g_autofree char *file = realpath(path, NULL);
    g_autofree char *folder = g_path_get_dirname(file ? file : path);
    return access(folder, W_OK) == 0 ? g_steal_pointer(&file) : NULL;
}

bool output_file_is_replaceable(const char *path)
{
    g_autofree char *file = replaceable_file(path);
    return file != NULL;
}

static int create_beside(const char *file, int mode, char **temporary)
{
    g_autofree char *folder = g_path_get_dirname(file);
    *temporary = g_build_filename(folder, ".throng-XXXXXX", NULL);
    return g_mkstemp_full(*temporary, O_WRONLY | O_CLOEXEC, mode);
}

/* Where a path that does not exist would be created: for a dangling link, at its target. */
static char *place_to_create(const char *path)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    if (!target || g_path_is_absolute(target))
        return g_strdup(target ? target : path);
    return g_build_filename(folder, target, NULL);
}

bool output_file_check(const char *path, GError **error)
{
    if (!*path)
        return error_set(error, "the name of an output file is empty");
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return refuse(path, EISDIR, error);
    if (access(path, W_OK) == 0 || standard_stream_at(path) >= 0)
        return true;
    if (errno != ENOENT)
        return refuse(path, errno, error);
    g_autofree char *file = place_to_create(path), *temporary = NULL;
    int fd = create_beside(file, NEW_FILE_MODE, &temporary);
    if (fd < 0)
        return refuse(path, errno, error);
    close(fd);
    unlink(temporary);
    return true;
}

int output_file_open(const char *path)
{
    /* Opening a redirected stream afresh would write over what it has already been given. */
    int stream = standard_stream_at(path);
    if (stream < 0)
        return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, NEW_FILE_MODE);
    console_flush(stream == STDOUT_FILENO ? stdout : stderr);
    return fcntl(stream, F_DUPFD_CLOEXEC, 0);
}

/* Returns 0 or the cause of the failure. */
static int write_and_close(int fd, view_t content, bool durably)
{
    int cause = 0;
    for (size_t done = 0; done < content.length && cause == 0;) {
        ssize_t written = write(fd, content.data + done, content.length - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            cause = errno;
    }
    if (cause == 0 && durably && fsync(fd) != 0)
        cause = errno;
    return close(fd) != 0 && cause == 0 ? errno : cause;
}

static int replace(const char *file, view_t content)
{
    struct stat old;
    bool exists = stat(file, &old) == 0;
    g_autofree char *temporary = NULL;
    int fd =
        create_beside(file, exists ? (int)old.st_mode & PERMISSIONS : NEW_FILE_MODE, &temporary);
    if (fd < 0)
        return errno;
    int cause = write_and_close(fd, content, exists);
    if (cause == 0 && rename(temporary, file) != 0)
        cause = errno;
    if (cause != 0)
        unlink(temporary);
    return cause;
}

bool output_file_write(const char *path, view_t content, GError **error)
{
    g_autofree char *file = replaceable_file(path);
    int fd = file ? -1 : output_file_open(path);
    if (!file && fd < 0)
        return refuse(path, errno, error);
    int cause = file ? replace(file, content) : write_and_close(fd, content, false);
    return cause == 0 || refuse(path, cause, error);
}

bool output_file_is_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
