#include "worker/locust/seats.h"

#include <inttypes.h>

/* Workers beyond those expected have no turn in the ids from 1, so each gets a block of its own. */
#define IDS_FOR_AN_EXTRA_WORKER 1000000

typedef struct {
    const plan_class_t *plan;
    GArray *seats; /* int64_t, in the order taken */
    int64_t wanted, retired;
    int64_t mixed; /* its part of the first `mix_length` of the mix */
    bool named;
} class_t;

typedef struct {
    class_t *class; /* NULL once it has been ordered empty */
    bool retired;
} locust_seat_t;

struct locust_seats {
    const plan_t *plan;
    locust_place_t place;
    message_sink_t orders;
    class_t *classes;
    size_t class_count;
    GArray *seats; /* locust_seat_t, by number */
    ranges_t vacant;
    int64_t capacity;
    const plan_data_t *shortest; /* the `per_user` file that sets the capacity, or NULL */
    class_mix_t *mix;
    int64_t mix_length;
};

/* This worker's part of `total`, when that is dealt out in turn. */
static int64_t share_of(locust_place_t place, int64_t total)
{
    return place.index < place.count ? (total + place.count - 1 - place.index) / place.count : 0;
}

static int64_t user_id(locust_place_t place, int64_t seat)
{
    if (place.index < place.count)
        return seat * place.count + place.index + 1;
    return place.index * IDS_FOR_AN_EXTRA_WORKER + seat + 1;
}

static void find_capacity(locust_seats_t *self)
{
    self->capacity = PLAN_MAX_USERS;
    for (size_t i = 0; i < self->plan->data_count; i++) {
        const plan_data_t *data = &self->plan->data[i];
        int64_t rows = share_of(self->place, (int64_t)table_row_count(data->table));
        if (data->mode == DATA_PER_USER && rows < self->capacity) {
            self->capacity = rows;
            self->shortest = data;
        }
    }
}

locust_seats_t *locust_seats_new(const plan_t *plan, locust_place_t place, message_sink_t orders)
{
    locust_seats_t *self = g_new(locust_seats_t, 1);
    *self = (locust_seats_t){.plan = plan,
                             .place = place,
                             .orders = orders,
                             .classes = g_new0(class_t, plan->groups->class_count),
                             .class_count = plan->groups->class_count,
                             .seats = g_array_new(FALSE, TRUE, sizeof(locust_seat_t))};
    for (size_t i = 0; i < self->class_count; i++) {
        self->classes[i].plan = &plan->classes[plan->groups->classes[i]];
        self->classes[i].seats = g_array_new(FALSE, FALSE, sizeof(int64_t));
    }
    find_capacity(self);
    if (self->capacity > 0)
        ranges_add(&self->vacant, 0, self->capacity);
    return self;
}

void locust_seats_destroy(locust_seats_t **self)
{
    locust_seats_t *seats = g_steal_pointer(self);
    if (!seats)
        return;
    for (size_t i = 0; i < seats->class_count; i++)
        g_array_unref(seats->classes[i].seats);
    g_free(seats->classes);
    g_array_unref(seats->seats);
    ranges_clear(&seats->vacant);
    class_mix_destroy(&seats->mix);
    g_free(seats);
}

static void restart_mix(locust_seats_t *self)
{
    bool all_named = true;
    for (size_t i = 0; i < self->class_count; i++)
        all_named &= self->classes[i].named;
    g_autofree class_mix_share_t *shares = g_new0(class_mix_share_t, self->class_count);
    for (size_t i = 0; i < self->class_count; i++) {
        class_t *class = &self->classes[i];
        class_mix_share_t share = class->plan->share;
        if (share.fixed_count > 0)
            share = (class_mix_share_t){.fixed_count = share_of(self->place, share.fixed_count)};
        if (all_named || !class->named)
            shares[i] = share;
        class->mixed = 0;
    }
    class_mix_destroy(&self->mix);
    self->mix = class_mix_new(shares, self->class_count);
    self->mix_length = 0;
}

