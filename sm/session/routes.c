#include "routes.h"

#include "path_sls.h"
#include "qos/workspace/draft.h"
#include "sm/mad/read.h"
#include "sm/push.h"

/* An SM reroutes when links change, which we see, but also when it is restarted or reloaded. */
#define TABLES_GOOD_SECONDS 120.0

enum {
    ATTEMPTS = 3,          /* while the topology changes under them */
    LINKS_READ_WHOLE = 64, /* of the edited ones, to see whether rows depend on the input */
    NVIDIA_VENDOR = 0x2c9,
};

struct route_tables {
    struct session *session;
    struct progress *progress; /* of the call under way */
    uint64_t topology_revision;
    uint16_t sls_in_files;
    double read_at;

    struct path_sls sls;
    bool has_routes, has_rows;
    bool loop_free; /* on any VLs */
    struct lfts lfts;
    struct mfts mfts;
    size_t unread_lfts, unread_mfts, unread_ports;
};

void route_tables_free(struct route_tables *tables)
{
    if (!tables)
        return;
    path_sls_free(&tables->sls);
    lfts_clear(&tables->lfts);
    mfts_clear(&tables->mfts);
    free(tables);
}

static void drop_tables(struct route_tables **tables)
{
    route_tables_free(*tables);
    *tables = NULL;
}

static struct route_tables *tables_new(struct session *session, struct progress *progress)
{
    struct route_tables *tables = xcalloc(1, sizeof *tables);
    *tables = (struct route_tables){session, progress, session->fabric->topology_revision,
                                    path_sls_in_files(session), session_now(session)};
    path_sls_sample(session, progress, &tables->sls);
    return tables;
}

static bool is_stopped(const struct route_tables *tables)
{
    return tables->progress->cancelled ||
           tables->topology_revision != tables->session->fabric->topology_revision;
}

static void read_routes(struct route_tables *tables)
{
    tables->unread_lfts =
        read_lfts(tables->session, NULL, &tables->lfts, PRIORITY_OPERATOR, tables->progress);
    tables->unread_mfts = read_mfts(tables->session, &tables->mfts, tables->progress);
    tables->has_routes = true;
    tables->read_at = session_now(tables->session);
}

static bool proceed(void *context, size_t done, size_t total)
{
    struct route_tables *tables = context;
    tables->progress->phase = "following routes";
    tables->progress->done = done;
    tables->progress->total = total;
    lock_yield(&tables->session->lock);
    return !is_stopped(tables);
}

static uint16_t sls_of(void *context, const struct port *from, const struct port *to, unsigned lid)
{
    return path_sls_of(&((struct route_tables *)context)->sls, from, to, lid);
}

static struct route_check check_of(struct route_tables *tables)
{
    return (struct route_check){
        tables->session->fabric, &tables->lfts,         &tables->mfts, sls_of,
        tables->sls.by_host,     tables->sls.multicast, proceed,       tables};
}

/* What keeps the result from being whole, or nothing. */
static struct label find_gap(const struct route_tables *tables, const struct route_tally *tally)
{
    if (is_stopped(tables))
        return label_printf("the fabric's links keep changing");
    if (tables->unread_lfts || tables->unread_mfts)
        return label_printf("%s could not be read",
                            tables->unread_lfts
                                ? text_count(tables->unread_lfts, "forwarding table").text
                                : text_count(tables->unread_mfts, "multicast table").text);
    if (tables->unread_ports)
        return label_printf("the SL2VL of %s could not be read",
                            text_count(tables->unread_ports, "port").text);
    if (tally->unchecked)
        return label_printf("a port that could not be read is on %s",
                            text_count(tally->unchecked, "path").text);
    if (tables->session->unanswered_links)
        return label_printf("a part of the fabric was not discovered");
    if (tally->by_sls && tables->sls.basis == SLS_UNKNOWN)
        return label_printf("SLs depend on the path, and the SA does not tell them");
    return (struct label){""};
}

static bool has_row_edit(const struct port *port)
{
    return port->draft.every_row || port->draft.rows;
}

static uint64_t mix(uint64_t digest, uint64_t value)
{
    digest = (digest ^ value) * 0x9e3779b97f4a7c15;
    return digest ^ digest >> 29;
}

/* Equal rows are equal pointers. */
uint64_t routes_digest(const struct session *session)
{
    uint64_t digest = mix(path_sls_in_files(session), session->fabric->topology_revision << 16);
    vec_each (each, &session->fabric->ports) {
        const struct port *port = *each;
        unsigned inputs = port->live.rows || port->draft.rows ? port_input_count(port) : 1;
        const struct sl2vl *previous = NULL;
        for (unsigned input = 0; input < inputs; input++) {
            const struct sl2vl *row = port_row(port, STAGE_DRAFT, input);
            if (row != previous)
                digest = mix(mix(digest, (uint64_t)port->index << 8 | input), (uintptr_t)row);
            previous = row;
        }
    }
    return digest;
}

