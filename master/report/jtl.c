#include "master/report/jtl.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/io/spool.h"
#include "common/stats/label.h"
#include "master/report/csv.h"
#include "master/report/output_file.h"

#define HEADER                                                                                     \
    "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,"            \
    "failureMessage,bytes,sentBytes,grpThreads,allThreads,URL,Latency,IdleTime,Connect\n"

enum { MAX_QUEUED = 64 << 20 };

#define PATIENCE (10 * SECOND)

struct jtl {
    char *path;
    spool_t *spool;
    usec_t awaited_since;
    int64_t left_out;
    jtl_users_t users;
};

jtl_t *jtl_open(const char *path, jtl_users_t users)
{
    jtl_t *self = g_new(jtl_t, 1);
    *self = (jtl_t){g_strdup(path), spool_new(output_file_open, path), NEVER, 0, users};
    spool_write(self->spool, view_of(HEADER));
    return self;
}

static void add_text(GString *out, view_t text)
{
    if (text.length > 0) {
        g_autofree char *printable =
            label_is_plain(text) ? g_strndup(text.data, text.length) : text_printable(text);
        csv_append_text(out, printable);
    }
    g_string_append_c(out, ',');
}

static void add_number(GString *out, uint64_t number)
{
    char digits[24];
    g_string_append_len(out, digits, snprintf(digits, sizeof digits, "%" PRIu64 ",", number));
}

static void add_milliseconds(GString *out, usec_t duration)
{
    add_number(out, (uint64_t)(MAX(duration, 0) + MILLISECOND / 2) / MILLISECOND);
}

/* The request's own user is one, whatever was reported. */
static void add_users(const jtl_t *self, GString *out, int64_t group, usec_t at)
{
    int64_t users = self->users.count ? self->users.count(self->users.context, group, at) : 0;
    add_number(out, (uint64_t)MAX(users, 1));
}

static void add_line(const jtl_t *self, GString *out, const delta_sample_t *sample,
                     usec_t started_utc)
{
    const usec_t *timings = sample->timings.of;
    add_milliseconds(out, started_utc + sample->started_at);
    add_milliseconds(out, sample->latency);
    add_text(out, sample->name);
    if (sample->status > 0)
        add_text(out, view_of(status_label((int)sample->status).text));
    else
        g_string_append_printf(out, "Non HTTP response code: %s,", failure_name(sample->failure));
    add_text(out, sample->status > 0 ? view_of("") : sample->message);
    add_text(out, sample->detail);
    g_string_append(out, sample->failure == FAILURE_NONE ? "text,true," : "text,false,");
    add_text(out, sample->message);
    add_number(out, sample->bytes_received);
    add_number(out, sample->bytes_sent);
    add_users(self, out, (int64_t)sample->group, sample->started_at);
    add_users(self, out, -1, sample->started_at);
    add_text(out, sample->url);
    add_milliseconds(out, sample->latency - timings[TIMING_TRANSFER]);
    add_number(out, 0);
    add_milliseconds(out, timings[TIMING_DNS] + timings[TIMING_CONNECT] + timings[TIMING_TLS]);
    out->str[out->len - 1] = '\n';
}

static void write_samples(void *context, const delta_t *delta, usec_t started_utc)
{
    jtl_t *self = context;
    size_t count = delta_count(delta, DELTA_SAMPLES);
    if (count == 0 || spool_backlog(self->spool) > MAX_QUEUED) {
        self->left_out += (int64_t)count;
        return;
    }
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        add_line(self, lines, delta_at(delta, DELTA_SAMPLES, i), started_utc);
    spool_write(self->spool, (view_t){lines->str, lines->len});
}

results_sample_sink_t jtl_sink(jtl_t *self)
{
    return (results_sample_sink_t){self ? write_samples : NULL, self};
}

bool jtl_is_writing(jtl_t *self)
{
    self->awaited_since = MIN(self->awaited_since, clock_now());
    return spool_backlog(self->spool) > 0 &&
           MIN(spool_stalled_for(self->spool), clock_now() - self->awaited_since) < PATIENCE;
}

bool jtl_flush(jtl_t *self, GError **error)
{
    while (jtl_is_writing(self))
        spool_wait(self->spool, PATIENCE / 100);
    int failure = spool_backlog(self->spool) > 0 ? ETIMEDOUT : spool_failure(self->spool);
    if (failure != 0)
        return error_set(error, "cannot write %s: %s", self->path, g_strerror(failure));
    return self->left_out == 0 ||
           error_set(error, "%s lacks %s request%s: it could not be written as fast as they came",
                     self->path, units_count(self->left_out).text, text_plural(self->left_out));
}

bool jtl_close(jtl_t **self_pointer, GError **error)
{
    jtl_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return true;
    bool written = jtl_flush(self, error);
    spool_destroy(&self->spool);
    g_free(self->path);
    g_free(self);
    return written;
}
