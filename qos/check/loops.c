/* Credit loops: the strongly connected parts of the channels' dependencies, by Tarjan's method,
 * and a shortest cycle through each. A channel is numbered by its port's index and its VL. */
#include "channels.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    LOOPS_LISTED = 8,
    NO_PART = 0,
};

/* One channel's dependencies, in turn. They are too many to list. */
struct cursor {
    uint32_t channel;
    unsigned feed, output;
    uint16_t on_vl;   /* the SLs that this feed puts on the channel */
    uint16_t pending; /* of those, the ones still to be followed to `output` */
    uint32_t next;    /* the dependency at hand */
    unsigned sl;
};

struct mark {
    uint32_t order, low; /* 0 until it is visited */
    uint32_t part;       /* its first channel's order, once that is known */
    uint32_t parent;     /* in the search for a cycle, plus one */
};

struct search {
    struct channels *channels;
    enum cast last;
    const struct looped_turns *known;
    struct looped_turns *found;
    struct findings *findings;
    struct mark *marks;
    uint32_t visits;
    VEC(struct cursor) descent;
    VEC(uint32_t) open; /* visited, and in no part yet */
    size_t loops;
};

static struct port *port_of(const struct search *search, uint32_t channel)
{
    return search->channels->check->fabric->ports.at[channel / DATA_VLS];
}

static uint16_t sls_on(const struct feed *feed, unsigned vl)
{
    uint16_t sls = 0;
    for (unsigned sl = 0; feed->vls >> vl & 1 && sl < SL_COUNT; sl++)
        sls |= (feed->row->vl[sl] == vl) << sl;
    return sls;
}

/* Output 0 leads to no channel, so it marks the start of a feed. */
static bool next_turn(const struct search *search, struct cursor *cursor, unsigned outputs)
{
    const struct outlet *outlet = &search->channels->outlets[cursor->channel / DATA_VLS];
    for (; cursor->feed < outlet->feed_count; cursor->feed++, cursor->output = 0) {
        const struct feed *feed = &outlet->feeds[cursor->feed];
        if (!cursor->output)
            cursor->on_vl = sls_on(feed, cursor->channel % DATA_VLS);
        while (cursor->on_vl && cursor->output < outputs) {
            const uint16_t *sls = feed->turns[++cursor->output];
            cursor->pending = (sls[UNICAST] | sls[search->last]) & cursor->on_vl;
            if (cursor->pending)
                return true;
        }
    }
    return false;
}

static bool next_dependency(const struct search *search, struct cursor *cursor)
{
    const struct port *in = port_of(search, cursor->channel)->peer;
    if (!cursor->pending && !next_turn(search, cursor, in->node->port_count))
        return false;
    const struct port *out = &in->node->ports[cursor->output];
    cursor->sl = __builtin_ctz(cursor->pending);
    cursor->pending &= cursor->pending - 1;
    cursor->next = out->index * DATA_VLS +
                   channels_feed(search->channels, out, in->number)->row->vl[cursor->sl];
    return true;
}

/* Leaves a trail of parents from `to` back to `from`. */
static void find_way(struct search *search, uint32_t from, uint32_t to)
{
    struct mark *marks = search->marks;
    VEC(uint32_t) queue = {0};
    *vec_add(&queue) = from;
    marks[from].parent = from + 1;
    for (size_t i = 0; i < queue.count && !marks[to].parent; i++) {
        struct cursor cursor = {queue.at[i]};
        while (channels_proceed(search->channels) && next_dependency(search, &cursor)) {
            if (marks[cursor.next].part != marks[from].part || marks[cursor.next].parent)
                continue;
            marks[cursor.next].parent = cursor.channel + 1;
            *vec_add(&queue) = cursor.next;
        }
    }
    vec_free(&queue);
}

static char *cycle_text(const struct finding *cycle)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (size_t i = 0; i < cycle->ports.count; i++)
        fprintf(out, "%s VL%u -> ", port_name(cycle->ports.at[i]).text, cycle->cycle_vls[i]);
    fprintf(out, "%s VL%u", port_name(cycle->ports.at[0]).text, cycle->cycle_vls[0]);
    fclose(out);
    return text;
}

