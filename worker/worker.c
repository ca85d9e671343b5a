#include "worker/worker.h"

#include "proto/transport/dialer.h"
#include "worker/control/health.h"
#include "worker/control/master_session.h"

static bool converse(link_t *link, dialer_t *dialer, session_t *session, GError **error)
{
    gauge_t gauge = {0};
    while (!session_is_over(session, clock_now())) {
        /* Loading a scenario, however long it takes, delays no user. */
        const health_t *health = gauge_read(&gauge, link);
        usec_t next_tick = session_tick(session, health, clock_now());
        if (!dialer_wait(dialer, mailbox_descriptor(link->reports), next_tick, error))
            return false;
        for (message_t *order; (order = dialer_receive(dialer));)
            session_receive(session, order, clock_now());
        for (message_t *report; (report = mailbox_take(link->reports));)
            session_report(session, report, clock_now());
    }
    return !session_refusal(session) ||
           error_set(error, "the master refused this worker: %s", session_refusal(session));
}

static bool serve_link(link_t *link, const void *context, GError **error)
{
    const worker_config_t *config = context;
    dialer_t *dialer =
        dialer_new(&config->master, config->token, link->worker_id, MESSAGE_MAX_BYTES, error);
    if (!dialer)
        return false;
    g_autofree char *master_name = address_text(&config->master);
    session_t *session = session_new(&(session_config_t){.worker_id = link->worker_id,
                                                         .master_name = master_name,
                                                         .quiet = config->quiet,
                                                         .wire = dialer_wire(dialer),
                                                         .orders = mailbox_sink(link->orders),
                                                         .contact = &link->contact},
                                     clock_now());
    bool served = converse(link, dialer, session, error);
    session_destroy(&session);
    dialer_destroy(&dialer);
    return served;
}

bool worker_serve(const worker_config_t *config, GError **error)
{
    return link_run(serve_link, config, error);
}
