/* From each root back to its branches and senders, and on to its victims. Trees may overlap, so
 * they are grown many at a time, each as a bit of a word. */
#include "survey.h"

#include <math.h>
#include <sys/param.h>

enum {
    TREES_AT_ONCE = 64,
    /* Where thousands of trees each span the fabric, the lesser ones are only counted. */
    MOST_TREES = 16 * TREES_AT_ONCE,
    MOST_MEMBERS = 200000,
};

struct grove {
    struct survey *survey;
    const struct root *roots;
    struct congestion_tree *trees;
    size_t count;
    struct outlets members;      /* the nearest to a root first */
    uint16_t sls[TREES_AT_ONCE]; /* those that the branches hold back */
    uint64_t *bystanders;        /* by destination, the trees whose branches carry it */
};

#define each_bit(bit, word)                                                                        \
    for (uint64_t bit##_left = (word), (bit);                                                      \
         bit##_left && ((bit) = __builtin_ctzll(bit##_left), 1); bit##_left &= bit##_left - 1)

/* `members` has the roots, with their `trees` set, and gains all that wait for them. */
static void spread(struct survey *survey, struct outlets *members)
{
    struct outlets queue = {0};
    vec_each (member, members)
        *vec_add(&queue) = *member;
    for (size_t i = 0; i < queue.count; i++) {
        struct outlet *outlet = queue.at[i];
        outlet->queued = false;
        if (!is_switch(outlet))
            continue;
        each_outlet (input, survey, outlet->port->node) {
            struct outlet *feeder = input->peer;
            if (!waits_for(feeder, outlet) || feeder->is_root || !(outlet->trees & ~feeder->trees))
                continue;
            if (!feeder->trees)
                *vec_add(members) = feeder;
            if (!feeder->queued)
                *vec_add(&queue) = feeder;
            feeder->trees |= outlet->trees;
            feeder->queued = true;
        }
        survey_pause(survey, 4 * (size_t)outlet->port->node->port_count);
    }
    vec_free(&queue);
}

static void disband(struct outlets *members)
{
    vec_each (member, members)
        (*member)->trees = 0;
    vec_free(members);
}

static void list_members(struct grove *grove)
{
    struct survey *survey = grove->survey;
    vec_each (member, &grove->members) {
        const struct outlet *outlet = *member;
        if (outlet->is_root || !is_switch(outlet))
            continue;
        uint16_t sls = sls_on(outlet->port, congested_vls(outlet));
        each_bit (n, outlet->trees) {
            *vec_add(&grove->trees[n].branches) = outlet->port;
            grove->sls[n] |= sls;
        }
        survey_pause(survey, 200);
    }
    vec_each (host, survey->hosts) {
        struct outlet *outlet = &survey->outlets[(*host)->index];
        each_bit (n, outlet->trees)
            *vec_add(&grove->trees[n].senders) = *host;
        outlet->tree_count += __builtin_popcountll(outlet->trees);
        survey_pause(survey, outlet->trees ? 200 : 4);
    }
}

static void add_up_losses(struct survey *survey, struct congestion_tree *tree)
{
    tree->lost = tree->senders.count ? 0 : NAN;
    vec_each (host, &tree->senders) {
        const struct outlet *sender = &survey->outlets[(*host)->index];
        tree->lost += sender->stall * link_bits_per_second((*host)->rate) / sender->tree_count;
        tree->shares_senders |= sender->tree_count > 1;
    }
    survey_pause(survey, 4 * tree->senders.count);
}

/* ---- Victims ---- */

static uint64_t branch_of(const struct outlet *outlet)
{
    return outlet->is_root || outlet->relays ? 0 : outlet->trees;
}

/* The route's next port must be sending too. */
static bool goes_on(const struct survey *survey, const struct outlet *branch, unsigned lid)
{
    const struct node *node = branch->peer->port->node;
    if (!survey->routes[node->index].table)
        return true;
    const struct outlet *next = routed_outlet(survey, node, lid);
    return next &&
           (!(next->load < NO_LOAD) || next->state == OUTLET_WAITING || branch->load < NO_LOAD);
}

static void note_routed_bystanders(struct grove *grove, const struct node *node)
{
    struct survey *survey = grove->survey;
    const uint64_t *held = survey->routes[node->index].held;
    for (size_t word = 0; held && word <= survey->destinations.count / 64; word++) {
        each_bit (bit, held[word]) {
            size_t i = 64 * word + bit;
            unsigned lid = survey->destinations.at[i].lid;
            const struct outlet *outlet = routed_outlet(survey, node, lid);
            if (outlet && branch_of(outlet) & ~grove->bystanders[i] && goes_on(survey, outlet, lid))
                grove->bystanders[i] |= branch_of(outlet);
        }
    }
    survey_pause(survey, 4 * survey->destinations.count);
}

/* Without routes, only the hosts of the switch that a branch leads into can be named. */
static void note_bystanders(struct grove *grove)
{
    struct survey *survey = grove->survey;
    bool *seen = xcalloc(survey->node_count, sizeof *seen);
    uint64_t *unrouted = xcalloc(survey->node_count, sizeof *unrouted);
    vec_each (member, &grove->members) {
        const struct node *node = (*member)->port->node;
        if (!is_switch(*member) || !branch_of(*member))
            continue;
        if (!survey->routes[node->index].table)
            unrouted[(*member)->peer->port->node->index] |= (*member)->trees;
        else if (!seen[node->index])
            note_routed_bystanders(grove, node);
        seen[node->index] = true;
    }
    for (size_t i = 0; i < survey->destinations.count; i++)
        grove->bystanders[i] |= unrouted[survey->destinations.at[i].host->peer->port->node->index];
    free(unrouted);
    free(seen);
}

static bool is_behind(const struct survey *survey, const struct root *root,
                      const struct destination *destination)
{
    const struct outlet *outlet = root->outlet, *last = destination->host->peer;
    const struct node *node = outlet->port->node;
    if (survey->routes[node->index].table)
        return routed_outlet(survey, node, destination->lid) == outlet;
    return last == outlet || last->port->node == outlet->peer->port->node;
}

static void add_once(struct port_list *ports, struct port *port)
{
    if (!ports->count || ports->at[ports->count - 1] != port)
        *vec_add(ports) = port;
}

static void list_victims(struct grove *grove)
{
    struct survey *survey = grove->survey;
    for (size_t i = 0; i < survey->destinations.count; i++) {
        const struct destination *destination = &survey->destinations.at[i];
        const struct outlet *last = destination->host->peer;
        if (!grove->bystanders[i] || !destination->receives || last->is_root)
            continue;
        uint16_t sls = sls_on(last->port, last->sending_vls);
        each_bit (n, grove->bystanders[i]) {
            const struct root *root = &grove->roots[n];
            if (is_behind(survey, root, destination))
                continue;
            if (!(sls & grove->sls[n] & sls_on(root->outlet->port, root->vls)))
                add_once(&grove->trees[n].spared, destination->host->port);
            else if (last->state != OUTLET_FULL)
                add_once(&grove->trees[n].victims, destination->host->port);
            survey_pause(survey, 50);
        }
    }
}

/* ---- The trees ---- */

static void plant(struct grove *grove, size_t n)
{
    const struct root *root = &grove->roots[n];
    struct outlet *outlet = root->outlet;
    struct congestion_tree *tree = &grove->trees[n];
    *tree = (struct congestion_tree){outlet->port, root->kind, root->sure, root->vls};
    vec_each (rival, &root->rivals)
        *vec_add(&tree->rivals) = *rival;
    outlet->trees = 1ULL << n;
    *vec_add(&grove->members) = outlet;
}

/* Returns how many ports the trees name. */
static size_t grow(struct grove *grove)
{
    struct survey *survey = grove->survey;
    size_t named = 0;
    grove->bystanders = xcalloc(survey->destinations.count + 1, sizeof *grove->bystanders);
    for (size_t n = 0; n < grove->count; n++)
        plant(grove, n);
    spread(survey, &grove->members);
    list_members(grove);
    note_bystanders(grove);
    list_victims(grove);
    for (struct congestion_tree *tree = grove->trees; tree < grove->trees + grove->count; tree++)
        named +=
            tree->branches.count + tree->senders.count + tree->victims.count + tree->spared.count;
    disband(&grove->members);
    free(grove->bystanders);
    return named;
}

static void list_unexplained(struct survey *survey, struct port_list *unexplained)
{
    struct outlets members = {0};
    vec_each (root, &survey->roots) {
        root->outlet->trees = 1;
        *vec_add(&members) = root->outlet;
    }
    spread(survey, &members);
    vec_each (outlet, &survey->waiting)
        if (!(*outlet)->trees && !(*outlet)->depth)
            *vec_add(unexplained) = (*outlet)->port;
    disband(&members);
}

static int by_feeders(const void *left, const void *right)
{
    const struct root *a = left, *b = right;
    if (a->feeders != b->feeders)
        return a->feeders > b->feeders ? -1 : 1;
    return port_compare(&a->outlet->port, &b->outlet->port);
}

/* By the hosts that it touches, which unlike the lost rate is always known and seldom changes. */
static int worst_first(const void *left, const void *right)
{
    const struct congestion_tree *a = left, *b = right;
    size_t of_a = a->senders.count + a->victims.count, of_b = b->senders.count + b->victims.count;
    if (of_a != of_b)
        return of_a > of_b ? -1 : 1;
    return port_compare(&a->root, &b->root);
}

void survey_grow_trees(struct survey *survey, struct congestion *congestion)
{
    size_t wanted = MIN(survey->roots.count, MOST_TREES), named = 0;
    list_unexplained(survey, &congestion->unexplained);
    if (!wanted)
        return;
    qsort(survey->roots.at, survey->roots.count, sizeof *survey->roots.at, by_feeders);
    while (congestion->trees.count < wanted && named < MOST_MEMBERS) {
        size_t first = congestion->trees.count, count = MIN(wanted - first, TREES_AT_ONCE);
        while (congestion->trees.count < first + count)
            (void)vec_add(&congestion->trees);
        named += grow(
            &(struct grove){survey, survey->roots.at + first, congestion->trees.at + first, count});
    }
    vec_each (tree, &congestion->trees)
        add_up_losses(survey, tree);
    survey->roots_left_out = survey->roots.count - congestion->trees.count;
    qsort(congestion->trees.at, congestion->trees.count, sizeof *congestion->trees.at, worst_first);
}
