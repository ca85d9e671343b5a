#include "common/stats/histogram.h"

#include <math.h>

enum { MAX_NUMBER_LENGTH = 10 };

#define MAX_IN_BUCKET (UINT64_C(1) << 40)

static size_t bucket_of(usec_t duration)
{
    int shift =
        63 - __builtin_clzll((uint64_t)duration | HISTOGRAM_PAGE_SIZE) - HISTOGRAM_PAGE_BITS;
    return ((size_t)shift << HISTOGRAM_PAGE_BITS) + (size_t)(duration >> shift);
}

static usec_t bucket_start(size_t bucket)
{
    size_t shift = MAX(bucket >> HISTOGRAM_PAGE_BITS, 1) - 1;
    return (usec_t)(bucket - (shift << HISTOGRAM_PAGE_BITS)) << shift;
}

/* The number in the bucket that ends in the most zeros. */
static usec_t bucket_value(const histogram_t *self, size_t bucket)
{
    usec_t first = bucket_start(bucket), last = bucket_start(bucket + 1) - 1;
    usec_t step = 1;
    while (first > 0 && last / (step * 10) * (step * 10) >= first)
        step *= 10;
    usec_t middle = (first + last + step) / 2 / step * step;
    return CLAMP(middle, self->min, self->max);
}

static uint64_t count_in(const histogram_t *self, size_t bucket)
{
    const uint64_t *page = self->pages[bucket >> HISTOGRAM_PAGE_BITS];
    return page ? page[bucket % HISTOGRAM_PAGE_SIZE] : 0;
}

static uint64_t *counter_of(histogram_t *self, size_t bucket)
{
    uint64_t **page = &self->pages[bucket >> HISTOGRAM_PAGE_BITS];
    if (G_UNLIKELY(!*page))
        *page = g_new0(uint64_t, HISTOGRAM_PAGE_SIZE);
    return *page + bucket % HISTOGRAM_PAGE_SIZE;
}

/* Moves `bucket` forward until it is one that is not empty. */
static bool find_used(const histogram_t *self, size_t *bucket)
{
    size_t end = self->count > 0 ? bucket_of(self->max) + 1 : 0;
    for (size_t at = MAX(*bucket, bucket_of(self->min)); at < end; at++) {
        if (count_in(self, at) > 0) {
            *bucket = at;
            return true;
        }
    }
    return false;
}

static void add_totals(histogram_t *self, uint64_t count, uint64_t sum, usec_t min, usec_t max)
{
    self->min = self->count > 0 ? MIN(self->min, min) : min;
    self->max = MAX(self->max, max);
    self->count += count;
    self->sum += sum;
}

void histogram_clear(histogram_t *self)
{
    for (size_t i = 0; i < HISTOGRAM_PAGES; i++)
        g_free(self->pages[i]);
    *self = (histogram_t){0};
}

void histogram_reset(histogram_t *self)
{
    for (size_t i = 0; self->count > 0 && i < HISTOGRAM_PAGES; i++)
        if (self->pages[i])
            memset(self->pages[i], 0, HISTOGRAM_PAGE_SIZE * sizeof(uint64_t));
    self->count = self->sum = 0;
    self->min = self->max = 0;
}

void histogram_record(histogram_t *self, usec_t duration)
{
    duration = CLAMP(duration, 0, HISTOGRAM_MAX_DURATION);
    add_totals(self, 1, (uint64_t)duration, duration, duration);
    ++*counter_of(self, bucket_of(duration));
}

static void add_page(uint64_t *restrict to, const uint64_t *restrict from)
{
    for (size_t i = 0; i < HISTOGRAM_PAGE_SIZE; i++)
        to[i] += from[i];
}

void histogram_merge(histogram_t *self, const histogram_t *other)
{
    if (other->count == 0)
        return;
    size_t last_page = bucket_of(other->max) >> HISTOGRAM_PAGE_BITS;
    for (size_t page = bucket_of(other->min) >> HISTOGRAM_PAGE_BITS; page <= last_page; page++) {
        if (other->pages[page])
            add_page(counter_of(self, page << HISTOGRAM_PAGE_BITS), other->pages[page]);
    }
    add_totals(self, other->count, other->sum, other->min, other->max);
}

static void gather_in_median(uint64_t *counts, size_t length)
{
    uint64_t total = 0, seen = 0;
    for (size_t i = 0; i < length; i++)
        total += counts[i];
    size_t median = 0;
    while (2 * (seen += counts[median]) < total)
        median++;
    memset(counts, 0, length * sizeof *counts);
    counts[median] = total;
}

