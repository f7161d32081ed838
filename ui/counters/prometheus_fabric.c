/* The metrics that are no port's counters: cables, links' faults, the master and congestion. */
#include "counters.h"

#include "sm/monitor/congestion.h"
#include "sm/session/health.h"

#include <inttypes.h>
#include <math.h>

static void print_gauge(FILE *out, const char *metric, const char *help, double value)
{
    metric_print_heading(out, metric, "gauge", help);
    fprintf(out, "%s %.15g\n", metric, value);
}

/* Prints a series of 1, with the cable's two ends as its labels. */
static void print_cable(FILE *out, const char *metric, const struct port *port,
                        const struct port *peer)
{
    metric_print_port(out, metric, port);
    metric_print_label(out, "peer_node", peer->node->name);
    fprintf(out, ",peer_guid=\"0x%016" PRIx64 "\",peer_port=\"%u\"} 1\n", peer->node->guid,
            peer->number);
}

static void print_peers(FILE *out, const struct counter_report *report)
{
    metric_print_heading(out, "ibqos_port_peer_info", "gauge", "Where the port's cable leads");
    vec_each (each, &report->ports) {
        const struct port *port = each->tally->port;
        if (port->peer)
            print_cable(out, "ibqos_port_peer_info", port, port->peer);
        lock_yield(&report->session->lock);
    }
}

static void print_faults(FILE *out, const struct link_faults *faults, enum link_fault_kind kind,
                         const char *metric, const char *help)
{
    metric_print_heading(out, metric, "gauge", help);
    vec_each (fault, &faults->links)
        if (fault->kind == kind)
            print_cable(out, metric, fault->port, fault->peer);
}

static void print_links(FILE *out, const struct link_faults *faults)
{
    print_faults(out, faults, LINK_LOST, "ibqos_link_down",
                 "1 for each link that was up while this program ran, and is down now");
    print_faults(out, faults, LINK_DEGRADED, "ibqos_link_degraded",
                 "1 for each link that is slower than it has been, or than others of its kind");
    print_gauge(out, "ibqos_fabric_links_down", "How many links are in ibqos_link_down",
                (double)faults->lost);
    print_gauge(out, "ibqos_fabric_links_degraded", "How many links are in ibqos_link_degraded",
                (double)faults->degraded);
}

static void print_master(FILE *out, struct master_health master)
{
    if (master.presence == MASTER_UNKNOWN)
        return;
    bool present = !health_master_is_lost(master);
    print_gauge(out, "ibqos_master_present", "1 if a master subnet manager answers", present);
    if (!present)
        return;
    metric_print_heading(out, "ibqos_master_info", "gauge", "The master subnet manager's port");
    metric_print_port(out, "ibqos_master_info", master.port);
    fputs("} 1\n", out);
}

static double is_sure(const struct congestion_tree *tree)
{
    return tree->sure;
}

static double lost_bytes(const struct congestion_tree *tree)
{
    return round(tree->lost / 8);
}

static double senders(const struct congestion_tree *tree)
{
    return (double)tree->senders.count;
}

static double victims(const struct congestion_tree *tree)
{
    return (double)tree->victims.count;
}

static const struct tree_metric {
    const char *name, *help;
    double (*get)(const struct congestion_tree *tree); /* NULL for 1 */
} tree_metrics[] = {
    {"ibqos_congestion_root", "1 for each port that is the root of a congestion tree"},
    {"ibqos_congestion_sure", "0 if counters show only that it may be a root", is_sure},
    {"ibqos_congestion_lost_bytes_per_second",
     "The senders' stalled link time, split evenly among the trees that each is in", lost_bytes},
    {"ibqos_congestion_senders", "How many hosts' ports the tree holds back", senders},
    {"ibqos_congestion_victims", "How many hosts' ports may be victims of the tree", victims},
};

static void print_trees(FILE *out, const struct congestion *congestion,
                        const struct tree_metric *metric)
{
    metric_print_heading(out, metric->name, "gauge", metric->help);
    vec_each (tree, &congestion->trees) {
        double value = metric->get ? metric->get(tree) : 1;
        if (isnan(value))
            continue;
        metric_print_port(out, metric->name, tree->root);
        fprintf(out, ",kind=\"%s\"} %.15g\n", congestion_kind_name(tree->kind), value);
    }
}

/* Without a verdict there is no count, for 0 would say that all is well. */
static void print_congestion(FILE *out, const struct congestion *congestion)
{
    if (!congestion->has_verdict)
        return;
    print_gauge(out, "ibqos_fabric_congestion_roots", "How many congestion trees there are",
                (double)congestion->trees.count);
    for (size_t i = 0; i < COUNT_OF(tree_metrics); i++)
        print_trees(out, congestion, &tree_metrics[i]);
}

void metrics_print_fabric(FILE *out, const struct counter_report *report)
{
    assert(!report->session->is_excerpt);
    print_peers(out, report);
    print_links(out, health_links(report->session));
    print_master(out, health_master(report->session));
    print_congestion(out, monitor_congestion(report->session->monitor));
    print_gauge(out, "ibqos_report_time_seconds", "When these counters were read, since 1970",
                round(report->time));
}
