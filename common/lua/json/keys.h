/* What a Lua state remembers of the objects that it has decoded. Replies repeat their keys, in the
 * same order, so the next key can be recognised with one comparison, and its Lua string is at hand.
 * All of this is only a guess, which the text must confirm. */
#pragma once

#include <lua.h>

#include "common/base/view.h"
#include "common/lua/json/block.h"

enum { JSON_KEY_BITS = 9, JSON_MAX_KEY = 2 * JSON_BLOCK - 1 };

/* The last table at some place, which the next one there probably resembles. */
typedef struct {
    uint16_t size, first_key;
} json_guess_t;

/* For a value, and for its items if it is a list. */
typedef struct {
    json_guess_t value, item;
} json_guesses_t;

typedef struct {
    char text[JSON_MAX_KEY + 1]; /* as it is written, with its closing quote */
    uint16_t length;             /* without the quote */
    uint16_t next_key;
    json_guesses_t guesses;
} json_key_t;

typedef struct {
    json_key_t keys[1 << JSON_KEY_BITS];
    bool older[1 << (JSON_KEY_BITS - 1)]; /* of each pair of keys */
    json_guesses_t root, others;
} json_keys_t;

/* Pushes the list that has the string of keys[i] at i + 1. Needs three free stack slots. */
json_keys_t *json_keys_push_list(lua_State *lua);

/* Whether the key starts at `at`, just after its opening quote. */
JSON_INLINE bool json_key_is_at(const json_key_t *key, const char *at, const char *end)
{
    uint64_t same = json_block_mask(json_block_load_before(at, end) == json_block_load(key->text));
    if (G_UNLIKELY(key->length >= JSON_BLOCK) && end - at > JSON_BLOCK)
        same |= json_block_mask(json_block_load_before(at + JSON_BLOCK, end) ==
                                json_block_load(key->text + JSON_BLOCK))
                << JSON_BLOCK;
    return __builtin_ctzll(~same) > key->length;
}

/* The index of a key, which lies in a text that ends at `end`; or -1. */
int json_keys_find(const json_keys_t *self, view_t text, const char *end, int depth);

/* For a key of at most JSON_MAX_KEY bytes, whose string is on top of the stack and stays there. It
 * takes the index of an older key, and returns that. */
int json_keys_add(json_keys_t *self, view_t text, int depth, lua_State *lua, int list);
