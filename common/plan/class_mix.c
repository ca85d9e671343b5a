/* Seats go by Webster's (Sainte-Laguë's) rule, kept within quota as in Still's method: a class's
 * next seat may come no sooner than its exact share needs it, and no later than its deadline, when
 * that share reaches it. The class that Webster prefers is passed over if every seat up to some
 * point before its deadline is already owed to others. */
#include "common/plan/class_mix.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

/* Weights such as 0.1 have no exact binary form; values this close are taken as equal. */
#define TOLERANCE 1e-13
#define FAR_AWAY (INT64_MAX / 2)

enum { WINDOW = 256, MAX_ROUND = 1 << 20 };

/* Seats are numbered from 1. */
typedef struct {
    uint32_t share;
    double stride; /* seats in all for each one of this class */
    int64_t held;
    double rank; /* the lowest is Webster's choice */
    int64_t earliest, deadline;
    int64_t foreseen, foreseen_deadline; /* the look-ahead's copies of `held` and `deadline` */
} mix_entry_t;

typedef struct {
    mix_entry_t *entries;
    size_t count;
    int64_t filled;
    int64_t owed_until; /* all seats up to this one are known to be owed */
    GArray *round;      /* uint32_t: the first seats' shares, which come again once it is whole */
    bool round_is_whole;
} house_t;

struct class_mix {
    house_t fixed, weighted;
    int64_t fixed_total;
};

static int64_t whole_part(double seats)
{
    return seats < (double)FAR_AWAY ? (int64_t)seats : FAR_AWAY;
}

static int64_t deadline_after(const mix_entry_t *entry, int64_t held)
{
    return whole_part((double)(held + 1) * entry->stride * (1 - TOLERANCE)) + 1;
}

static void entry_hold(mix_entry_t *self, int64_t held)
{
    self->held = held;
    self->rank = ((double)held + 0.5) * self->stride;
    self->earliest = whole_part((double)held * self->stride * (1 + TOLERANCE)) + 1;
    self->deadline = deadline_after(self, held);
}

static double weight_in(const class_mix_share_t *share, bool fixed)
{
    if (share->fixed_count > 0)
        return fixed ? (double)share->fixed_count : 0;
    return fixed ? 0 : share->weight;
}

