/* The fabric's counters, reduced to a figure a switch and a rate a VL. */
#include "overview.h"

#include <math.h>

/* A small fabric is gathered afresh for each frame, and a large one about once a second. */
#define PORTS_A_SECOND 72000.0

enum {
    PORTS_A_FRAME = 3000
};

double heat_bound(enum measure measure, enum grade grade)
{
    static const double bounds[MEASURES][GRADE_TOP - GRADE_LOW] = {
        [MEASURE_LOAD] = {0.25, 0.6, FULL_LOAD},
        [MEASURE_STALL] = {0.05, 0.25, 0.5},
        [MEASURE_ERRORS] = {10, 100, 1000},
    };
    return bounds[measure][grade - GRADE_LOW];
}

static struct heat graded(struct port *port, enum measure measure, double value, double idle)
{
    enum grade grade = isnan(value) ? GRADE_UNKNOWN : value <= idle ? GRADE_IDLE : GRADE_LOW;
    /* By the whole percent that is shown, or a round rate would flicker between two grades. */
    double shown = round(100 * value) / 100;
    while (grade >= GRADE_LOW && grade < GRADE_TOP && shown >= heat_bound(measure, grade))
        grade++;
    return (struct heat){port, (float)value, grade};
}

static struct heat stall_heat(const struct monitor *monitor, struct port *port)
{
    struct figure stall = monitor_stall(monitor, port);
    if (figure_has_value(stall))
        return graded(port, MEASURE_STALL, stall.value, LEAST_STALL);
    struct figure wait = monitor_measured_traffic(monitor, port).wait;
    if (figure_shows_waiting(wait))
        return (struct heat){port, (float)wait.value, GRADE_TICKS};
    return graded(port, MEASURE_STALL, wait.value, 0);
}

static struct heat heat_of_port(const struct monitor *monitor, struct port *port,
                                enum measure measure)
{
    if (measure == MEASURE_STALL)
        return stall_heat(monitor, port);
    struct figure load = monitor_load(monitor, port);
    if (measure == MEASURE_LOAD)
        return graded(port, measure, load.value, IDLE_LOAD);
    /* A node that has fallen silent may have counted errors since. */
    double errors = monitor_error_count(monitor, port);
    return graded(port, measure, !errors && load.kind == FIGURE_STALE ? NAN : errors, 0);
}

struct heat heat_worse(struct heat a, struct heat b)
{
    if (!a.port || !b.port)
        return a.port ? a : b;
    /* By a margin, so that noise does not swap equals. */
    return b.grade > a.grade || (b.grade == a.grade && b.value > 1.01 * a.value) ? b : a;
}

struct heat heat_of_link(const struct monitor *monitor, struct port *port, enum measure measure)
{
    if (!port->number || port->state != LINK_ACTIVE)
        return (struct heat){0};
    struct heat heat = heat_of_port(monitor, port, measure);
    if (port->peer && node_is_host(port->peer->node))
        return heat_worse(heat, heat_of_port(monitor, port->peer, measure));
    return heat;
}

static void note_map(struct throughput *sum, const struct port *port)
{
    if (!sum->typical)
        sum->typical = port;
    if (!sum->maps_differ)
        sum->maps_differ =
            port_common_row(port, STAGE_LIVE) != port_common_row(sum->typical, STAGE_LIVE);
}

static void add_delivery(struct throughput *sum, const struct monitor *monitor,
                         const struct port *port)
{
    struct traffic traffic = monitor_measured_traffic(monitor, port);
    sum->ports++;
    sum->unmeasured += !figure_has_value(traffic.transmit);
    if (!(traffic.transmit.value > 0))
        return;
    double by_vl = 0;
    for (unsigned vl = 0; vl < port->vls; vl++)
        by_vl += traffic.vl_transmit[vl].value;
    sum->total += traffic.transmit.value;
    if (!(by_vl > 0)) {
        sum->unknown_vl += traffic.transmit.value;
        return;
    }
    /* VLs are read a moment after the total, so they give only the proportions. */
    for (unsigned vl = 0; vl < port->vls; vl++)
        sum->vl[vl] += traffic.transmit.value * traffic.vl_transmit[vl].value / by_vl;
    note_map(sum, port);
}

static void digest_node(struct digest *digest, const struct monitor *monitor, struct node *node)
{
    struct switch_heat worst = {0};
    node_each_port (port, node) {
        for (enum measure measure = 0; node->type == NODE_SWITCH && measure < MEASURES; measure++)
            worst.by[measure] = heat_worse(worst.by[measure], heat_of_link(monitor, port, measure));
        if (port->state == LINK_ACTIVE && port->peer && node_is_host(port->peer->node))
            add_delivery(&digest->partial, monitor, port);
    }
    while (digest->switches.count <= node->index)
        (void)vec_add(&digest->switches);
    digest->switches.at[node->index] = worst;
}

void digest_step(struct digest *digest, const struct session *session)
{
    const struct fabric *fabric = session->fabric;
    if (!digest->next_node) {
        uint64_t revision = monitor_revision(session->monitor) + fabric->topology_revision + 1;
        double period = (double)fabric->ports.count / PORTS_A_SECOND;
        bool due = session->options.stepped_clock || monotonic_seconds() - digest->began >= period;
        if (revision == digest->revision || !due)
            return;
        digest->revision = revision;
        digest->began = monotonic_seconds();
        digest->partial = (struct throughput){0};
    }
    struct node *node = fabric_next_node(fabric, digest->next_node);
    for (int ports = 0; node && ports < PORTS_A_FRAME;
         node = fabric_next_node(fabric, node->index + 1)) {
        digest_node(digest, session->monitor, node);
        ports += node->port_count;
    }
    digest->next_node = node ? node->index : 0;
    if (!node)
        digest->throughput = digest->partial;
}

struct heat digest_heat(const struct digest *digest, const struct node *node, enum measure measure)
{
    struct heat heat = {0};
    if (node->index < digest->switches.count)
        heat = digest->switches.at[node->index].by[measure];
    /* Not gathered yet, or without an active link. */
    return heat.port ? heat : (struct heat){node_main_port(node), NAN, GRADE_UNKNOWN};
}
