/* usage: small_net ring SWITCHES HOSTS_A_SWITCH
 *        small_net two-levels LEAVES SPINES
 *        small_net three-levels PODS HALF_THE_RADIX
 *        small_net irregular SEED SWITCHES
 * Prints one of the tests' made-up fabrics as an ibsim net file. */
#include "support/nets.h"
#include "support/ring.h"

static char *make_net(const char *kind, unsigned first, unsigned second)
{
    if (!strcmp(kind, "ring"))
        return ring_net(first, second);
    if (!strcmp(kind, "two-levels"))
        return net_two_levels(first, second, 1, second);
    if (!strcmp(kind, "three-levels"))
        return net_three_levels(first, second);
    return strcmp(kind, "irregular") ? NULL : net_irregular(first, second, second / 2);
}

int main(int argc, char **argv)
{
    char *net = argc == 4
                    ? make_net(argv[1], strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10))
                    : NULL;
    if (!net) {
        fputs("usage: small_net ring|two-levels|three-levels|irregular NUMBER NUMBER\n", stderr);
        return 2;
    }
    fputs(net, stdout);
    free(net);
    return 0;
}
