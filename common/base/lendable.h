/* Large contents with room around them, which one borrower at a time may use to make an object of
 * its own out of them where they lie. Any thread may call these. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The room is on each side, and that behind the content is zeroed. */
enum { LENDABLE_MIN_BYTES = 256 << 10, LENDABLE_ROOM = 32 };

/* As g_bytes_new_take. Less than the minimum gets no room, and is never lent. */
GBytes *lendable_new_take(char *data, size_t size);

/* The content, for writing; or NULL if it has no room, is lent already or was withdrawn. */
char *lendable_borrow(GBytes *content);
void lendable_give_back(GBytes *content);

/* No new loan is made. For content that another thread may read from now on. */
void lendable_withdraw(GBytes *content);