/* The shortest cycle that has this dependency. */
static void report_cycle(struct search *search, const struct cursor *through)
{
    find_way(search, through->next, through->channel);
    if (search->channels->stopped)
        return;
    size_t length = 1;
    for (uint32_t at = through->channel; at != through->next; at = search->marks[at].parent - 1)
        length++;
    struct finding cycle = {.ports = {xcalloc(length, sizeof(struct port *)), length, length},
                            .cycle_vls = xcalloc(length, sizeof *cycle.cycle_vls)};
    uint32_t at = through->channel;
    for (size_t i = length; i > 0; i--, at = search->marks[at].parent - 1) {
        cycle.ports.at[i % length] = port_of(search, at);
        cycle.cycle_vls[i % length] = at % DATA_VLS;
    }
    char *text = cycle_text(&cycle);
    struct finding *finding =
        findings_add(search->findings, RULE_CREDIT_LOOP, CONFIG_FILES, 0,
                     "%s credit loop of %s can deadlock: %s. Each waits for credits from the next.",
                     search->last == MULTICAST ? "With multicast, a" : "A",
                     text_count(length, "link").text, text);
    finding->ports = cycle.ports;
    finding->cycle_vls = cycle.cycle_vls;
    free(text);
}

static bool has_turn(const struct looped_turns *turns, const struct cursor *cursor)
{
    const uint16_t *sls = turns ? turns->by_port[cursor->channel / DATA_VLS] : NULL;
    return sls && sls[cursor->output] >> cursor->sl & 1;
}

static void add_turn(const struct search *search, const struct cursor *cursor)
{
    uint16_t **sls = &search->found->by_port[cursor->channel / DATA_VLS];
    if (!*sls)
        *sls = xcalloc(port_of(search, cursor->channel)->peer->node->port_count + 1U, sizeof **sls);
    (*sls)[cursor->output] |= 1U << cursor->sl;
}

/* Every dependency between two channels of a part lies on a cycle. */
static void judge_part(struct search *search, const uint32_t *channels, size_t count)
{
    struct cursor fresh = {0};
    for (size_t i = 0; i < count && channels_proceed(search->channels); i++) {
        for (struct cursor cursor = {channels[i]}; next_dependency(search, &cursor);) {
            if (search->marks[cursor.next].part != search->marks[channels[0]].part)
                continue;
            if (!fresh.output && !has_turn(search->known, &cursor))
                fresh = cursor;
            if (search->found)
                add_turn(search, &cursor);
        }
    }
    if (fresh.output && search->loops++ < LOOPS_LISTED && search->findings)
        report_cycle(search, &fresh);
}

static void enter(struct search *search, uint32_t channel)
{
    search->marks[channel].order = search->marks[channel].low = ++search->visits;
    *vec_add(&search->descent) = (struct cursor){channel};
    *vec_add(&search->open) = channel;
}

static void leave(struct search *search)
{
    const struct mark *mark = &search->marks[search->descent.at[--search->descent.count].channel];
    if (mark->low < mark->order) {
        struct mark *above = &search->marks[search->descent.at[search->descent.count - 1].channel];
        above->low = MIN(above->low, mark->low);
        return;
    }
    size_t end = search->open.count;
    struct mark *member;
    do {
        member = &search->marks[search->open.at[--search->open.count]];
        member->part = mark->order;
    } while (member != mark);
    judge_part(search, search->open.at + search->open.count, end - search->open.count);
}

static void search_from(struct search *search, uint32_t channel)
{
    enter(search, channel);
    while (search->descent.count && channels_proceed(search->channels)) {
        struct cursor *cursor = &search->descent.at[search->descent.count - 1];
        struct mark *mark = &search->marks[cursor->channel];
        bool more;
        while ((more = next_dependency(search, cursor)) && search->marks[cursor->next].order)
            if (search->marks[cursor->next].part == NO_PART)
                mark->low = MIN(mark->low, search->marks[cursor->next].order);
        if (more)
            enter(search, cursor->next);
        else
            leave(search);
    }
}

size_t loops_find(struct channels *channels, enum cast last, const struct looped_turns *known,
                  struct looped_turns *found, struct findings *findings)
{
    size_t ports = channels->port_count;
    struct search search = {channels, last,     known,
                            found,    findings, xcalloc(ports * DATA_VLS, sizeof *search.marks)};
    if (found)
        *found = (struct looped_turns){xcalloc(ports, sizeof *found->by_port), ports};
    for (size_t port = 0; port < ports; port++) {
        const struct outlet *outlet = &channels->outlets[port];
        unsigned vls = 0;
        for (unsigned feed = 0; feed < outlet->feed_count; feed++)
            vls |= outlet->feeds[feed].vls;
        for (; vls && !channels->stopped; vls &= vls - 1)
            if (!search.marks[port * DATA_VLS + __builtin_ctz(vls)].order)
                search_from(&search, port * DATA_VLS + __builtin_ctz(vls));
    }
    vec_free(&search.descent);
    vec_free(&search.open);
    free(search.marks);
    return search.loops;
}

void looped_turns_free(struct looped_turns *turns)
{
    for (size_t i = 0; i < turns->port_count; i++)
        free(turns->by_port[i]);
    free(turns->by_port);
}
