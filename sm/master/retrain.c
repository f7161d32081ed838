/* An adapter may share out its buffers only when its link trains. So, as under OpenSM, one whose
 * VLs or MTU have changed goes Down once before it carries traffic. */
#include "visit.h"

#include <unistd.h>

#define TRAINING_SECONDS 20.0

enum {
    POLL_MICROSECONDS = 100000
};

struct retraining {
    double deadline;
    size_t taken_down, still_down;
};

static bool is_remote_and_resized(struct master *master, const struct port *port)
{
    return managed_port(master, port)->resized && port != master->fabric->local;
}

static bool is_local_and_resized(struct master *master, const struct port *port)
{
    return managed_port(master, port)->resized && port == master->fabric->local;
}

static bool down_next(struct visit *visit, struct mad_request *request)
{
    struct retraining *retraining = visit->context;
    if (visit->step > 0)
        return false;
    visit->managed->resized = port_is_linked(visit->port) && visit->port->state != LINK_ACTIVE &&
                              ports_start_set(visit, request);
    if (!visit->managed->resized)
        return false;
    mad_set_field(request->payload, 0, IB_PORT_STATE_F, LINK_DOWN);
    visit->managed->configured = managed_port(visit->master, visit->port->peer)->configured = false;
    retraining->taken_down++;
    return true;
}

static bool down_done(struct visit *visit, const uint8_t *payload)
{
    (void)visit, (void)payload;
    return true;
}

/* The answer has to cross the link that is down. */
static bool expect_silence(struct visit *visit, const struct mad_reply *reply)
{
    struct retraining *retraining = visit->context;
    retraining->still_down += reply->outcome == MAD_TIMEOUT;
    return reply->outcome == MAD_TIMEOUT;
}

static bool poll_next(struct visit *visit, struct mad_request *request)
{
    const struct retraining *retraining = visit->context;
    smp_get_port_info(request, visit->port);
    return visit->step == 0 && monotonic_seconds() < retraining->deadline;
}

static bool poll_done(struct visit *visit, const uint8_t *payload)
{
    struct retraining *retraining = visit->context;
    visit->managed->resized = wire_field(payload, IB_PORT_STATE_F) < LINK_INIT;
    retraining->still_down += visit->managed->resized;
    return true;
}

static bool retrain(struct master *master, port_filter *due)
{
    static const struct visitor down = {"PortState", 0, down_next, down_done, expect_silence};
    static const struct visitor poll = {"PortState", 0, poll_next, poll_done, expect_silence};
    struct retraining retraining = {0};
    visit_ports(master, due, &down, &retraining);
    retraining.deadline = monotonic_seconds() + TRAINING_SECONDS;
    while (retraining.taken_down) {
        retraining.still_down = 0;
        visit_ports(master, due, &poll, &retraining);
        if (!retraining.still_down)
            break;
        without_lock (&master->session->lock)
            usleep(POLL_MICROSECONDS);
    }
    return retraining.taken_down;
}

bool ports_retrain(struct master *master)
{
    /* Nothing else can be reached while our own link is down. */
    bool any = retrain(master, is_remote_and_resized);
    return retrain(master, is_local_and_resized) || any;
}
