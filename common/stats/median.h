#pragma once

#include <stdlib.h>

static inline int median_compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts the values. The median of none is 0. */
static inline double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, median_compare);
    return count > 0 ? (values[(count - 1) / 2] + values[count / 2]) / 2 : 0;
}
