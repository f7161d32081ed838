/* Writing link settings: one link at a time, each back up before the next goes down. */
#include "sm/push/link.h"

#include "pusher.h"
#include "qos/workspace/draft.h"
#include "sm/mad/read.h"
#include "sm/mad/smp.h"
#include "sm/master.h"

#define TRAINING_POLL_SECONDS 0.1

enum {
    PHYSICAL_POLLING = 2,
    TRAINING_POLLS = 300,
    GOING_DOWN_POLLS = 20 /* how late a port may obey, where nothing shows that it has */
};

/* Checks the route, and leaves a Set that changes nothing in `set`. */
static bool read_end(struct session *session, struct port *port, struct mad_request *set,
                     struct error *error)
{
    struct mad_request get = {0};
    smp_get(&get, port, IB_ATTR_NODE_INFO, 0);
    struct mad_reply reply = engine_call(session->engine, &get);
    if (reply.outcome == MAD_OK && !smp_node_info_matches(reply.payload, port))
        return fail(error, "its route now leads to another GUID");
    smp_get_port_info(&get, port);
    if (reply.outcome == MAD_OK)
        reply = engine_call(session->engine, &get);
    if (reply.outcome != MAD_OK)
        return fail(error, "%s", mad_reply_text(&reply).text);
    smp_decode_port_info(reply.payload, session->fabric, port);
    *set = (struct mad_request){0};
    return smp_set_port_info(set, port, reply.payload) ||
           fail(error, "setting it would erase its M_Key: give -y");
}

static bool write_end(struct session *session, struct port *port, struct link_setting setting,
                      struct error *error)
{
    struct mad_request set;
    if (!read_end(session, port, &set, error))
        return false;
    if (link_holds(port, setting))
        return true;
    mad_set_field(set.payload, 0, IB_PORT_LINK_WIDTH_ENABLED_F, setting.width);
    mad_set_field(set.payload, 0, IB_PORT_LINK_SPEED_ENABLED_F, setting.speed);
    mad_set_field(set.payload, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, setting.speed_ext);
    if (setting.vls)
        mad_set_field(set.payload, 0, IB_PORT_OPER_VLS_F, setting.vls);
    engine_call(session->engine, &set);
    if (!read_end(session, port, &set, error))
        return false;
    struct link_choices held = link_usable(port, (struct link_setting){0});
    return link_holds(port, setting) ||
           fail(error, "did not keep the setting: it read back %s %s and %s",
                link_widths_text(held.width).text, link_speeds_text(link_speeds_of(held)).text,
                text_count(port->vls, "VL").text);
}

/* With `best`, whether it runs at the most that both ends allow; else at anything that they do. */
static bool runs_as_allowed(const struct port *near, bool best)
{
    struct link_choices ours = link_usable(near, (struct link_setting){0});
    struct link_choices theirs =
        near->peer ? link_usable(near->peer, (struct link_setting){0}) : ours;
    unsigned widths = ours.width & theirs.width,
             speeds = link_speeds_of(ours) & link_speeds_of(theirs);
    enum link_speed speed = near->rate.speed == SPEED_FDR10 ? SPEED_QDR : near->rate.speed;
    bool wider = false;
    for (unsigned code = 1; code <= widths; code <<= 1)
        wider |= widths & code && link_lanes_from_code(code) > near->rate.lanes;
    return near->state >= LINK_INIT && widths & link_lanes_to_code(near->rate.lanes) &&
           speeds >> speed & 1 && !(best && (wider || speeds >> speed > 1));
}

/* A port may answer the Set and go down only later, so what it says at first proves nothing. */
static bool await_link(struct attempt *attempt, struct port *near, bool retrain,
                       struct error *error)
{
    enum link_state old_state = near->state;
    struct link_rate old_rate = near->rate;
    bool left = old_state <= LINK_INIT, bounced = old_state == LINK_DOWN;
    struct mad_request unused;
    for (unsigned poll = 0; read_end(attempt->session, near, &unused, error); poll++) {
        left |= near->state < old_state;
        bounced |= near->state == LINK_DOWN || (!retrain && near->state < old_state) ||
                   near->rate.lanes != old_rate.lanes || near->rate.speed != old_rate.speed;
        if ((bounced || (left && poll >= GOING_DOWN_POLLS)) && runs_as_allowed(near, false))
            return true;
        if (poll == TRAINING_POLLS)
            return fail(error, "after %g s its link %s %s at %s", poll * TRAINING_POLL_SECONDS,
                        left || bounced ? "is" : "has not gone down, and is still",
                        link_state_name(near->state), link_rate_text(near->rate).text);
        attempt_pause(attempt, TRAINING_POLL_SECONDS);
    }
    return false;
}

