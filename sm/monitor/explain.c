#include "sm/monitor/explain.h"
#include "core.h"
#include "sm/monitor/congestion.h"
#include "sm/session/trace.h"

#include <math.h>
#include <stdio.h>

/* Shares this close are the same to the eye, and to the measurement. */
#define SAME_SHARE 0.01
#define NEAR_SHARE 0.03

struct inquiry {
    const struct monitor *monitor;
    const struct port *port;
    struct traffic traffic;
    uint16_t busy; /* 0 if the lanes are not measured */
    struct explanation *explanation;
    const struct route_search *routes;
};

PRINTF_LIKE(4)
static void say(struct inquiry *inquiry, const char *id, enum severity severity, const char *format,
                ...)
{
    struct explanation *explanation = inquiry->explanation;
    if (explanation->count == MOST_REASONS)
        return;
    struct reason *reason = &explanation->reason[explanation->count++];
    *reason = (struct reason){id, severity};
    va_list args;
    va_start(args, format);
    vsnprintf(reason->text, sizeof reason->text, format, args);
    va_end(args);
}

static void say_how_to_choose_an_sl(struct inquiry *inquiry)
{
    const struct sl2vl *row = port_common_row(inquiry->port, STAGE_LIVE);
    unsigned sl = 1;
    for (unsigned other = SL_COUNT; row && inquiry->busy && --other;)
        if (row->vl[other] != VL_DROP && !(inquiry->busy >> row->vl[other] & 1))
            sl = other;
    say(inquiry, "choose-sl", SEVERITY_NOTE,
        "Most programs choose their own SL, and use 0 unless told. To put one on SL%u: "
        "ib_write_bw -S %u, NCCL_IB_SL=%u or UCX_IB_SL=%u.",
        sl, sl, sl, sl);
}

static bool is_full(const struct monitor *monitor, const struct port *port)
{
    return monitor_load(monitor, port).value >= FULL_LOAD;
}

static const struct port *first_full(const struct monitor *monitor, const struct port_list *ports)
{
    vec_each (port, ports)
        if (is_full(monitor, *port))
            return *port;
    return NULL;
}

static bool waits(const struct traffic *traffic)
{
    bool waiting = figure_shows_waiting(traffic->wait);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        waiting |= figure_shows_waiting(traffic->vl_wait[vl]);
    return waiting;
}

/* False if no route through the port has a full link. */
static bool look_along_routes(struct inquiry *inquiry, bool waiting)
{
    const struct route_search *routes = inquiry->routes;
    const struct port *after = routes ? first_full(inquiry->monitor, &routes->after) : NULL;
    const struct port *before = routes ? first_full(inquiry->monitor, &routes->before) : NULL;
    if (after && waiting)
        say(inquiry, "bottleneck-elsewhere", SEVERITY_HINT,
            "The bottleneck is another port: this one waits for credits, and %s further on is "
            "full. Shares are settled there.",
            port_name(after).text);
    else if (after || before)
        say(inquiry, "bottleneck-elsewhere", SEVERITY_HINT,
            "The bottleneck may be another port: %s, %s this one on its routes, is full. Shares "
            "are settled where the link is full.",
            port_name(before ? before : after).text, before ? "before" : "after");
    return after || before;
}

static void look_for_bottleneck(struct inquiry *inquiry)
{
    const struct congestion_tree *tree;
    congestion_role(monitor_congestion(inquiry->monitor), inquiry->port, &tree);
    bool waiting = waits(&inquiry->traffic);
    if (waiting && tree && tree->root != inquiry->port)
        say(inquiry, "bottleneck-elsewhere", SEVERITY_HINT,
            "The bottleneck is another port: this one waits for credits, in the tree of %s. "
            "`congestion` says what would help.",
            tree->headline.text);
    else if (!look_along_routes(inquiry, waiting) && waiting)
        say(inquiry, "bottleneck-elsewhere", SEVERITY_HINT,
            "The port waits though its link has room, so the bottleneck may be beyond it: a slow "
            "receiver, or a full link further on.");
    else if (!inquiry->routes && inquiry->monitor->session->engine)
        say(inquiry, "routes-unread", SEVERITY_NOTE,
            "The command `why` follows its routes, to find a full link before or after it.");
}

/* A victim's own link is calm, at either end: what it lacks is held up before it. */
static void look_for_victim(struct inquiry *inquiry)
{
    const struct port *port = inquiry->port;
    const struct port *host = port->node->type == NODE_SWITCH ? port->peer : port;
    const struct congestion_tree *tree;
    if (host && congestion_role(monitor_congestion(inquiry->monitor), host, &tree) == ROLE_VICTIM)
        say(inquiry, "victim", SEVERITY_HINT,
            "%s may be a victim: it receives through a branch of the tree of %s. `congestion` "
            "says what would help.",
            port_name(host).text, tree->headline.text);
}

