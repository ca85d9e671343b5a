/* A bounded set of entries, found by a number and up to three texts. Keys past the limit share one
 * entry, so totals stay exact and memory stays flat. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/base/view.h"

#define CATALOG_OTHER "(other)"

enum { CATALOG_TEXTS = 3 };

/* The first member of every entry. There its texts are terminated labels (see label.h). */
typedef struct {
    uint64_t number;
    view_t texts[CATALOG_TEXTS];
} catalog_key_t;

typedef struct {
    size_t entry_size;
    void (*clear)(void *entry); /* may be NULL */
    catalog_key_t other;        /* the key of the shared entry */
} catalog_type_t;

typedef struct catalog catalog_t;

/* `type` must outlive the catalog. The shared entry does not count towards `limit`. */
catalog_t *catalog_new(const catalog_type_t *type, size_t limit);
void catalog_destroy(catalog_t **self);

/* The entry for a key, whose texts may hold any bytes. A new one is zeroed. Entries never move. */
void *catalog_get(catalog_t *self, const catalog_key_t *key);

/* The entries, in the order in which they were made. */
size_t catalog_count(const catalog_t *self);
void *catalog_at(const catalog_t *self, size_t index);

/* The same in another order. `compare` is given pointers to pointers to entries. */
GPtrArray *catalog_sorted(const catalog_t *self, GCompareFunc compare);

/* Orders entries by their texts, with the shared entry last. */
int catalog_compare_texts(const void *first, const void *second);

bool catalog_overflowed(const catalog_t *self);

#define CATALOG_TEXT(literal)                                                                      \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }
