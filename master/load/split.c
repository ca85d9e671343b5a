#include "master/load/split.h"

#include <glib.h>

/* A choice looks at no more candidates than this, so that a seat's cost does not grow with the
 * cluster. It only affects how well classes are mixed. */
enum { CANDIDATES = 32 };

typedef struct {
    const split_t *split;
    size_t *totals, *by_class;
} shares_t;

static bool in_use(const split_t *split, size_t seat)
{
    return split->classes[seat] != SPLIT_NOBODY;
}

static bool is_orphan(const split_t *split, size_t seat)
{
    return split->owners[seat] == SPLIT_NOBODY || !split->available[split->owners[seat]];
}

static size_t *shares_cell(const shares_t *shares, uint32_t worker, size_t seat)
{
    return &shares->by_class[worker * shares->split->class_count + shares->split->classes[seat]];
}

static void shares_add(shares_t *shares, size_t seat)
{
    if (!in_use(shares->split, seat) || is_orphan(shares->split, seat))
        return;
    shares->totals[shares->split->owners[seat]]++;
    ++*shares_cell(shares, shares->split->owners[seat], seat);
}

static shares_t shares_of(const split_t *split, size_t seats)
{
    shares_t shares = {split, g_new0(size_t, split->worker_count),
                       g_new0(size_t, split->worker_count * split->class_count)};
    for (size_t seat = 0; seat < seats; seat++)
        shares_add(&shares, seat);
    return shares;
}

static void shares_clear(shares_t *shares)
{
    g_free(shares->totals);
    g_free(shares->by_class);
}

static void give(shares_t *shares, size_t seat, uint32_t worker)
{
    if (!is_orphan(shares->split, seat)) {
        shares->totals[shares->split->owners[seat]]--;
        --*shares_cell(shares, shares->split->owners[seat], seat);
    }
    shares->split->owners[seat] = worker;
    shares_add(shares, seat);
}

/* The workers with the fewest seats, last first. */
static void start_round(const shares_t *shares, GArray *round)
{
    size_t fewest = SIZE_MAX;
    for (uint32_t worker = (uint32_t)shares->split->worker_count; worker-- > 0;) {
        if (!shares->split->available[worker] || shares->totals[worker] > fewest)
            continue;
        if (shares->totals[worker] < fewest)
            g_array_set_size(round, 0);
        fewest = shares->totals[worker];
        g_array_append_val(round, worker);
    }
}

static uint32_t take_from_round(const shares_t *shares, GArray *round, size_t seat)
{
    const uint32_t *workers = &g_array_index(round, uint32_t, 0);
    guint best = round->len - 1;
    for (guint i = best; i-- > 0 && round->len - i <= CANDIDATES;) {
        if (*shares_cell(shares, workers[i], seat) < *shares_cell(shares, workers[best], seat))
            best = i;
    }
    uint32_t worker = workers[best];
    g_array_remove_index(round, best);
    return worker;
}

void split_deal(const split_t *self, size_t from)
{
    shares_t shares = shares_of(self, from);
    g_autoptr(GArray) round = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t seat = from; seat < self->seat_count; seat++) {
        if (!in_use(self, seat))
            continue;
        if (round->len == 0)
            start_round(&shares, round);
        self->owners[seat] = take_from_round(&shares, round, seat);
        shares_add(&shares, seat);
    }
    shares_clear(&shares);
}

typedef struct {
    shares_t shares; /* of the seats walked so far */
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
    shares_t now = shares_of(split, running);
    GArray *workers = balance->workers;
    g_array_sort_with_data(workers, most_seats_first, now.totals);
    for (guint i = 0; i < workers->len; i++) {
        uint32_t worker = g_array_index(workers, uint32_t, i);
        size_t share = seats / workers->len + (i < seats % workers->len);
        balance->excess[worker] = (int64_t)now.totals[worker] - (int64_t)share;
    }
    shares_clear(&now);
}

static bool can_move(const balance_t *balance, size_t seat)
{
    const split_t *split = balance->shares.split;
    return in_use(split, seat) &&
           (is_orphan(split, seat) || balance->excess[split->owners[seat]] > 0);
}

static void move(balance_t *balance, size_t seat, uint32_t taker)
{
    if (!is_orphan(balance->shares.split, seat))
        balance->excess[balance->shares.split->owners[seat]]--;
    balance->excess[taker]++;
    give(&balance->shares, seat, taker);
}

/* Of the block's seats whose owners are ahead of `round`, the one whose class the taker lacks most.
 */
static size_t best_to_take(const balance_t *balance, GArray *block, size_t round, uint32_t taker)
{
    const shares_t *shares = &balance->shares;
    size_t best = SIZE_MAX;
    int64_t best_gain = INT64_MIN;
    for (guint i = block->len, seen = 0; i-- > 0 && seen < CANDIDATES;) {
        size_t seat = g_array_index(block, size_t, i);
        uint32_t owner = shares->split->owners[seat];
        bool orphan = is_orphan(shares->split, seat);
        if (!can_move(balance, seat) || (!orphan && shares->totals[owner] <= round)) {
            g_array_remove_index(block, i);
            continue;
        }
        int64_t gain = (orphan ? INT32_MAX : (int64_t)*shares_cell(shares, owner, seat)) -
                       (int64_t)*shares_cell(shares, taker, seat);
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
        if (balance->excess[taker] >= 0 || balance->shares.totals[taker] >= round)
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
            shares_add(&balance->shares, seat);
            if (in_use(balance->shares.split, seat))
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
    balance_t balance = {shares_of(self, 0), excess, workers};
    find_excess(&balance, self, running, target);
    move_round_by_round(&balance, running);
    move_the_rest(&balance, running);
    shares_clear(&balance.shares);
    split_deal(self, running);
}
