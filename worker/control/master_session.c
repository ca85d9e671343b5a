#include "worker/control/master_session.h"

#include "common/base/invariant.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/base/version.h"

enum { HEARTBEATS_PER_TIMEOUT = 20 };

#define SLOWEST_HEARTBEAT (500 * MILLISECOND)
/* The first requests find the socket still connecting, so they are repeated sooner. */
#define REGISTER_SOONEST (2 * MILLISECOND)
#define REGISTER_EVERY (100 * MILLISECOND)
#define MENTION_WAITING_AFTER (2 * SECOND)
#define GOODBYE_LIMIT (5 * SECOND)

struct master_session {
    master_session_config_t config;
    channel_t *channel; /* NULL until the master's welcome */
    int64_t link, attempt;
    usec_t timeout, next_call, register_after, mention_waiting_at, give_up_at;
    usec_t lowest_offset, highest_offset; /* the master's clock is between these */
    bool silent;                          /* the lease has run out */
    bool quitting, told_to_quit;
    char *refusal;
};

master_session_t *master_session_new(const master_session_config_t *config, usec_t now)
{
    master_session_t *self = g_new(master_session_t, 1);
    *self = (master_session_t){.config = *config,
                               .attempt = 1,
                               .mention_waiting_at = now + MENTION_WAITING_AFTER,
                               .give_up_at = NEVER};
    return self;
}

void master_session_destroy(master_session_t **self)
{
    if (!*self)
        return;
    channel_destroy(&(*self)->channel);
    g_free((*self)->refusal);
    g_clear_pointer(self, g_free);
}

static void check_invariants(const master_session_t *self, usec_t now)
{
    /* No load is sent unregistered, in silence, or for longer than the master would wait. */
    usec_t until = self->config.lease->until;
    INVARIANT(until == 0 || (self->channel && until <= now + self->timeout));
    INVARIANT(!self->silent || until < now);
    INVARIANT(self->lowest_offset <= self->highest_offset);
    INVARIANT(self->quitting == (self->give_up_at != NEVER));
}

/* The load thread must hear of a lapse before it can see the lease renewed. */
static void notice_silence(master_session_t *self, usec_t now)
{
    if (!self->channel || self->silent || now <= self->config.lease->until)
        return;
    self->silent = true;
    log_warning("no word from the master at %s for %s; sending no load until it is back",
                self->config.master_name, units_duration(self->timeout).text);
    message_send(self->config.orders, message_new(MESSAGE_RECONNECT));
}

/* The master read its clock between our sending and now. Each answer narrows that range; one that
 * falls outside it shows that the clocks have drifted. */
static void follow_clock(master_session_t *self, usec_t sent_at, usec_t master_time, usec_t now)
{
    usec_t low = master_time - now, high = master_time - sent_at;
    bool drifted = low > self->highest_offset || high < self->lowest_offset;
    usec_t width = MIN(self->highest_offset - self->lowest_offset, high - low);
    if (!drifted) {
        self->lowest_offset = MAX(self->lowest_offset, low);
        self->highest_offset = MIN(self->highest_offset, high);
    } else {
        self->lowest_offset = low > self->highest_offset ? low : high - width;
        self->highest_offset = self->lowest_offset + width;
    }
    self->config.lease->clock_offset = (self->lowest_offset + self->highest_offset) / 2;
}

/* The lease runs from when we asked, so it ends before the master can count this worker lost. */
static void renew_lease(master_session_t *self, usec_t sent_at, usec_t master_time, usec_t now)
{
    /* After a silence, the answers to old heartbeats come first; they would lapse again at once. */
    usec_t needed = self->silent ? now + self->timeout / 2 : self->config.lease->until;
    if (sent_at > now || sent_at + self->timeout < needed)
        return;
    follow_clock(self, sent_at, master_time, now);
    self->config.lease->until = sent_at + self->timeout;
    if (self->silent)
        log_info("the master at %s is back", self->config.master_name);
    self->silent = false;
}

static void accept_welcome(master_session_t *self, const message_t *message, usec_t now)
{
    if (self->channel || message->welcome.attempt != self->attempt)
        return;
    self->link = message->link;
    self->channel = channel_new(self->config.wire, self->config.worker_id, self->link);
    self->timeout = message->welcome.heartbeat_timeout;
    self->lowest_offset = -NEVER;
    self->highest_offset = NEVER;
    self->config.lease->until = 0;
    self->silent = false;
    self->next_call = now;
    renew_lease(self, message->welcome.sent_at, message->welcome.master_time, now);
    if (!self->config.quiet)
        log_info("joined the master at %s as %s", self->config.master_name, self->config.worker_id);
}

