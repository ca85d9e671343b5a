/* The orders that bring a scenario to a worker: `prepare`, then the files that it needs. */
#pragma once

#include "common/plan/bundle.h"
#include "proto/message.h"

/* `settings` are for settings_apply, and are copied. */
message_t *prepare_order_new(const bundle_t *bundle, char **settings, int64_t workers,
                             bool samples);

/* Answers `need`: sends each of the bundle's files that has one of these hashes, once. */
void prepare_send_files(const bundle_t *bundle, char *const *hashes, message_sink_t orders);