static bool bounce(struct attempt *attempt, struct port *near, bool new_vls, struct error *error)
{
    struct session *session = attempt->session;
    struct mad_request set;
    if (!read_end(session, near, &set, error))
        return false;
    bool retrain = !runs_as_allowed(near, true);
    if (!retrain && !new_vls)
        return true;
    mad_set_field(set.payload, 0, IB_PORT_STATE_F, LINK_DOWN);
    mad_set_field(set.payload, 0, IB_PORT_PHYS_STATE_F, retrain ? PHYSICAL_POLLING : 0);
    struct mad_reply reply = engine_call(session->engine, &set);
    if (reply.outcome == MAD_REJECTED)
        return fail(error, "bouncing its link: %s", mad_reply_text(&reply).text);
    return await_link(attempt, near, retrain, error);
}

/* How many of the changes from `first` on are for one link. */
static size_t ends_at(const struct link_changes *links, size_t first)
{
    return first + 1 < links->count && links->at[first + 1].port == links->at[first].port->peer ? 2
                                                                                                : 1;
}

/* Gives the ends their `after` or, with `back`, their `before`. The error names the port. */
static bool write_ends(struct attempt *attempt, const struct link_change *ends, size_t count,
                       bool back, struct error *error)
{
    struct session *session = attempt->session;
    bool written = true;
    for (size_t i = 0; i < count && (written || back); i++) {
        struct port *port = ends[i].port;
        struct link_setting setting = back ? ends[i].before : ends[i].after;
        if (setting.vls && master_is_active(session->master))
            master_keep_vls(session->master, port, vls_from_code(setting.vls));
        struct error cause;
        if (!write_end(session, port, setting, &cause))
            written = fail(error, "%s: %s", port_name(port).text, cause.text);
    }
    return written;
}

/* Puts what the ends have been given in force. The error names the port. */
static bool bounce_link(struct attempt *attempt, const struct link_change *ends, size_t count,
                        bool back, struct error *error)
{
    struct port *near = link_near_end(ends[count - 1].port);
    bool new_vls = false;
    for (size_t i = 0; i < count; i++)
        new_vls |= (back ? ends[i].before : ends[i].after).vls;
    struct error cause;
    return bounce(attempt, near, new_vls, &cause) ||
           fail(error, "%s: %s", port_name(near).text, cause.text);
}

/* Puts the first `count` changes back to their `before`. Only the first `bounced` were in force. */
static void restore_links(struct attempt *attempt, size_t count, size_t bounced)
{
    const struct link_changes *links = &attempt->record.links;
    for (size_t first = 0, ends; first < count; first += ends) {
        struct error error;
        ends = ends_at(links, first);
        attempt->request->progress->phase = "restoring links";
        bool restored = write_ends(attempt, &links->at[first], ends, true, &error);
        if (first < bounced)
            restored &= bounce_link(attempt, &links->at[first], ends, true, &error);
        for (size_t i = first; i < first + ends; i++)
            push_report_add(attempt->report, links->at[i].port,
                            restored ? RESULT_RESTORED : RESULT_OWED,
                            restored ? NULL : xstrdup(error.text));
    }
}

static void let_manager_catch_up(struct attempt *attempt)
{
    struct session *session = attempt->session;
    struct error error;
    attempt->request->progress->phase = "discovering";
    if (!(master_is_active(session->master) ? master_sweep(session->master, &error)
                                            : session_rediscover(session, &error)))
        session_log(session, SEVERITY_WARNING, "%s", error.text);
}

static bool approve_bounce(struct attempt *attempt)
{
    const struct link_changes *links = &attempt->record.links;
    size_t count = 0;
    for (size_t first = 0; first < links->count; first += ends_at(links, first), count++)
        if (!link_may_bounce(attempt->session->fabric, links->at[first].port, attempt->error))
            return false;
    struct label what = count == 1 ? label_printf("the link at %s",
                                                  port_name(links->at[links->count - 1].port).text)
                                   : text_count(count, "link");
    return !count || attempt->request->disruptive ||
           request_ask(attempt->request, "This bounces %s and drops its traffic. Go on?",
                       what.text) ||
           fail(attempt->error, "nothing was written: this bounces %s, which --disruptive allows",
                what.text);
}

static bool fail_links(struct attempt *attempt, size_t touched, size_t bounced,
                       const struct error *cause)
{
    struct push_report *report = attempt->report;
    restore_links(attempt, touched, bounced);
    for (size_t i = touched; i < attempt->record.links.count; i++)
        push_report_add(report, attempt->record.links.at[i].port, RESULT_UNTOUCHED, NULL);
    let_manager_catch_up(attempt);
    attempt_explain_failure(attempt, cause);
    attempt_record(attempt, attempt->report->id,
                   report->counts[RESULT_OWED] ? PUSH_OWED : PUSH_ROLLED_BACK);
    return false;
}

