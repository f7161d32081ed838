#include "support/random_torus.h"

#include "qos/base/rng.h"

#include <stdio.h>

enum {
    MOST_SWITCHES = 150,
    MOST_PORTS = 64,
    SWITCH_GUIDS = 0x2000000,
    HOST_GUIDS = 0x1000000,
};

struct box {
    unsigned guid, used;
    bool lost, kept;
    unsigned numbers[MOST_PORTS]; /* the ports, in the order in which they are handed out */
    struct end {
        struct box *box;     /* NULL for a host or no cable */
        unsigned port, host; /* hosts count from 1 */
    } ends[MOST_PORTS + 1];
};

struct maker {
    const struct torus_recipe *recipe;
    const struct torus_shape *shape;
    struct rng rng;
    struct box *boxes, *home;
    unsigned count, ports;
};

struct torus_recipe torus_recipe_whole(unsigned x, unsigned y, unsigned z, unsigned hosts)
{
    return (struct torus_recipe){1, {{x, y, z}, {x > 2, y > 2, z > 2}}, {1, 1, 1}, hosts, 1};
}

struct torus_recipe torus_recipe_random(uint64_t seed)
{
    struct rng rng = {seed};
    struct torus_recipe recipe = {rng_next(&rng)};
    do {
        for (int d = 0; d < TORUS_DIMENSIONS; d++) {
            recipe.shape.radix[d] = rng_below(&rng, 4) ? 2 + rng_below(&rng, 6) : 1;
            recipe.shape.ring[d] = rng_below(&rng, 6) && recipe.shape.radix[d] > 2;
            recipe.cables[d] = rng_below(&rng, 3) ? 1 : 2 + rng_below(&rng, 2);
        }
    } while (torus_place_count(&recipe.shape) < 3 ||
             torus_place_count(&recipe.shape) > MOST_SWITCHES);
    recipe.hosts = 1 + rng_below(&rng, 2);
    recipe.seeds = 1 + rng_below(&rng, 3);
    recipe.port_order = !rng_below(&rng, 4);
    if (rng_below(&rng, 3)) {
        recipe.lost_cables = rng_below(&rng, 3);
        recipe.lost_links = rng_below(&rng, 3);
        recipe.lost_switches = !rng_below(&rng, 3) + !rng_below(&rng, 20);
    }
    return recipe;
}

static void shuffle_from_one(struct rng *rng, unsigned *numbers, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        unsigned other = rng_below(rng, i + 1);
        numbers[i] = numbers[other];
        numbers[other] = i + 1;
    }
}

static struct torus_place place_of(const struct maker *maker, const struct box *box)
{
    return torus_place_at(maker->shape, box - maker->boxes);
}

static struct box *beside(const struct maker *maker, const struct box *box, int dimension,
                          enum torus_way way)
{
    struct torus_place place = place_of(maker, box);
    return torus_step(maker->shape, &place, dimension, way)
               ? &maker->boxes[torus_index(maker->shape, place)]
               : NULL;
}

static struct box *any_box(struct maker *maker)
{
    return &maker->boxes[rng_below(&maker->rng, maker->count)];
}

static void join(struct box *a, struct box *b)
{
    unsigned here = a->numbers[a->used++], there = b->numbers[b->used++];
    a->ends[here] = (struct end){b, there};
    b->ends[there] = (struct end){a, here};
}

static void build(struct maker *maker)
{
    unsigned *guids = xcalloc(maker->count, sizeof *guids);
    shuffle_from_one(&maker->rng, guids, maker->count);
    for (unsigned i = 0; i < maker->count; i++) {
        struct box *box = &maker->boxes[i];
        box->guid = SWITCH_GUIDS + guids[i];
        shuffle_from_one(&maker->rng, box->numbers, maker->ports);
        for (unsigned host = 1; host <= maker->recipe->hosts; host++)
            box->ends[box->numbers[box->used++]].host = host;
    }
    free(guids);
    for (struct box *box = maker->boxes; box < maker->boxes + maker->count; box++)
        for (int d = 0; d < TORUS_DIMENSIONS; d++)
            for (unsigned i = 0; i < maker->recipe->cables[d]; i++)
                if (beside(maker, box, d, TORUS_PLUS))
                    join(box, beside(maker, box, d, TORUS_PLUS));
}

static void cut(struct end *end)
{
    if (end->box)
        end->box->ends[end->port].box = NULL;
    end->box = NULL;
}

static void lose_cables(struct maker *maker, bool whole_link)
{
    struct box *box = any_box(maker);
    unsigned hosts = maker->recipe->hosts;
    if (box->used == hosts)
        return;
    struct end *end = &box->ends[box->numbers[hosts + rng_below(&maker->rng, box->used - hosts)]];
    const struct box *far = end->box;
    cut(end);
    for (unsigned port = 1; whole_link && port <= maker->ports; port++)
        if (box->ends[port].box == far)
            cut(&box->ends[port]);
}

