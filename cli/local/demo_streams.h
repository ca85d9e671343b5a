/* The demo shop's streams: a chat reply that comes word by word, and a WebSocket that echoes. */
#pragma once

#include <microhttpd.h>

typedef struct demo_streams demo_streams_t;

/* Call it with signals blocked, since it starts threads. */
demo_streams_t *demo_streams_new(void);

/* Gives every connection back to the daemon, which must stop after this and before the next. */
void demo_streams_stop(demo_streams_t *self);
void demo_streams_destroy(demo_streams_t **self);

enum MHD_Result demo_streams_chat(demo_streams_t *self, struct MHD_Connection *connection);
enum MHD_Result demo_streams_echo(demo_streams_t *self, struct MHD_Connection *connection);
