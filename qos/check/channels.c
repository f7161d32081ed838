#include "channels.h"

const struct sl2vl *channels_row(const struct port *port, enum row_source source, unsigned input)
{
    static const struct sl2vl all_on_vl0;
    if (source == ROWS_ONE_VL || (port->known && !port_has_table(port, TABLE_SL2VL)))
        return &all_on_vl0;
    return port_row(port, source == ROWS_DRAFT ? STAGE_DRAFT : STAGE_LIVE, input);
}

uint16_t channels_passed_sls(const struct port *port, const struct sl2vl *row)
{
    uint16_t sls = 0;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        sls |= (!row->vl[sl] || row->vl[sl] < port->vls) << sl;
    return sls;
}

static unsigned find_feed(struct outlet *outlet, const struct port *port, const struct sl2vl *row)
{
    for (unsigned i = 0; i < outlet->feed_count; i++)
        if (outlet->feeds[i].row == row)
            return i;
    outlet->feeds = xreallocarray(outlet->feeds, outlet->feed_count + 1, sizeof *outlet->feeds);
    outlet->feeds[outlet->feed_count] =
        (struct feed){row, row ? channels_passed_sls(port, row) : 0};
    return outlet->feed_count++;
}

static void open_outlet(struct outlet *outlet, const struct port *port, enum row_source source)
{
    unsigned inputs = port->live.rows || port->draft.rows ? port_input_count(port) : 1;
    for (unsigned input = 0; input < inputs; input++) {
        unsigned feed = find_feed(outlet, port, channels_row(port, source, input));
        if (feed && !outlet->feed_of)
            outlet->feed_of = xcalloc(inputs, sizeof *outlet->feed_of);
        if (feed)
            outlet->feed_of[input] = feed;
    }
}

void channels_open(struct channels *channels, const struct route_check *check,
                   enum row_source source)
{
    size_t count = check->fabric->ports.count;
    *channels = (struct channels){check, xcalloc(count, sizeof *channels->outlets), count};
    for (size_t i = 0; i < count && channels_proceed(channels); i++)
        open_outlet(&channels->outlets[i], check->fabric->ports.at[i], source);
}

void channels_close(struct channels *channels)
{
    for (size_t i = 0; i < channels->port_count; i++) {
        struct outlet *outlet = &channels->outlets[i];
        for (unsigned feed = 0; feed < outlet->feed_count; feed++)
            free(outlet->feeds[feed].turns);
        free(outlet->feeds);
        free(outlet->feed_of);
    }
    free(channels->outlets);
}

bool channels_proceed(struct channels *channels)
{
    const struct route_check *check = channels->check;
    channels->stopped =
        channels->stopped || !check->proceed(check->context, channels->done, channels->total);
    return !channels->stopped;
}

void channels_add_turn(struct feed *feed, const struct port *from, const struct port *to,
                       enum cast cast, uint16_t sls)
{
    if (!feed->turns)
        feed->turns = xcalloc(from->peer->node->port_count + 1U, sizeof *feed->turns);
    for (unsigned fresh = sls & ~feed->turns[to->number][cast]; fresh; fresh &= fresh - 1)
        feed->vls |= 1U << feed->row->vl[__builtin_ctz(fresh)];
    feed->turns[to->number][cast] |= sls;
}

static bool leads_to_switch(const struct mft_entry *entry, const struct port *port)
{
    return mft_entry_has(entry, port->number) && port_joins_switches(port) &&
           port->state == LINK_ACTIVE;
}

/* A switch sends a group's packet out of each of the group's ports but the one it came in by. */
static void add_branches(struct channels *channels, struct feed *feed, const struct port *from,
                         const struct mft_entry *next, uint16_t sls)
{
    node_each_port (to, next->node)
        if (to != from->peer && leads_to_switch(next, to))
            channels_add_turn(feed, from, to, MULTICAST,
                              sls & feed->passed &
                                  channels_feed(channels, to, from->peer->number)->passed);
}

static void add_group_link(struct channels *channels, const struct mft_entry *entry,
                           const struct port *from, uint16_t sls)
{
    const struct mft_entry *next = mfts_entry(channels->check->mfts, from->peer->node, entry->mlid);
    const struct feed *previous = NULL;
    for (unsigned input = 0; next && input <= entry->node->port_count; input++) {
        struct feed *feed = channels_feed(channels, from, input);
        if (input == from->number || !mft_entry_has(entry, input) || feed == previous)
            continue;
        add_branches(channels, feed, from, next, sls);
        previous = feed;
    }
}

void channels_add_multicast(struct channels *channels, uint16_t sls)
{
    vec_each (entry, &channels->check->mfts->entries) {
        if (!channels_proceed(channels))
            return;
        node_each_port (from, (*entry)->node)
            if (leads_to_switch(*entry, from))
                add_group_link(channels, *entry, from, sls);
    }
}
