/* Ten hours of a thousand names on a virtual clock: how long each step holds the master's loop, the
 * memory that it takes, and the size of the summary. It prints a table as Markdown. */
#include <stdio.h>
#include <sys/resource.h>

#include "master/summary/file.h"
#include "tests/support/wide_names.h"

/* Each name has ten requests in each of the first seconds. To save time, the later ones come in
 * batches, which are enough to fill the histograms. */
enum { RATE = 10, SINGLE_SECONDS = 200, BATCH = 150, BATCH_SECONDS = 256, DISTINCT_DELTAS = 32 };

static double lap_ms(void)
{
    static usec_t before;
    usec_t now = clock_read(CLOCK_THREAD_CPUTIME_ID), took = now - before;
    before = now;
    return (double)took / MILLISECOND;
}

static double peak_megabytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss * 1024 / 1e6;
}

static void run_ten_hours(void)
{
    rng_t rng = {1};
    GBytes *single[DISTINCT_DELTAS], *batched[DISTINCT_DELTAS];
    for (size_t i = 0; i < DISTINCT_DELTAS; i++) {
        single[i] = wide_delta(&rng, WIDE_NAMES, RATE);
        batched[i] = wide_delta(&rng, WIDE_NAMES, BATCH);
    }
    double before = peak_megabytes(), merging = 0, longest_merge = 0, longest_settle = 0;
    while (run.second < TEN_HOURS) {
        bool is_single = run.second < SINGLE_SECONDS;
        lap_ms();
        if (is_single || run.second % BATCH_SECONDS == 0)
            merge_again((is_single ? single : batched)[rng_below(&rng, DISTINCT_DELTAS)]);
        double merge = lap_ms();
        settle();
        double settling = lap_ms();
        merging += is_single ? merge : 0;
        longest_merge = MAX(longest_merge, is_single ? merge : 0);
        longest_settle = MAX(longest_settle, settling);
    }
    printf("| Merging a second's delta: mean, longest | %.1f ms, %.0f ms |\n",
           merging / SINGLE_SECONDS, longest_merge);
    printf("| Settling a second: longest | %.0f ms |\n", longest_settle);
    printf("| Memory of the results | %.0f MB |\n", peak_megabytes() - before);
    for (size_t i = 0; i < DISTINCT_DELTAS; i++) {
        g_bytes_unref(single[i]);
        g_bytes_unref(batched[i]);
    }
}

int main(void)
{
    BEGIN(ONE_CLASS);
    printf("| 1,000 names for ten hours | |\n|---|---|\n");
    run_ten_hours();
    double before = peak_megabytes();
    lap_ms();
    summarise(true);
    printf("| A brief summary | %.0f ms |\n", lap_ms());
    results_draft_t *draft = results_draft(run.results, run.second * SECOND);
    printf("| A full summary: on the loop | %.0f ms |\n", lap_ms());
    json_auto_t *summary = results_draft_finish(&draft);
    g_autoptr(GString) text = summary_file_text(summary);
    printf("| The same: in the background, with its text | %.0f ms |\n", lap_ms());
    printf("| The same: further memory meanwhile | %.0f MB |\n", peak_megabytes() - before);
    printf("| The file | %.1f MB |\n", (double)text->len / 1e6);
    return forget_run(NULL);
}
