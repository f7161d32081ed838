/* Why IPoIB cannot start: there is no broadcast group, or a port is unfit to join it. */
#include "checker.h"

#include <sys/param.h>

enum join_limit {
    JOIN_RATE,
    JOIN_MTU,
    JOIN_LIMITS,
};

/* Gb/s or bytes; 0 if unknown. Until a link is active, its NeighborMTU is still to be set. */
static double port_offers(const struct port *port, enum join_limit limit)
{
    if (limit == JOIN_RATE)
        return link_nominal_gbps(port->rate);
    return port->state == LINK_ACTIVE ? port->mtu : MIN(port->mtu_cap, port->peer->mtu_cap);
}

static double group_needs(const struct multicast_group *group, enum join_limit limit)
{
    return limit == JOIN_RATE ? rate_code_gbps(group->flags.rate) : mtu_from_code(group->flags.mtu);
}

static bool falls_short(const struct port *port, enum join_limit limit, double needed)
{
    return check_is_host_port(port) && port_offers(port, limit) > 0 &&
           port_offers(port, limit) < needed;
}

static struct label amount_text(enum join_limit limit, double amount)
{
    return label_printf(limit == JOIN_RATE ? "%g Gb/s" : "MTU %g", amount);
}

static struct label join_remedy(enum join_limit limit, double least)
{
    if (limit == JOIN_MTU)
        return label_printf("Give the partition mtu=%u, or raise the links' MTU",
                            mtu_to_code((unsigned)least));
    return label_printf("Mend the links, or give the partition rate=%u", rate_code_for(least));
}

static void check_joins(struct file_check *report, const struct partition *partition,
                        const struct port_list *suspects, enum join_limit limit)
{
    const struct multicast_group *group = partition_broadcast(partition);
    double needed = group_needs(group, limit), least = needed;
    struct port_list ports = {0};
    vec_each (port, suspects) {
        if (falls_short(*port, limit, needed) &&
            subnet_membership(report->checker->subnet, partition, *port)) {
            *vec_add(&ports) = *port;
            least = MIN(least, port_offers(*port, limit));
        }
    }
    if (!ports.count)
        return;
    struct finding *finding = check_report(
        report, RULE_CANNOT_JOIN, group->line ? CONFIG_PARTITIONS : CONFIG_FILES, group->line,
        "IPoIB cannot start on %s: the broadcast group of %s needs %s%s, and %s %s. %s.",
        check_ports_text(&ports).text, check_partition_text(partition).text,
        amount_text(limit, needed).text, group->line ? "" : " by default",
        ports.count > 1 ? "the least of them has" : "the port has", amount_text(limit, least).text,
        join_remedy(limit, least).text);
    check_give_ports(finding, &ports);
}

static void check_limit(struct file_check *report, enum join_limit limit)
{
    const struct partitions *partitions = &report->config->partitions;
    struct port_list suspects = {0};
    double most = 0;
    vec_each (partition, &partitions->in_force)
        if (partition_broadcast(partition))
            most = MAX(most, group_needs(partition_broadcast(partition), limit));
    fabric_each_port (port, report->checker->fabric)
        if (falls_short(port, limit, most))
            *vec_add(&suspects) = port;
    vec_each (partition, &partitions->in_force)
        if (partition_broadcast(partition))
            check_joins(report, partition, &suspects, limit);
    vec_free(&suspects);
}

static bool has_ipoib_rule(const struct policy *policy, unsigned pkey)
{
    vec_each (rule, &policy->rules)
        if (rule->ulp == ULP_IPOIB && ranges_contain(&rule->pkeys, pkey))
            return true;
    return false;
}

static void report_no_ib0(struct file_check *report, const struct partition *partition,
                          bool runs_elsewhere)
{
    const struct config *config = report->config;
    struct finding *finding = check_report(
        report, RULE_NO_IB0, CONFIG_PARTITIONS, partition->line,
        "%s has no broadcast group, so ib0, which uses the P_Key at index 0, cannot start on %s.",
        check_partition_text(partition).text, partition->index0 ? "its members" : "any host");
    if (!finding)
        return;
    if (runs_elsewhere)
        finding->severity = SEVERITY_HINT;
    const struct partition_entry *entry = check_entry_at(&config->partitions, partition->line);
    if (entry)
        partitions_edit_flag(&config->documents[CONFIG_PARTITIONS], entry, "ipoib", "",
                             finding_fix(finding, "add the ipoib flag to %.60s", partition->name));
}

/* A partition that has the flag and no group has its own error, and one that an ipoib rule names
 * its own warning. */
static void check_ib0(struct file_check *report)
{
    const struct partitions *partitions = &report->config->partitions;
    bool runs_anywhere = false, default_is_first = true;
    vec_each (partition, &partitions->in_force) {
        runs_anywhere |= partition_broadcast(partition) != NULL;
        default_is_first &= !partition->index0 || !partition_membership(partition, 0, NODES_CA);
    }
    vec_each (partition, &partitions->in_force) {
        bool is_first = partition->index0 || (partition->pkey == PKEY_DEFAULT && default_is_first);
        if (is_first && !partition->ipoib && !partition_broadcast(partition) &&
            !has_ipoib_rule(&report->config->policy, partition->pkey))
            report_no_ib0(report, partition, runs_anywhere);
    }
}

void check_ipoib(struct file_check *report)
{
    check_ib0(report);
    for (enum join_limit limit = 0; report->checker->fabric && limit < JOIN_LIMITS; limit++)
        check_limit(report, limit);
}