static bool write_links(struct attempt *attempt)
{
    struct session *session = attempt->session;
    struct progress *progress = attempt->request->progress;
    const struct link_changes *links = &attempt->record.links;
    if (!attempt_may_push(attempt) || !attempt_journal(attempt))
        return false;
    for (size_t first = 0, ends; first < links->count; first += ends) {
        struct error cause = {"cancelled"};
        ends = ends_at(links, first);
        *progress = (struct progress){"bouncing links", first, links->count, progress->cancelled};
        if (progress->cancelled)
            return fail_links(attempt, first, first, &cause);
        if (!write_ends(attempt, &links->at[first], ends, false, &cause))
            return fail_links(attempt, first + ends, first, &cause);
        if (!bounce_link(attempt, &links->at[first], ends, false, &cause))
            return fail_links(attempt, first + ends, first + ends, &cause);
    }
    vec_each (link, links)
        push_report_add(attempt->report, link->port, RESULT_NEW, NULL);
    let_manager_catch_up(attempt);

    const struct port *last = links->at[links->count - 1].port;
    error_set(attempt->error, "push %u verified: %s; %s is %s at %s with %s%s", attempt->report->id,
              attempt->text.text, port_name(last).text, link_state_name(last->state),
              link_rate_text(last->rate).text, text_count(last->vls, "VL").text,
              master_is_active(session->master) ? ""
                                                : "; the master SM may reset this when it sweeps");
    attempt_record(attempt, attempt->report->id, PUSH_LIVE);
    attempt_tell_monitor(attempt, "push");
    return true;
}

static struct label describe_wish(struct link_wish wish, const struct port_list *links)
{
    struct label text = {"link"};
    if (wish.widths)
        text = label_printf("%s width %s", text.text,
                            wish.widths == LINK_ALL ? "all" : link_widths_text(wish.widths).text);
    if (wish.speeds)
        text = label_printf("%s speed %s", text.text,
                            wish.speeds == LINK_ALL ? "all" : link_speeds_text(wish.speeds).text);
    if (wish.vls)
        text = label_printf("%s vls %s", text.text,
                            wish.vls == LINK_ALL ? "all" : label_printf("%u", wish.vls).text);
    return label_printf(
        "%s on %s", text.text,
        (links->count == 1 ? port_name(links->at[0]) : text_count(links->count, "link")).text);
}

/* Gives each link once, by the end that was named, with both ends read afresh. */
static bool find_links(struct attempt *attempt, const struct port_list *ports,
                       struct port_list *links)
{
    struct port_list ends = {0};
    struct map seen = {0};
    vec_each (port, ports) {
        struct port *near = link_near_end(*port);
        if (!near->peer || map_get(&seen, near->index))
            continue;
        map_put(&seen, near->index, near);
        *vec_add(links) = *vec_add(&ends) = *port;
        *vec_add(&ends) = (*port)->peer;
    }
    size_t unread = read_ports(attempt->session, &ends, READ_PORT_INFO, PRIORITY_OPERATOR,
                               attempt->request->progress);
    map_clear(&seen, NULL);
    vec_free(&ends);
    if (!links->count)
        return fail(attempt->error, "there is no link at %s", ports_text(ports, 40).text);
    return !unread || fail(attempt->error, "nothing was written: cannot read %s",
                           text_count(unread, "port").text);
}

static bool plan_links(struct attempt *attempt, const struct port_list *links,
                       struct link_wish wish)
{
    struct session *session = attempt->session;
    push_sample_routing(session);
    const char *routing = draft_guarded_routing(session->fabric, session->config);
    vec_each (port, links) {
        if (!(*port)->peer)
            return fail(attempt->error, "the link at %s has gone down", port_name(*port).text);
        if (routing && wish.vls && wish.vls < (*port)->vls)
            return fail(attempt->error, "%s relies on the VLs of %s to avoid deadlock", routing,
                        port_name(*port).text);
        if (!link_may_bounce(session->fabric, *port, attempt->error) ||
            !link_plan(link_near_end(*port), wish, &attempt->record.links, attempt->error))
            return false;
    }
    attempt->text = describe_wish(wish, links);
    return true;
}

bool push_links(struct pusher *pusher, const struct port_list *ports, struct link_wish wish,
                const struct push_request *request, struct push_report *report)
{
    struct attempt attempt = attempt_new(pusher, request, report);
    struct port_list links = {0};
    bool done = find_links(&attempt, ports, &links) && plan_links(&attempt, &links, wish);
    if (done && !attempt.record.links.count) {
        error_set(attempt.error, "nothing to write: it is set so already");
    } else if (done && (done = approve_bounce(&attempt) && attempt_begin(&attempt))) {
        done = write_links(&attempt);
        attempt_end(&attempt);
    }
    vec_free(&links);
    attempt_free(&attempt);
    return done;
}

bool links_undo(struct attempt *attempt, bool checks_conflicts)
{
    const struct link_changes *links = &attempt->record.links;
    vec_each (link, links) {
        struct mad_request unused;
        struct error error;
        if (checks_conflicts && read_end(attempt->session, link->port, &unused, &error) &&
            !link_holds(link->port, link->before) && !link_holds(link->port, link->after))
            push_report_add(attempt->report, link->port, RESULT_CONFLICT,
                            xstrdup("its link setting has changed"));
    }
    if (attempt->report->ports.count)
        return attempt_refuse_undo(attempt,
                                   push_report_ports_text(attempt->report, RESULT_CONFLICT).text);
    if (!approve_bounce(attempt))
        return false;
    attempt_mark_undoing(attempt, attempt->report->id);
    restore_links(attempt, links->count, links->count);
    let_manager_catch_up(attempt);
    return attempt_finish_undo(attempt);
}
