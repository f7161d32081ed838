/* A reload of OpenSM is a heavy sweep. It puts in force all that is on disk, whoever saved it, and
 * writes a table wherever its own idea of that table has changed. Nothing tells what that idea is,
 * so every table that differs from opensm.conf's keys is taken to be at risk. */
#include "pusher.h"

#include "qos/config/side_files.h"
#include "qos/workspace/draft.h"
#include "sm/mad/read.h"

/* A sweep shows in SMInfo's ActCount. On hardware it is silent while a dead node times out, which
 * ibsim does at once. */
#define POLL_SECONDS 0.02
#define START_SECONDS 2.0
#define QUIET_SECONDS 1.0
#define IBSIM_QUIET_SECONDS 0.15
#define SWEEP_SECONDS 60.0
#define SWEEP_SECONDS_PER_PORT 0.005

enum {
    IDLE_ACTIVITY = 3 /* between two polls: the answers to ours, and to a standby's */
};

/* ---- Before ---- */

/* ibqos reads past odd line ends, but OpenSM does not. */
static const struct finding *why_opensm_drops(const struct config *config, enum config_file file)
{
    const struct finding *line_ends = config_line_end_fault(config, file);
    return line_ends ? line_ends : config_fatal_error(config, file);
}

/* An undo may go back to a file that was broken before its push. */
static bool check_opensm_takes_files(const struct attempt *attempt, const struct subnet *subnet)
{
    const struct config *files = attempt->files.wanted;
    unsigned excused = attempt->files.exact & attempt->files.recorded;
    if (!files->settings.qos && !attempt->record.files[CONFIG_POLICY].changed)
        excused |= 1U << CONFIG_POLICY;
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++) {
        const struct finding *finding = excused >> file & 1 ? NULL : why_opensm_drops(files, file);
        if (finding)
            return fail(attempt->error,
                        "not reloaded: OpenSM would drop %s (check --fix may mend it): line %u: %s",
                        config_path(files, file), finding->line, finding->message);
    }
    const struct match_rule *rule =
        excused >> CONFIG_POLICY & 1 ? NULL : subnet_bad_ipoib_rule(subnet, NULL);
    return !rule || fail(attempt->error,
                         "not reloaded: OpenSM would drop %s: line %u: its partition is missing, "
                         "or has fewer than two full members",
                         config_path(files, CONFIG_POLICY), rule->block.lines.first);
}

static bool approve_harm(const struct attempt *attempt, const char *harm)
{
    return attempt->request->disruptive || request_ask(attempt->request, "%s. Go on?", harm) ||
           fail(attempt->error, "not reloaded: %s (--disruptive allows that)", harm);
}

static bool check_links_stay_up(const struct attempt *attempt)
{
    const struct config *files = attempt->files.wanted;
    size_t ends = 0;
    fabric_each_port (port, attempt->session->fabric) {
        unsigned most = settings_link_vls(&files->settings, port);
        unsigned both =
            port->peer && port->peer->vl_cap < port->vl_cap ? port->peer->vl_cap : port->vl_cap;
        ends +=
            port->peer && port_carries_traffic(port) && port->vls != (most < both ? most : both);
    }
    if (!ends || !files->documents[CONFIG_OPENSM].text)
        return true;
    struct label harm = label_printf(
        "max_op_vls gives %s other VLs than they run, so on this reload OpenSM will bounce links",
        text_count(ends, "port").text);
    return approve_harm(attempt, harm.text);
}

/* torus-2QoS reads its file at every heavy sweep. A reload command may reach a host that has a file
 * which this one lacks. */
static bool check_torus_stays_routed(const struct attempt *attempt)
{
    const struct config *files = attempt->files.wanted;
    const struct side_document *side = config_side_file(files, SIDE_TORUS);
    const struct torus_config *file = config_torus(files);
    struct session *session = attempt->session;
    if (!side || files->settings.routing != ROUTING_TORUS)
        return true;
    if (!files->settings.qos)
        return approve_harm(attempt,
                            "OpenSM may stop routing the torus, since QoS is off in opensm.conf");
    if (!file && session->options.reload_command)
        return true;
    struct torus torus = {0};
    struct error harm;
    error_set(&harm, "%s", side->failure ? side->failure : "there is no such file");
    bool placed = file && torus_place(file, session->fabric, &torus, &harm);
    int moved = placed ? probe_moved_dateline(session, &torus) : TORUS_NO_DIMENSION;
    torus_free(&torus);
    if (!placed)
        error_set(&harm, "OpenSM may stop routing the torus, since it reads %s again: %s",
                  side->document.path, harm.text);
    else if (moved != TORUS_NO_DIMENSION)
        error_set(&harm,
                  "OpenSM does not route by the %c dateline of %s, so this reload changes the SLs "
                  "of paths in use, which can deadlock",
                  "xyz"[moved], side -> document.path);
    else
        return true;
    return approve_harm(attempt, harm.text);
}

