/* A bounded set of entries, found by a number and up to three texts. Keys past the limit share one
 * entry, so totals stay exact and memory stays flat. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/base/view.h"

#define NAME_TABLE_OTHER "(other)"
#define NAME_TABLE_EXCESS "(too many)"

enum { NAME_TABLE_TEXTS = 3, NAME_TABLE_MAX_SPARED = 10000 };

/* The first member of every entry. There its texts are terminated labels (see label.h). */
typedef struct {
    uint64_t number;
    view_t texts[NAME_TABLE_TEXTS];
} name_table_key_t;

typedef struct {
    size_t entry_size;
    void (*clear)(void *entry); /* may be NULL */
    name_table_key_t other;     /* the key of the shared entry */
} name_table_type_t;

typedef struct name_table name_table_t;

/* `type` must outlive the table. The shared entry does not count towards `limit`. */
name_table_t *name_table_new(const name_table_type_t *type, size_t limit);
void name_table_destroy(name_table_t **self);

typedef struct {
    bool (*test)(const void *context, int kind, const name_table_key_t *key);
    const void *context;
    int kind;
} name_table_spares_t;

/* Keys that pass the test never go into the shared entry, and do not count towards the limit. Past
 * NAME_TABLE_MAX_SPARED of them, or the limit if that is higher, they share NAME_TABLE_EXCESS. */
void name_table_spare(name_table_t *self, name_table_spares_t spares);

/* The entry for a key, whose texts may hold any bytes. A new one is zeroed. Entries never move. */
void *name_table_get(name_table_t *self, const name_table_key_t *key);

/* NULL if there is none. The key's texts are labels. */
void *name_table_find(const name_table_t *self, const name_table_key_t *key);

/* The entries, in the order in which they were made. */
size_t name_table_count(const name_table_t *self);
void *name_table_at(const name_table_t *self, size_t index);

/* The same in another order. `compare` is given pointers to pointers to entries. */
GPtrArray *name_table_sorted(const name_table_t *self, GCompareFunc compare);

/* Orders entries by their texts, with the shared entry last. */
int name_table_compare_texts(const void *first, const void *second);

bool name_table_overflowed(const name_table_t *self);
bool name_table_has_excess(const name_table_t *self);

#define NAME_TABLE_TEXT(literal)                                                                   \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }
