#include "worker/locust/order.h"

#include <math.h>

#include "common/base/msgpack.h"
#include "common/plan/plan.h"

enum { MAX_WORKERS = 1000000, MAX_STOP_SECONDS = 24 * 3600 };

static const char *const TYPE_NAMES[] = {
    [LOCUST_OTHER] = "",      [LOCUST_ACK] = "ack",   [LOCUST_HEARTBEAT] = "heartbeat",
    [LOCUST_SPAWN] = "spawn", [LOCUST_STOP] = "stop", [LOCUST_QUIT] = "quit"};

/* Empty for anything but a string. */
static view_t text_of(const msgpack_object *value)
{
    view_t text;
    return unpack_text(value, &text) ? text : view_of("");
}

static char *copy_of(const msgpack_object *value)
{
    return g_strndup(text_of(value).data, text_of(value).length);
}

/* Brought into range; `least` for anything but a number. */
static double number_of(const msgpack_object *value, double least, double most)
{
    double number;
    return unpack_number(value, &number) ? fmin(fmax(number, least), most) : least;
}

static char *joined(const msgpack_object *words)
{
    if (words->type != MSGPACK_OBJECT_ARRAY || words->via.array.size == 0)
        return NULL;
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < words->via.array.size; i++) {
        view_t word = text_of(&words->via.array.ptr[i]);
        g_string_append_len(g_string_append(list, i > 0 ? "," : ""), word.data,
                            (gssize)word.length);
    }
    return g_string_free(list, FALSE);
}

static bool read_users(GHashTable *users, const msgpack_object *counts, GError **error)
{
    if (counts->type != MSGPACK_OBJECT_MAP)
        return error_set(error, "a spawn has no user_classes_count");
    uint64_t room = PLAN_MAX_USERS;
    for (size_t i = 0; i < counts->via.map.size; i++) {
        const msgpack_object_kv *pair = &counts->via.map.ptr[i];
        uint64_t count;
        if (!unpack_count(&pair->val, room, &count))
            return error_set(error, "a spawn must ask for 0 to %d users", PLAN_MAX_USERS);
        room -= count;
        g_hash_table_insert(users, copy_of(&pair->key), GSIZE_TO_POINTER(count));
    }
    return true;
}

static bool read_spawn(locust_spawn_t *spawn, const msgpack_object *data, GError **error)
{
    const msgpack_object *options = unpack_member(data, "parsed_options");
    const msgpack_object *host = unpack_member(data, "host");
    double stop_timeout = number_of(unpack_member(data, "stop_timeout"), 0, MAX_STOP_SECONDS);
    *spawn = (locust_spawn_t){
        .timestamp = number_of(unpack_member(data, "timestamp"), 0, INFINITY),
        .users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .host = text_of(host).length > 0 ? copy_of(host) : NULL,
        .tags = joined(unpack_member(options, "tags")),
        .exclude_tags = joined(unpack_member(options, "exclude_tags")),
        .stop_timeout = (usec_t)(stop_timeout * SECOND),
        .expected_workers =
            (int64_t)number_of(unpack_member(options, "expect_workers"), 1, MAX_WORKERS),
    };
    return read_users(spawn->users, unpack_member(data, "user_classes_count"), error);
}

static bool read_order(locust_order_t *self, const msgpack_object *envelope, GError **error)
{
    if (envelope->type != MSGPACK_OBJECT_ARRAY || envelope->via.array.size != 3)
        return error_set(error, "it is not [type, data, node_id]");
    for (size_t type = 0; type < G_N_ELEMENTS(TYPE_NAMES); type++) {
        if (unpack_is_text(&envelope->via.array.ptr[0], TYPE_NAMES[type]))
            self->type = (locust_order_type_t)type;
    }
    const msgpack_object *data = &envelope->via.array.ptr[1];
    self->index = (int64_t)number_of(unpack_member(data, "index"), 0, MAX_WORKERS);
    return self->type != LOCUST_SPAWN || read_spawn(&self->spawn, data, error);
}

bool locust_order_decode(locust_order_t *self, view_t frame, GError **error)
{
    *self = (locust_order_t){0};
    msgpack_unpacked unpacked;
    bool decoded =
        unpack_checked(frame, &unpacked, error) && read_order(self, &unpacked.data, error);
    msgpack_unpacked_destroy(&unpacked);
    return decoded;
}

void locust_order_clear(locust_order_t *self)
{
    g_clear_pointer(&self->spawn.users, g_hash_table_unref);
    g_clear_pointer(&self->spawn.host, g_free);
    g_clear_pointer(&self->spawn.tags, g_free);
    g_clear_pointer(&self->spawn.exclude_tags, g_free);
}