static void mix_to(locust_seats_t *self, int64_t length)
{
    if (!self->mix || length < self->mix_length)
        restart_mix(self);
    for (uint32_t next;
         self->mix_length < length && (next = class_mix_next(self->mix)) != CLASS_MIX_END;) {
        self->classes[next].mixed++;
        self->mix_length++;
    }
}

static int64_t total_of(GHashTable *users)
{
    int64_t total = 0;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, users);
    for (void *count; g_hash_table_iter_next(&entries, NULL, &count);)
        total += (int64_t)GPOINTER_TO_SIZE(count);
    return total;
}

bool locust_seats_want(locust_seats_t *self, GHashTable *users, GError **error)
{
    int64_t total = total_of(users);
    int64_t unnamed = total;
    for (class_t *class = self->classes; class < self->classes + self->class_count; class ++) {
        void *count = NULL;
        bool named = g_hash_table_lookup_extended(users, class->plan->name, NULL, &count);
        if (named != class->named)
            class_mix_destroy(&self->mix);
        class->named = named;
        class->wanted = (int64_t)GPOINTER_TO_SIZE(count);
        unnamed -= class->wanted;
    }
    mix_to(self, unnamed);
    for (size_t i = 0; i < self->class_count; i++)
        self->classes[i].wanted += self->classes[i].mixed;
    return total <= self->capacity ||
           error_set(error,
                     "%s: too few rows for per_user: this worker's share of %s is %" PRId64
                     ", and Locust asks it for %" PRId64 " users",
                     self->shortest->where, self->shortest->path, self->capacity, total);
}

static locust_seat_t *seat_at(const locust_seats_t *self, int64_t number)
{
    return &g_array_index(self->seats, locust_seat_t, number);
}

static void shrink(locust_seats_t *self, class_t *class, GArray *numbers)
{
    while (class->seats->len > class->wanted) {
        int64_t number = g_array_index(class->seats, int64_t, class->seats->len - 1);
        g_array_set_size(class->seats, class->seats->len - 1);
        class->retired -= seat_at(self, number)->retired;
        seat_at(self, number)->class = NULL;
        g_array_append_val(numbers, number);
    }
}

static void grow(locust_seats_t *self, class_t *class, GArray *rows)
{
    while (class->seats->len < class->wanted && self->vacant.total > 0) {
        int64_t number = ranges_take(&self->vacant, 1).first;
        g_array_set_size(self->seats, MAX(self->seats->len, number + 1));
        *seat_at(self, number) = (locust_seat_t){.class = class};
        g_array_append_val(class->seats, number);
        message_seat_row_t row = {.number = number,
                                  .user_id = user_id(self->place, number),
                                  .class_index = class->plan - self->plan->classes};
        g_array_append_val(rows, row);
    }
}

void locust_seats_arrange(locust_seats_t *self)
{
    message_t *unseat = message_new(MESSAGE_UNSEAT);
    message_t *seat = message_new(MESSAGE_SEAT);
    for (size_t i = 0; i < self->class_count; i++) {
        shrink(self, &self->classes[i], unseat->seat.seats);
        grow(self, &self->classes[i], seat->seat.seats);
    }
    message_send(self->orders, unseat);
    message_send(self->orders, seat);
}

void locust_seats_note(locust_seats_t *self, const GArray *events)
{
    for (size_t i = 0; i < events->len; i++) {
        const message_user_row_t *event = &g_array_index(events, message_user_row_t, i);
        locust_seat_t *seat = seat_at(self, event->seat);
        if (event->kind == USER_EVENT_RELEASED && !seat->class)
            ranges_add(&self->vacant, event->seat, 1);
        if (event->kind == USER_EVENT_RETIRED && seat->class) {
            seat->retired = true;
            seat->class->retired++;
        }
    }
}

int64_t locust_seats_users(const locust_seats_t *self, size_t nth)
{
    const class_t *class = &self->classes[nth];
    return class->seats->len - class->retired;
}
