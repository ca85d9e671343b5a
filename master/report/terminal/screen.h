/* Styled text for a terminal, or the same without style for anything else. Whatever is added stays
 * text: control characters in it are escaped. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_BAD,
    STYLE_WARN,
    STYLE_ACCENT
} style_t;

typedef struct {
    GString *text;
    bool is_terminal, has_colour;
    int width, height;
    bool clips; /* a long line is cut at the width; otherwise it is broken between words */
    int indent; /* of the lines into which the current one is broken */
    int column, lines;
} screen_t;

/* Fits it to `out`, and honours NO_COLOR and TERM=dumb. */
void screen_init(screen_t *self, FILE *out);
void screen_clear(screen_t *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(screen_t, screen_clear)

void screen_add(screen_t *self, style_t style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void screen_repeat(screen_t *self, style_t style, const char *glyph, int count);
void screen_end_line(screen_t *self);

/* Pads printable text to `width` columns, or leaves out its middle. */
void screen_add_fitted(screen_t *self, style_t style, const char *text, int width, bool to_right);

/* The first on a terminal, else the second, which is ASCII. */
static inline const char *screen_pick(const screen_t *self, const char *fancy, const char *plain)
{
    return self->is_terminal ? fancy : plain;
}

/* The columns that printable text takes. */
int screen_measure(const char *text);