/* The live tables that a reload may replace. What was pushed counts even with QoS off in the files,
 * since OpenSM may have -Q. */
static void find_exposed(struct attempt *attempt, struct subnet *keys, struct port *port,
                         struct port_tables *exposed)
{
    struct port_tables given = NO_TABLES;
    if (attempt->files.wanted->settings.qos)
        subnet_port_slots(keys, attempt->session->fabric, port, &given);
    workspace_tables(attempt->workspace, LAYER_PUSHED, port, exposed);
    slots_overlay(port, exposed, &given);
    unsigned kinds = slots_kinds(exposed);
    tables_clear(exposed);
    slots_overlay(port, exposed, &port->live);
    slots_clear(exposed, ~kinds);
    slots_remove_same(port, exposed, &given);
    const struct port_change *planned = plan_find(&attempt->record.plan, port);
    if (planned)
        slots_remove(port, exposed, &planned->after);
    tables_clear(&given);
}

static bool is_readable(const struct port *port)
{
    return port_carries_traffic(port) && !port->node->stale;
}

static void read_exposed(struct attempt *attempt, struct subnet *keys)
{
    struct session *session = attempt->session;
    struct progress *progress = attempt->request->progress;
    struct port_tables exposed = NO_TABLES;
    struct port_list with_rows = {0};
    fabric_each_port (port, session->fabric) {
        if (is_readable(port))
            find_exposed(attempt, keys, port, &exposed);
        if (is_readable(port) && slots_kinds(&exposed) >> TABLE_SL2VL)
            *vec_add(&with_rows) = port;
        lock_yield(&session->lock);
    }
    tables_clear(&exposed);
    if (with_rows.count)
        read_ports(session, &with_rows, READ_ALL_ROWS, PRIORITY_OPERATOR, progress);
    vec_free(&with_rows);
    fabric_each_port (port, session->fabric) {
        if (!is_readable(port))
            continue;
        struct port_change *kept = plan_add(&attempt->files.kept, port);
        find_exposed(attempt, keys, port, &kept->after);
        if (tables_are_empty(&kept->after))
            plan_drop_last(&attempt->files.kept);
        lock_yield(&session->lock);
    }
}

static void spare_pushed(struct plan *reloaded, const struct plan *pushed)
{
    vec_each (change, pushed) {
        struct port_change *exposed = plan_find(reloaded, change->port);
        if (exposed)
            slots_remove_same(change->port, &exposed->before, &change->after);
    }
}

/* The workspace does not know of the pushes that earlier runs left unsaved. */
static void spare_earlier_pushes(struct attempt *attempt)
{
    struct pusher *pusher = attempt->pusher;
    const struct push_entry *head;
    for (size_t i = 0;
         (head = pusher_history(pusher, i)) && !journal_has_save_after(pusher->journal, head->id);
         i++) {
        struct record record = {0};
        if (push_is_live(head->state) &&
            pusher_load(pusher, head->id, true, &record, &(struct error){""}) && !record.by_files)
            spare_pushed(&attempt->record.reloaded, &record.plan);
        record_free(&record);
    }
}