/* The master has restarted or forgotten this worker, so nobody is left to take its reports. */
static void register_again(master_session_t *self, usec_t now)
{
    channel_destroy(&self->channel);
    self->attempt++;
    self->next_call = now;
    self->config.lease->until = 0;
    message_send(self->config.orders, message_new(MESSAGE_RECONNECT));
}

static void receive_on_link(master_session_t *self, message_t **message, usec_t now)
{
    message_type_t type = (*message)->type;
    if (!channel_accept(self->channel, *message))
        return;
    if (type == MESSAGE_RECONNECT) {
        register_again(self, now);
    } else if (type == MESSAGE_HEARTBEAT_REPLY) {
        renew_lease(self, (*message)->heartbeat_reply.sent_at,
                    (*message)->heartbeat_reply.master_time, now);
        channel_retry(self->channel, now);
    } else if (message_is_numbered(type)) {
        self->told_to_quit |= type == MESSAGE_QUIT;
        message_send(self->config.orders, g_steal_pointer(message));
    }
}

void master_session_receive(master_session_t *self, message_t *message, usec_t now)
{
    notice_silence(self, now);
    if (message->type == MESSAGE_WELCOME)
        accept_welcome(self, message, now);
    else if (message->type == MESSAGE_REFUSED && !self->channel && !self->refusal)
        self->refusal = g_strdup(message->refused.reason);
    else if (self->channel && message->link == self->link)
        receive_on_link(self, &message, now);
    message_destroy(&message);
    check_invariants(self, now);
}

void master_session_report(master_session_t *self, message_t *message, usec_t now)
{
    if (message->type == MESSAGE_QUIT) {
        self->quitting = true;
        self->give_up_at =
            now + (self->told_to_quit || master_session_is_drained(self) ? SECOND : GOODBYE_LIMIT);
    }
    if (self->channel)
        channel_send(self->channel, message);
    else
        message_destroy(&message);
}

static void ask_to_register(master_session_t *self, const health_t *health, usec_t now)
{
    message_t *message = message_new(MESSAGE_CLIENT_READY);
    message->client_ready.protocol = PROTOCOL_VERSION;
    message->client_ready.version = g_strdup(THRONG_VERSION);
    message->client_ready.attempt = self->attempt;
    message->client_ready.descriptor_limit = health->descriptor_limit;
    message->client_ready.sent_at = now;
    wire_send(self->config.wire, self->config.worker_id, message);
    self->register_after = CLAMP(2 * self->register_after, REGISTER_SOONEST, REGISTER_EVERY);
    self->next_call = now + self->register_after;
    if (now >= self->mention_waiting_at && self->attempt == 1) {
        log_info("no master answers at %s yet; waiting for it", self->config.master_name);
        self->mention_waiting_at = NEVER;
    }
}

static void send_heartbeat(master_session_t *self, const health_t *health, usec_t now)
{
    message_t *message = message_new(MESSAGE_HEARTBEAT);
    message->heartbeat.sent_at = now;
    message->heartbeat.health = *health;
    channel_send(self->channel, message);
    usec_t interval =
        CLAMP(self->timeout / HEARTBEATS_PER_TIMEOUT, 10 * MILLISECOND, SLOWEST_HEARTBEAT);
    /* Near the end of the lease, a link that heals must be noticed at once. */
    bool urgent = !self->silent && self->config.lease->until - now < 4 * interval;
    self->next_call = now + (urgent ? interval / 4 : interval);
}

usec_t master_session_tick(master_session_t *self, const health_t *health, usec_t now)
{
    notice_silence(self, now);
    if (now >= self->next_call)
        (self->channel ? send_heartbeat : ask_to_register)(self, health, now);
    check_invariants(self, now);
    return self->next_call;
}

bool master_session_is_drained(const master_session_t *self)
{
    return !self->channel || channel_is_drained(self->channel);
}

bool master_session_is_over(const master_session_t *self, usec_t now)
{
    return self->refusal || now >= self->give_up_at ||
           (self->quitting && master_session_is_drained(self));
}

const char *master_session_refusal(const master_session_t *self)
{
    return self->refusal;
}
