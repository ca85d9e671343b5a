/* The parts of the manual that belong to no one command. */
#pragma once

typedef struct {
    const char *term, *meaning;
} topic_entry_t;

typedef struct {
    const char *title, *introduction, *term_heading;
    const topic_entry_t *entries; /* up to one whose term is NULL */
} topic_t;

/* Up to one whose title is NULL. */
extern const topic_t manual_topics[];