/* False if every lane that waits is also served. */
static bool look_for_starved_lane(struct inquiry *inquiry)
{
    struct arbitration arbitration;
    if (!port_arbitration(inquiry->port, STAGE_LIVE, &arbitration))
        return false;
    uint16_t starved = inquiry->busy & ~arbitration_weighted_vls(&arbitration);
    if (starved)
        say(inquiry, "no-weight", SEVERITY_WARNING,
            "VL%s has traffic to send but no weight in either table, so it is never served.",
            text_bit_ranges(starved).text);
    return starved;
}

static void look_at_load(struct inquiry *inquiry)
{
    double load = inquiry->traffic.load.value;
    bool starved = look_for_starved_lane(inquiry);
    if (load >= FULL_LOAD)
        return;
    say(inquiry, "link-not-full", SEVERITY_HINT,
        "The link is not full (%.0f%%). Arbitration acts only on a full link: below that, %s.",
        100 * load,
        waits(&inquiry->traffic) ? "more weight does not help a VL that waits for credits"
                                 : "every VL gets all that it asks for, whatever its weight");
    if (load > IDLE_LOAD && !starved)
        look_for_bottleneck(inquiry);
    look_for_victim(inquiry);
}

static uint16_t lanes_of(const struct inquiry *inquiry)
{
    return inquiry->busy ? inquiry->busy : port_lanes_in_use(inquiry->port);
}

static bool uses_one_lane(const struct inquiry *inquiry)
{
    return __builtin_popcount(lanes_of(inquiry)) == 1;
}

static void look_at_lanes(struct inquiry *inquiry)
{
    if (inquiry->traffic.load.value <= IDLE_LOAD || !uses_one_lane(inquiry))
        return;
    say(inquiry, "one-lane", SEVERITY_HINT,
        "All traffic is on VL%s. Weights divide a link between VLs, never within one.",
        text_bit_ranges(lanes_of(inquiry)).text);
    if (__builtin_popcount(port_lanes_in_use(inquiry->port)) > 1)
        say_how_to_choose_an_sl(inquiry);
    else
        say(inquiry, "one-lane-mapped", SEVERITY_NOTE, "%s",
            inquiry->port->vls == 1 ? "The link runs only that VL: see max_op_vls in opensm.conf."
                                    : "SL2VL maps every SL to it: give some SL another VL.");
}

static bool same_packets(const struct vlarb *a, const struct vlarb *b, unsigned mtu)
{
    if (!a || !b)
        return a == b;
    for (unsigned i = 0; i < VLARB_ENTRIES; i++)
        if (a->entry[i].vl != b->entry[i].vl ||
            weight_packets(a->entry[i].weight, mtu) != weight_packets(b->entry[i].weight, mtu))
            return false;
    return true;
}

static double largest_difference(const double a[DATA_VLS], const double b[DATA_VLS])
{
    double largest = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        largest = isnan(a[vl] - b[vl]) || isnan(largest) ? NAN : fmax(largest, fabs(a[vl] - b[vl]));
    return largest;
}

/* False if it had nothing to say of rounding. */
static bool look_at_last_push(struct inquiry *inquiry)
{
    const struct port *port = inquiry->port;
    const struct event *push = monitor_last_push(inquiry->monitor, NULL);
    struct comparison comparison;
    if (push && event_missed_port(push, port)) {
        say(inquiry, "other-port", SEVERITY_HINT,
            "The last push did not write to this port. Weights act on what a port sends, so set "
            "them at the sending end of the link.");
        return false;
    }
    if (!push || !monitor_compare(inquiry->monitor, push, port, &comparison))
        return false;
    const struct tuning *before = &comparison.before.tuning, *after = &comparison.after.tuning;
    struct tuning now = tuning_of(port);

    if (!tuning_equal(after, &now)) {
        say(inquiry, "overwritten", SEVERITY_WARNING,
            "The port no longer holds what was pushed: another subnet manager may have put its own "
            "tables back.");
    } else if (before->row != after->row || before->limit != after->limit ||
               tuning_equal(before, after)) {
        return false;
    } else if (same_packets(before->low, after->low, port->mtu) &&
               same_packets(before->high, after->high, port->mtu)) {
        say(inquiry, "same-packets", SEVERITY_HINT,
            "The old and the new weights round to the same packets. A weight is 64 bytes and a "
            "packet is never split, so at MTU %u only steps of %u count.",
            port->mtu, port->mtu / WEIGHT_BYTES);
        return true;
    } else if (largest_difference(comparison.before.predicted, comparison.after.predicted) <
               SAME_SHARE) {
        say(inquiry, "same-shares", SEVERITY_HINT,
            "The new tables give the VLs in use the same shares as the old ones: only the ratio "
            "between busy VLs counts.");
    }
    return false;
}

