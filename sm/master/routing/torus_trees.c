/* Multicast: one tree from the middle along x, then y, then z, of which each group takes the
 * branches that lead to its members. It stays off the datelines wherever a ring is whole, so with
 * SL 0 or 8 it adds no cycle to the unicast routes. */
#include "torus.h"

#include <sys/param.h>

static bool ring_has_every_switch(const struct torus_routes *routes, const struct torus_switch *on,
                                  int dimension)
{
    for (unsigned at = 0; at < routes->torus.shape.radix[dimension]; at++)
        if (!torus_along(routes, on, dimension, at)->node)
            return false;
    return true;
}

static bool plane_has_every_switch(const struct torus_routes *routes, unsigned z)
{
    vec_each (sw, &routes->switches)
        if (!sw->node && sw->place.at[Z] == z)
            return false;
    return true;
}

/* The middle, then one less, one more, two less and so on, round the ring. */
static unsigned from_middle(unsigned radix, unsigned attempt)
{
    unsigned distance = (attempt + 1) / 2;
    return (radix / 2 + (attempt % 2 ? radix - distance : distance)) % radix;
}

static unsigned choose_plane(const struct torus_routes *routes)
{
    unsigned radix = routes->torus.shape.radix[Z];
    for (unsigned attempt = 0; attempt < radix; attempt++)
        if (plane_has_every_switch(routes, from_middle(radix, attempt)))
            return from_middle(radix, attempt);
    return radix / 2;
}

static struct torus_switch *choose_root(const struct torus_routes *routes)
{
    const struct torus_shape *shape = &routes->torus.shape;
    const unsigned *radix = shape->radix;
    unsigned z = choose_plane(routes);
    for (unsigned attempt = 0; attempt <= MIN(radix[X], radix[Y]) / 2 * 2; attempt++) {
        struct torus_place place = {
            {from_middle(radix[X], attempt), from_middle(radix[Y], attempt), z}};
        struct torus_switch *root = &routes->switches.at[torus_index(shape, place)];
        if (ring_has_every_switch(routes, root, X) && ring_has_every_switch(routes, root, Y))
            return root;
    }
    return NULL;
}

static void grow(const struct torus_routes *routes, struct torus_switch *from, int dimension)
{
    if (dimension == TORUS_DIMENSIONS)
        return;
    unsigned radix = routes->torus.shape.radix[dimension];
    bool whole = torus_reach(from, dimension, TORUS_PLUS) == radix;
    grow(routes, from, dimension + 1);
    for (enum torus_way way = 0; way < TORUS_WAYS; way++) {
        unsigned dateline = way == TORUS_PLUS ? radix - 1 : 0;
        for (struct torus_switch *sw = from, *next; (next = sw->links[dimension][way].to) &&
                                                    !(whole && sw->place.at[dimension] == dateline);
             sw = next) {
            next->down = &sw->links[dimension][way];
            next->up = &next->links[dimension][way == TORUS_PLUS ? TORUS_MINUS : TORUS_PLUS];
            grow(routes, next, dimension + 1);
        }
    }
}

bool torus_grow_tree(struct torus_routes *routes, struct error *error)
{
    struct torus_switch *root = choose_root(routes);
    if (!root)
        return fail(error, "the multicast tree has no root, which must lie on the diagonal through "
                           "the middle and have every switch of its x ring and its y ring");
    grow(routes, root, X);
    torus_each_switch (sw, routes)
        if (sw != root && !sw->up)
            return fail(error, "the multicast tree from %s does not reach %s", root->node->name,
                        sw->node->name);
    return true;
}

struct branch {
    struct port_masks masks;
    bool joined; /* to the root */
};

static void join(const struct torus_routes *routes, struct branch *branches,
                 const struct torus_switch *sw, unsigned mlid)
{
    for (; sw->up && !branches[sw - routes->switches.at].joined; sw = sw->up->to) {
        struct branch *branch = &branches[sw - routes->switches.at];
        unsigned cable = mlid % sw->up->ports.count;
        branch->joined = true;
        masks_add(&branch->masks, sw->up->ports.at[cable]);
        masks_add(&branches[sw->up->to - routes->switches.at].masks, sw->down->ports.at[cable]);
    }
}

void torus_tree(struct master *master, const void *routes, unsigned mlid,
                const struct tree_member *members, size_t count)
{
    const struct torus_routes *own = routes;
    struct branch *branches = xcalloc(own->switches.count, sizeof *branches);
    for (size_t i = 0; i < count; i++) {
        const struct tree_member *member = &members[i];
        const struct port *entry = tree_member_entry(member);
        struct torus_place place;
        if (!entry || !torus_place_of(&own->torus, entry->node, &place))
            continue;
        size_t index = torus_index(&own->torus.shape, place);
        if (member->receives)
            masks_add(&branches[index].masks, entry->number);
        join(own, branches, &own->switches.at[index], mlid);
    }
    torus_each_switch (sw, own)
        routing_give_masks(master, sw->node, mlid, &branches[sw - own->switches.at].masks);
    free(branches);
}
