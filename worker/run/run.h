/* One worker's part in one run: the loaded scenario, a hatchery for each group, and the reports. */
#pragma once

#include "common/plan/bundle.h"
#include "worker/control/threads.h"

typedef struct shift shift_t;

typedef struct {
    loop_t *loop;
    const char *worker_id;
    const contact_t *contact;
    int64_t run, member;
    message_sink_t reports;
    void (*drained)(void *context); /* after shift_drain, from the loop; it may end the shift */
    void *context;
} shift_config_t;

/* Takes over the bundle, even if it fails. */
shift_t *shift_new(const shift_config_t *config, const message_prepare_t *order, bundle_t *bundle,
                   GError **error);

/* Cuts off the users that are left, sends the last reports and frees the shift. Returns what was
 * written to throng.shared and not yet reported, which the caller frees; or NULL. */
char *shift_end(shift_t **self);

/* Orders that do not fit the plan or the moment are ignored. */
void shift_obey(shift_t *self, const message_t *order);

bool shift_has_begun(const shift_t *self);

/* Stops every user gracefully and starts no more. */
void shift_drain(shift_t *self);
