/* Following the path from every host to every LID, and folding those that fail by their cause. */
#include "channels.h"
#include "checker.h"
#include "qos/model/names.h"

enum ending {
    NO_LID,
    NOT_ACTIVE,
    NO_ENTRY,
    CIRCLES,
    WRONG_END,
    DROPPED,
    ARRIVES,
    UNREAD,
};

/* Hosts of one switch whose packets fare alike, so that one walk serves them all. */
struct senders {
    struct port *first, *second;
    size_t count;
};

struct path {
    struct port *from, *to;
    unsigned lid;
    struct port *last; /* where it ends: port 0 of a switch that has no way on */
    uint16_t dropped;
};

struct cause {
    enum ending ending;
    bool to_switch;
    uint16_t dropped;
    size_t paths, lids;
    unsigned last_lid;
    struct path example;
    struct port_list ports;
    struct map listed;
};

struct walk {
    struct channels *channels;
    bool only_sl0, reports;
    struct route_tally *tally;
    VEC(struct senders) senders;
    size_t *senders_of;      /* by port index: one more than its place in `senders` */
    const struct lft **lfts; /* by node index */
    size_t *visited, trace;  /* by node index: the number of the last trace that passed */
    struct port **hops;      /* the ports that the latest trace left by */
    size_t hop_count;
    VEC(struct cause) causes;
};

bool check_is_route_end(const struct port *port)
{
    return port->node->type != NODE_SWITCH && !port->node->aggregation && port->peer &&
           port_link_is_up(port);
}

static bool fare_alike(const struct walk *walk, const struct port *a, const struct port *b)
{
    const struct channels *channels = walk->channels;
    const struct feed *own = channels_feed(channels, a, 0), *other = channels_feed(channels, b, 0);
    if ((channels->check->sls_by_host && !walk->only_sl0) || a->peer->node != b->peer->node ||
        !a->lid != !b->lid || a->state != b->state || a->peer->state != b->peer->state ||
        !own->row != !other->row || own->passed != other->passed)
        return false;
    node_each_port (out, a->peer->node)
        if (channels_feed(channels, out, a->peer->number) !=
            channels_feed(channels, out, b->peer->number))
            return false;
    return true;
}

static void add_sender(struct walk *walk, size_t first_of_switch, struct port *port)
{
    size_t at = first_of_switch;
    while (at < walk->senders.count && !fare_alike(walk, walk->senders.at[at].first, port))
        at++;
    if (at == walk->senders.count)
        vec_add(&walk->senders)->first = port;
    else
        walk->senders.at[at].second = port;
    walk->senders.at[at].count++;
    walk->senders_of[port->index] = at + 1;
}

static void list_senders(struct walk *walk)
{
    const struct route_check *check = walk->channels->check;
    fabric_each_node (node, check->fabric) {
        if (!channels_proceed(walk->channels))
            return;
        size_t first = walk->senders.count;
        node_each_port (port, node)
            if (port->peer && check_is_route_end(port->peer))
                add_sender(walk, first, port->peer);
        walk->lfts[node->index] = lfts_table(check->lfts, node);
    }
}

static enum ending cross_link(const struct port *out)
{
    if (!out->known || out->gap != GAP_NONE || (out->peer && !out->peer->known))
        return UNREAD;
    return out->peer && out->state == LINK_ACTIVE && out->peer->state == LINK_ACTIVE ? ARRIVES
                                                                                     : NOT_ACTIVE;
}

/* Moves path->last on to the switch's output port; ARRIVES if there is one. */
static enum ending cross_switch(struct walk *walk, struct path *path, const struct node *node)
{
    const struct lft *table = walk->lfts[node->index];
    if (walk->visited[node->index] == walk->trace)
        return CIRCLES;
    walk->visited[node->index] = walk->trace;
    path->last = node->ports;
    if (!table)
        return UNREAD;
    if (path->lid >= table->lids || table->out[path->lid] > node->port_count)
        return NO_ENTRY;
    path->last = &node->ports[table->out[path->lid]];
    return ARRIVES;
}

