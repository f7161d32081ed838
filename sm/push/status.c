/* Drift, and the status line. */
#include "pusher.h"

#include "qos/workspace/draft.h"
#include "sm/master.h"

#include <math.h>

/* More ports than this are looked at by the worker, and not while drawing. */
enum {
    PORTS_PER_FRAME = 1024
};

enum port_drift pusher_port_drift(struct pusher *pusher, const struct port *port)
{
    struct arbitration arbitration;
    if (!port_carries_traffic(port) || !port_arbitration(port, STAGE_LIVE, &arbitration))
        return DRIFT_UNKNOWN;
    struct standing standing = workspace_standing(pusher->session->workspace, port);
    return standing.lost ? DRIFT_FROM_PUSH : standing.off_files ? DRIFT_FROM_FILES : DRIFT_NONE;
}

static void add_port(struct workspace *workspace, struct drift *drift, struct port *port)
{
    struct standing standing = workspace_standing(workspace, port);
    const unsigned kinds[DRIFTS] = {[DRIFT_FROM_PUSH] = standing.lost,
                                    [DRIFT_FROM_FILES] = standing.off_files,
                                    [DRIFT_FROM_KEYS] = standing.off_keys};
    drift->unsaved_ports += standing.unsaved != 0;
    drift->limit_unsaved |= standing.unsaved >> TABLE_LIMIT & 1;
    /* A port that is down has nothing to mend yet, but its push is still not saved. */
    for (enum port_drift cause = 0; cause < DRIFTS && port_carries_traffic(port); cause++) {
        struct port_tables wanted = NO_TABLES;
        if (!kinds[cause])
            continue;
        workspace_tables(workspace, LAYER_APPLIED, port, &wanted);
        slots_clear(&wanted, ~kinds[cause]);
        change_groups_add(&drift->groups[cause], port, &port->live, &wanted, NULL);
        drift->ports[cause]++;
        tables_clear(&wanted);
    }
}

void drift_free(struct drift *drift)
{
    for (enum port_drift cause = 0; cause < DRIFTS; cause++)
        change_groups_free(&drift->groups[cause]);
}

static uint64_t model_revision(const struct session *session)
{
    const struct fabric *fabric = session->fabric;
    return 1 + fabric->live_revision + fabric->topology_revision +
           workspace_revision(session->workspace);
}

void drift_update(struct pusher *pusher, bool yields)
{
    struct session *session = pusher->session;
    struct drift drift = {.revision = model_revision(session), .wanted = pusher->drift.wanted};
    if (drift.revision == pusher->drift.revision || pusher->busy)
        return;
    workspace_detect_routing(session->workspace);
    fabric_each_port (port, session->fabric) {
        if (port_carries_traffic(port) || port->verified)
            add_port(session->workspace, &drift, port);
        if (yields)
            lock_yield(&session->lock);
        /* In mid-push, ports differ from what was last pushed. */
        if (pusher->busy || pusher->worker.stopping) {
            drift_free(&drift);
            return;
        }
    }
    if (drift.ports[DRIFT_FROM_PUSH] && !pusher->drift.ports[DRIFT_FROM_PUSH])
        session_log(session, SEVERITY_WARNING, "%s lost what was pushed; :repush pushes it again",
                    ports_text(&drift.groups[DRIFT_FROM_PUSH].at[0]->ports, 40).text);
    drift_free(&pusher->drift);
    pusher->drift = drift;
}

size_t pusher_count_off_files(struct pusher *pusher)
{
    drift_update(pusher, true);
    return pusher->drift.ports[DRIFT_FROM_FILES];
}

static void look_at_ports(struct pusher *pusher)
{
    struct session *session = pusher->session;
    bool large = session->fabric->ports.count > PORTS_PER_FRAME;
    pusher->drift.wanted = large;
    if (large || session->live)
        pusher_start_worker(pusher);
    if (!large)
        drift_update(pusher, false);
}

const struct change_groups *pusher_drift(struct pusher *pusher, enum port_drift drift)
{
    look_at_ports(pusher);
    return &pusher->drift.groups[drift];
}

