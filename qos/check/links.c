/* Links that came up slower or narrower than their like. */
#include "checker.h"

enum {
    /* More slow links than this, and than one in ten, look like a choice of cables. */
    FEW_LINKS = 2,
    FEW_IN = 10,
};

/* From the closest likeness to the loosest. */
enum likeness {
    LIKE_PARALLEL,
    LIKE_DEVICES,
    LIKE_LEVELS,
    LIKENESSES,
};

static const char *const likeness_texts[LIKENESSES] = {
    "a parallel cable runs",
    "other links between such devices run",
    "other links at that level run",
};

/* How many links of one kind run at each rate. */
struct tally {
    VEC(struct rate_count {
        struct link_rate rate;
        size_t links;
    })
    rates;
};

/* Links that are slow in the same way. */
struct slow_links {
    struct link_rate rate, usual;
    enum likeness likeness;
    bool many;
    struct port_list ports;
};

typedef VEC(struct slow_links) slow_list;

static bool same_rate(struct link_rate a, struct link_rate b)
{
    return a.lanes == b.lanes && a.speed == b.speed;
}

/* Each cable once, by its lower end. */
static bool stands_for_link(const struct port *port)
{
    const struct port *peer = port->peer;
    if (!peer || !port_link_is_up(port) || link_bits_per_second(port->rate) <= 0 ||
        port->node->aggregation || peer->node->aggregation)
        return false;
    return port->node->level != peer->node->level ? port->node->level < peer->node->level
                                                  : port->index < peer->index;
}

static uint64_t kind_of(const struct port *port, enum likeness likeness)
{
    uint64_t ends[2];
    for (int i = 0; i < 2; i++) {
        const struct node *node = i ? port->peer->node : port->node;
        ends[i] = node->level;
        if (likeness == LIKE_DEVICES)
            ends[i] |= (uint64_t)node->vendor_id << 24 | (uint64_t)node->device_id << 8;
    }
    uint64_t key[] = {likeness, ends[ends[0] > ends[1]], ends[ends[0] <= ends[1]]};
    return hash_bytes(key, sizeof key);
}

static struct rate_count *count_of(struct map *tallies, uint64_t kind, struct link_rate rate)
{
    struct tally *tally = map_get(tallies, kind);
    if (!tally)
        map_put(tallies, kind, tally = xcalloc(1, sizeof *tally));
    vec_each (count, &tally->rates)
        if (same_rate(count->rate, rate))
            return count;
    struct rate_count *count = vec_add(&tally->rates);
    *count = (struct rate_count){rate};
    return count;
}

/* The commonest of the faster rates, or NULL. */
static const struct rate_count *faster_like(const struct tally *tally, struct link_rate rate)
{
    const struct rate_count *best = NULL;
    vec_each (count, &tally->rates)
        if (link_bits_per_second(count->rate) > link_bits_per_second(rate) &&
            (!best || count->links > best->links))
            best = count;
    return best;
}

static bool has_faster_twin(const struct port *port, struct slow_links *verdict)
{
    *verdict = (struct slow_links){port->rate, port->rate, LIKE_PARALLEL};
    node_each_port (twin, port->node)
        if (twin->peer && twin->peer->node == port->peer->node && port_link_is_up(twin) &&
            link_bits_per_second(twin->rate) > link_bits_per_second(verdict->usual))
            verdict->usual = twin->rate;
    return !same_rate(verdict->usual, port->rate);
}

/* An older adapter is slower than its neighbours by right, but not as slow as a link that has
 * failed to train. */
static bool judge(struct map *tallies, const struct port *port, struct slow_links *verdict)
{
    bool untrained = port->rate.lanes == 1 || port->rate.speed == SPEED_SDR;
    for (enum likeness likeness = LIKE_DEVICES;
         likeness <= (untrained ? LIKE_LEVELS : LIKE_DEVICES); likeness++) {
        uint64_t kind = kind_of(port, likeness);
        size_t slow = count_of(tallies, kind, port->rate)->links;
        const struct rate_count *usual = faster_like(map_get(tallies, kind), port->rate);
        if (usual && has_faster_twin(port, verdict))
            return true;
        if (!usual || usual->links < slow)
            continue;
        bool many = !untrained && slow > FEW_LINKS && slow > usual->links / FEW_IN;
        *verdict = (struct slow_links){port->rate, usual->rate, likeness, many};
        return true;
    }
    return false;
}

static void add_slow_link(slow_list *found, const struct slow_links *verdict, struct port *port)
{
    struct slow_links *same = NULL;
    vec_each (slow, found)
        if (same_rate(slow->rate, verdict->rate) && same_rate(slow->usual, verdict->usual) &&
            slow->likeness == verdict->likeness && slow->many == verdict->many)
            same = slow;
    if (!same)
        *(same = vec_add(found)) = *verdict;
    *vec_add(&same->ports) = port;
}

static void report_slow(struct file_check *report, struct slow_links *slow)
{
    const struct port *first = slow->ports.at[0];
    size_t more = slow->ports.count - 1;
    struct finding *finding = check_report(
        report, RULE_SLOW_LINK, CONFIG_FILES, 0,
        "The link from %s to %s%s%s run%s %s, where %s %s. %s", port_name(first).text,
        port_name(first->peer).text, more ? " and " : "",
        more ? text_count(more, "more link").text : "", more ? "" : "s",
        link_rate_text(slow->rate).text, likeness_texts[slow->likeness],
        link_rate_text(slow->usual).text,
        slow->many ? "With so many, it may be meant."
                   : "Look at the cable, and at the widths and speeds that both ends enable.");
    if (finding && slow->many)
        finding->severity = SEVERITY_HINT;
    check_give_ports(finding, &slow->ports);
}

static void free_tally(void *tally)
{
    vec_free(&((struct tally *)tally)->rates);
    free(tally);
}

static bool rates_differ(const struct port_list *links)
{
    vec_each (port, links)
        if (!same_rate((*port)->rate, links->at[0]->rate))
            return true;
    return false;
}

static void find_slow_links(const struct port_list *links, slow_list *found)
{
    struct map tallies = {0};
    struct slow_links verdict;
    vec_each (port, links)
        for (enum likeness likeness = LIKE_DEVICES; likeness < LIKENESSES; likeness++)
            count_of(&tallies, kind_of(*port, likeness), (*port)->rate)->links++;
    vec_each (port, links)
        if (judge(&tallies, *port, &verdict))
            add_slow_link(found, &verdict, *port);
    map_clear(&tallies, free_tally);
}

static slow_list slow_links_of(const struct fabric *fabric)
{
    struct port_list links = {0};
    slow_list found = {0};
    fabric_each_port (port, fabric)
        if (stands_for_link(port))
            *vec_add(&links) = port;
    if (rates_differ(&links))
        find_slow_links(&links, &found);
    vec_free(&links);
    return found;
}

void check_links(struct file_check *report)
{
    if (!report->checker->fabric)
        return;
    slow_list found = slow_links_of(report->checker->fabric);
    vec_each (slow, &found)
        report_slow(report, slow);
    vec_free(&found);
}

void check_each_slow_link(const struct fabric *fabric,
                          void (*visit)(void *context, struct port *port, struct link_rate usual),
                          void *context)
{
    slow_list found = slow_links_of(fabric);
    vec_each (slow, &found) {
        for (size_t i = 0; !slow->many && i < slow->ports.count; i++)
            visit(context, slow->ports.at[i], slow->usual);
        vec_free(&slow->ports);
    }
    vec_free(&found);
}
