/* Reads the tables of a fabric on ibsim, with a Get for each, and writes the files that ibdmchk
 * takes into the current folder. It prints the LMC. So that it can judge the product, it shares
 * only discovery and the MAD engine with it.
 *
 * usage: dump_routes sa|flat [BITS]
 * Each path's SL is the SA's answer, or with `flat` 0, and then has BITS set. */
#include "qos/model/lft.h"
#include "sm/mad/discover.h"
#include "sm/mad/path_record.h"
#include "sm/mad/sa_query.h"
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    FIRST_MLID = 0xc000,
    MLIDS_A_BLOCK = 32,
    PORTS_A_MASK = 16,
    MULTICAST_BLOCKS = 4, /* more groups than any test makes */
};

static struct session *session;
static unsigned lmc;

static struct mad_reply get(const struct port *port, unsigned attribute, uint32_t modifier)
{
    struct mad_request request = {0};
    smp_get(&request, port, attribute, modifier);
    struct mad_reply reply = engine_call(session->engine, &request);
    if (reply.outcome != MAD_OK)
        errx(1, "%s, attribute 0x%x: %s", port_name(port).text, attribute,
             mad_reply_text(&reply).text);
    return reply;
}

/* With an LMC, ibdmchk wants each range to start 1 above where it really does. */
static unsigned shifted(unsigned lid)
{
    return lid + (lmc > 0);
}

/* It also gives switches a range, so they are listed above all that is real. No path goes to them.
 */
static unsigned listed_lid(const struct port *port)
{
    const struct node *node = port->node;
    if (node->type != NODE_SWITCH || !lmc)
        return shifted(port_agent(port)->lid);
    return shifted(((node->sw.linear_top >> lmc) + 1 + node->index) << lmc);
}

static void write_link_end(FILE *file, const struct port *port)
{
    const struct node *node = port->node;
    fprintf(file,
            "{ %s Ports:%02X SystemGUID:%016" PRIx64 " NodeGUID:%016" PRIx64 " PortGUID:%016" PRIx64
            " VenID:000000 DevID:0000 Rev:00000000 {node-%u} LID:%04X PN:%02X } ",
            node->type == NODE_SWITCH ? "SW" : "CA", node->port_count, node->guid, node->guid,
            port->guid, node->index, listed_lid(port), port->number);
}

static void write_links(FILE *file, const struct node *node)
{
    node_each_port (port, node) {
        if (!port->peer)
            continue;
        write_link_end(file, port);
        write_link_end(file, port->peer);
        fputs("PHY=4x LOG=ACT SPD=2.5\n", file);
    }
}

static void write_unicast(FILE *file, const struct node *node)
{
    unsigned top =
        wire_field(get(node->ports, IB_ATTR_SWITCH_INFO, 0).payload, IB_SW_LINEAR_FDB_TOP_F);
    struct mad_reply block;
    fprintf(file, "dump_ucast_routes: Switch 0x%016" PRIx64 "\n", node->guid);
    for (unsigned lid = 0; lid <= top; lid++) {
        if (lid % LFT_BLOCK_LIDS == 0)
            block = get(node->ports, IB_ATTR_LINEARFORWTBL, lid / LFT_BLOCK_LIDS);
        if (lid && block.payload[lid % LFT_BLOCK_LIDS] != UINT8_MAX)
            fprintf(file, "0x%04X : %03u\n", shifted(lid), block.payload[lid % LFT_BLOCK_LIDS]);
    }
}

static void write_multicast_block(FILE *file, const struct node *node, unsigned block)
{
    struct mad_reply masks[(FABRIC_MAX_PORTS + PORTS_A_MASK) / PORTS_A_MASK];
    for (unsigned position = 0; position <= node->port_count / PORTS_A_MASK; position++)
        masks[position] = get(node->ports, IB_ATTR_MULTICASTFORWTBL, position << 28 | block);
    for (size_t group = 0; group < MLIDS_A_BLOCK; group++) {
        unsigned written = 0;
        node_each_port (port, node) {
            const uint8_t *mask = masks[port->number / PORTS_A_MASK].payload + 2 * group;
            if (!((mask[0] << 8 | mask[1]) >> port->number % PORTS_A_MASK & 1))
                continue;
            if (!written++)
                fprintf(file, "0x%04zX :", FIRST_MLID + block * MLIDS_A_BLOCK + group);
            fprintf(file, " 0x%03X", port->number);
        }
        if (written)
            fputc('\n', file);
    }
}