size_t histogram_thin(histogram_t *self, size_t most_buckets, int most_bits)
{
    /* How many buckets fall in with the one before when groups reach 2^i. */
    size_t joining[HISTOGRAM_PAGE_BITS + 2] = {0}, left = 0;
    for (size_t bucket = 0, before = SIZE_MAX; find_used(self, &bucket); before = bucket++, left++)
        joining[MIN(g_bit_storage(bucket ^ before), HISTOGRAM_PAGE_BITS + 1)]++;
    int bits = 0;
    while (left > most_buckets && bits < MIN(most_bits, HISTOGRAM_PAGE_BITS))
        left -= joining[++bits];
    for (size_t page = 0; bits > 0 && page < HISTOGRAM_PAGES; page++)
        for (size_t i = 0; self->pages[page] && i < HISTOGRAM_PAGE_SIZE; i += (size_t)1 << bits)
            gather_in_median(self->pages[page] + i, (size_t)1 << bits);
    return left;
}

static uint64_t nearest_rank(uint64_t count, double percentile)
{
    /* In floating point, 99.9% of 10,000 is a little over 9,990 and would round up. */
    const uint64_t whole = 100000000;
    uint64_t share = (uint64_t)llround(percentile / 100 * (double)whole);
    return count / whole * share + (count % whole * share + whole - 1) / whole;
}

void histogram_percentiles(const histogram_t *self, const double *percentiles, size_t count,
                           usec_t *values)
{
    size_t bucket = bucket_of(self->min), last = bucket_of(self->max);
    uint64_t seen = count_in(self, bucket);
    for (size_t i = 0; i < count; i++) {
        uint64_t rank = nearest_rank(self->count, percentiles[i]);
        while (seen < rank && bucket < last)
            seen += count_in(self, ++bucket);
        if (rank <= 1)
            values[i] = self->min;
        else
            values[i] = rank >= self->count ? self->max : bucket_value(self, bucket);
    }
}

bool histogram_next(const histogram_t *self, histogram_cursor_t *cursor)
{
    size_t bucket = cursor->next;
    if (!find_used(self, &bucket))
        return false;
    *cursor = (histogram_cursor_t){bucket + 1, bucket_value(self, bucket), count_in(self, bucket)};
    return true;
}

static void merge_above(histogram_t *self, const histogram_t *other, usec_t limit)
{
    if (other->min > limit) {
        histogram_merge(self, other);
        return;
    }
    for (histogram_cursor_t at = {0}; histogram_next(other, &at);) {
        size_t bucket = at.next - 1;
        usec_t value = bucket == bucket_of(other->max) ? other->max : at.value;
        if (value > limit) {
            *counter_of(self, bucket) += at.count;
            add_totals(self, at.count, at.count * (uint64_t)value, value, value);
        }
    }
}

static size_t write_number(char *to, uint64_t number)
{
    size_t length = 0;
    for (; number >= 0x80; number >>= 7)
        to[length++] = (char)(number | 0x80);
    to[length] = (char)number;
    return length + 1;
}

packed_histogram_t histogram_pack(const histogram_t *self)
{
    if (self->count == 0)
        return (packed_histogram_t){0};
    size_t first = bucket_of(self->min), last = bucket_of(self->max);
    char *bytes = g_malloc((last - first + 1) * 2 * MAX_NUMBER_LENGTH);
    size_t length = 0;
    for (size_t bucket = first, next = 0, end; bucket <= last; bucket = end) {
        const uint64_t *page = self->pages[bucket >> HISTOGRAM_PAGE_BITS];
        end = MIN(bucket | (HISTOGRAM_PAGE_SIZE - 1), last) + 1;
        for (; page && bucket < end; bucket++) {
            uint64_t count = page[bucket % HISTOGRAM_PAGE_SIZE];
            if (count == 0)
                continue;
            length += write_number(bytes + length, bucket - next);
            length += write_number(bytes + length, count);
            next = bucket + 1;
        }
    }
    view_t buckets = {g_memdup2(bytes, length), length};
    g_free(bytes);
    return (packed_histogram_t){self->count, self->sum, self->min, self->max, buckets};
}

packed_histogram_t histogram_pack_above(const histogram_t *self, usec_t limit)
{
    histogram_t above = {0};
    merge_above(&above, self, limit);
    packed_histogram_t packed = histogram_pack(&above);
    histogram_clear(&above);
    return packed;
}

void packed_histogram_clear(packed_histogram_t *self)
{
    g_free((char *)self->buckets.data);
    *self = (packed_histogram_t){0};
}

typedef struct {
    view_t bytes;
    size_t at;
    size_t next, bucket;
    uint64_t count;
} unpacker_t;

