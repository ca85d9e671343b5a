#include "master/load/split.h"

#include <glib.h>

/* A choice looks at no more candidates than this, so that a seat's cost does not grow with the
 * cluster. It only affects how well classes are mixed. */
enum { CANDIDATES = 32 };

typedef struct {
    const split_t *split;
    size_t *totals, *by_class;
} tally_t;

static bool in_use(const split_t *split, size_t seat)
{
    return split->classes[seat] != SPLIT_NOBODY;
}

static bool is_orphan(const split_t *split, size_t seat)
{
    return split->owners[seat] == SPLIT_NOBODY || !split->available[split->owners[seat]];
}

static size_t *tally_cell(const tally_t *tally, uint32_t worker, size_t seat)
{
    return &tally->by_class[worker * tally->split->class_count + tally->split->classes[seat]];
}

static void tally_add(tally_t *tally, size_t seat)
{
    if (!in_use(tally->split, seat) || is_orphan(tally->split, seat))
        return;
    tally->totals[tally->split->owners[seat]]++;
    ++*tally_cell(tally, tally->split->owners[seat], seat);
}

static tally_t tally_of(const split_t *split, size_t seats)
{
    tally_t tally = {split, g_new0(size_t, split->worker_count),
                     g_new0(size_t, split->worker_count * split->class_count)};
    for (size_t seat = 0; seat < seats; seat++)
        tally_add(&tally, seat);
    return tally;
}

static void tally_clear(tally_t *tally)
{
    g_free(tally->totals);
    g_free(tally->by_class);
}

static void give(tally_t *tally, size_t seat, uint32_t worker)
{
    if (!is_orphan(tally->split, seat)) {
        tally->totals[tally->split->owners[seat]]--;
        --*tally_cell(tally, tally->split->owners[seat], seat);
    }
    tally->split->owners[seat] = worker;
    tally_add(tally, seat);
}

/* The workers with the fewest seats, last first. */
static void start_round(const tally_t *tally, GArray *round)
{
    size_t fewest = SIZE_MAX;
    for (uint32_t worker = (uint32_t)tally->split->worker_count; worker-- > 0;) {
        if (!tally->split->available[worker] || tally->totals[worker] > fewest)
            continue;
        if (tally->totals[worker] < fewest)
            g_array_set_size(round, 0);
        fewest = tally->totals[worker];
        g_array_append_val(round, worker);
    }
}

static uint32_t take_from_round(const tally_t *tally, GArray *round, size_t seat)
{
    const uint32_t *workers = &g_array_index(round, uint32_t, 0);
    guint best = round->len - 1;
    for (guint i = best; i-- > 0 && round->len - i <= CANDIDATES;) {
        if (*tally_cell(tally, workers[i], seat) < *tally_cell(tally, workers[best], seat))
            best = i;
    }
    uint32_t worker = workers[best];
    g_array_remove_index(round, best);
    return worker;
}

void split_deal(const split_t *self, size_t from)
{
    tally_t tally = tally_of(self, from);
    g_autoptr(GArray) round = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t seat = from; seat < self->seat_count; seat++) {
        if (!in_use(self, seat))
            continue;
        if (round->len == 0)
            start_round(&tally, round);
        self->owners[seat] = take_from_round(&tally, round, seat);
        tally_add(&tally, seat);
    }
    tally_clear(&tally);
}

typedef struct {
    tally_t tally;   /* of the seats walked so far */
    int64_t *excess; /* running seats above the worker's share; negative below it */
    GArray *workers; /* the available ones */
} balance_t;

static int most_seats_first(const void *a, const void *b, void *totals)
{
    size_t of_a = ((size_t *)totals)[*(const uint32_t *)a];
    size_t of_b = ((size_t *)totals)[*(const uint32_t *)b];
    return (of_a < of_b) - (of_a > of_b);
}

