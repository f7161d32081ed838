#include "support/nets.h"

#include "qos/base/rng.h"
#include "qos/base/text.h"

#include <stdio.h>

struct far_end {
    size_t box, port;
};

struct box {
    struct label name;
    bool is_host;
    VEC(struct far_end) ports;
};

struct net {
    VEC(struct box) boxes;
    unsigned hosts;
};

/* Gives the index of the first. */
static size_t add_switches(struct net *net, const char *kind, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        vec_add(&net->boxes)->name = label_printf("%s%u", kind, i);
    return net->boxes.count - count;
}

static void cable(struct net *net, size_t a, size_t b)
{
    struct box *from = &net->boxes.at[a], *to = &net->boxes.at[b];
    struct far_end there = {b, to->ports.count + 1}, here = {a, from->ports.count + 1};
    *vec_add(&from->ports) = there;
    *vec_add(&to->ports) = here;
}

static void add_hosts(struct net *net, size_t leaf, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        *vec_add(&net->boxes) = (struct box){label_printf("h%u", net->hosts++), true};
        cable(net, net->boxes.count - 1, leaf);
    }
}

static void print_box(const struct net *net, const struct box *box, FILE *out)
{
    size_t guid = 0x100000 + 0x100 * (box - net->boxes.at);
    fprintf(out, "%sguid=0x%zx\n%s\t%zu \"%s\"\n", box->is_host ? "ca" : "switch", guid,
            box->is_host ? "Hca" : "Switch", box->ports.count, box->name.text);
    vec_each (far, &box->ports)
        fprintf(out, "[%td]\t\"%s\"[%zu]\n", far - box->ports.at + 1,
                net->boxes.at[far->box].name.text, far->port);
    fputc('\n', out);
}

static char *finish(struct net *net)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (int hosts = 1; hosts >= 0; hosts--)
        vec_each (box, &net->boxes)
            if (box->is_host == hosts)
                print_box(net, box, out);
    fclose(out);
    vec_each (box, &net->boxes)
        vec_free(&box->ports);
    vec_free(&net->boxes);
    return text;
}

char *net_two_levels(unsigned leaves, unsigned spines, unsigned cables, unsigned hosts_a_leaf)
{
    struct net net = {0};
    size_t spine = add_switches(&net, "spine", spines), leaf = add_switches(&net, "leaf", leaves);
    for (unsigned i = 0; i < leaves; i++) {
        add_hosts(&net, leaf + i, hosts_a_leaf);
        for (unsigned up = 0; up < spines * cables; up++)
            cable(&net, leaf + i, spine + up / cables);
    }
    return finish(&net);
}

static struct net three_levels(unsigned pods, unsigned half)
{
    struct net net = {0};
    size_t core = add_switches(&net, "core", half * half);
    size_t spine = add_switches(&net, "spine", pods * half);
    size_t leaf = add_switches(&net, "leaf", pods * half);
    for (unsigned i = 0; i < pods * half; i++) {
        add_hosts(&net, leaf + i, half);
        for (unsigned up = 0; up < half; up++) {
            cable(&net, leaf + i, spine + i - i % half + up);
            cable(&net, spine + i, core + i % half * half + up);
        }
    }
    return net;
}

char *net_three_levels(unsigned pods, unsigned half)
{
    struct net net = three_levels(pods, half);
    return finish(&net);
}

char *net_with_aggregation_nodes(unsigned pods, unsigned half)
{
    struct net net = three_levels(pods, half);
    for (size_t i = 0; !net.boxes.at[i].is_host; i++) {
        *vec_add(&net.boxes) = (struct box){label_printf("Aggregation Node %zu", i), true};
        cable(&net, net.boxes.count - 1, i);
    }
    return finish(&net);
}

char *net_irregular(uint64_t seed, unsigned switches, unsigned extra)
{
    struct net net = {0};
    struct rng rng = {seed};
    add_switches(&net, "sw", switches);
    for (unsigned i = 0; i < switches; i++) {
        add_hosts(&net, i, i ? rng_below(&rng, 3) : 1);
        if (i)
            cable(&net, i, rng_below(&rng, i));
    }
    for (unsigned i = 0; switches > 1 && i < extra; i++) {
        unsigned from = rng_below(&rng, switches);
        cable(&net, from, (from + 1 + rng_below(&rng, switches - 1)) % switches);
    }
    return finish(&net);
}