static inline bool read_number(unpacker_t *self, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 63 && self->at < self->bytes.length; shift += 7) {
        uint8_t byte = (uint8_t)self->bytes.data[self->at++];
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static inline bool read_bucket(unpacker_t *self)
{
    const uint8_t *pair = (const uint8_t *)self->bytes.data + self->at;
    uint64_t skipped;
    if (G_LIKELY(self->at + 2 <= self->bytes.length && (pair[0] | pair[1]) < 0x80)) {
        skipped = pair[0];
        self->count = pair[1];
        self->at += 2;
    } else if (!read_number(self, &skipped) || !read_number(self, &self->count)) {
        return false;
    }
    self->bucket = self->next + skipped;
    self->next = self->bucket + 1;
    return true;
}

/* Reads four buckets as if they were the last of them alone, if each of their numbers is one byte,
 * none is empty, and none is past `last`. Nearly all are like that. */
static inline bool read_four(unpacker_t *self, size_t last)
{
    const uint64_t lanes = UINT64_C(0x0001000100010001);
    uint64_t word;
    if (self->at + sizeof word > self->bytes.length)
        return false;
    memcpy(&word, self->bytes.data + self->at, sizeof word);
    word = GUINT64_FROM_LE(word);
    uint64_t skips = word & 0xff * lanes, counts = word >> 8 & 0xff * lanes;
    size_t bucket = self->next + (skips * lanes >> 48) + 3;
    if ((word | (counts - lanes)) & 0x8080 * lanes || bucket > last)
        return false;
    self->at += sizeof word;
    self->count = counts * lanes >> 48;
    self->bucket = bucket;
    self->next = bucket + 1;
    return true;
}

bool packed_histogram_verify(packed_histogram_t *self)
{
    if (self->min < 0 || self->min > self->max || self->max > HISTOGRAM_MAX_DURATION)
        return false;
    size_t first = bucket_of(self->min), last = bucket_of(self->max);
    unpacker_t from = {.bytes = self->buckets};
    for (self->count = 0; from.at < from.bytes.length; self->count += from.count) {
        if (self->count > 0 && read_four(&from, last))
            continue;
        if (!read_bucket(&from) || from.bucket > last || from.count == 0 ||
            from.count > MAX_IN_BUCKET || (self->count == 0 && from.bucket != first))
            return false;
    }
    if (self->count == 0 || from.bucket != last)
        return false;
    uint64_t mean = self->sum / self->count;
    return mean >= (uint64_t)self->min && mean <= (uint64_t)self->max;
}

void packed_histogram_count(const packed_histogram_t *self, const usec_t *bounds,
                            size_t bound_count, uint64_t *counts)
{
    unpacker_t from = {.bytes = self->buckets};
    bool has_more = self->count > 0 && read_bucket(&from);
    for (size_t at = 0; has_more; at++) {
        size_t last = at < bound_count ? bucket_of(bounds[at]) : SIZE_MAX;
        uint64_t count = 0;
        for (; has_more && from.bucket <= last; has_more = read_bucket(&from))
            count += from.count;
        counts[at] += count;
    }
}

/* Goes on for as long as the numbers are one byte each. The master spends most of its time here. */
static inline void add_rest_of_page(uint64_t *page, unpacker_t *from)
{
    const uint8_t *bytes = (const uint8_t *)from->bytes.data;
    const uint8_t *pair = bytes + from->at, *last_byte = bytes + from->bytes.length - 1;
    size_t slot = from->bucket % HISTOGRAM_PAGE_SIZE, page_start = from->bucket - slot;
    /* A skip of more than one byte would leave the page too. */
    for (; pair < last_byte && slot + 1 + pair[0] < HISTOGRAM_PAGE_SIZE && pair[1] < 0x80;
         pair += 2)
        page[slot += 1 + (size_t)pair[0]] += pair[1];
    from->at = (size_t)(pair - bytes);
    from->next = page_start + slot + 1;
}

void histogram_add(histogram_t *self, const packed_histogram_t *packed)
{
    if (packed->count == 0)
        return;
    for (unpacker_t from = {.bytes = packed->buckets}; read_bucket(&from);) {
        *counter_of(self, from.bucket) += from.count;
        add_rest_of_page(self->pages[from.bucket >> HISTOGRAM_PAGE_BITS], &from);
    }
    add_totals(self, packed->count, packed->sum, packed->min, packed->max);
}

static void narrow_range(histogram_t *self, const packed_histogram_t *removed)
{
    histogram_cursor_t cursor = {0};
    usec_t min = histogram_next(self, &cursor) ? cursor.value : 0;
    while (histogram_next(self, &cursor))
        continue;
    if (self->count == 0 || count_in(self, bucket_of(self->min)) == 0 || removed->min == self->min)
        self->min = min;
    if (self->count == 0 || count_in(self, bucket_of(self->max)) == 0 || removed->max == self->max)
        self->max = cursor.value;
}

bool histogram_remove(histogram_t *self, const packed_histogram_t *packed)
{
    for (unpacker_t from = {.bytes = packed->buckets}; read_bucket(&from);)
        if (count_in(self, from.bucket) < from.count)
            return false;
    for (unpacker_t from = {.bytes = packed->buckets}; read_bucket(&from);)
        *counter_of(self, from.bucket) -= from.count;
    self->count -= packed->count;
    self->sum -= self->count > 0 ? MIN(packed->sum, self->sum) : self->sum;
    narrow_range(self, packed);
    return true;
}
