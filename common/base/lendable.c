#include "common/base/lendable.h"

static GMutex lock;
static GHashTable *is_lent; /* by the address of each content that may be lent */

static void withdraw(const void *data)
{
    g_mutex_lock(&lock);
    if (is_lent)
        g_hash_table_remove(is_lent, data);
    g_mutex_unlock(&lock);
}

static void free_block(void *block)
{
    withdraw((char *)block + LENDABLE_ROOM);
    g_free(block);
}

GBytes *lendable_new_take(char *data, size_t size)
{
    if (size < LENDABLE_MIN_BYTES)
        return g_bytes_new_take(data, size);
    char *block = g_realloc(data, LENDABLE_ROOM + size + LENDABLE_ROOM);
    data = memmove(block + LENDABLE_ROOM, block, size);
    memset(data + size, 0, LENDABLE_ROOM);
    g_mutex_lock(&lock);
    if (!is_lent)
        is_lent = g_hash_table_new(NULL, NULL);
    g_hash_table_insert(is_lent, data, GINT_TO_POINTER(false));
    g_mutex_unlock(&lock);
    return g_bytes_new_with_free_func(data, size, free_block, block);
}

/* Returns the content if that was a change. */
static char *set_lent(GBytes *content, bool lent)
{
    const void *key = g_bytes_get_data(content, NULL);
    void *data = NULL, *was_lent = NULL;
    g_mutex_lock(&lock);
    bool changes = is_lent && g_hash_table_lookup_extended(is_lent, key, &data, &was_lent) &&
                   GPOINTER_TO_INT(was_lent) != lent;
    if (changes)
        g_hash_table_insert(is_lent, data, GINT_TO_POINTER(lent));
    g_mutex_unlock(&lock);
    return changes ? data : NULL;
}

char *lendable_borrow(GBytes *content)
{
    return set_lent(content, true);
}

void lendable_give_back(GBytes *content)
{
    set_lent(content, false);
}

void lendable_withdraw(GBytes *content)
{
    withdraw(g_bytes_get_data(content, NULL));
}