/* ---- check --routes ---- */

void route_report_free(struct route_report *report)
{
    findings_free(&report->findings);
    vec_each (note, &report->notes)
        free(*note);
    vec_free(&report->notes);
}

static bool has_nvidia_switch(const struct fabric *fabric)
{
    fabric_each_node (node, fabric)
        if (node->type == NODE_SWITCH && node->vendor_id == NVIDIA_VENDOR)
            return true;
    return false;
}

static void note_adaptive_routing(const struct session *session, struct route_report *report)
{
    const struct config *config = workspace_applied(session->workspace);
    uint16_t sls = settings_adaptive_sls(&config->settings);
    const char *unseen = "Only the static routes were followed: the other ports that a switch may "
                         "choose, and any loop through them, cannot be seen.";
    if (sls)
        *vec_add(&report->notes) =
            xasprintf("Adaptive routing is on for SL%s. %s", text_bit_ranges(sls).text, unseen);
    else if (!config->documents[CONFIG_OPENSM].text && !session->master &&
             has_nvidia_switch(session->fabric))
        *vec_add(&report->notes) =
            xasprintf("No opensm.conf tells whether routing is adaptive. %s", unseen);
}

static void add_notes(const struct route_tables *tables, struct route_report *report)
{
    size_t listed = 0;
    bool edited = false;
    vec_each (finding, &report->findings)
        listed += finding->rule == RULE_CREDIT_LOOP;
    fabric_each_port (port, tables->session->fabric)
        edited |= has_row_edit(port);
    *vec_add(&report->notes) = path_sls_explain(&tables->sls);
    if (tables->mfts.entries.count)
        *vec_add(&report->notes) = xasprintf("Multicast was taken to use SL%s.",
                                             text_bit_ranges(tables->sls.multicast).text);
    if (listed < report->tally.loops)
        *vec_add(&report->notes) = xasprintf("Only %zu of %s are listed.", listed,
                                             text_count(report->tally.loops, "credit loop").text);
    if (edited)
        *vec_add(&report->notes) = xstrdup("SL2VL was taken as it would be after a push.");
    note_adaptive_routing(tables->session, report);
}

/* What rests on a guess at the SLs is no error. */
static void soften_guesses(struct findings *findings)
{
    vec_each (finding, findings)
        if (finding->rule == RULE_CREDIT_LOOP)
            finding->severity = SEVERITY_WARNING;
}

static uint64_t follow_routes(struct route_tables *tables, struct route_report *report)
{
    findings_free(&report->findings);
    uint64_t digest = routes_digest(tables->session);
    struct route_check check = check_of(tables);
    check_routes(&check, &report->findings, &report->tally);
    return digest;
}

/* The SA is asked for every path only if some choice of SLs would give a finding. */
static uint64_t judge_once(struct route_tables *tables, struct route_report *report)
{
    read_routes(tables);
    tables->has_rows = true;
    uint64_t digest = follow_routes(tables, report);
    if (tables->sls.basis != SLS_TO_ASK || !report->tally.by_sls || is_stopped(tables))
        return digest;
    path_sls_ask(tables->session, tables->progress, &tables->sls);
    return follow_routes(tables, report);
}

uint64_t routes_judge(struct session *session, struct route_tables **tables,
                      struct progress *progress, struct route_report *report)
{
    uint64_t digest;
    unsigned attempt = 0;
    do {
        drop_tables(tables);
        if (attempt)
            read_ports(session, NULL, READ_ALL_ROWS | READ_MISSING, PRIORITY_OPERATOR, progress);
        *tables = tables_new(session, progress);
        digest = judge_once(*tables, report);
    } while (is_stopped(*tables) && !progress->cancelled && ++attempt < ATTEMPTS);
    progress->phase = NULL;

    if (is_stopped(*tables)) {
        findings_free(&report->findings);
        report->tally = (struct route_tally){0};
    }
    if ((*tables)->sls.basis == SLS_UNKNOWN)
        soften_guesses(&report->findings);
    report->gap = find_gap(*tables, &report->tally);
    report->sls_from = path_sls_basis_name(&(*tables)->sls);
    add_notes(*tables, report);
    if (*report->gap.text)
        drop_tables(tables);
    return digest;
}

/* ---- Before a push ---- */

static void read_edited_links(struct session *session, struct progress *progress)
{
    const struct fabric *fabric = session->fabric;
    struct port_list links = {0};
    for (size_t i = 0; i < fabric->edited.count && links.count < LINKS_READ_WHOLE; i++)
        if (fabric->edited.at[i] && has_row_edit(fabric->ports.at[i]) &&
            port_joins_switches(fabric->ports.at[i]))
            *vec_add(&links) = fabric->ports.at[i];
    if (links.count) {
        push_sample_routing(session);
        read_ports(session, &links, READ_ALL_ROWS | READ_MISSING, PRIORITY_OPERATOR, progress);
    }
    vec_free(&links);
}