static enum ending trace(struct walk *walk, struct path *path)
{
    walk->trace++;
    walk->hop_count = 0;
    path->last = path->lid ? path->from : path->to;
    if (!path->lid || !path->from->lid)
        return NO_LID;
    while (path->last->number) {
        enum ending ending = cross_link(path->last);
        if (ending != ARRIVES)
            return ending;
        walk->hops[walk->hop_count++] = path->last;
        const struct port *in = path->last->peer;
        if (in->node->type != NODE_SWITCH)
            return in == path->to ? ARRIVES : WRONG_END;
        if ((ending = cross_switch(walk, path, in->node)) != ARRIVES)
            return ending;
    }
    return path->last == path->to ? ARRIVES : WRONG_END;
}

/* Sends the path's SLs along the latest trace, noting each turn from one channel to the next. */
static enum ending send_sls(struct walk *walk, struct path *path, enum ending ending)
{
    const struct route_check *check = walk->channels->check;
    uint16_t sls =
        walk->only_sl0 ? 1 : check->path_sls(check->context, path->from, path->to, path->lid);
    struct feed *held = NULL;
    for (size_t hop = 0; hop < walk->hop_count && sls; hop++) {
        struct port *out = walk->hops[hop];
        bool to_switch = out->peer->node->type == NODE_SWITCH;
        if (!to_switch && !walk->reports)
            break;
        struct feed *feed =
            channels_feed(walk->channels, out, hop ? walk->hops[hop - 1]->peer->number : 0);
        if (!feed->row)
            return ending == ARRIVES ? UNREAD : ending;
        if (sls & ~feed->passed && ending == ARRIVES) {
            ending = DROPPED;
            path->last = out;
            path->dropped = sls & ~feed->passed;
        }
        sls &= feed->passed;
        if (hop > 1 && to_switch)
            channels_add_turn(held, walk->hops[hop - 1], out, UNICAST, sls);
        held = feed;
    }
    return ending;
}

static struct cause *cause_of(struct walk *walk, const struct path *path, enum ending ending)
{
    bool to_switch = !check_is_route_end(path->to);
    vec_each (cause, &walk->causes)
        if (cause->ending == ending && cause->to_switch == to_switch)
            return cause;
    struct cause *cause = vec_add(&walk->causes);
    *cause = (struct cause){ending, to_switch, .example = *path};
    return cause;
}

static void note_failure(struct walk *walk, const struct path *path, enum ending ending,
                         size_t count)
{
    struct cause *cause = cause_of(walk, path, ending);
    cause->paths += count;
    cause->dropped |= path->dropped;
    cause->lids += cause->last_lid != path->lid;
    cause->last_lid = path->lid;
    if (!map_get(&cause->listed, path->last->index)) {
        map_put(&cause->listed, path->last->index, path->last);
        *vec_add(&cause->ports) = path->last;
    }
}

static void follow_to(struct walk *walk, struct port *to, unsigned lid)
{
    bool between_hosts = check_is_route_end(to);
    for (size_t i = 0; i < walk->senders.count; i++) {
        const struct senders *senders = &walk->senders.at[i];
        size_t count = senders->count - (walk->senders_of[to->index] == i + 1);
        if (!count)
            continue;
        struct path path = {senders->first == to ? senders->second : senders->first, to, lid};
        enum ending ending = trace(walk, &path);
        /* A forwarding loop is one fault, and not a credit loop as well. */
        if (between_hosts && ending != CIRCLES)
            ending = send_sls(walk, &path, ending);
        walk->tally->paths += between_hosts ? count : 0;
        walk->tally->unchecked += between_hosts && ending == UNREAD ? count : 0;
        if (ending < ARRIVES && walk->reports && (between_hosts || ending != NO_LID))
            note_failure(walk, &path, ending, count);
    }
}