static void write_multicast(FILE *file, const struct node *node)
{
    fprintf(file, "Switch 0x%016" PRIx64 "\n", node->guid);
    for (unsigned block = 0;
         block < MULTICAST_BLOCKS && block * MLIDS_A_BLOCK < node->sw.multicast_cap; block++)
        write_multicast_block(file, node, block);
}

/* In the format of ibdmchk's manual: two SLs a byte, as on the wire. */
static void write_sl2vl(FILE *file, const struct node *node)
{
    node_each_port (out, node) {
        node_each_port (in, node) {
            if (!out->peer || (in->number && !in->peer))
                continue;
            struct mad_reply row = get(out, IB_ATTR_SLVL_TABLE, in->number << 8 | out->number);
            fprintf(file, "0x%016" PRIx64 " %u %u", node->guid, in->number, out->number);
            for (int i = 0; i < SL_COUNT / 2; i++)
                fprintf(file, " 0x%02x", row.payload[i]);
            fputc('\n', file);
        }
    }
}

static bool is_end(const struct port *port)
{
    return port->node->type != NODE_SWITCH && port->peer && port->lid;
}

/* A pair that the SA has no path for gets SL0: ibdmchk then finds the route missing. */
static unsigned ask_sl(struct port *from, struct port *to)
{
    struct mad_reply reply =
        sa_query_path(session, &(struct path_request){.source = from, .destination = to});
    if (reply.outcome != MAD_OK && reply.outcome != MAD_REJECTED)
        errx(1, "the SA: %s", mad_reply_text(&reply).text);
    struct path_record record;
    memcpy(&record, reply.payload, sizeof record);
    return reply.outcome == MAD_OK ? be16toh(record.class_sl) % SL_COUNT : 0;
}

static void write_path_sls(FILE *file, bool ask, unsigned bits)
{
    fabric_each_port (from, session->fabric) {
        fabric_each_port (to, session->fabric) {
            if (!is_end(from) || !is_end(to))
                continue;
            unsigned sl = (ask && from != to ? ask_sl(from, to) : 0) | bits;
            for (unsigned lid = to->lid; lid < to->lid + (1U << to->lmc); lid++)
                fprintf(file, "0x%016" PRIx64 " %u %u\n", from->node->guid, shifted(lid), sl);
        }
    }
}

static FILE *create(const char *name)
{
    FILE *file = fopen(name, "w");
    if (!file)
        err(1, "%s", name);
    return file;
}

static void dump(const char *name, void (*write)(FILE *, const struct node *), bool switches_only)
{
    FILE *file = create(name);
    fabric_each_node (node, session->fabric)
        if (!switches_only || node->type == NODE_SWITCH)
            write(file, node);
    fclose(file);
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], DISCOVER_ARGUMENT))
        return discover_main();
    if (argc < 2 || argc > 3 || (strcmp(argv[1], "sa") != 0 && strcmp(argv[1], "flat") != 0))
        errx(2, "usage: dump_routes sa|flat [BITS]");
    struct error error;
    uint64_t bits = 0;
    struct session_options options = {.ca = "ibsim0", .read_only = true, .files.no_defaults = true};
    if ((argc == 3 && !text_to_uint(argv[2], SL_COUNT - 1, "BITS", &bits, &error)) ||
        !(session = session_open(&options, &error)) || !session_attach(session, &error))
        errx(1, "%s", error.text);

    fabric_each_port (port, session->fabric)
        lmc = is_end(port) ? port->lmc : lmc;
    dump("subnet.lst", write_links, false);
    dump("fdbs", write_unicast, true);
    dump("mcfdbs", write_multicast, true);
    dump("sl2vl", write_sl2vl, true);
    FILE *file = create("psl");
    write_path_sls(file, !strcmp(argv[1], "sa"), bits);
    fclose(file);

    printf("%u\n", lmc);
    session_close(session);
    return 0;
}