/* The larger shares go to those who have most already, so that the fewest seats move. */
static void find_excess(balance_t *balance, const split_t *split, size_t running, size_t target)
{
    size_t seats = 0;
    for (size_t seat = 0; seat < target; seat++)
        seats += in_use(split, seat);
    tally_t now = tally_of(split, running);
    GArray *workers = balance->workers;
    g_array_sort_with_data(workers, most_seats_first, now.totals);
    for (guint i = 0; i < workers->len; i++) {
        uint32_t worker = g_array_index(workers, uint32_t, i);
        size_t share = seats / workers->len + (i < seats % workers->len);
        balance->excess[worker] = (int64_t)now.totals[worker] - (int64_t)share;
    }
    tally_clear(&now);
}

static bool can_move(const balance_t *balance, size_t seat)
{
    const split_t *split = balance->tally.split;
    return in_use(split, seat) &&
           (is_orphan(split, seat) || balance->excess[split->owners[seat]] > 0);
}

static void move(balance_t *balance, size_t seat, uint32_t taker)
{
    if (!is_orphan(balance->tally.split, seat))
        balance->excess[balance->tally.split->owners[seat]]--;
    balance->excess[taker]++;
    give(&balance->tally, seat, taker);
}

/* Of the block's seats whose owners are ahead of `round`, the one whose class the taker lacks most.
 */
static size_t best_to_take(const balance_t *balance, GArray *block, size_t round, uint32_t taker)
{
    const tally_t *tally = &balance->tally;
    size_t best = SIZE_MAX;
    int64_t best_gain = INT64_MIN;
    for (guint i = block->len, seen = 0; i-- > 0 && seen < CANDIDATES;) {
        size_t seat = g_array_index(block, size_t, i);
        uint32_t owner = tally->split->owners[seat];
        bool orphan = is_orphan(tally->split, seat);
        if (!can_move(balance, seat) || (!orphan && tally->totals[owner] <= round)) {
            g_array_remove_index(block, i);
            continue;
        }
        int64_t gain = (orphan ? INT32_MAX : (int64_t)*tally_cell(tally, owner, seat)) -
                       (int64_t)*tally_cell(tally, taker, seat);
        if (gain > best_gain) {
            best = seat;
            best_gain = gain;
        }
        seen++;
    }
    return best;
}

static void even_out_block(balance_t *balance, GArray *block, size_t round)
{
    for (guint i = 0; i < balance->workers->len && block->len > 0; i++) {
        uint32_t taker = g_array_index(balance->workers, uint32_t, i);
        if (balance->excess[taker] >= 0 || balance->tally.totals[taker] >= round)
            continue;
        size_t seat = best_to_take(balance, block, round, taker);
        if (seat != SIZE_MAX)
            move(balance, seat, taker);
    }
}

/* Moving one seat in each round keeps the prefixes even, so that a later shrink is even too. */
static void move_round_by_round(balance_t *balance, size_t running)
{
    g_autoptr(GArray) block = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t seat = 0, round = 1; seat < running; round++) {
        for (g_array_set_size(block, 0); seat < running && block->len < balance->workers->len;
             seat++) {
            tally_add(&balance->tally, seat);
            if (in_use(balance->tally.split, seat))
                g_array_append_val(block, seat);
        }
        even_out_block(balance, block, round);
    }
}

static void move_the_rest(balance_t *balance, size_t running)
{
    guint turn = 0;
    for (size_t seat = running; seat-- > 0;) {
        while (can_move(balance, seat)) {
            uint32_t taker =
                g_array_index(balance->workers, uint32_t, turn++ % balance->workers->len);
            if (balance->excess[taker] < 0)
                move(balance, seat, taker);
        }
    }
}

void split_rebalance(const split_t *self, size_t running, size_t target)
{
    running = MIN(running, target);
    g_autofree int64_t *excess = g_new0(int64_t, self->worker_count);
    g_autoptr(GArray) workers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t worker = 0; worker < self->worker_count; worker++) {
        if (self->available[worker])
            g_array_append_val(workers, worker);
    }
    balance_t balance = {tally_of(self, 0), excess, workers};
    find_excess(&balance, self, running, target);
    move_round_by_round(&balance, running);
    move_the_rest(&balance, running);
    tally_clear(&balance.tally);
    split_deal(self, running);
}