static struct label cause_text(const struct cause *cause)
{
    size_t count = cause->ports.count;
    switch (cause->ending) {
    case NO_LID:
        return label_printf("%s no LID", count == 1 ? "a port has" : "some ports have");
    case NOT_ACTIVE:
        return label_printf("their routes take %s that %s down or not Active",
                            text_count(count, "link").text, count == 1 ? "is" : "are");
    case NO_ENTRY:
        return label_printf("forwarding entries for %s are missing on %s",
                            text_count(cause->lids, "LID").text, text_count(count, "switch").text);
    case CIRCLES:
        return label_printf("the routes to %s go round in a circle",
                            text_count(cause->lids, "LID").text);
    case WRONG_END:
        return label_printf("the routes to %s end at another port",
                            text_count(cause->lids, "LID").text);
    default:
        return label_printf("SL2VL drops %s on the way, at %s", sls_text(cause->dropped).text,
                            text_count(count, "port").text);
    }
}

static struct label end_name(const struct port *port)
{
    return port->number ? port_name(port) : node_label(port->node);
}

static void report_cause(struct cause *cause, struct findings *findings)
{
    const struct path *example = &cause->example;
    struct label lid = example->lid ? label_printf(" (LID %u)", example->lid) : (struct label){""};
    struct finding *finding = findings_add(
        findings, RULE_UNREACHABLE, CONFIG_FILES, 0, "%s %s %s: %s. %s from %s to %s%s %s at %s.%s",
        text_count(cause->paths, "path").text,
        cause->to_switch ? "from hosts to switches" : "between hosts",
        cause->paths == 1 ? "fails" : "fail", cause_text(cause).text,
        cause->paths == 1 ? "The path" : "For example, the path", end_name(example->from).text,
        end_name(example->to).text, lid.text, cause->ending == CIRCLES ? "turns back" : "ends",
        end_name(example->last).text,
        cause->to_switch ? " Only management and in-switch aggregation go there." : "");
    if (cause->to_switch)
        finding->severity = SEVERITY_WARNING;
    check_give_ports(finding, &cause->ports);
    map_clear(&cause->listed, NULL);
}

static bool is_destination(const struct walk *walk, const struct port *port)
{
    return port->node->present &&
           (check_is_route_end(port) || (walk->reports && port == port_agent(port) && port->lid &&
                                         (!port->number || port->node->aggregation)));
}

void paths_follow(struct channels *channels, bool only_sl0, struct findings *findings,
                  struct route_tally *tally)
{
    const struct fabric *fabric = channels->check->fabric;
    size_t nodes = fabric->nodes.count;
    struct walk walk = {channels,
                        only_sl0,
                        findings != NULL,
                        tally,
                        .senders_of = xcalloc(channels->port_count, sizeof *walk.senders_of),
                        .lfts = xcalloc(nodes, sizeof(const struct lft *)),
                        .visited = xcalloc(nodes, sizeof *walk.visited),
                        .hops = xcalloc(nodes + 1, sizeof(struct port *))};
    *tally = (struct route_tally){0};
    list_senders(&walk);
    channels->total = channels->port_count;
    for (; channels->done < channels->total && !channels->stopped; channels->done++) {
        struct port *to = fabric->ports.at[channels->done];
        unsigned lids = !is_destination(&walk, to) ? 0 : to->lid ? 1U << to->lmc : 1;
        for (unsigned i = 0; i < lids && channels_proceed(channels); i++)
            follow_to(&walk, to, to->lid + i);
    }
    vec_each (cause, &walk.causes) {
        tally->by_sls |= cause->ending == DROPPED;
        report_cause(cause, findings);
    }
    vec_free(&walk.causes);
    vec_free(&walk.senders);
    free(walk.senders_of);
    free(walk.lfts);
    free(walk.visited);
    free(walk.hops);
}
