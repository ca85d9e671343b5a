#include "proto/schema.h"

#define FIELD(kind, name, member)                                                                  \
    {                                                                                              \
        name, FIELD_##kind, offsetof(message_t, member), 0, false                                  \
    }
#define OPTIONAL(kind, name, member)                                                               \
    {                                                                                              \
        name, FIELD_##kind, offsetof(message_t, member), 0, true                                   \
    }
#define ROWS(type, name, member)                                                                   \
    {                                                                                              \
        name, FIELD_ROWS, offsetof(message_t, member), sizeof(type) / sizeof(int64_t), false       \
    }

enum { MAX_FIELDS = 8 };

const field_t schema_common_fields[] = {
    OPTIONAL(INTEGER, "link", link),     OPTIONAL(INTEGER, "seq", seq),
    OPTIONAL(INTEGER, "ack", ack),       OPTIONAL(INTEGER, "run", run),
    OPTIONAL(INTEGER, "member", member), {0},
};

/* clang-format off */
static const struct {
    const char *name;
    field_t fields[MAX_FIELDS + 1];
} types[MESSAGE_TYPE_COUNT] = {
    /* Only `protocol` is required of a first message, so that any version can be told apart. */
    [MESSAGE_CLIENT_READY] = {"client_ready", {
        FIELD(INTEGER, "protocol", client_ready.protocol),
        OPTIONAL(TEXT, "version", client_ready.version),
        OPTIONAL(INTEGER, "attempt", client_ready.attempt),
        OPTIONAL(INTEGER, "sent_at", client_ready.sent_at),
        OPTIONAL(INTEGER, "descriptor_limit", client_ready.descriptor_limit)}},
    [MESSAGE_WELCOME] = {"welcome", {
        FIELD(INTEGER, "attempt", welcome.attempt),
        FIELD(INTEGER, "heartbeat_timeout", welcome.heartbeat_timeout),
        FIELD(INTEGER, "sent_at", welcome.sent_at),
        FIELD(INTEGER, "master_time", welcome.master_time)}},
    [MESSAGE_REFUSED] = {"refused", {
        FIELD(TEXT, "reason", refused.reason)}},
    [MESSAGE_RECONNECT] = {.name = "reconnect"},
    [MESSAGE_HEARTBEAT] = {"heartbeat", {
        FIELD(INTEGER, "sent_at", heartbeat.sent_at),
        OPTIONAL(NUMBER, "cpu_percent", heartbeat.health.cpu_percent),
        OPTIONAL(INTEGER, "loop_lag", heartbeat.health.loop_lag),
        OPTIONAL(INTEGER, "memory_bytes", heartbeat.health.memory_bytes),
        OPTIONAL(INTEGER, "descriptors", heartbeat.health.descriptors),
        OPTIONAL(INTEGER, "descriptor_limit", heartbeat.health.descriptor_limit)}},
    [MESSAGE_HEARTBEAT_REPLY] = {"heartbeat_reply", {
        FIELD(INTEGER, "sent_at", heartbeat_reply.sent_at),
        FIELD(INTEGER, "master_time", heartbeat_reply.master_time)}},
    [MESSAGE_ACK] = {.name = "ack"},
    [MESSAGE_UPLOAD] = {"upload", {
        FIELD(TEXT, "name", file.key),
        FIELD(BYTES, "bytes", file.bytes),
        FIELD(INTEGER, "size", file.size)}},
    [MESSAGE_COMMAND] = {"command", {
        FIELD(INTEGER, "protocol", command.protocol),
        OPTIONAL(TEXT, "verb", command.verb),
        OPTIONAL(TEXTS, "arguments", command.arguments)}},
    [MESSAGE_WAITING] = {.name = "waiting"},
    [MESSAGE_REPLY] = {"reply", {
        OPTIONAL(BOOL, "pending", reply.pending),
        OPTIONAL(TEXT, "json", reply.json),
        OPTIONAL(TEXT, "error", reply.error)}},

    [MESSAGE_PREPARE] = {"prepare", {
        FIELD(TEXTS, "names", prepare.names),
        FIELD(TEXTS, "hashes", prepare.hashes),
        FIELD(TEXTS, "settings", prepare.settings),
        FIELD(INTEGER, "workers", prepare.workers),
        OPTIONAL(BOOL, "samples", prepare.samples)}},
    [MESSAGE_FILE] = {"file", {
        FIELD(TEXT, "hash", file.key),
        FIELD(BYTES, "bytes", file.bytes),
        FIELD(INTEGER, "size", file.size)}},
    [MESSAGE_BEGIN] = {"begin", {
        FIELD(INTEGER, "master_time", begin.master_time)}},
    [MESSAGE_MEASURE] = {"measure", {
        FIELD(INTEGER, "epoch", measure.epoch),
        FIELD(INTEGER, "from", measure.from)}},
    [MESSAGE_SHARED] = {"shared", {
        FIELD(TEXT, "json", shared.json)}},
    [MESSAGE_HATCH] = {"hatch", {
        FIELD(INTEGER, "group", hatch.group),
        FIELD(CURVE, "users", hatch.users),
        FIELD(CURVE, "rate", hatch.rate),
        FIELD(INTEGER, "from", hatch.from),
        FIELD(INTEGER, "lane", hatch.lane),
        FIELD(INTEGER, "lanes", hatch.lanes),
        OPTIONAL(INTEGER, "cycle", hatch.cycle),
        FIELD(INTEGER, "ends_at", hatch.ends_at)}},
    [MESSAGE_SEAT] = {"seat", {
        FIELD(INTEGER, "group", seat.group),
        ROWS(message_seat_row_t, "seats", seat.seats)}},
    [MESSAGE_UNSEAT] = {"unseat", {
        FIELD(INTEGER, "group", seat.group),
        ROWS(int64_t, "seats", seat.seats)}},
    [MESSAGE_LEASE] = {"lease", {
        FIELD(INTEGER, "pool", lease.pool),
        ROWS(range_t, "ranges", lease.ranges),
        OPTIONAL(BOOL, "recall", lease.recall),
        OPTIONAL(BOOL, "exhausted", lease.exhausted)}},
    [MESSAGE_STOP] = {"stop", {
        FIELD(INTEGER, "group", stop.group),
        FIELD(INTEGER, "deadline", stop.deadline)}},
    [MESSAGE_FINISH] = {.name = "finish"},
    [MESSAGE_QUIT] = {.name = "quit"},

    [MESSAGE_NEED] = {"need", {
        FIELD(TEXTS, "hashes", need.hashes)}},
    [MESSAGE_PREPARED] = {"prepared", {
        OPTIONAL(TEXT, "error", prepared.error)}},
    [MESSAGE_USERS] = {"users", {
        ROWS(message_user_row_t, "events", users.events)}},
    [MESSAGE_STATS] = {"stats", {
        FIELD(INTEGER, "second", stats.second),
        FIELD(INTEGER, "epoch", stats.epoch),
        FIELD(BOOL, "closes_second", stats.closes_second),
        FIELD(BYTES, "delta", stats.delta),
        ROWS(int64_t, "iterations", stats.iterations)}},
    [MESSAGE_LEASE_REQUEST] = {"lease_request", {
        FIELD(INTEGER, "pool", lease_request.pool),
        FIELD(INTEGER, "count", lease_request.count)}},
    [MESSAGE_LEASE_RETURN] = {"lease_return", {
        FIELD(INTEGER, "pool", lease_return.pool),
        ROWS(range_t, "ranges", lease_return.ranges),
        OPTIONAL(BOOL, "recalled", lease_return.recalled),
        OPTIONAL(BOOL, "withdraws", lease_return.withdraws)}},
    [MESSAGE_STOP_TEST] = {"stop_test", {
        FIELD(BOOL, "at_once", stop_test.at_once),
        OPTIONAL(BOOL, "out_of_data", stop_test.out_of_data),
        FIELD(TEXT, "reason", stop_test.reason)}},
    [MESSAGE_GROUP_STOPPED] = {"group_stopped", {
        FIELD(INTEGER, "group", group_stopped.group),
        OPTIONAL(TEXT, "shared", group_stopped.shared)}},
    [MESSAGE_LEAVING] = {.name = "leaving"},
    [MESSAGE_CLIENT_STOPPED] = {"client_stopped", {
        OPTIONAL(BOOL, "silence", client_stopped.silence),
        OPTIONAL(TEXT, "shared", client_stopped.shared)}},
};
/* clang-format on */

const field_t *schema_fields(message_type_t type)
{
    return types[type].fields;
}

const char *message_type_name(message_type_t type)
{
    return types[type].name;
}
