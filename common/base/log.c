#include "common/base/log.h"

#include <stdio.h>
#include <time.h>

#include "common/base/text.h"

static void (*current_sink)(const char *line, void *context);
static void *sink_context;

static void emit(const char *prefix, const char *printable)
{
    time_t now = time(NULL);
    struct tm local;
    localtime_r(&now, &local);
    g_autofree char *line = g_strdup_printf("%02d:%02d:%02d %s%s\n", local.tm_hour, local.tm_min,
                                            local.tm_sec, prefix, printable);
    if (current_sink)
        current_sink(line, sink_context);
    else
        fputs(line, stderr);
}

static void G_GNUC_PRINTF(2, 0) write_line(const char *level, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_printable(view_of(message));
    emit(level, printable);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("warning: ", format, arguments);
    va_end(arguments);
}

void log_link(const char *prefix, const char *url)
{
    g_autofree char *escaped = text_escaped(view_of(url));
    emit(prefix, escaped);
}

void log_redirect(void (*sink)(const char *line, void *context), void *context)
{
    current_sink = sink;
    sink_context = context;
}