static void look_at_rounding(struct inquiry *inquiry)
{
    const struct port *port = inquiry->port;
    const struct vlarb *low = port->live.low;
    for (unsigned i = 0; low && i < low->count; i++) {
        for (unsigned j = 0; j < i; j++) {
            struct vlarb_entry a = low->entry[j], b = low->entry[i];
            unsigned packets = weight_packets(a.weight, port->mtu);
            bool both_busy = (inquiry->busy >> a.vl & 1) && (inquiry->busy >> b.vl & 1);
            if (!both_busy || a.weight == b.weight ||
                packets != weight_packets(b.weight, port->mtu))
                continue;
            say(inquiry, "same-packets", SEVERITY_HINT,
                "The weights of VL%u (%u) and VL%u (%u) round to the same packets: %u a turn at "
                "MTU %u. Use steps of %u.",
                a.vl, a.weight, b.vl, b.weight, packets, port->mtu, port->mtu / WEIGHT_BYTES);
            return;
        }
    }
}

static void look_at_shares(struct inquiry *inquiry)
{
    const struct track *track = track_find(inquiry->monitor, inquiry->port);
    if (track->meter.sample.time - track->meter.sample.seconds < track->tuning_from - CLOCK_SLACK) {
        say(inquiry, "too-soon", SEVERITY_NOTE,
            "The link is full. Its shares under these tables are not measured yet.");
        return;
    }
    struct tuning tuning = tuning_of(inquiry->port);
    double predicted[DATA_VLS], measured[DATA_VLS];
    unsigned poorest = 0;
    tuning_predict(&tuning, inquiry->port, inquiry->busy,
                   inquiry->monitor->session->options.low_turn, predicted);
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        measured[vl] = traffic_share(&inquiry->traffic, vl);
        if (predicted[vl] - measured[vl] > predicted[poorest] - measured[poorest])
            poorest = vl;
    }
    double difference = inquiry->busy ? largest_difference(predicted, measured) : NAN;
    if (isnan(difference)) {
        say(inquiry, "not-measured", SEVERITY_NOTE,
            "The link is full, so the weights decide, but its VLs are not measured (%s). Judge "
            "by what the programs report.",
            monitor_source_text(inquiry->monitor, inquiry->port));
        say_how_to_choose_an_sl(inquiry);
    } else if (difference <= NEAR_SHARE) {
        say(inquiry, "arbitrating", SEVERITY_NOTE,
            "The link is full and the weights decide: each VL is within %s of its predicted "
            "share.",
            text_count((size_t)fmax(1, ceil(100 * difference)), "point").text);
    } else {
        say(inquiry, "lane-asks-less", SEVERITY_HINT,
            "VL%u takes %.0f%% of the %.0f%% that it may: it asks for less, is held up at another "
            "port, or sends small packets. A weight is a floor, not a target.",
            poorest, 100 * measured[poorest], 100 * predicted[poorest]);
    }
}

static struct traffic recent_traffic(const struct monitor *monitor, const struct port *port)
{
    struct traffic latest = monitor_traffic(monitor, port);
    const struct track *track = track_find(monitor, port);
    if (!track || !track->history || !figure_has_value(latest.load))
        return latest;
    double from = fmax(track->tuning_from, latest.time - 1);
    struct traffic recent = monitor_traffic_between(monitor, port, from, latest.time);
    return figure_has_value(recent.load) ? recent : latest;
}

static void explain(const struct monitor *monitor, const struct port *port,
                    const struct route_search *routes, struct explanation *explanation)
{
    struct inquiry inquiry = {monitor, port, recent_traffic(monitor, port), 0, explanation, routes};
    inquiry.busy = traffic_busy_vls(&inquiry.traffic);
    explanation->count = 0;
    if (!tables_are_empty(&port->draft))
        say(&inquiry, "not-pushed", SEVERITY_HINT, "This port has edits that are not pushed yet.");
    if (!figure_has_value(inquiry.traffic.load)) {
        say(&inquiry, "no-figures", SEVERITY_NOTE, "The port has no rates to judge by (%s).",
            monitor_source_text(monitor, port));
        return;
    }
    look_at_load(&inquiry);
    look_at_lanes(&inquiry);
    if (!look_at_last_push(&inquiry))
        look_at_rounding(&inquiry);
    if (inquiry.traffic.load.value >= FULL_LOAD && !uses_one_lane(&inquiry))
        look_at_shares(&inquiry);
}

void monitor_explain(const struct monitor *monitor, const struct port *port,
                     struct explanation *explanation)
{
    explain(monitor, port, NULL, explanation);
}

/* An idle port carries none of this port's traffic. */
static bool may_be_busy(void *monitor, const struct port *port)
{
    return !(monitor_load(monitor, port).value <= IDLE_LOAD);
}

void monitor_explain_by_routes(struct monitor *monitor, const struct port *port,
                               struct progress *progress, struct explanation *explanation)
{
    struct route_search routes = {port, may_be_busy, monitor, progress};
    double load = monitor_load(monitor, port).value;
    if (load > IDLE_LOAD && load < FULL_LOAD && monitor->session->engine)
        trace_through(monitor->session, &routes, true);
    explain(monitor, port, &routes, explanation);
    route_search_free(&routes);
}
