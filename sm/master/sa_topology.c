/* The records of cables and switches: LinkRecord, SwitchInfoRecord, LFTRecord and MFTRecord. */
#include "sa.h"

enum {
    POSITION_SHIFT = 12, /* in an MFTRecord's block number */
};

struct link_record {
    __be16 from_lid;
    uint8_t from_port, to_port;
    __be16 to_lid, padding;
};

struct switch_info_record {
    __be16 lid, reserved;
    uint8_t info[SWITCH_INFO_BYTES];
};

struct block_record {
    __be16 lid, block;
    uint8_t reserved[4], entries[BLOCK_BYTES];
};

/* One for each direction. */
bool sa_link_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 8, 8, 16, 0};
    if (!port_is_linked(port) ||
        !pkeys_shared(call->master, call->requester, port_agent(port->peer)))
        return true;
    struct link_record record = {htobe16(port->lid), port->number, port->peer->number,
                                 htobe16(port->peer->lid)};
    return sa_offer(call, call->mask, widths, &record);
}

bool sa_switch_info_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 16, 16, 16, 16, 16, 8, 8, 8,  5,  1,
                                      2,  16, 16, 1,  1,  1,  1, 1, 11, 16, 0};
    const struct managed_node *managed = managed_node(call->master, port->node);
    struct switch_info_record record = {htobe16(port->lid)};
    memcpy(record.info, managed->info, sizeof record.info);
    return port->number || !managed->surveyed || sa_offer(call, call->mask, widths, &record);
}

/* A block that the switch has not taken has no record. */
static bool offer_blocks(struct sa_call *call, const struct port *port,
                         const struct forwarding *table, unsigned positions, const uint16_t *widths)
{
    for (size_t block = 0; !port->number && block < table->blocks; block++) {
        struct block_record record = {
            htobe16(port->lid), htobe16(block % positions << POSITION_SHIFT | block / positions)};
        memcpy(record.entries, table->bytes + block * BLOCK_BYTES, BLOCK_BYTES);
        if (!table->unsent[block] && !sa_offer(call, call->mask, widths, &record))
            return false;
    }
    return true;
}

bool sa_unicast_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 16, 32, 512, 0};
    return offer_blocks(call, port, &managed_node(call->master, port->node)->unicast, 1, widths);
}

bool sa_multicast_records(struct sa_call *call, const struct port *port)
{
    static const uint16_t widths[] = {16, 4, 3, 9, 32, 512, 0};
    return offer_blocks(call, port, &managed_node(call->master, port->node)->multicast,
                        forwarding_masks(port->node), widths);
}