static void damage(struct maker *maker)
{
    const struct torus_recipe *recipe = maker->recipe;
    for (unsigned i = 0; i < recipe->lost_cables + recipe->lost_links; i++)
        lose_cables(maker, i < recipe->lost_links);
    for (unsigned i = 0; i < recipe->lost_switches; i++) {
        struct box *box = any_box(maker);
        box->lost = !box->kept;
        for (unsigned port = 1; box->lost && port <= maker->ports; port++)
            cut(&box->ends[port]);
    }
}

static void print_seed(struct maker *maker, bool last, FILE *out)
{
    struct box *origin = maker->home = any_box(maker);
    origin->kept |= last;
    for (int d = 0; d < TORUS_DIMENSIONS; d++) {
        unsigned radix = maker->shape->radix[d], at = place_of(maker, origin).at[d];
        enum torus_way chosen = rng_below(&maker->rng, TORUS_WAYS);
        bool both = (maker->shape->ring[d] && radix == 4) || !beside(maker, origin, d, chosen);
        for (enum torus_way way = 0; way < TORUS_WAYS; way++) {
            struct box *next = beside(maker, origin, d, way);
            if (!next || (way != chosen && !both))
                continue;
            fprintf(out, "%c%c_link 0x%x 0x%x\n", 'x' + d, "pm"[way], origin -> guid, next -> guid);
            next->kept |= last;
        }
        if (at)
            fprintf(out, "%c_dateline %d\n", 'x' + d,
                    rng_below(&maker->rng, 2) ? -(int)at : (int)(radix - at));
    }
}

static void print_config(struct maker *maker, FILE *out)
{
    const struct torus_recipe *recipe = maker->recipe;
    bool mesh = !maker->shape->ring[0];
    fputs(mesh ? "mesh" : "torus", out);
    for (int d = 0; d < TORUS_DIMENSIONS; d++)
        fprintf(out, " %u%s", maker->shape->radix[d],
                maker->shape->ring[d] != mesh ? ""
                : mesh                        ? "t"
                                              : "m");
    fputc('\n', out);
    for (unsigned seed = 1; seed <= recipe->seeds; seed++) {
        fputs(seed > 1 ? "next_seed\n" : "", out);
        print_seed(maker, seed == recipe->seeds, out);
    }
    if (recipe->hosts >= 16)
        fprintf(out, "portgroup_max_ports %u\n", recipe->hosts + 1);
    if (recipe->port_order)
        fprintf(out, "port_order %u %u %u\n", maker->ports, maker->home->numbers[0],
                maker->boxes->numbers[0]);
}

static struct label name_of(const struct maker *maker, const struct box *box, unsigned host)
{
    struct torus_place place = place_of(maker, box);
    return label_printf("%s-%u-%u-%u%s", host ? "h" : "sw", place.at[0], place.at[1], place.at[2],
                        host ? label_printf("-%u", host - 1).text : "");
}

static void print_box(const struct maker *maker, const struct box *box, FILE *out)
{
    for (unsigned host = 1; host <= maker->recipe->hosts; host++)
        fprintf(out, "caguid=0x%x\nHca\t1 \"%s\"\n[1]\t\"%s\"[%u]\n\n",
                HOST_GUIDS + 2 * ((box->guid - SWITCH_GUIDS) * MOST_PORTS + host),
                name_of(maker, box, host).text, name_of(maker, box, 0).text,
                box->numbers[host - 1]);
    fprintf(out, "switchguid=0x%x\nSwitch\t%u \"%s\"\n", box->guid, maker->ports,
            name_of(maker, box, 0).text);
    for (unsigned port = 1; port <= maker->ports; port++) {
        const struct end *end = &box->ends[port];
        if (end->box || end->host)
            fprintf(out, "[%u]\t\"%s\"[%u]\n", port,
                    name_of(maker, end->host ? box : end->box, end->host).text,
                    end->host ? 1 : end->port);
    }
    fputc('\n', out);
}

struct random_torus random_torus(const struct torus_recipe *recipe)
{
    struct maker maker = {recipe, &recipe->shape, {recipe->seed}};
    maker.count = torus_place_count(maker.shape);
    maker.home = maker.boxes = xcalloc(maker.count, sizeof *maker.boxes);
    maker.ports = recipe->hosts + 1;
    for (int d = 0; d < TORUS_DIMENSIONS; d++)
        maker.ports += maker.shape->radix[d] > 1 ? TORUS_WAYS * recipe->cables[d] : 0;
    build(&maker);

    struct random_torus made;
    size_t length;
    FILE *out = open_memstream(&made.config, &length);
    print_config(&maker, out);
    fclose(out);
    damage(&maker);
    out = open_memstream(&made.net, &length);
    print_box(&maker, maker.home, out);
    for (const struct box *box = maker.boxes; box < maker.boxes + maker.count; box++)
        if (box != maker.home && !box->lost)
            print_box(&maker, box, out);
    fclose(out);
    free(maker.boxes);
    return made;
}

void random_torus_free(struct random_torus *torus)
{
    free(torus->net);
    free(torus->config);
}
