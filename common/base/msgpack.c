#include "common/base/msgpack.h"

typedef struct {
    uint64_t payload;  /* bytes that follow the header */
    uint64_t children; /* values that follow it */
} extent_t;

typedef enum { COUNTS_BYTES, COUNTS_ITEMS, COUNTS_PAIRS } counts_t;

/* The formats 0xc0 to 0xdf: the width of the length field, and bytes that it does not count. */
static const struct {
    uint8_t width, fixed;
    counts_t counts;
} formats[32] = {
    [0x04] = {1, 0, COUNTS_BYTES}, [0x05] = {2, 0, COUNTS_BYTES}, [0x06] = {4, 0, COUNTS_BYTES},
    [0x07] = {1, 1, COUNTS_BYTES}, [0x08] = {2, 1, COUNTS_BYTES}, [0x09] = {4, 1, COUNTS_BYTES},
    [0x0a] = {0, 4, COUNTS_BYTES}, [0x0b] = {0, 8, COUNTS_BYTES}, [0x0c] = {0, 1, COUNTS_BYTES},
    [0x0d] = {0, 2, COUNTS_BYTES}, [0x0e] = {0, 4, COUNTS_BYTES}, [0x0f] = {0, 8, COUNTS_BYTES},
    [0x10] = {0, 1, COUNTS_BYTES}, [0x11] = {0, 2, COUNTS_BYTES}, [0x12] = {0, 4, COUNTS_BYTES},
    [0x13] = {0, 8, COUNTS_BYTES}, [0x14] = {0, 2, COUNTS_BYTES}, [0x15] = {0, 3, COUNTS_BYTES},
    [0x16] = {0, 5, COUNTS_BYTES}, [0x17] = {0, 9, COUNTS_BYTES}, [0x18] = {0, 17, COUNTS_BYTES},
    [0x19] = {1, 0, COUNTS_BYTES}, [0x1a] = {2, 0, COUNTS_BYTES}, [0x1b] = {4, 0, COUNTS_BYTES},
    [0x1c] = {2, 0, COUNTS_ITEMS}, [0x1d] = {4, 0, COUNTS_ITEMS}, [0x1e] = {2, 0, COUNTS_PAIRS},
    [0x1f] = {4, 0, COUNTS_PAIRS},
};

static bool read_header(view_t bytes, size_t *at, extent_t *extent)
{
    *extent = (extent_t){0};
    if (*at >= bytes.length)
        return false;
    uint8_t tag = (uint8_t)bytes.data[(*at)++];
    if (tag < 0x80 || tag >= 0xe0)
        return true;
    if (tag < 0xc0) {
        if (tag >= 0xa0)
            extent->payload = tag & 0x1f;
        else
            extent->children = (uint64_t)(tag & 0x0f) * (tag < 0x90 ? 2 : 1);
        return true;
    }
    size_t format = tag - 0xc0;
    if (formats[format].width > bytes.length - *at)
        return false;
    uint64_t count = 0;
    for (int i = 0; i < formats[format].width; i++)
        count = count << 8 | (uint8_t)bytes.data[(*at)++];
    if (formats[format].counts == COUNTS_BYTES)
        extent->payload = count + formats[format].fixed;
    else
        extent->children = count * (formats[format].counts == COUNTS_PAIRS ? 2 : 1);
    return true;
}

/* msgpack-c allocates for a declared count before it sees the elements, so walk them first. */
static bool scan(view_t bytes, GError **error)
{
    uint64_t awaited[UNPACK_MAX_DEPTH + 1] = {1};
    size_t at = 0;
    for (int depth = 0; depth >= 0;) {
        extent_t extent;
        if (!read_header(bytes, &at, &extent) || extent.payload > bytes.length - at)
            return error_set(error, "the msgpack value is cut off");
        at += extent.payload;
        awaited[depth]--;
        if (extent.children > 0) {
            if (depth == UNPACK_MAX_DEPTH)
                return error_set(error, "nested more than %d deep", UNPACK_MAX_DEPTH);
            awaited[++depth] = extent.children;
        }
        while (depth >= 0 && awaited[depth] == 0)
            depth--;
    }
    return at == bytes.length || error_set(error, "bytes follow the msgpack value");
}

bool unpack_checked(view_t bytes, msgpack_unpacked *out, GError **error)
{
    msgpack_unpacked_init(out);
    if (!scan(bytes, error))
        return false;
    return msgpack_unpack_next(out, bytes.data, bytes.length, NULL) == MSGPACK_UNPACK_SUCCESS ||
           error_set(error, "not msgpack");
}

bool unpack_text(const msgpack_object *from, view_t *text)
{
    if (from->type != MSGPACK_OBJECT_STR)
        return false;
    *text = (view_t){from->via.str.ptr, from->via.str.size};
    return true;
}

bool unpack_bytes(const msgpack_object *from, view_t *bytes)
{
    if (from->type != MSGPACK_OBJECT_BIN)
        return unpack_text(from, bytes);
    *bytes = (view_t){from->via.bin.ptr, from->via.bin.size};
    return true;
}

bool unpack_count(const msgpack_object *from, uint64_t highest, uint64_t *count)
{
    if (from->type != MSGPACK_OBJECT_POSITIVE_INTEGER || from->via.u64 > highest)
        return false;
    *count = from->via.u64;
    return true;
}

bool unpack_number(const msgpack_object *from, double *number)
{
    if (from->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        *number = (double)from->via.u64;
    else if (from->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        *number = (double)from->via.i64;
    else if (from->type == MSGPACK_OBJECT_FLOAT32 || from->type == MSGPACK_OBJECT_FLOAT64)
        *number = from->via.f64;
    else
        return false;
    return true;
}

bool unpack_is_text(const msgpack_object *from, const char *text)
{
    view_t found;
    return unpack_text(from, &found) && view_equal(found, view_of(text));
}

const msgpack_object *unpack_member(const msgpack_object *map, const char *key)
{
    static const msgpack_object nil = {.type = MSGPACK_OBJECT_NIL};
    for (size_t i = 0; map->type == MSGPACK_OBJECT_MAP && i < map->via.map.size; i++) {
        if (unpack_is_text(&map->via.map.ptr[i].key, key))
            return &map->via.map.ptr[i].val;
    }
    return &nil;
}

static int append(void *buffer, const char *bytes, size_t length)
{
    g_string_append_len(buffer, bytes, (gssize)length);
    return 0;
}

msgpack_packer pack_into(GString *buffer)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, buffer, append);
    return packer;
}

void pack_view(msgpack_packer *out, view_t text)
{
    msgpack_pack_str_with_body(out, text.data, text.length);
}

msgpack_packer *pack_text(msgpack_packer *out, const char *text)
{
    pack_view(out, view_of(text));
    return out;
}
