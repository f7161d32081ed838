/* What the files give each port: comparing the ports with that, and making them hold it. */
#include "sm/push/pusher.h"

#include "qos/check.h"
#include "qos/draft.h"
#include "sm/read.h"

/* Telling the routing from the rows walks every port. */
#define ROUTING_CHECK_SECONDS 1.0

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

void intent_free(struct intent *intent)
{
    if (intent->subnet)
        subnet_free(intent->subnet);
    if (intent->config)
        config_free(intent->config);
    *intent = (struct intent){0};
}

static bool routing_is_due(const struct intent *intent, const struct fabric *fabric)
{
    return intent->config->settings.routing == ROUTING_PLAIN &&
           intent->live_revision != fabric->live_revision &&
           monotonic_seconds() >= intent->routing_checked + ROUTING_CHECK_SECONDS;
}

void intent_update(struct intent *intent, const struct session *session, bool saved)
{
    const struct fabric *fabric = session->fabric;
    bool fresh = !intent->config || intent->config_revision != session->config->revision;
    if (fresh) {
        intent_free(intent);
        intent->config = config_copy(session->config);
        intent->config_revision = session->config->revision;
        if (saved)
            config_revert(intent->config);
    }
    if (fresh || routing_is_due(intent, fabric)) {
        intent->config->settings.routing = draft_routing(fabric, intent->config);
        intent->live_revision = fabric->live_revision;
        intent->routing_checked = monotonic_seconds();
    }
    if (intent->subnet && subnet_is_current(intent->subnet))
        return;
    if (intent->subnet)
        subnet_free(intent->subnet);
    intent->subnet = subnet_new(intent->config, fabric, NULL);
}

void intent_tables(struct intent *intent, struct fabric *fabric, const struct port *port,
                   struct port_tables *tables)
{
    struct file_tables files;
    subnet_port_tables(intent->subnet, port, &files);
    tables_clear(tables);
    if (files.programs[TABLE_LOW])
        tables->low = fabric_vlarb(fabric, &files.arbitration.low);
    if (files.programs[TABLE_HIGH])
        tables->high = fabric_vlarb(fabric, &files.arbitration.high);
    if (files.programs[TABLE_LIMIT])
        tables->limit = files.arbitration.limit;
    if (!files.programs[TABLE_SL2VL])
        return;
    tables->every_row = fabric_sl2vl(fabric, &files.row);
    for (unsigned input = 0; files.rows_differ && input < port_input_count(port); input++) {
        struct sl2vl row = subnet_port_row(intent->subnet, port, input);
        tables_set_row(port, tables, input, fabric_sl2vl(fabric, &row));
    }
}

void pusher_saved_tables(struct pusher *pusher, const struct port *port, struct port_tables *tables)
{
    intent_update(&pusher->saved, pusher->session, true);
    if (pusher->saved.config->settings.qos)
        intent_tables(&pusher->saved, pusher->session->fabric, port, tables);
}

static bool is_read(const struct port *port, const struct port_tables *wanted)
{
    slot_each (slot, port, wanted)
        if (slot_get(wanted, slot) && !slot_get(&port->live, slot))
            return false;
    return !port->node->stale;
}

/* Reads the ports whole, and plans for those that differ. */
static void plan_files(struct session *session, const struct port_list *chosen,
                       struct progress *progress, struct plan *plan, struct port_list *unread)
{
    struct port_list ports = {0};
    fabric_each_port (port, session->fabric)
        if (!chosen && port_carries_traffic(port))
            *vec_add(&ports) = port;
    chosen = chosen ? chosen : &ports;
    push_sample_routing(session);
    read_ports(session, chosen, READ_WHOLE | READ_PORT_INFO, PRIORITY_OPERATOR, progress);

