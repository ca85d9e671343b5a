#include "master/monitor/scraper.h"

#include <curl/curl.h>
#include <stdatomic.h>

#include "common/base/units.h"
#include "common/base/version.h"
#include "common/io/thread.h"
#include "master/monitor/interpreter.h"

#define TIMEOUT (5 * SECOND)
/* So long before each second of the run ends, for the reading to be in when that is judged. */
#define LEAD (200 * MILLISECOND)
/* Counters that move in ticks of 10 ms give no useful rate over less. */
#define LEAST_INTERVAL (500 * MILLISECOND)

enum { HTTP_OK = 200, HTTP_REDIRECT = 300, HTTP_CLIENT_ERROR = 400 };

/* An endpoint that floods must not take a core from the master or its workers. */
enum { REST_PER_WORK = 10 };

typedef struct {
    scraper_t *owner;
    GThread *thread;
    CURLM *multi;
    CURL *easy;
    interpreter_t *interpreter;
} client_t;

struct scraper {
    usec_t origin;
    atomic_bool stopping;
    GAsyncQueue *scrapes;
    struct curl_slist *headers;
    client_t *clients;
    size_t client_count;
};

static long number_of(const client_t *self, CURLINFO what)
{
    long number = 0;
    curl_easy_getinfo(self->easy, what, &number);
    return number;
}

static usec_t time_of(const client_t *self, CURLINFO what)
{
    curl_off_t time = 0;
    curl_easy_getinfo(self->easy, what, &time);
    return time;
}

static size_t receive(char *data, size_t size G_GNUC_UNUSED, size_t length, void *context)
{
    client_t *self = context;
    bool wanted = !self->owner->stopping && number_of(self, CURLINFO_RESPONSE_CODE) == HTTP_OK &&
                  interpreter_feed(self->interpreter, (view_t){data, length});
    return wanted ? length : 0;
}

/* libcurl's own details are left out, since they may quote the URL or the reply. */
static char *describe_failure(const client_t *self, CURLcode result)
{
    long status = number_of(self, CURLINFO_RESPONSE_CODE);
    long cause = number_of(self, CURLINFO_OS_ERRNO);
    bool redirects = status >= HTTP_REDIRECT && status < HTTP_CLIENT_ERROR;
    if (status > HTTP_OK)
        return g_strdup_printf("HTTP %ld%s", status,
                               redirects ? ", a redirect, which is not followed" : "");
    if (result == CURLE_OPERATION_TIMEDOUT)
        return g_strdup_printf("no %sanswer within %s", status ? "whole " : "",
                               units_duration(TIMEOUT).text);
    if (result == CURLE_COULDNT_CONNECT && cause)
        return g_strdup_printf("cannot connect: %s", g_strerror((int)cause));
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        return g_strdup("its certificate is not trusted, or is for another host; insecure = true "
                        "in throng.monitor accepts it");
    return result == CURLE_OK ? NULL : g_strdup(curl_easy_strerror(result));
}

static usec_t now_in_run(const client_t *self)
{
    return clock_now() - self->owner->origin;
}

static void scrape_once(client_t *self)
{
    usec_t began_at = now_in_run(self);
    curl_multi_add_handle(self->multi, self->easy);
    CURLMsg *done = NULL;
    for (int count; !done && !self->owner->stopping;) {
        curl_multi_perform(self->multi, &count);
        done = curl_multi_info_read(self->multi, &count);
        if (!done)
            curl_multi_poll(self->multi, NULL, 0, TIMEOUT / MILLISECOND, NULL);
    }
    if (done && !self->owner->stopping) {
        g_autofree char *failure = describe_failure(self, done->data.result);
        /* The endpoint took its figures between getting the request and answering. */
        usec_t middle = (time_of(self, CURLINFO_PRETRANSFER_TIME_T) +
                         time_of(self, CURLINFO_STARTTRANSFER_TIME_T)) /
                        2;
        usec_t at = failure ? now_in_run(self) : began_at + middle;
        g_async_queue_push(self->owner->scrapes,
                           interpreter_finish(self->interpreter, at, failure));
    }
    curl_multi_remove_handle(self->multi, self->easy);
}

static bool wait_until(client_t *self, usec_t due)
{
    for (usec_t left; !self->owner->stopping && (left = due - now_in_run(self)) > 0;)
        curl_multi_poll(self->multi, NULL, 0, (int)(left / MILLISECOND) + 1, NULL);
    return !self->owner->stopping;
}

static void *scrape_each_second(void *context)
{
    client_t *self = context;
    for (usec_t due = -LEAD; wait_until(self, due);) {
        usec_t began_at = now_in_run(self), worked = clock_read(CLOCK_THREAD_CPUTIME_ID);
        scrape_once(self);
        worked = clock_read(CLOCK_THREAD_CPUTIME_ID) - worked;
        usec_t earliest =
            MAX(now_in_run(self), began_at + MAX(LEAST_INTERVAL, REST_PER_WORK * worked));
        due += ((earliest - due) / SECOND + 1) * SECOND;
    }
    return NULL;
}

static void client_start(client_t *self, scraper_t *owner, const plan_t *plan, size_t index)
{
    const monitor_endpoint_t *endpoint = &plan->endpoints[index];
    CURL *easy = curl_easy_init();
    *self = (client_t){owner, NULL, curl_multi_init(), easy, interpreter_new(plan, index)};
    curl_easy_setopt(easy, CURLOPT_URL, endpoint->url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    /* As for the load, no proxy from the environment gets the request or its credentials. */
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, endpoint->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, endpoint->insecure ? 0L : 2L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "throng/" THRONG_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, owner->headers);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(TIMEOUT / MILLISECOND));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    /* A name lookup that hangs is left behind, not waited for. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, self);
    self->thread = thread_start("monitor", scrape_each_second, self);
}

scraper_t *scraper_new(const plan_t *plan, usec_t origin)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    scraper_t *self = g_new(scraper_t, 1);
    *self = (scraper_t){.origin = origin,
                        .scrapes = g_async_queue_new_full((GDestroyNotify)scrape_free),
                        .headers =
                            curl_slist_append(NULL, "Accept: text/plain;version=0.0.4,*/*;q=0.1"),
                        .clients = g_new(client_t, plan->endpoint_count),
                        .client_count = plan->endpoint_count};
    for (size_t i = 0; i < self->client_count; i++)
        client_start(&self->clients[i], self, plan, i);
    return self;
}

void scraper_destroy(scraper_t **self_pointer)
{
    scraper_t *self = g_steal_pointer(self_pointer);
    if (!self)
        return;
    self->stopping = true;
    for (size_t i = 0; i < self->client_count; i++)
        curl_multi_wakeup(self->clients[i].multi);
    for (client_t *client = self->clients; client < self->clients + self->client_count; client++) {
        g_thread_join(client->thread);
        curl_easy_cleanup(client->easy);
        curl_multi_cleanup(client->multi);
        interpreter_destroy(&client->interpreter);
    }
    curl_slist_free_all(self->headers);
    g_async_queue_unref(self->scrapes);
    g_free(self->clients);
    g_free(self);
    curl_global_cleanup();
}

scrape_t *scraper_take(scraper_t *self)
{
    return g_async_queue_try_pop(self->scrapes);
}
