/* Reads the input as a torus_config, and places a 4 x 3 x 2 torus by it. A first line that is a
 * comment damages the fabric: each byte cuts a cable, or with its top bit set joins two switches.
 */
#include "qos/torus.h"
#include "support/fuzz.h"

enum {
    SWITCHES = 4 * 3 * 2,
    PORTS = 8, /* two for each dimension, and two spare */
};

static void join(struct port *a, struct port *b)
{
    if (a->peer || b->peer)
        return;
    fabric_cable(a, b);
    a->state = b->state = LINK_ACTIVE;
}

static struct fabric *make_fabric(struct slice damage)
{
    static const struct torus_shape shape = {{4, 3, 2}, {true, true}};
    struct fabric *fabric = fabric_new();
    const size_t count = SWITCHES;
    for (size_t i = 0; i < count; i++)
        fabric_add_node(fabric, i + 1, NODE_SWITCH, PORTS, "switch");
    struct node **nodes = fabric->nodes.at;
    for (size_t i = 0; i < count * TORUS_DIMENSIONS; i++) {
        int d = (int)(i / count);
        struct torus_place next = torus_place_at(&shape, i % count);
        if (torus_step(&shape, &next, d, TORUS_PLUS) && !memchr(damage.at, (int)i, damage.length))
            join(&nodes[i % count]->ports[1 + 2 * d],
                 &nodes[torus_index(&shape, next)]->ports[2 + 2 * d]);
    }
    for (size_t i = 1; i < damage.length; i++)
        if (damage.at[i] & 0x80)
            join(&nodes[(uint8_t)damage.at[i] % count]->ports[PORTS - 1],
                 &nodes[(uint8_t)damage.at[i - 1] % count]->ports[PORTS]);
    fabric->local = nodes[0]->ports;
    fabric_index(fabric);
    return fabric;
}

static void check_places(const struct torus *torus, const struct fabric *fabric, bool whole)
{
    fabric_each_port (port, fabric) {
        struct torus_place place;
        if (torus_place_of(torus, port->node, &place) ? torus_switch_at(torus, place) != port->node
                                                      : whole)
            abort();
        if (whole && port->peer && port->peer->node != port->node &&
            torus_port_dimension(torus, port, NULL) == TORUS_NO_DIMENSION)
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct document document = {0};
    struct torus_config config;
    struct torus torus;
    struct error error = {""};
    document_set_text(&document, (struct slice){size ? (const char *)data : "", size});
    torus_config_parse(&document, &config);
    if (config.refused != (findings_count(&config.findings, SEVERITY_ERROR) > 0))
        abort();
    vec_each (finding, &config.findings)
        if (strpbrk(finding->message, "\033\r\n\177") ||
            finding->line > document_line_count(&document))
            abort();
    struct fabric *fabric =
        make_fabric(size && *data == '#' ? document_line(&document, 1) : (struct slice){"", 0});
    bool whole = torus_place(&config, fabric, &torus, &error);
    if (!whole && !*error.text)
        abort();
    check_places(&torus, fabric, whole);
    torus_free(&torus);
    fabric_free(fabric);
    struct findings mended = {0};
    torus_config_mend(&document, &mended);
    findings_free(&mended);
    torus_config_free(&config);
    document_free(&document);
    return 0;
}