/* A push lets OpenSM have the exposed tables that no push and no scope gave. */
static void plan_side_effects(struct attempt *attempt, struct subnet *keys, struct subnet *scoped)
{
    struct fabric *fabric = attempt->session->fabric;
    struct plan *reloaded = &attempt->record.reloaded, left = {0};
    struct port_tables given = NO_TABLES;
    vec_each (kept, &attempt->files.kept) {
        struct port_change *change = plan_add(reloaded, kept->port);
        slots_overlay(kept->port, &change->before, &kept->after);
        workspace_tables(attempt->workspace, LAYER_PUSHED, kept->port, &given);
        slots_remove_same(kept->port, &change->before, &given);
        subnet_port_slots(scoped, fabric, kept->port, &given);
        slots_remove_same(kept->port, &change->before, &given);
    }
    spare_pushed(reloaded, &attempt->record.unchanged);
    if (reloaded->count)
        spare_earlier_pushes(attempt);
    vec_each (change, reloaded) {
        if (tables_are_empty(&change->before))
            continue;
        struct port_change *real = plan_add(&left, change->port);
        subnet_port_slots(keys, fabric, change->port, &given);
        slots_overlay(change->port, &real->before, &change->before);
        slots_copy(change->port, &real->after, &given, &change->before);
        real->off_files = ALL_KINDS;
        slots_remove(change->port, &plan_find(&attempt->files.kept, change->port)->after,
                     &change->before);
    }
    tables_clear(&given);
    plan_free(reloaded);
    *reloaded = left;
}

/* A script is told afterwards. */
static bool approve_side_effects(struct attempt *attempt)
{
    const struct push_request *request = attempt->request;
    const struct plan *reloaded = &attempt->record.reloaded;
    struct config *believed = config_copy(attempt->files.disk);
    struct label how;
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++)
        if (!attempt->undoing && attempt->record.files[file].changed)
            config_set_text(believed, file, attempt->record.files[file].before);
    attempt->found_unread =
        !attempt->record.owes_reload && probe_disagrees(attempt->session, believed, &how);
    config_free(believed);
    if (attempt->found_unread)
        attempt_tell(attempt,
                     "the reload also put in force what OpenSM had not read yet (its SA gave %s)",
                     how.text);
    if (attempt->undoing || !request->ask || request->force)
        return true;
    if (attempt->found_unread &&
        !request_ask(request,
                     "OpenSM has not read its files as they are (its SA gives %s), and this reload "
                     "puts all of them in force. Go on?",
                     how.text))
        return fail(attempt->error, "cancelled; nothing was written");
    return !reloaded->count ||
           request_ask(request, "This reload may also put opensm.conf's %s. Go on?",
                       plan_text(reloaded).text) ||
           fail(attempt->error, "cancelled; nothing was written");
}

bool reload_plan(struct attempt *attempt)
{
    struct session *session = attempt->session;
    const struct config *files = attempt->files.wanted;
    struct progress *progress = attempt->request->progress;
    struct subnet *scoped = subnet_new(files, session->fabric, NULL);
    struct subnet *keys = subnet_new(files, session->fabric, NULL);
    bool planned = check_opensm_takes_files(attempt, scoped);
    if (planned) {
        read_ports(session, NULL, READ_OVERVIEW | READ_PORT_INFO, PRIORITY_OPERATOR, progress);
        read_ports(session, NULL, READ_ALL_ROWS | READ_MISSING, PRIORITY_OPERATOR, progress);
        subnet_ignore_scopes(keys);
        subnet_set_routing(keys, draft_routing(session->fabric, files));
        subnet_set_routing(scoped, draft_routing(session->fabric, files));
        read_exposed(attempt, keys);
        if (!attempt->undoing && files->settings.qos)
            plan_side_effects(attempt, keys, scoped);
        planned =
            (!progress->cancelled || fail(attempt->error, "cancelled; nothing was written")) &&
            check_links_stay_up(attempt) && check_torus_stays_routed(attempt) &&
            approve_side_effects(attempt);
    }
    subnet_free(keys);
    subnet_free(scoped);
    return planned;
}

/* ---- The sweep ---- */

/* False while no master answers. */
static bool read_activity(struct session *session, uint32_t *activity)
{
    read_managers(session);
    const struct manager *master = session_other_master(session);
    if (master)
        *activity = master->activity;
    return master;
}

/* A master other than OpenSM may read its files without a sweep. */
static void await_sweep_start(struct attempt *attempt, uint32_t last)
{
    double deadline = monotonic_seconds() + START_SECONDS;
    for (uint32_t now = last; read_activity(attempt->session, &now) &&
                              now - last <= IDLE_ACTIVITY && monotonic_seconds() < deadline;
         last = now)
        attempt_pause(attempt, POLL_SECONDS);
}

