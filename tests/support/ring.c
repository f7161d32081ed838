#include "support/ring.h"

static struct label host_name(unsigned on, unsigned nth)
{
    return nth ? label_printf("h%u-%u", on, nth) : label_printf("h%u", on);
}

char *ring_net(unsigned switches, unsigned hosts_a_switch)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (unsigned i = 0; i < switches; i++) {
        for (unsigned host = 0; host < hosts_a_switch; host++)
            fprintf(out, "Hca 1 \"%s\"\n[1] \"sw%u\"[%u]\n\n", host_name(i, host).text, i,
                    3 + host);
        fprintf(out, "Switch %u \"sw%u\"\n[1] \"sw%u\"[2]\n[2] \"sw%u\"[1]\n", 3 + hosts_a_switch,
                i, (i + 1) % switches, (i + switches - 1) % switches);
        for (unsigned host = 0; host < hosts_a_switch; host++)
            fprintf(out, "[%u] \"%s\"[1]\n", 3 + host, host_name(i, host).text);
        fputc('\n', out);
    }
    fclose(out);
    return text;
}

struct push_rig *ring_open(unsigned switches)
{
    char *net = ring_net(switches, 1);
    struct push_rig *rig = push_rig_open(net, NULL);
    free(net);
    return rig;
}

void ring_poke_route(struct push_rig *rig, const char *switch_name, const char *host, unsigned out)
{
    const struct port *port = rig_port(rig->session, label_printf("%s/P1", switch_name).text);
    sim_poke_route(rig->sim, sim_port_of(rig->sim, port), rig_port(rig->session, host)->lid, out);
}
