/* What the streams of one name have done since the last report. */
#pragma once

#include "worker/stats/recorder.h"

typedef struct stream_row stream_row_t;

/* It lasts as long as the recorder. */
stream_row_t *recorder_stream_row(recorder_t *self, uint32_t group, view_t protocol, view_t name);

void stream_row_opened(stream_row_t *self);
void stream_row_closed(stream_row_t *self, usec_t duration, int status);

/* At most once for a stream, which may be open or closed by then. */
void stream_row_failed(stream_row_t *self, failure_t kind, const char *message);

/* A user waited that long on a stream that then failed. */
void stream_row_held(stream_row_t *self, usec_t duration);

/* A user was cut off on an open stream, which had been silent that long when it was stopped. */
void stream_row_cut_off(stream_row_t *self, usec_t silence);

void stream_row_fail_check(stream_row_t *self, recorder_check_t *check);

void stream_row_sent(stream_row_t *self, size_t bytes);

/* `elapsed` is since the stream was begun for its first message, else since the one before. */
void stream_row_received(stream_row_t *self, size_t bytes, bool is_first, usec_t elapsed);
