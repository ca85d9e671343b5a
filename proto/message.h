/* The messages between master, workers and ctl, and their codec. docs/protocol.md says what each
 * means. Within a run, times are counted from its start. A message owns all that it points to. */
#pragma once

#include "common/base/error.h"
#include "common/base/ranges.h"
#include "common/base/view.h"
#include "common/plan/curve.h"
#include "common/stats/health.h"

#define PROTOCOL_VERSION 2

enum {
    MESSAGE_MAX_BYTES = 16 << 20,
    MESSAGE_MAX_NODE_ID = 255,
    MESSAGE_MAX_ROWS = 8192, /* senders start another message at this many seats or events */
    MESSAGE_FILE_CHUNK = 128 << 10,
};

/* Tickets are pooled by number: first each group's iterations, then each data file's rows. */
#define POOL_OF_GROUP(group) ((int64_t)(group))
#define POOL_OF_DATA(plan, index) ((int64_t)((plan)->group_count + (index)))
#define POOL_COUNT(plan) ((plan)->group_count + (plan)->data_count)

typedef enum {
    /* Sent once each, and repeated by the sender if it needs to be. */
    MESSAGE_CLIENT_READY,
    MESSAGE_WELCOME,
    MESSAGE_REFUSED,
    MESSAGE_RECONNECT,
    MESSAGE_HEARTBEAT,
    MESSAGE_HEARTBEAT_REPLY,
    MESSAGE_ACK,
    MESSAGE_UPLOAD,
    MESSAGE_COMMAND,
    MESSAGE_WAITING,
    MESSAGE_REPLY,

    /* The master's orders, numbered by the channel. */
    MESSAGE_PREPARE,
    MESSAGE_FILE,
    MESSAGE_BEGIN,
    MESSAGE_MEASURE,
    MESSAGE_SHARED,
    MESSAGE_HATCH,
    MESSAGE_SEAT,
    MESSAGE_UNSEAT,
    MESSAGE_LEASE,
    MESSAGE_STOP,
    MESSAGE_FINISH,

    /* Both ways, numbered. */
    MESSAGE_QUIT,

    /* A worker's reports, numbered. */
    MESSAGE_NEED,
    MESSAGE_PREPARED,
    MESSAGE_USERS,
    MESSAGE_STATS,
    MESSAGE_LEASE_REQUEST,
    MESSAGE_LEASE_RETURN,
    MESSAGE_STOP_TEST,
    MESSAGE_GROUP_STOPPED,
    MESSAGE_LEAVING,
    MESSAGE_CLIENT_STOPPED,

    MESSAGE_TYPE_COUNT,
} message_type_t;

typedef struct {
    int64_t number; /* the seat, from 0 within its group */
    int64_t user_id, class_index;
    int64_t iterations; /* begun by the user that sat here before it was moved */
} message_seat_row_t;

typedef enum {
    USER_EVENT_STARTED,  /* value: the class */
    USER_EVENT_ENDED,    /* value: the class */
    USER_EVENT_RETIRED,  /* nobody is to take the seat again */
    USER_EVENT_RELEASED, /* the seat is the master's again; value: the iterations begun in it */
    USER_EVENT_FAILED,   /* a failure ended the user; value: the iterations that it had begun */
} user_event_kind_t;

typedef struct {
    int64_t at, kind, group, seat, value;
} message_user_row_t;

typedef struct {
    char **names, **hashes; /* of the bundle's files */
    char **settings;        /* for settings_apply */
    int64_t workers;        /* how many the run began with */
    bool samples;           /* report every single request as well */
} message_prepare_t;

typedef struct {
    char *key; /* the hash in `file`, the name in `upload` */
    GBytes *bytes;
    int64_t size; /* of the whole file; chunks come in order */
} message_file_t;

