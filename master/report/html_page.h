/* A page with its styles and scripts inside it, under a policy that lets nothing else load or run.
 */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *title; /* text */
    const char *body;  /* HTML */
    const char *style; /* added to the shared one; may be NULL */

    /* JavaScript modules, NULL-terminated, each after those that it imports. They are joined into
     * one, so their top-level names must differ. NULL for a page without scripts. */
    const char *const *modules;

    bool draws_results; /* puts the modules of master/ui/shared/ before them */
    bool online;        /* may talk to the server that it came from */
} html_page_t;

/* The caller frees it. */
char *html_page_render(const html_page_t *page);
