#include "common/lua/loans.h"

#include <stdint.h>

#include "common/base/lendable.h"

/* A string of 64-bit LuaJIT is a header, then its bytes and at least one zero, in whole words. A
 * build that differs asks for another size, and so gets an ordinary block. */
enum { HEADER = 24, WORD = 4, ADDRESS_BITS = 47 };
G_STATIC_ASSERT((int)HEADER <= (int)LENDABLE_ROOM);

typedef struct {
    GBytes *content;
    char *block;
    size_t size;
    char last_word[WORD];
    bool is_taken;
} offer_t;

struct loans {
    lua_Alloc allocate;
    void *heap;
    GHashTable *contents; /* by the block of their string */
    offer_t *offer;       /* while a string is being made */
    lua_State *closing;
};

static void give_back(void *content)
{
    lendable_give_back(content);
    g_bytes_unref(content);
}

loans_t *loans_new(lua_Alloc allocate, void *heap)
{
    loans_t *self = g_new(loans_t, 1);
    *self = (loans_t){.allocate = allocate,
                      .heap = heap,
                      .contents = g_hash_table_new_full(NULL, NULL, NULL, give_back)};
    return self;
}

/* LuaJIT zeroes the last word before it copies, which here wipes the end of the content. */
static void mend(const offer_t *offer)
{
    memcpy(offer->block + offer->size - WORD, offer->last_word, WORD);
}

/* LuaJIT releases its heap only if it finds its own allocator in place at the very end. */
static void step_aside_if_done(const loans_t *self)
{
    if (self->closing && g_hash_table_size(self->contents) == 0)
        lua_setallocf(self->closing, self->allocate, self->heap);
}

void *loans_allocate(void *context, void *block, size_t old_size, size_t new_size)
{
    loans_t *self = context;
    offer_t *offer = self->offer;
    if (offer && offer->is_taken) {
        mend(offer); /* LuaJIT is growing its table of strings, and may hash this one again */
    } else if (offer && !block && new_size == offer->size) {
        offer->is_taken = true;
        g_hash_table_insert(self->contents, offer->block, g_bytes_ref(offer->content));
        return offer->block;
    }
    if (old_size < LENDABLE_MIN_BYTES || !g_hash_table_remove(self->contents, block))
        return self->allocate(self->heap, block, old_size, new_size);
    step_aside_if_done(self);
    return NULL;
}

static int push_argument(lua_State *lua)
{
    size_t length;
    const char *data = g_bytes_get_data(lua_touserdata(lua, 1), &length);
    lua_pushlstring(lua, data, length);
    return 1;
}

/* The call is protected, so that an error cannot leave the offer standing. */
void loans_push(loans_t *self, lua_State *lua, GBytes *content)
{
    lua_pushcfunction(lua, push_argument);
    lua_pushlightuserdata(lua, content);
    size_t length;
    uint64_t end = (uintptr_t)g_bytes_get_data(content, &length);
    end += length + LENDABLE_ROOM;
    char *data = end >> ADDRESS_BITS ? NULL : lendable_borrow(content);
    if (!data) {
        lua_call(lua, 1, 1);
        return;
    }
    offer_t offer = {
        .content = content, .block = data - HEADER, .size = HEADER + length / WORD * WORD + WORD};
    memcpy(offer.last_word, offer.block + offer.size - WORD, WORD);
    self->offer = &offer;
    int failed = lua_pcall(lua, 1, 1, 0);
    self->offer = NULL;
    if (offer.is_taken)
        mend(&offer);
    else
        lendable_give_back(content);
    if (failed)
        lua_error(lua);
}

void loans_close(loans_t **self, lua_State *lua)
{
    (*self)->closing = lua;
    step_aside_if_done(*self);
    lua_close(lua);
    g_hash_table_unref((*self)->contents);
    g_clear_pointer(self, g_free);
}
