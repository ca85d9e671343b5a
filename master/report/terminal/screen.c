#include "master/report/terminal/screen.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/text.h"

enum { USUAL_WIDTH = 80, USUAL_HEIGHT = 24, UNLIMITED = 100000 };

void screen_init(screen_t *self, FILE *out)
{
    const char *no_colour = g_getenv("NO_COLOR");
    *self = (screen_t){.text = g_string_new(NULL), .width = UNLIMITED, .height = UNLIMITED};
    self->is_terminal = isatty(fileno(out)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    if (!self->is_terminal)
        return;
    struct winsize size = {0};
    ioctl(fileno(out), TIOCGWINSZ, &size);
    self->has_colour = !no_colour || !*no_colour;
    self->width = size.ws_col > 0 ? size.ws_col : USUAL_WIDTH;
    self->height = size.ws_row > 0 ? size.ws_row : USUAL_HEIGHT;
}

void screen_clear(screen_t *self)
{
    g_string_free(g_steal_pointer(&self->text), TRUE);
}

static int width_at(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

int screen_measure(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += width_at(text);
    return width;
}

/* The end of as much of the text as fits in `room` columns. */
static const char *end_of_fit(const char *text, int room)
{
    for (; *text && width_at(text) <= room; text = g_utf8_next_char(text))
        room -= width_at(text);
    return text;
}

static void put(screen_t *self, style_t style, const char *text, const char *end)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",   [STYLE_DIM] = "2",   [STYLE_GOOD] = "1;32",
        [STYLE_BAD] = "1;31", [STYLE_WARN] = "33", [STYLE_ACCENT] = "36"};
    bool styled = self->has_colour && style != STYLE_PLAIN && end > text;
    if (styled)
        g_string_append_printf(self->text, "\033[%sm", codes[style]);
    g_string_append_len(self->text, text, end - text);
    if (styled)
        g_string_append(self->text, "\033[m");
    for (; text < end; text = g_utf8_next_char(text))
        self->column += width_at(text);
}

static void break_line(screen_t *self)
{
    while (self->text->len > 0 && self->text->str[self->text->len - 1] == ' ')
        g_string_truncate(self->text, self->text->len - 1);
    g_string_append_c(self->text, '\n');
    self->column = 0;
    self->lines++;
}

static void put_wrapped(screen_t *self, style_t style, const char *text)
{
    for (const char *end; *(end = end_of_fit(text, self->width - self->column));) {
        const char *space = memrchr(text, ' ', (size_t)(end + 1 - text));
        if (!space && self->column <= self->indent)
            break;
        put(self, style, text, space ? space : text);
        text = space ? space + 1 : text;
        break_line(self);
        g_string_append_printf(self->text, "%*s", self->indent, "");
        self->column = self->indent;
    }
    put(self, style, text, text + strlen(text));
}

static void put_clipped(screen_t *self, style_t style, const char *text)
{
    /* The last column stays free, since terminals differ on when filling it wraps. */
    int room = self->width - 1 - self->column;
    if (screen_measure(text) <= room) {
        put(self, style, text, text + strlen(text));
    } else if (room > 0) {
        g_autofree char *cut =
            g_strdup_printf("%.*s…", (int)(end_of_fit(text, room - 1) - text), text);
        put(self, style, cut, cut + strlen(cut));
        self->column = self->width;
    }
}

void screen_add(screen_t *self, style_t style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(view_of(text));
    if (self->clips)
        put_clipped(self, style, printable);
    else
        put_wrapped(self, style, printable);
}

void screen_repeat(screen_t *self, style_t style, const char *glyph, int count)
{
    g_autoptr(GString) run = g_string_new(NULL);
    for (int i = MIN(count, self->width - 1 - self->column); i > 0; i--)
        g_string_append(run, glyph);
    put(self, style, run->str, run->str + run->len);
}

void screen_end_line(screen_t *self)
{
    break_line(self);
    self->indent = 0;
}

static char *shorten(const char *text, int width)
{
    const char *head_end = end_of_fit(text, width * 2 / 3);
    const char *tail = text + strlen(text);
    for (int room = width - 1 - width * 2 / 3; (room -= width_at(g_utf8_prev_char(tail))) >= 0;)
        tail = g_utf8_prev_char(tail);
    return g_strdup_printf("%.*s…%s", (int)(head_end - text), text, tail);
}

void screen_add_fitted(screen_t *self, style_t style, const char *text, int width, bool to_right)
{
    g_autofree char *shown = screen_measure(text) > width ? shorten(text, width) : g_strdup(text);
    int padding = width - screen_measure(shown);
    screen_repeat(self, STYLE_PLAIN, " ", to_right ? padding : 0);
    screen_add(self, style, "%s", shown);
    screen_repeat(self, STYLE_PLAIN, " ", to_right ? 0 : padding);
}
