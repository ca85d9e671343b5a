/* Cuts bytes that come in pieces into messages. */
#pragma once

#include "worker/net/buffer.h"

enum { FRAMING_MAX_DELIMITER = 32, GRPC_PREFIX_BYTES = 5 };

typedef struct {
    enum {
        FRAME_CHUNKS,    /* as they come */
        FRAME_LINES,     /* without their CR, LF or CRLF */
        FRAME_DELIMITED, /* without the delimiter */
        FRAME_COUNTED,   /* of `size` bytes each */
        FRAME_PREFIXED,  /* after a length of `size` bytes, and without it */
        FRAME_GRPC,      /* with their prefix */
    } kind;
    bool little_endian;
    size_t size; /* also the delimiter's */
    char delimiter[FRAMING_MAX_DELIMITER];
} framing_t;

/* Zeroed but for the first two members. */
typedef struct {
    framing_t framing;
    size_t max_message;
    buffer_t partial;
    size_t searched; /* of `partial`, in vain */
    bool after_cr;
} framer_t;

/* Returns whether to go on. */
typedef bool framer_take_fn(void *context, view_t message);

/* False at a message that is too long, as soon as that is known. */
bool framer_feed(framer_t *self, view_t bytes, framer_take_fn *take, void *context);
