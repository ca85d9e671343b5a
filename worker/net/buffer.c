#include "worker/net/buffer.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

/* There are four sizes for each power of two, so at most a fifth of a block is wasted. */
enum { MIN_BITS = 9, STEP_BITS = 2, SIZES = 64 << STEP_BITS, LARGE_BLOCK = 32 << 10 };

typedef struct block {
    struct block *next;
    size_t capacity;
} block_t;

typedef struct {
    block_t *first;      /* the last released */
    size_t count, least; /* `least` is the lowest count since the last trim */
} free_list_t;

static _Thread_local struct {
    unsigned openers;
    size_t bytes;
    free_list_t lists[SIZES];
} pool;

/* Rounds `capacity` up to its list's size. */
static free_list_t *list_for(size_t *capacity)
{
    size_t last = MAX(*capacity, (size_t)1 << MIN_BITS) - 1;
    unsigned shift = 63 - (unsigned)__builtin_clzll(last) - STEP_BITS;
    *capacity = ((last >> shift) + 1) << shift;
    return &pool.lists[(shift << STEP_BITS) + (last >> shift)];
}

static block_t *take_first(free_list_t *list)
{
    block_t *block = list->first;
    list->first = block->next;
    list->count--;
    list->least = MIN(list->least, list->count);
    pool.bytes -= block->capacity;
    ASAN_UNPOISON_MEMORY_REGION(block, block->capacity);
    return block;
}

/* malloc keeps the pages of a block that it did not map by itself. */
static void give_back(void *block, size_t capacity)
{
    if (capacity >= LARGE_BLOCK) {
        size_t page = (size_t)getpagesize();
        size_t skipped = page - (uintptr_t)block % page;
        if (capacity >= skipped + page)
            madvise((char *)block + skipped, (capacity - skipped) / page * page, MADV_DONTNEED);
    }
    g_free(block);
}

void buffer_move(buffer_t *self, size_t capacity)
{
    free_list_t *list = list_for(&capacity);
    buffer_t moved = {list->first ? (char *)take_first(list) : g_malloc(capacity), self->length,
                      capacity};
    if (self->length > 0)
        memcpy(moved.data, self->data, self->length);
    buffer_release(self);
    *self = moved;
}

void buffer_release(buffer_t *self)
{
    if (!self->data)
        return;
    if (pool.openers == 0 || pool.bytes + self->capacity > BUFFER_MAX_POOLED_BYTES) {
        give_back(self->data, self->capacity);
    } else {
        free_list_t *list = list_for(&self->capacity);
        block_t *block = (block_t *)self->data;
        *block = (block_t){list->first, self->capacity};
        ASAN_POISON_MEMORY_REGION(block + 1, block->capacity - sizeof *block);
        list->first = block;
        list->count++;
        pool.bytes += self->capacity;
    }
    *self = (buffer_t){0};
}

void buffer_pool_trim(void)
{
    for (free_list_t *list = pool.lists; list < pool.lists + SIZES; list++) {
        for (size_t unused = list->least; unused > 0; unused--) {
            block_t *block = take_first(list);
            give_back(block, block->capacity);
        }
        list->least = list->count;
    }
}

void buffer_pool_open(void)
{
    pool.openers++;
}

void buffer_pool_close(void)
{
    for (pool.openers--; pool.openers == 0 && pool.bytes > 0;)
        buffer_pool_trim();
}

size_t buffer_pool_size(void)
{
    return pool.bytes;
}
