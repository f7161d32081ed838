/* What the files give each port: comparing the ports with that, and making them hold it. */
#include "pusher.h"

#include "qos/check.h"
#include "qos/workspace/draft.h"
#include "sm/mad/read.h"

/* On a torus, some link of every switch has rows that depend on the input port. */
enum {
    SAMPLED_LINKS = 8
};

void push_sample_routing(struct session *session)
{
    struct port_list ports = {0};
    const struct port *last = NULL;
    fabric_each_port (port, session->fabric) {
        if (!port_joins_switches(port) || !port_carries_traffic(port))
            continue;
        if (ports.count >= SAMPLED_LINKS && port->node != last->node)
            break;
        last = *vec_add(&ports) = port;
    }
    if (ports.count)
        read_ports(session, &ports, READ_ALL_ROWS | READ_MISSING, PRIORITY_OPERATOR, NULL);
    vec_free(&ports);
}

static bool is_read(const struct port *port, const struct port_tables *wanted)
{
    slot_each (slot, port, wanted)
        if (slot_get(wanted, slot) && !slot_get(&port->live, slot))
            return false;
    return !port->node->stale;
}

/* Reads the ports whole, and plans for those that differ. */
static void plan_files(struct session *session, const struct config *files,
                       const struct port_list *chosen, struct progress *progress, struct plan *plan,
                       struct port_list *unread)
{
    struct port_list ports = {0};
    fabric_each_port (port, session->fabric)
        if (!chosen && port_carries_traffic(port))
            *vec_add(&ports) = port;
    chosen = chosen ? chosen : &ports;
    push_sample_routing(session);
    read_ports(session, chosen, READ_WHOLE | READ_PORT_INFO, PRIORITY_OPERATOR, progress);

    struct config *copy = config_copy(files);
    struct subnet *subnet = subnet_new(copy, session->fabric, NULL);
    subnet_set_routing(subnet, draft_routing(session->fabric, copy));
    vec_each (each, chosen) {
        struct port *port = *each;
        lock_yield(&session->lock);
        struct port_change *change = plan_add(plan, port);
        subnet_port_slots(subnet, session->fabric, port, &change->after);
        if (!is_read(port, &change->after))
            *vec_add(unread) = port;
        if (is_read(port, &change->after) && slots_differ(port, &change->after, &port->live))
            slots_copy(port, &change->before, &port->live, &change->after);
        else
            plan_drop_last(plan);
    }
    subnet_free(subnet);
    config_free(copy);
    vec_free(&ports);
    plan_sort(plan);
}

size_t push_compare_files(struct session *session, const struct config *files,
                          const struct port_list *ports, struct progress *progress,
                          struct change_groups *groups, struct port_list *unread)
{
    struct plan plan = {0};
    plan_files(session, files, ports, progress, &plan, unread);
    vec_each (change, &plan) {
        change_groups_add(groups, change->port, &change->before, &change->after, NULL);
        lock_yield(&session->lock);
    }
    size_t differing = plan.count;
    plan_free(&plan);
    progress->phase = NULL;
    return differing;
}

static void give_planned(void *plan, const struct port *port, struct port_tables *tables)
{
    const struct port_change *change = plan_find(plan, (struct port *)port);
    if (change)
        slots_overlay(port, tables, &change->after);
}

/* An edit that the files would replace, or that would go out with them unasked. */
static const struct port *foreign_edit(struct session *session)
{
    struct port_tables files = NO_TABLES;
    const struct port *found = NULL;
    workspace_detect_routing(session->workspace);
    fabric_each_port (port, session->fabric) {
        if (found || tables_are_empty(&port->draft))
            continue;
        workspace_tables(session->workspace, LAYER_EDITED, port, &files);
        if (slots_kinds(&port->draft) != slots_held(port, &port->draft, &files))
            found = port;
    }
    tables_clear(&files);
    return found;
}

const struct finding *push_table_error(const struct config *config)
{
    const struct finding *error = config_first_error(config, CONFIG_OPENSM);
    return error || !config->policy.scopes.count ? error
                                                 : config_fatal_error(config, CONFIG_POLICY);
}

static bool check_files_mean_it(const struct attempt *attempt)
{
    const struct config *config = attempt->session->config;
    const struct finding *error = push_table_error(config);
    return !error || attempt->request->force ||
           request_ask(attempt->request, "%s: %s Program what OpenSM makes of it?",
                       check_place(config, error).text, error->message) ||
           fail(attempt->error,
                "nothing was written: the files have errors (check lists them; --force programs "
                "what OpenSM would): %s: %s",
                check_place(config, error).text, error->message);
}

static bool stage_files(struct attempt *attempt, const struct port_list *ports, struct plan *plan)
{
    struct session *session = attempt->session;
    const struct port *edited = foreign_edit(session);
    if (edited)
        return fail(attempt->error,
                    "%s has an edit that is not in the files: push, save or revert first",
                    port_name(edited).text);

    struct port_list unread = {0};
    plan_files(session, session->config, ports, attempt->request->progress, plan, &unread);
    bool cancelled = attempt->request->progress->cancelled;
    vec_each (port, &unread)
        push_report_add(attempt->report, *port, cancelled ? RESULT_UNTOUCHED : RESULT_UNREACHED,
                        NULL);
    vec_free(&unread);
    if (cancelled)
        return fail(attempt->error, "cancelled; nothing was written");
    if (attempt->report->ports.count)
        return fail(attempt->error,
                    "nothing was written: cannot read %s; a TARGET can leave it out",
                    push_report_ports_text(attempt->report, RESULT_UNREACHED).text);
    if (plan->count && !check_files_mean_it(attempt))
        return false;
    workspace_stage(attempt->workspace, ports ? ports : &session->fabric->ports, give_planned,
                    plan);
    return true;
}

/* The ports that needed no Set go by the files from now on too. */
static void note_matching_ports(struct attempt *attempt, const struct port_list *ports)
{
    struct plan matching = {0};
    vec_each (port, ports ? ports : &attempt->session->fabric->ports)
        if (port_carries_traffic(*port))
            workspace_tables(attempt->workspace, LAYER_EDITED, *port,
                             &plan_add(&matching, *port)->after);
    plan_sort(&matching);
    struct type_changes types = {0};
    workspace_trace_plan(attempt->workspace, &matching, &types);
    workspace_pushed(attempt->workspace, &matching, &types, true);
    vec_free(&types);
    plan_free(&matching);
}

bool push_files(struct pusher *pusher, const struct port_list *ports,
                const struct push_request *request, struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    struct snapshot *unstaged = workspace_snapshot(attempt.workspace);
    struct plan plan = {0};
    attempt.record.by_files = true;
    bool pushed = stage_files(&attempt, ports, &plan) && push_staged(&attempt);
    if (pushed && !report->id)
        error_set(attempt.error, "nothing to write: the ports match the files");
    /* A later `push` must not send what this one failed to. */
    if (pushed)
        note_matching_ports(&attempt, ports);
    else if (plan.count)
        workspace_restore_ports(attempt.workspace, unstaged, &attempt.session->fabric->ports);
    snapshot_free(unstaged);
    plan_free(&plan);
    attempt_free(&attempt);
    return pushed;
}