    struct intent intent = {0};
    vec_each (each, chosen) {
        struct port *port = *each;
        lock_yield(&session->lock);
        intent_update(&intent, session, false);
        struct port_change *change = plan_add(plan, port);
        intent_tables(&intent, session->fabric, port, &change->after);
        if (!is_read(port, &change->after))
            *vec_add(unread) = port;
        if (is_read(port, &change->after) && slots_differ(port, &change->after, &port->live))
            slots_copy(port, &change->before, &port->live, &change->after);
        else
            plan_drop_last(plan);
    }
    intent_free(&intent);
    vec_free(&ports);
}

size_t push_compare_files(struct pusher *pusher, const struct port_list *ports,
                          struct progress *progress, struct change_groups *groups,
                          struct port_list *unread)
{
    struct plan plan = {0};
    plan_files(pusher->session, ports, progress, &plan, unread);
    vec_each (change, &plan) {
        change_groups_add(groups, change->port, &change->before, &change->after, NULL);
        lock_yield(&pusher->session->lock);
    }
    size_t differing = plan.count;
    plan_free(&plan);
    progress->phase = NULL;
    return differing;
}

static void stage_change(struct fabric *fabric, const struct port_change *change)
{
    struct port *port = change->port;
    const struct port_tables *after = &change->after;
    if (after->low)
        draft_set_vlarb(fabric, port, TABLE_LOW, after->low);
    if (after->high)
        draft_set_vlarb(fabric, port, TABLE_HIGH, after->high);
    if (after->limit != LIMIT_UNKNOWN)
        draft_set_limit(fabric, port, after->limit);
    if (after->every_row)
        draft_set_row(fabric, port, EVERY_INPUT, after->every_row);
    for (unsigned input = 0; after->rows && input < port_input_count(port); input++)
        if (after->rows[input])
            draft_set_row(fabric, port, (int)input, after->rows[input]);
}

/* An edit that the files would replace, or that would go out with them unasked. */
static const struct port *foreign_edit(struct session *session)
{
    struct intent intent = {0};
    struct port_tables files = {.limit = LIMIT_UNKNOWN};
    const struct port *found = NULL;
    intent_update(&intent, session, false);
    fabric_each_port (port, session->fabric) {
        if (found || tables_are_empty(&port->draft))
            continue;
        intent_tables(&intent, session->fabric, port, &files);
        if (slots_differ(port, &port->draft, &files) ||
            slots_kinds(port, &port->draft) & ~slots_kinds(port, &files))
            found = port;
    }
    tables_clear(&files);
    intent_free(&intent);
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
           attempt_ask(attempt, "%s: %s Program what OpenSM makes of it?",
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
    plan_files(session, ports, attempt->request->progress, plan, &unread);
    bool cancelled = attempt->request->progress->cancelled;
    vec_each (port, &unread)
        push_report_add(attempt->report, *port, cancelled ? FATE_UNTOUCHED : FATE_UNREACHED, NULL);
    vec_free(&unread);
    if (cancelled)
        return fail(attempt->error, "cancelled; nothing was written");
    if (attempt->report->ports.count)
        return fail(attempt->error,
                    "nothing was written: cannot read %s; a TARGET can leave it out",
                    push_report_ports_text(attempt->report, FATE_UNREACHED).text);
    if (plan->count && !check_files_mean_it(attempt))
        return false;
    vec_each (change, plan) {
        stage_change(session->fabric, change);
        lock_yield(&session->lock);
    }
    return true;
}

bool push_files(struct pusher *pusher, const struct port_list *ports,
                const struct push_request *request, struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    struct plan plan = {0};
    attempt.from_files = true;
    bool had_edits = draft_count_ports(attempt.session->fabric);
    bool pushed = stage_files(&attempt, ports, &plan) && push_staged(&attempt);
    if (pushed && !report->id)
        error_set(attempt.error, "nothing to write: the ports match the files");
    /* A later `push` must not send what this one failed to. */
    vec_each (change, &plan)
        if (!pushed && !had_edits)
            draft_revert(attempt.session->fabric, change->port);
    plan_free(&plan);
    attempt_free(&attempt);
    return pushed;
}
