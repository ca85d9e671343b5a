/* A level (users, or arrivals a second) that moves in straight lines between points. Before the
 * first point it is 0, after the last it stays. Two points at one time make a step. */
#pragma once

#include <stddef.h>

#include "common/base/clock.h"

typedef struct {
    usec_t at;
    double level;
    double area; /* up to this point; kept by curve_add */
} curve_point_t;

typedef struct {
    curve_point_t *points; /* in order of time */
    size_t count;
} curve_t;

/* `at` is no earlier than the last point, and the level is finite and not negative. */
void curve_add(curve_t *self, usec_t at, double level);

/* Adds every point of `other`, later by `shift`. */
void curve_append(curve_t *self, const curve_t *other, usec_t shift);
void curve_clear(curve_t *self);

/* Keeps the curve from `since` up to `at`, and goes on from there to `level` over `span`. */
void curve_retarget(curve_t *self, usec_t since, usec_t at, double level, usec_t span);

double curve_level(const curve_t *self, usec_t at);
double curve_peak(const curve_t *self);

/* How many seats are taken at that time. Seat i (from 0) is taken from the moment a rising level
 * reaches i on its way above it, until a falling level is back at i. So a ramp from 0 to N over T
 * starts user i at i * T / N, rounded to the microsecond, and the first at once. */
int64_t curve_seats(const curve_t *self, usec_t at);

/* The first time later than `after` at which curve_seats differs, or NEVER. */
usec_t curve_next_seat_change(const curve_t *self, usec_t after);

/* For a rate: the arrivals due between the first point and `at`, with their fraction. */
double curve_area(const curve_t *self, usec_t at);

/* When the area passes `area`, or NEVER. Arrival k (from 0) is due when it passes k. */
usec_t curve_time_of_area(const curve_t *self, double area);
