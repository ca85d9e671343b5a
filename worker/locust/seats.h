/* Turns the numbers of users that Locust asks for into seats for the load thread. */
#pragma once

#include "common/plan/plan.h"
#include "proto/message.h"

/* This worker is number `index`, from 0, of the `count` that Locust was told to expect. Workers
 * know nothing else of one another, so ids and rows are shared out by these two alone. */
typedef struct {
    int64_t index, count;
} locust_place_t;

typedef struct locust_seats locust_seats_t;

/* For the plan's only group. The plan must outlive the seats. */
locust_seats_t *locust_seats_new(const plan_t *plan, locust_place_t place, message_sink_t orders);
void locust_seats_destroy(locust_seats_t **self);

/* Takes a table like that of locust_spawn_t. Classes that the scenario also has get their numbers,
 * and the rest is shared by weight among those that Locust did not name. Fails if a `per_user`
 * file has too few rows; as many users as have a row are then still seated. */
bool locust_seats_want(locust_seats_t *self, GHashTable *users, GError **error);

/* Sends the orders that bring the seats to what is wanted. */
void locust_seats_arrange(locust_seats_t *self);

/* Takes in the load thread's message_user_row_t, which may free seats for another arrangement. */
void locust_seats_note(locust_seats_t *self, const GArray *events);

/* The users seated in the group's nth class, less those that have ended by themselves. */
int64_t locust_seats_users(const locust_seats_t *self, size_t nth);
