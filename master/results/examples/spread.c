#include "master/results/examples/spread.h"

typedef enum { ALIKE, NEW_MESSAGE, NEW_KIND } novelty_t;

typedef struct {
    novelty_t novelty;
    usec_t gap; /* since the latest that is most like it */
} worth_t;

static const delta_sample_t *sample_at(const GPtrArray *list, size_t index)
{
    return &((const example_t *)list->pdata[index])->sample;
}

void spread_insert(GPtrArray *list, example_t *example)
{
    size_t place = list->len;
    while (place > 0 && sample_at(list, place - 1)->started_at > example->sample.started_at)
        place--;
    g_ptr_array_insert(list, (int)place, example);
}

static worth_t worth_of(const GPtrArray *list, size_t index)
{
    const delta_sample_t *sample = sample_at(list, index);
    worth_t worth = {NEW_KIND, NEVER};
    for (size_t i = 0; i < index; i++) {
        const delta_sample_t *earlier = sample_at(list, i);
        if (earlier->failure != sample->failure || earlier->status != sample->status)
            continue;
        novelty_t novelty = view_equal(earlier->message, sample->message) ? ALIKE : NEW_MESSAGE;
        if (novelty <= worth.novelty)
            worth = (worth_t){novelty, sample->started_at - earlier->started_at};
    }
    return worth;
}

void spread_failures(GPtrArray *list, size_t most)
{
    while (list->len > 1) {
        size_t least = 0;
        worth_t lowest = {NEW_KIND, NEVER};
        for (size_t i = 1; i < list->len; i++) {
            worth_t worth = worth_of(list, i);
            if (worth.novelty == lowest.novelty ? worth.gap <= lowest.gap
                                                : worth.novelty < lowest.novelty) {
                lowest = worth;
                least = i;
            }
        }
        if (list->len <= most && (lowest.novelty != ALIKE || lowest.gap >= SECOND))
            return;
        g_ptr_array_remove_index(list, (guint)least);
    }
}

void spread_slowest(GPtrArray *list, size_t most, usec_t *width)
{
    for (;; *width *= 2) {
        for (guint i = list->len; i-- > 1;) {
            const delta_sample_t *earlier = sample_at(list, i - 1), *later = sample_at(list, i);
            if (earlier->started_at / *width == later->started_at / *width)
                g_ptr_array_remove_index(list, later->latency > earlier->latency ? i - 1 : i);
        }
        if (list->len <= most)
            return;
    }
}