static house_t house_of(const class_mix_share_t *shares, size_t count, bool fixed)
{
    long double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_in(&shares[i], fixed);

    house_t house = {.entries = g_new0(mix_entry_t, count),
                     .round = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    for (size_t i = 0; i < count; i++) {
        double weight = weight_in(&shares[i], fixed);
        if (weight <= 0)
            continue;
        mix_entry_t *entry = &house.entries[house.count++];
        entry->share = (uint32_t)i;
        entry->stride = (double)fminl(total / weight, (long double)FAR_AWAY);
        entry_hold(entry, 0);
    }
    return house;
}

static void house_clear(house_t *self)
{
    g_free(self->entries);
    g_array_unref(self->round);
}

class_mix_t *class_mix_new(const class_mix_share_t *shares, size_t count)
{
    class_mix_t *self = g_new0(class_mix_t, 1);
    self->fixed = house_of(shares, count, true);
    self->weighted = house_of(shares, count, false);
    for (size_t i = 0; i < count; i++)
        self->fixed_total += MAX(shares[i].fixed_count, 0);
    return self;
}

void class_mix_destroy(class_mix_t **self)
{
    if (!*self)
        return;
    house_clear(&(*self)->fixed);
    house_clear(&(*self)->weighted);
    g_clear_pointer(self, g_free);
}

/* Webster's choice among the classes that may have the next seat. There always is one. */
static mix_entry_t *preferred(const house_t *self)
{
    int64_t seat = self->filled + 1;
    int64_t latest = self->owed_until >= seat ? self->owed_until : INT64_MAX;
    mix_entry_t *best = self->entries;
    double rank = INFINITY;
    for (mix_entry_t *entry = self->entries; entry < self->entries + self->count; entry++) {
        if (entry->earliest <= seat && entry->deadline <= latest && entry->rank < rank) {
            best = entry;
            rank = entry->rank * (1 - TOLERANCE);
        }
    }
    return best;
}

/* Whether a seat is sure to be spare at every point from `seat` to just before `end`. The number
 * spare is the sum of each class's exact share less what it will hold by then, and no term of
 * this lower bound can fall. It saves looking all the way to a rare class's deadline. */
static bool stays_spare(const house_t *self, int64_t seat, int64_t end)
{
    double spare = 0;
    for (const mix_entry_t *entry = self->entries; entry < self->entries + self->count; entry++) {
        double behind = (double)seat / entry->stride - (double)entry->held;
        spare += entry->deadline >= end ? behind : MIN(behind, 0);
    }
    return spare > (double)seat * TOLERANCE * 10;
}

/* Counts the deadlines that fall on each of `length` seats from `first`. */
static void count_deadlines(house_t *self, int64_t first, int64_t length, uint32_t *due)
{
    memset(due, 0, (size_t)length * sizeof *due);
    for (mix_entry_t *entry = self->entries; entry < self->entries + self->count; entry++) {
        if (first == self->filled + 1) {
            entry->foreseen = entry->held;
            entry->foreseen_deadline = entry->deadline;
        }
        while (entry->foreseen_deadline < first + length) {
            due[MAX(entry->foreseen_deadline - first, 0)]++;
            entry->foreseen_deadline = deadline_after(entry, ++entry->foreseen);
        }
    }
}

/* The first seat before `end` up to which all are owed, or 0. */
static int64_t first_fully_owed(house_t *self, int64_t end)
{
    int64_t spare = 0;
    for (int64_t first = self->filled + 1; first < end; first += WINDOW) {
        if (end - first > WINDOW && stays_spare(self, first, end))
            break;
        uint32_t due[WINDOW];
        int64_t length = MIN(end - first, WINDOW);
        count_deadlines(self, first, length, due);
        for (int64_t i = 0; i < length; i++) {
            spare += 1 - (int64_t)due[i];
            if (spare <= 0)
                return first + i;
        }
    }
    return 0;
}

static bool is_most_urgent(const house_t *self, const mix_entry_t *entry)
{
    for (size_t i = 0; i < self->count; i++) {
        if (self->entries[i].deadline < entry->deadline)
            return false;
    }
    return true;
}

static uint32_t choose_next(house_t *self)
{
    mix_entry_t *entry = preferred(self);
    int64_t owed_until = is_most_urgent(self, entry) ? 0 : first_fully_owed(self, entry->deadline);
    if (owed_until > 0) {
        self->owed_until = owed_until;
        entry = preferred(self);
    }
    entry_hold(entry, entry->held + 1);
    self->filled++;
    return entry->share;
}

static bool all_shares_are_exact(const house_t *self)
{
    double seats = (double)self->filled;
    for (size_t i = 0; i < self->count; i++) {
        if (fabs((double)self->entries[i].held * self->entries[i].stride - seats) >
            seats * TOLERANCE)
            return false;
    }
    return true;
}

/* Choosing takes time for each class. With whole-number weights the order soon starts over, and
 * from then on it is only read back. */
static uint32_t house_fill(house_t *self)
{
    if (self->round_is_whole)
        return g_array_index(self->round, uint32_t, self->filled++ % self->round->len);
    uint32_t share = choose_next(self);
    if (self->filled <= MAX_ROUND) {
        g_array_append_val(self->round, share);
        self->round_is_whole = all_shares_are_exact(self);
    }
    return share;
}

uint32_t class_mix_next(class_mix_t *self)
{
    /* With the fixed counts as weights, staying within quota meets each exactly at their total. */
    if (self->fixed.filled < self->fixed_total)
        return house_fill(&self->fixed);
    return self->weighted.count > 0 ? house_fill(&self->weighted) : CLASS_MIX_END;
}
