/* Drift, and the status line. */
#include "sm/push/pusher.h"

#include "qos/draft.h"
#include "sm/master.h"

#include <math.h>

/* More ports than this are looked at by the worker, and not while drawing. */
enum {
    PORTS_PER_FRAME = 1024
};

/* By kind of table, a bit each. */
struct port_standing {
    unsigned lost, unsaved, off_files;
    struct port_tables files;
};

static void assess(struct pusher *pusher, const struct port *port, struct port_standing *standing)
{
    *standing = (struct port_standing){.files.limit = LIMIT_UNKNOWN};
    pusher_saved_tables(pusher, port, &standing->files);
    const struct port_tables *files = &standing->files;
    unsigned pushed = slots_kinds(port, &port->pushed);
    if (pushed) {
        unsigned unlike_files =
            slots_differ(port, &port->pushed, files) | ~slots_kinds(port, files);
        standing->lost = slots_differ(port, &port->pushed, &port->live);
        standing->unsaved = pushed & unlike_files & ~standing->lost;
    }
    standing->off_files = slots_differ(port, files, &port->live) & ~pushed;
}

enum port_drift pusher_port_drift(struct pusher *pusher, const struct port *port)
{
    struct arbitration arbitration;
    if (!port_carries_traffic(port) || !port_arbitration(port, STAGE_LIVE, &arbitration))
        return DRIFT_UNKNOWN;
    struct port_standing standing;
    assess(pusher, port, &standing);
    tables_clear(&standing.files);
    return standing.lost ? DRIFT_FROM_PUSH : standing.off_files ? DRIFT_FROM_FILES : DRIFT_NONE;
}

static void add_kinds(struct change_groups *groups, struct port *port,
                      const struct port_tables *wanted, unsigned kinds)
{
    struct port_tables shown = {.limit = LIMIT_UNKNOWN};
    slots_copy(port, &shown, wanted, wanted);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (!(kinds >> kind & 1))
            slots_clear_kind(&shown, kind);
    change_groups_add(groups, port, &port->live, &shown, NULL);
    tables_clear(&shown);
}

static void add_port(struct pusher *pusher, struct drift *drift, struct port *port)
{
    struct port_standing standing;
    assess(pusher, port, &standing);
    /* A port that is down has nothing to mend yet, but its push is still not saved. */
    if (!port_carries_traffic(port))
        standing.lost = standing.off_files = 0;
    if (standing.lost)
        add_kinds(&drift->lost, port, &port->pushed, standing.lost);
    if (standing.off_files)
        add_kinds(&drift->off_files, port, &standing.files, standing.off_files);
    drift->lost_ports += standing.lost != 0;
    drift->off_files_ports += standing.off_files != 0;
    drift->unsaved_ports += standing.unsaved != 0;
    drift->limit_unsaved |= standing.unsaved >> TABLE_LIMIT & 1;
    tables_clear(&standing.files);
}

void drift_free(struct drift *drift)
{
    change_groups_free(&drift->lost);
    change_groups_free(&drift->off_files);
}

static uint64_t model_revision(const struct session *session)
{
    const struct fabric *fabric = session->fabric;
    return 1 + fabric->live_revision + fabric->topology_revision + session->config->revision;
}

void drift_update(struct pusher *pusher, bool yields)
{
    struct session *session = pusher->session;
    struct drift drift = {.revision = model_revision(session), .wanted = pusher->drift.wanted};
    if (drift.revision == pusher->drift.revision || pusher->busy)
        return;
    if (!yields)
        pusher->saved.routing_checked = 0;
    fabric_each_port (port, session->fabric) {
        if (port_carries_traffic(port) || !tables_are_empty(&port->pushed))
            add_port(pusher, &drift, port);
        if (yields)
            lock_yield(&session->lock);
        /* In mid-push, ports differ from what was last pushed. */
        if (pusher->busy || pusher->worker.stopping) {
            drift_free(&drift);
            return;
        }
    }
    if (drift.lost_ports && !pusher->drift.lost_ports)
        session_log(session, SEVERITY_WARNING, "%s lost what was pushed; :repush pushes it again",
                    ports_text(&drift.lost.at[0]->ports, 40).text);
    drift_free(&pusher->drift);
    pusher->drift = drift;
}

size_t pusher_count_off_files(struct pusher *pusher)
{
    drift_update(pusher, true);
    return pusher->drift.off_files_ports;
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
    return drift == DRIFT_FROM_PUSH ? &pusher->drift.lost : &pusher->drift.off_files;
}

struct push_summary pusher_summary(struct pusher *pusher)
{
    struct session *session = pusher->session;
    look_at_ports(pusher);
    if (pusher->edited_revision != session->fabric->draft_revision) {
        pusher->edited_revision = session->fabric->draft_revision;
        pusher->edited_ports = draft_count_ports(session->fabric);
    }
    return (struct push_summary){
        .edited = pusher->edited_ports,
        .unsaved = pusher->drift.unsaved_ports,
        .drifted = pusher->drift.lost_ports,
        .off_files = pusher->drift.off_files_ports,
        .rules_edited = rules_are_edited(pusher),
        .confirm_in = pusher->confirm_id ? fmax(0, pusher->confirm_by - session_now(session)) : -1,
    };
}

const char *pusher_unsaved_risk(struct pusher *pusher)
{
    struct session *session = pusher->session;
    intent_update(&pusher->saved, session, true);
    if (master_is_active(session->master))
        return "a restart";
    if (!session_other_master(session))
        return "an SM with QoS on";
    /* Without its file there is no telling that OpenSM has QoS off. */
    const struct config *saved = pusher->saved.config;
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
    if (summary.confirm_in >= 0)
        add_news(&status, SEVERITY_WARNING,
                 label_printf(":confirm within %.0f s", ceil(summary.confirm_in)));
    add_unfinished(&status, pusher);

    const struct session_options *options = &pusher->session->options;
    const char *fate = options->read_only || options->replay ? "what-if" : "not pushed";
    if (summary.edited)
        add_news(&status, SEVERITY_HINT,
                 label_printf("%s %s", text_count(summary.edited, "edit").text, fate));
    if (summary.rules_edited)
        add_news(&status, SEVERITY_HINT, label_printf("policy edit %s", fate));
    if (summary.drifted)
        add_news(&status, SEVERITY_WARNING,
                 label_printf("%s drifted (:repush)", text_count(summary.drifted, "port").text));
    if (summary.unsaved)
        add_news(&status, SEVERITY_HINT,
                 label_printf("live, not saved: %s undoes it", pusher_unsaved_risk(pusher)));
    else if (rules_are_unsaved(pusher))
        add_news(&status, SEVERITY_HINT, label_printf("live, not saved: a restart undoes it"));
    else if (!summary.edited &&
             document_is_dirty(&pusher->session->config->documents[CONFIG_OPENSM]))
        add_news(&status, SEVERITY_HINT, label_printf("opensm.conf edit not saved"));
    if (pusher->files_revision == pusher->session->config->revision &&
        pusher->changed_file != CONFIG_FILES)
        add_news(&status, SEVERITY_WARNING,
                 label_printf("%s changed (:reload)", config_file_name(pusher->changed_file)));
    if (summary.off_files)
        add_news(&status, SEVERITY_HINT,
                 label_printf("%s off the files", text_count(summary.off_files, "port").text));
    *severity = status.severity;
    return status.text;
}
