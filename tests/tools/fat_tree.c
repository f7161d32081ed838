/* usage: fat_tree HOSTS
 * Prints a fat-tree of 36-port switches as an ibsim net file: two levels up to 648 hosts, and three
 * up to 11,664. The first node is a host, so that clients attach there as they do on hardware. */
#include "qos/base/text.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    RADIX = 36,
    HALF = RADIX / 2,
    MOST_HOSTS = RADIX * HALF * HALF,
};

enum tier {
    HOST,
    LEAF,
    SPINE,
    CORE,
    TIERS,
};

struct end {
    enum tier tier;
    unsigned node, port; /* port 0: no cable */
};

struct tree {
    unsigned count[TIERS];
    struct end (*peers[TIERS])[RADIX + 1];
};

static const char *const tier_names[TIERS] = {"node", "leaf", "spine", "core"};

static unsigned divide_up(unsigned a, unsigned b)
{
    return (a + b - 1) / b;
}

static void cable(struct tree *tree, struct end a, struct end b)
{
    tree->peers[a.tier][a.node][a.port] = b;
    tree->peers[b.tier][b.node][b.port] = a;
}

static void build(struct tree *tree, unsigned hosts)
{
    unsigned leaves = divide_up(hosts, HALF), pod_leaves = leaves <= RADIX ? RADIX : HALF;
    unsigned pods = leaves > 1 ? divide_up(leaves, pod_leaves) : 0;
    *tree = (struct tree){{hosts, leaves, pods * HALF, pods > 1 ? HALF * HALF : 0}};
    for (enum tier tier = HOST; tier < TIERS; tier++)
        tree->peers[tier] = xcalloc(tree->count[tier] + 1, sizeof *tree->peers[tier]);

    for (unsigned host = 0; host < hosts; host++)
        cable(tree, (struct end){HOST, host, 1}, (struct end){LEAF, host / HALF, 1 + host % HALF});
    for (unsigned up = 0; up < HALF; up++) {
        for (unsigned leaf = 0; pods && leaf < leaves; leaf++)
            cable(tree, (struct end){LEAF, leaf, HALF + 1 + up},
                  (struct end){SPINE, leaf / pod_leaves * HALF + up, 1 + leaf % pod_leaves});
        for (unsigned spine = 0; pods > 1 && spine < pods * HALF; spine++)
            cable(tree, (struct end){SPINE, spine, HALF + 1 + up},
                  (struct end){CORE, spine % HALF * HALF + up, 1 + spine / HALF});
    }
}

static void print_node(const struct tree *tree, enum tier tier, unsigned node)
{
    uint64_t guid = ((uint64_t)(tier + 1) << 24) + UINT64_C(16) * node;
    printf(tier == HOST ? "caguid=0x%" PRIx64 "\nCa\t1" : "switchguid=0x%" PRIx64 "\nSwitch\t36",
           guid);
    printf(" \"%s%05u\"\n", tier_names[tier], node);
    for (unsigned port = 1; port <= RADIX; port++) {
        struct end peer = tree->peers[tier][node][port];
        if (peer.port)
            printf("[%u]\t\"%s%05u\"[%u]\t# %s\"peer\" lid 0 4xEDR\n", port, tier_names[peer.tier],
                   peer.node, peer.port, tier == HOST ? "lid 0 lmc 0 " : "");
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    struct error error = {"usage: fat_tree HOSTS"};
    uint64_t hosts;
    if (argc != 2 || !text_to_uint(argv[1], MOST_HOSTS, "HOSTS", &hosts, &error) || !hosts) {
        fprintf(stderr, "%s\n", error.text);
        return 2;
    }
    struct tree tree;
    build(&tree, hosts);
    for (enum tier tier = HOST; tier < TIERS; tier++) {
        for (unsigned node = 0; node < tree.count[tier]; node++)
            print_node(&tree, tier, node);
        free(tree.peers[tier]);
    }
    return fflush(stdout) != 0;
}
