#include "worker/worker.h"

#include "proto/transport/dialer.h"
#include "worker/control/health.h"
#include "worker/control/master_session.h"

static bool relay_messages(threads_t *threads, dialer_t *dialer, master_session_t *session,
                           GError **error)
{
    health_reader_t reader = {0};
    while (!master_session_is_over(session, clock_now())) {
        /* Loading a scenario, however long it takes, delays no user. */
        const health_t *health = health_read(&reader, threads);
        usec_t next_tick = master_session_tick(session, health, clock_now());
        if (!dialer_wait(dialer, mailbox_descriptor(threads->reports), next_tick, error))
            return false;
        for (message_t *order; (order = dialer_receive(dialer));)
            master_session_receive(session, order, clock_now());
        for (message_t *report; (report = mailbox_take(threads->reports));)
            master_session_report(session, report, clock_now());
    }
    return !master_session_refusal(session) ||
           error_set(error, "the master refused this worker: %s", master_session_refusal(session));
}

static bool serve_master(threads_t *threads, const void *context, GError **error)
{
    const worker_config_t *config = context;
    dialer_t *dialer =
        dialer_new(&config->master, config->token, threads->worker_id, MESSAGE_MAX_BYTES, error);
    if (!dialer)
        return false;
    g_autofree char *master_name = address_text(&config->master);
    master_session_t *session =
        master_session_new(&(master_session_config_t){.worker_id = threads->worker_id,
                                                      .master_name = master_name,
                                                      .quiet = config->quiet,
                                                      .wire = dialer_wire(dialer),
                                                      .orders = mailbox_sink(threads->orders),
                                                      .lease = &threads->lease},
                           clock_now());
    bool served = relay_messages(threads, dialer, session, error);
    master_session_destroy(&session);
    dialer_destroy(&dialer);
    return served;
}

bool worker_serve(const worker_config_t *config, GError **error)
{
    return threads_run(serve_master, config, error);
}