struct push_summary pusher_summary(struct pusher *pusher)
{
    struct session *session = pusher->session;
    look_at_ports(pusher);
    if (pusher->edited_revision != workspace_revision(session->workspace)) {
        pusher->edited_revision = workspace_revision(session->workspace);
        pusher->edited_ports = draft_count_ports(session->fabric);
        pusher->rules_edited = policy_files_unpushed(session);
    }
    return (struct push_summary){
        .edited = pusher->edited_ports,
        .unsaved = pusher->drift.unsaved_ports,
        .drifted = pusher->drift.ports[DRIFT_FROM_PUSH],
        .off_files = pusher->drift.ports[DRIFT_FROM_FILES],
        .rules_edited = pusher->rules_edited,
        .confirm_in = pusher->confirm_id ? fmax(0, pusher->confirm_by - session_now(session)) : -1,
    };
}

const char *pusher_unsaved_risk(struct pusher *pusher)
{
    struct session *session = pusher->session;

    if (master_is_active(session->master))
        return "a restart";
    if (!session_other_master(session))
        return "an SM with QoS on";
    /* Without its file there is no telling that OpenSM has QoS off. */
    const struct config *saved = workspace_saved(session->workspace);
    if (!saved->settings.qos && saved->documents[CONFIG_OPENSM].text)
        return "a reboot";
    return pusher->drift.limit_unsaved ? "OpenSM's next heavy sweep" : "an SM restart or link flap";
}

struct status {
    struct label text;
    enum severity severity;
};

static void add_news(struct status *status, enum severity severity, struct label news)
{
    const char *old = status->text.text;
    status->text = label_printf("%s%s%s", old, *old ? "; " : "", news.text);
    status->severity = severity > status->severity ? severity : status->severity;
}

static void add_unfinished(struct status *status, const struct pusher *pusher)
{
    const struct push_entry *head;
    for (size_t i = 0; (head = pusher_history(pusher, i)); i++) {
        bool abandoned = head->state == PUSH_UNCONFIRMED && head->id != pusher->confirm_id &&
                         !pusher->held_elsewhere;
        if (head->state == PUSH_OWED)
            add_news(status, SEVERITY_ERROR,
                     label_printf("push %u owes %s", head->id,
                                  head->owed ? text_count(head->owed, "port").text : "its files"));
        else if (head->state == PUSH_CUT_OFF || abandoned)
            add_news(status, SEVERITY_ERROR,
                     label_printf("push %u %s", head->id, push_state_name(head->state)));
        else
            continue;
        return;
    }
}

struct label pusher_status(struct pusher *pusher, enum severity *severity)
{
    struct push_summary summary = pusher_summary(pusher);
    struct status status = {{""}, SEVERITY_NOTE};
    unsigned unsaved_files = workspace_unsaved_files(pusher->session->workspace);
    if (summary.confirm_in >= 0)
        add_news(&status, SEVERITY_WARNING,
                 label_printf(":confirm within %.0f s", ceil(summary.confirm_in)));
    add_unfinished(&status, pusher);

    const struct session_options *options = &pusher->session->options;
    const char *result = options->read_only || options->replay ? "what-if" : "not pushed";
    if (summary.edited)
        add_news(&status, SEVERITY_HINT,
                 label_printf("%s %s", text_count(summary.edited, "edit").text, result));
    if (summary.rules_edited)
        add_news(&status, SEVERITY_HINT, label_printf("policy edit %s", result));
    if (summary.drifted)
        add_news(&status, SEVERITY_WARNING,
                 label_printf("%s drifted (:repush)", text_count(summary.drifted, "port").text));
    if (summary.unsaved)
        add_news(&status, SEVERITY_HINT,
                 label_printf("live, not saved: %s undoes it", pusher_unsaved_risk(pusher)));
    else if (unsaved_files & RULE_FILES && !summary.rules_edited)
        add_news(&status, SEVERITY_HINT, label_printf("live, not saved: a restart undoes it"));
    else if (!summary.edited && unsaved_files >> CONFIG_OPENSM & 1)
        add_news(&status, SEVERITY_HINT, label_printf("opensm.conf edit not saved"));
    if (pusher->files_revision == workspace_saved(pusher->session->workspace)->revision &&
        pusher->changed_file != CONFIG_FILES)
        add_news(&status, SEVERITY_WARNING,
                 label_printf("%s changed (:reload)", config_file_name(pusher->changed_file)));
    if (summary.off_files)
        add_news(&status, SEVERITY_HINT,
                 label_printf("%s off the files", text_count(summary.off_files, "port").text));
    *severity = status.severity;
    return status.text;
}
