/* A master's status, as people read it. */
#pragma once

#include <jansson.h>
#include <stdint.h>

const char *ctl_status_state(const json_t *status);

/* The workers that are not lost. */
int64_t ctl_status_workers(const json_t *status);

/* "running shop.lua: 10 users on 3 workers" */
void ctl_status_print_line(const json_t *status);

/* That line, then the classes and a table of the workers. */
void ctl_status_print(const json_t *status);
void ctl_status_print_each_worker(const json_t *status);
