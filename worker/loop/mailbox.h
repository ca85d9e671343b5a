/* Carries messages from one thread to another, in order. */
#pragma once

#include "proto/message.h"

typedef struct mailbox mailbox_t;

mailbox_t *mailbox_new(void);
void mailbox_destroy(mailbox_t **self);

message_sink_t mailbox_sink(mailbox_t *self);

/* The next message, which the caller then owns, or NULL. */
message_t *mailbox_take(mailbox_t *self);

/* Readable from the posting of a message until a take finds none. */
int mailbox_descriptor(const mailbox_t *self);
