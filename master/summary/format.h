/* Figures as people read them, the same in every output. */
#pragma once

#include "common/base/units.h"

/* Three significant digits, or all of the whole ones: "0.213", "50.0", "6,067". */
units_text_t format_number(double number);

/* The same with one more digit and no trailing zeros: "50", "299.5". */
units_text_t format_brief(double number);

/* "0%", "1.67%", "100%". A share that is neither none nor all never reads as either. */
units_text_t format_share(double ratio);

/* A monitor's value in the unit of that name: "80%", "2.0 GB", "1.5 MB/s", "5/s", "12". */
units_text_t format_reading(double value, const char *unit);

/* "250ms", "1m30s", to a hundredth of a second. */
units_text_t format_seconds(double seconds);

/* "2026-08-01T12:00:00.250Z" */
units_text_t format_utc(usec_t since_epoch);
