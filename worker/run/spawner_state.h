/* How far a spawner is towards its end. Two things must happen, in either order: the group ends
 * here, by this worker's clock; and the master orders the stop, which the worker then answers.
 *
 *   RUNNING  <-------->  ENDING
 *      |                   |
 *      v                   v
 *   STOP_ORDERED  --->  STOPPING  --->  STOPPED
 */
#pragma once

#include <stdbool.h>

typedef enum {
    SPAWNER_RUNNING,
    SPAWNER_STOP_ORDERED, /* it still serves what is due before the planned end */
    SPAWNER_ENDING,       /* it starts no users, unless word comes of a later end */
    SPAWNER_STOPPING,     /* it is waiting for the last users to end */
    SPAWNER_STOPPED,      /* and has reported that they have */
} spawner_state_t;

/* Who sets the time of the end. It only ever moves down this list. */
typedef enum {
    END_BY_MASTER,
    END_BY_SCRIPT,  /* a user has asked for the test to stop */
    END_BY_LEAVING, /* the worker is leaving, and gives each seat back as its user ends */
} spawner_end_t;

static inline bool spawner_state_is_ending(spawner_state_t state)
{
    return state >= SPAWNER_ENDING;
}

static inline spawner_state_t spawner_state_after_end(spawner_state_t state)
{
    if (state == SPAWNER_RUNNING)
        return SPAWNER_ENDING;
    return state == SPAWNER_STOP_ORDERED ? SPAWNER_STOPPING : state;
}

static inline spawner_state_t spawner_state_after_stop_order(spawner_state_t state)
{
    if (state == SPAWNER_RUNNING)
        return SPAWNER_STOP_ORDERED;
    return state == SPAWNER_ENDING ? SPAWNER_STOPPING : state;
}
