/* The losses of links and switches that dimension-order routes cannot get round without deadlock.
 */
#include "torus.h"

static bool check_ring(const struct torus_routes *routes, const struct torus_switch *origin,
                       int dimension, struct error *error)
{
    const struct torus_switch *first_end = NULL;
    for (unsigned at = 0; at < routes->torus.shape.radix[dimension]; at++) {
        const struct torus_switch *sw = torus_along(routes, origin, dimension, at);
        if (!sw->node || sw->links[dimension][TORUS_PLUS].to)
            continue;
        if (first_end)
            return fail(error,
                        "the %c %s is in pieces: one ends at %s (%s), and another at %s (%s)",
                        "xyz"[dimension], routes -> torus.shape.ring[dimension] ? "ring" : "line",
                        first_end->node->name, torus_place_text(first_end->place).text,
                        sw->node->name, torus_place_text(sw->place).text);
        first_end = sw;
    }
    return true;
}

static bool has_missing_z_neighbour(const struct torus_routes *routes,
                                    const struct torus_switch *hole)
{
    unsigned radix = routes->torus.shape.radix[Z], z = hole->place.at[Z];
    return radix > 1 && (!torus_along(routes, hole, Z, (z + 1) % radix)->node ||
                         !torus_along(routes, hole, Z, (z + radix - 1) % radix)->node);
}

/* The turns round two holes could close a cycle, unless the holes are one in the last dimension. */
static bool check_holes(const struct torus_routes *routes, struct error *error)
{
    const struct torus_switch *first = NULL;
    vec_each (hole, &routes->switches) {
        if (hole->node)
            continue;
        if (first &&
            (hole->place.at[X] != first->place.at[X] || hole->place.at[Y] != first->place.at[Y] ||
             !has_missing_z_neighbour(routes, hole) || !has_missing_z_neighbour(routes, first)))
            return fail(error,
                        "switches are missing at %s and at %s, and several may be only if they are "
                        "neighbours in z",
                        torus_place_text(first->place).text, torus_place_text(hole->place).text);
        first = first ? first : hole;
    }
    return true;
}

bool torus_check_damage(const struct torus_routes *routes, struct error *error)
{
    if (!check_holes(routes, error))
        return false;
    vec_each (sw, &routes->switches)
        for (int dimension = 0; dimension < TORUS_DIMENSIONS; dimension++)
            if (!sw->place.at[dimension] && !check_ring(routes, sw, dimension, error))
                return false;
    return true;
}