typedef struct {
    int64_t group;
    curve_t users; /* seats below this level are filled; in the open model, may be */
    curve_t rate;  /* empty unless the model is open */
    usec_t from;   /* `rate` and the lanes hold for arrivals from here on */
    int64_t lane;  /* this worker takes arrival k when k % cycle % lanes == lane; -1 for none */
    int64_t lanes, cycle; /* a cycle below `lanes` stands for `lanes` */
    usec_t ends_at;       /* or NEVER */
} message_hatch_t;

typedef struct {
    int64_t pool;
    GArray *ranges; /* of range_t */
    bool recall;    /* return what no user is waiting for, and keep no stock for now */
    bool exhausted; /* there will be no more */
} message_lease_t;

typedef struct {
    int64_t pool;
    GArray *ranges; /* of range_t */
    bool recalled;  /* it answers a recall */
    bool withdraws; /* the worker is done, and will not use the answer to its last request */
} message_lease_return_t;

typedef struct {
    int64_t second, epoch;
    bool closes_second;
    GBytes *delta;
    GArray *iterations; /* of int64_t: finished so far in each group */
} message_stats_t;

typedef struct {
    message_type_t type;
    char *node_id;
    int64_t link;        /* names one registration */
    int64_t seq, ack;    /* the channel's */
    int64_t run, member; /* on everything about a run */
    size_t frame_size;   /* of a decoded message */

    union {
        struct {
            int64_t protocol, attempt, descriptor_limit;
            char *version;
            usec_t sent_at;
        } client_ready;
        struct {
            int64_t attempt;
            usec_t heartbeat_timeout, sent_at, master_time;
        } welcome;
        struct {
            char *reason;
        } refused;
        struct {
            usec_t sent_at;
            health_t health;
        } heartbeat;
        struct {
            usec_t sent_at, master_time;
        } heartbeat_reply;
        struct {
            int64_t protocol;
            char *verb, **arguments;
        } command;
        struct {
            bool pending;
            char *json, *error;
        } reply;

        message_prepare_t prepare;
        message_file_t file;
        struct {
            usec_t master_time; /* of the run's start */
        } begin;
        struct {
            int64_t epoch;
            usec_t from;
        } measure;
        struct {
            char *json;
        } shared;
        message_hatch_t hatch;
        struct {
            int64_t group;
            GArray *seats; /* of message_seat_row_t; in `unseat`, of int64_t */
        } seat;
        message_lease_t lease;
        struct {
            int64_t group;
            usec_t deadline; /* for iterations in progress; or NEVER */
        } stop;

        struct {
            char **hashes;
        } need;
        struct {
            char *error; /* NULL on success */
        } prepared;
        struct {
            GArray *events; /* of message_user_row_t */
        } users;
        message_stats_t stats;
        struct {
            int64_t pool, count;
        } lease_request;
        message_lease_return_t lease_return;
        struct {
            bool at_once;
            bool out_of_data; /* otherwise it is an error that stops the test */
            char *reason;
        } stop_test;
        struct {
            int64_t group;
            char *shared; /* JSON, or NULL */
        } group_stopped;
        struct {
            bool silence; /* it stopped because it heard nothing from the master */
            char *shared; /* as in group_stopped */
        } client_stopped;
    };
} message_t;

/* Arrays and lists of text start empty; everything else is zero. */
message_t *message_new(message_type_t type);
void message_destroy(message_t **self);
void message_free(void *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(message_t, message_free)

const char *message_type_name(message_type_t type);

static inline bool message_is_numbered(message_type_t type)
{
    return type >= MESSAGE_PREPARE;
}

/* Replaces one of a message's lists of text, taking over `texts`. */
void message_set_texts(char ***field, char **texts);

/* One frame: [type, data, node_id]. The node is the worker or ctl, whichever way it goes. */
GBytes *message_encode(const message_t *self, const char *node_id);
message_t *message_decode(view_t frame, GError **error);

/* Somewhere to hand messages over to. */
typedef struct {
    void (*take)(void *context, message_t *message);
    void *context;
} message_sink_t;

static inline void message_send(message_sink_t sink, message_t *message)
{
    sink.take(sink.context, message);
}