/* While it works out routes it sends nothing, and its SA does not answer. */
static bool await_sweep_end(struct attempt *attempt, struct error *error)
{
    struct session *session = attempt->session;
    double quiet = identity_is_hardware(session) ? QUIET_SECONDS : IBSIM_QUIET_SECONDS;
    double patience = SWEEP_SECONDS + SWEEP_SECONDS_PER_PORT * (double)session->fabric->ports.count;
    double deadline = monotonic_seconds() + patience;
    uint32_t last = 0, now = 0;
    attempt->request->progress->phase = "waiting for the sweep";
    for (double idle = 0; idle < quiet; last = now) {
        if (monotonic_seconds() > deadline)
            return fail(error, "after %.0f s the master's sweep has not ended", patience);
        attempt_pause(attempt, POLL_SECONDS);
        bool is_idle = probe_is_answered(session) && read_activity(session, &now) &&
                       now - last <= IDLE_ACTIVITY;
        idle = is_idle ? idle + POLL_SECONDS : 0;
    }
    return true;
}

/* Both lists are in the order of their pkeys. */
static bool moves_a_broadcast_group(const struct config *old, const struct config *new)
{
    size_t at = 0, count = old->partitions.in_force.count;
    const struct partition *before = old->partitions.in_force.at;
    vec_each (after, &new->partitions.in_force) {
        while (at < count && before[at].pkey < after->pkey)
            at++;
        if (at < count && before[at].pkey == after->pkey && before[at].ipoib && after->ipoib &&
            before[at].sl != after->sl)
            return true;
    }
    return false;
}

bool reload_run(struct attempt *attempt, unsigned changed, struct error *error)
{
    const struct config *new = attempt->files.wanted;
    uint32_t activity = 0;
    read_activity(attempt->session, &activity);
    if (!opensm_reload(attempt, error))
        return false;
    attempt->files.signalled = true;
    struct config *old = config_copy(attempt->files.disk);
    if (!attempt->undoing)
        config_assign(old, workspace_applied(attempt->workspace), changed);
    await_sweep_start(attempt, activity);
    bool taken =
        probe_confirm(attempt, old, new, changed, error) && await_sweep_end(attempt, error);
    if (taken && attempt->found_unread)
        attempt->unproven |= probe_disagrees(attempt->session, new, &(struct label){""});
    if (taken && moves_a_broadcast_group(old, new))
        attempt_tell(attempt, "broadcast groups keep their SL until OpenSM restarts");
    config_free(old);
    return taken;
}

/* ---- After ---- */

bool reload_mend(struct attempt *attempt, struct error *error)
{
    struct transaction transaction;
    size_t mended = 0;
    transaction_open(&transaction, attempt->session, &attempt->files.kept,
                     attempt->request->progress);
    bool whole = write_with_retries(&transaction, "putting back what the reload replaced");
    vec_each (job, &transaction.jobs) {
        mended += job->touched && !job->goal;
        if (job->goal)
            error_set(error, "the reload may have replaced the tables of %s: %s",
                      port_name(job->change->port).text, job->problem ? job->problem : "no answer");
    }
    if (mended)
        attempt_tell(attempt, "the reload replaced tables on %s, and they were put back",
                     text_count(mended, "port").text);
    transaction_close(&transaction);
    return whole;
}

void reload_record(struct attempt *attempt)
{
    struct plan *reloaded = &attempt->record.reloaded, real = {0};
    struct transaction transaction;
    if (!reloaded->count)
        return;
    transaction_open(&transaction, attempt->session, reloaded, attempt->request->progress);
    transaction_survey(&transaction);
    vec_each (job, &transaction.jobs) {
        struct port *port = job->change->port;
        struct port_change *change = plan_add(&real, port);
        change->off_files = ALL_KINDS;
        slots_copy(port, &change->after, job->surveyed ? &job->found : &job->change->after,
                   &job->change->before);
        slots_remove_same(port, &change->after, &job->change->before);
        slots_copy(port, &change->before, &job->change->before, &change->after);
        if (tables_are_empty(&change->after))
            plan_drop_last(&real);
        else
            push_report_add(attempt->report, port, RESULT_RELOADED, NULL);
    }
    transaction_close(&transaction);
    plan_free(reloaded);
    *reloaded = real;
    if (real.count)
        attempt_tell(attempt, "the reload also changed %s to what opensm.conf gives (%s)",
                     text_count(real.count, "port").text, plan_text(&real).text);
    char *body = record_encode(&attempt->record, &attempt->session->lock);
    struct error error;
    if (!journal_amend(attempt->pusher->journal, attempt->report->id, body, &error))
        attempt_tell(attempt, "the journal could not note that: %s", error.text);
    free(body);
}
