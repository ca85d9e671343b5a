#include "common/io/console.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/io/signals.h"
#include "common/io/spool.h"

/* Past this, log lines are counted and left out. */
enum { MAX_LOG_BACKLOG = 4 << 20 };

#define CHECK_EVERY (50 * MILLISECOND)

static struct {
    GMutex lock;
    spool_t *out, *errors; /* one and the same if they lead to one place, to keep the order */
    int64_t left_out;
    char *frame; /* NULL if there is none */
} console;

static spool_t *spool_of(const FILE *stream)
{
    return stream == stdout ? console.out : stream == stderr ? console.errors : NULL;
}

static void put(FILE *stream, const char *text)
{
    if (spool_of(stream)) {
        spool_write(spool_of(stream), view_of(text));
    } else {
        fputs(text, stream);
        fflush(stream);
    }
}

/* Returns to the top of the frame, and writes over it. Clearing each line only as it is rewritten
 * avoids flicker. */
static void overwrite_frame(FILE *stream, const char *above, const char *frame)
{
    int lines = 0;
    for (const char *end = console.frame; end && (end = strchr(end, '\n')); end++)
        lines++;
    g_autoptr(GString) rewritten = g_string_new(frame);
    g_string_replace(rewritten, "\n", "\033[K\n", 0);
    g_autofree char *up = lines > 0 ? g_strdup_printf("\r\033[%dA", lines) : g_strdup("");
    g_autofree char *text =
        g_strconcat(up, *above ? "\033[J" : "", above, rewritten->str, "\033[J", NULL);
    put(stream, text);
}

static void print(FILE *stream, const char *text)
{
    if (console.frame && spool_of(stream) == console.out)
        overwrite_frame(stream, text, console.frame);
    else
        put(stream, text);
}

void console_print(FILE *stream, const char *text)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console.lock);
    print(stream, text);
}

void console_draw(FILE *stream, const char *frame)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console.lock);
    overwrite_frame(stream, "", frame);
    g_free(console.frame);
    console.frame = *frame ? g_strdup(frame) : NULL;
}

static void mention_left_out(void)
{
    if (console.left_out == 0)
        return;
    g_autofree char *note =
        g_strdup_printf("(%s log line%s left out, while standard error was not read)\n",
                        units_count(console.left_out).text, text_plural(console.left_out));
    console.left_out = 0;
    print(stderr, note);
}

static void take_log_line(const char *line, void *unused)
{
    (void)unused;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console.lock);
    if (console.errors && spool_backlog(console.errors) > MAX_LOG_BACKLOG) {
        console.left_out++;
        return;
    }
    mention_left_out();
    print(stderr, line);
}

static int open_standard(const char *name)
{
    return fcntl(g_str_equal(name, "stdout") ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
}

void console_start(void)
{
    struct stat out, errors;
    bool same = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
                out.st_dev == errors.st_dev && out.st_ino == errors.st_ino;
    fflush(stdout);
    console.out = spool_new(open_standard, "stdout");
    console.errors = same ? console.out : spool_new(open_standard, "stderr");
    log_redirect(take_log_line, NULL);
}

static bool drain(spool_t *spool, usec_t patience)
{
    while (!spool_wait(spool, CHECK_EVERY)) {
        if (spool_stalled_for(spool) > patience || signals_are_pending())
            return false;
    }
    return true;
}

void console_stop(usec_t patience)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console.lock);
    if (!console.out)
        return;
    mention_left_out();
    bool drained = drain(console.errors, patience);
    if (!drain(console.out, patience) || !drained)
        return;
    if (console.errors != console.out)
        spool_destroy(&console.errors);
    spool_destroy(&console.out);
    console.errors = NULL;
}

void console_flush(FILE *stream)
{
    if (spool_of(stream))
        spool_wait(spool_of(stream), NEVER);
    else
        fflush(stream);
}

bool console_is_behind(FILE *stream)
{
    return spool_of(stream) && spool_backlog(spool_of(stream)) > 0;
}
