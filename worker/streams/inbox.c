#include "worker/streams/inbox.h"

enum { MIN_CAPACITY = 2, MAX_KEPT_CAPACITY = 64 };

static size_t size_of(const stream_message_t *message)
{
    return sizeof *message + message->data.length + message->event.length + message->id.length;
}

static void make_room(inbox_t *self)
{
    size_t count = self->end - self->first;
    if (self->first > 0)
        memmove(self->items, self->items + self->first, count * sizeof *self->items);
    self->first = 0;
    self->end = count;
    self->capacity = MAX(2 * count, MIN_CAPACITY);
    self->items = g_renew(stream_message_t *, self->items, self->capacity);
}

void inbox_add(inbox_t *self, const stream_message_t *message)
{
    stream_message_t *copy = g_malloc(size_of(message));
    *copy = *message;
    copy->serial = ++self->last_serial;
    view_t *parts[] = {&copy->data, &copy->event, &copy->id};
    char *next = (char *)(copy + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); next += parts[i++]->length)
        if (parts[i]->data)
            parts[i]->data = memcpy(next, parts[i]->data, parts[i]->length);
    if (self->end == self->capacity)
        make_room(self);
    self->items[self->end++] = copy;
    self->bytes += size_of(copy);
}

static size_t index_after(const inbox_t *self, uint64_t serial)
{
    size_t low = self->first, high = self->end;
    if (low < high && self->items[low]->serial > serial)
        return low;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (self->items[middle]->serial > serial)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

const stream_message_t *inbox_after(const inbox_t *self, uint64_t serial)
{
    size_t index = index_after(self, serial);
    return index < self->end ? self->items[index] : NULL;
}

/* The gap is closed from the nearer end. */
void inbox_remove(inbox_t *self, uint64_t serial)
{
    size_t index = index_after(self, serial - 1);
    if (index == self->end || self->items[index]->serial != serial)
        return;
    stream_message_t **items = self->items;
    self->bytes -= size_of(items[index]);
    g_free(items[index]);
    size_t before = index - self->first, after = self->end - index - 1;
    if (before <= after) {
        memmove(items + self->first + 1, items + self->first, before * sizeof *items);
        self->first++;
    } else {
        memmove(items + index, items + index + 1, after * sizeof *items);
        self->end--;
    }
    if (self->first == self->end && self->capacity > MAX_KEPT_CAPACITY)
        inbox_clear(self);
    else if (self->first == self->end)
        self->first = self->end = 0;
}

void inbox_clear(inbox_t *self)
{
    for (size_t i = self->first; i < self->end; i++)
        g_free(self->items[i]);
    g_free(self->items);
    *self = (inbox_t){.last_serial = self->last_serial};
}