static enum loop_risk find_risk(struct session *session)
{
    const struct fabric *fabric = session->fabric;
    uint16_t used_sls = path_sls_in_files(session);
    enum loop_risk worst = LOOP_RISK_NONE;
    for (size_t i = 0; i < fabric->edited.count; i++) {
        if (!fabric->edited.at[i] || !has_row_edit(fabric->ports.at[i]))
            continue;
        enum loop_risk risk = check_loop_risk(fabric->ports.at[i], used_sls);
        worst = risk > worst ? risk : worst;
        lock_yield(&session->lock);
    }
    for (size_t i = 0; i < fabric->ports.count && worst == LOOP_RISK_BY_VLS; i++) {
        if (check_rows_depend_on_input(fabric->ports.at[i]))
            worst = LOOP_RISK_BY_ROUTES;
        lock_yield(&session->lock);
    }
    return worst;
}

static bool is_still_good(const struct route_tables *tables)
{
    const struct session *session = tables->session;
    return tables->topology_revision == session->fabric->topology_revision &&
           tables->sls_in_files == path_sls_in_files(session) &&
           tables->sls.routing ==
               draft_routing(session->fabric, workspace_applied(session->workspace)) &&
           session_now(session) - tables->read_at < TABLES_GOOD_SECONDS;
}

/* The last hop of a path is on no loop, so ports that face hosts are left out. */
static void read_rows(struct route_tables *tables)
{
    struct port_list ports = {0};
    fabric_each_port (port, tables->session->fabric)
        if (port_carries_traffic(port) && (port_joins_switches(port) || check_is_route_end(port)))
            *vec_add(&ports) = port;
    tables->unread_ports =
        read_ports(tables->session, &ports, READ_ALL_ROWS | (tables->has_rows ? READ_MISSING : 0),
                   PRIORITY_OPERATOR, tables->progress);
    tables->has_rows = true;
    vec_free(&ports);
}

/* Each step costs more than the one before, and most edits are cleared by an early one. */
static void judge_edit_once(struct route_tables *tables, enum loop_risk risk,
                            struct findings *loops, struct route_tally *tally)
{
    *tally = (struct route_tally){0};
    if (tables->loop_free || (risk == LOOP_RISK_BY_VLS && tables->sls.basis <= SLS_ALIKE))
        return;
    if (!tables->has_routes)
        read_routes(tables);
    struct route_check check = check_of(tables);
    tables->loop_free = !check_routes_need_vls(&check, tally);
    if (tables->loop_free || is_stopped(tables))
        return;
    read_rows(tables);
    if (tables->sls.basis == SLS_TO_ASK)
        path_sls_ask(tables->session, tables->progress, &tables->sls);
    tally->by_sls = true;
    check = check_of(tables);
    if (tables->sls.basis != SLS_UNKNOWN)
        check_new_loops(&check, loops, tally);
}

static void add_doubt(const struct fabric *fabric, const char *gap, struct findings *errors)
{
    struct finding *finding = findings_add(
        errors, RULE_CREDIT_LOOP, CONFIG_FILES, 0,
        "This edit of SL2VL may close a credit loop, which cannot be ruled out: %s.", gap);
    fabric_each_port (port, fabric)
        if (has_row_edit(port))
            *vec_add(&finding->ports) = port;
}

void routes_judge_edit(struct session *session, struct route_tables **tables,
                       struct progress *progress, struct findings *errors)
{
    read_edited_links(session, progress);
    enum loop_risk risk = find_risk(session);
    if (risk == LOOP_RISK_NONE)
        return;
    struct findings loops = {0};
    struct route_tally tally;
    unsigned attempt = 0;
    do {
        if (*tables && !is_still_good(*tables))
            drop_tables(tables);
        *tables = *tables ? *tables : tables_new(session, progress);
        (*tables)->progress = progress;
        findings_free(&loops);
        judge_edit_once(*tables, risk, &loops, &tally);
    } while (is_stopped(*tables) && !progress->cancelled && ++attempt < ATTEMPTS);
    progress->phase = NULL;

    struct label gap = (*tables)->has_routes ? find_gap(*tables, &tally) : (struct label){""};
    if (loops.count && !is_stopped(*tables))
        vec_each (loop, &loops)
            findings_add_copy(errors, loop);
    else if (*gap.text)
        add_doubt(session->fabric, gap.text, errors);
    if (*gap.text || is_stopped(*tables))
        drop_tables(tables);
    findings_free(&loops);
}
