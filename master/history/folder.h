/* The runs on disk, in the layout that docs/history.md gives. Every call may wait for the disk. */
#pragma once

#include <jansson.h>

#include "common/base/error.h"

/* Makes the directory if need be, and checks that it can be written. */
bool history_folder_open(const char *directory, GError **error);

/* Makes a run's folder, and returns 0 or errno. Of several masters, all but one get EEXIST. */
int history_folder_claim(const char *directory, int64_t id);

/* Removes a run's folder only if it is empty, and returns whether it did. */
bool history_folder_release(const char *directory, int64_t id);

/* A failure, or a crash, leaves the summary that was there. */
bool history_folder_write(const char *directory, int64_t id, const GString *summary,
                          const json_t *entry, GError **error);

json_t *history_folder_read(const char *directory, int64_t id, GError **error);

/* Appends an entry for each run, and to `problems` a sentence for each that cannot be read. */
void history_folder_list(const char *directory, GPtrArray *entries, json_t *problems);

/* An id is a number as it is printed, so it can never name another file. */
bool history_parse_id(const char *text, int64_t *id, GError **error);
