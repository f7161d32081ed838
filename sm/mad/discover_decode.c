/* From the attributes that discovery collected to the model. They are remote bytes. */
#include "sm/mad/discover.h"
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"

#include <inttypes.h>

struct cable {
    struct port *port;
    uint64_t peer_guid;
    uint8_t peer_port;
};

struct decoder {
    const uint8_t *next, *end;
    struct fabric *fabric;
    VEC(struct cable) cables;
    struct error *error;
};

static bool take(struct decoder *decoder, void *record, size_t size)
{
    if ((size_t)(decoder->end - decoder->next) < size)
        return fail(decoder->error, "discovery's result is cut off");
    memcpy(record, decoder->next, size);
    decoder->next += size;
    return true;
}

static bool decode_port(struct decoder *decoder, struct port *port)
{
    struct found_port found;
    if (!take(decoder, &found, sizeof found))
        return false;
    if (!port->number && port->node->type != NODE_SWITCH)
        return true;
    if (port == port_agent(port) && found.guid)
        port->guid = found.guid;
    port->fdr10 = found.fdr10;
    /* No port reports state 0, so that is a PortInfo that never came. */
    if (wire_field(found.port_info, IB_PORT_STATE_F))
        smp_decode_port_info(found.port_info, decoder->fabric, port);
    if (found.peer_guid && port->number)
        *vec_add(&decoder->cables) = (struct cable){port, found.peer_guid, found.peer_port};
    return true;
}

struct node *discover_add_node(struct fabric *fabric, const struct found_node *found,
                               struct error *error)
{
    const uint8_t *info = found->node_info;
    uint64_t guid = wire_field64(info, IB_NODE_GUID_F);
    unsigned type = wire_field(info, IB_NODE_TYPE_F), ports = wire_field(info, IB_NODE_NPORTS_F);
    if (ports > FABRIC_MAX_PORTS) {
        error_set(error, "node 0x%016" PRIx64 " claims %u ports, but the limit is %d", guid, ports,
                  FABRIC_MAX_PORTS);
        return NULL;
    }
    if (fabric_node_by_guid(fabric, guid)) {
        error_set(error, "two nodes have the GUID 0x%016" PRIx64, guid);
        return NULL;
    }
    struct label description =
        label_printf("%.*s", (int)sizeof found->description, found->description);
    struct node *node =
        fabric_add_node(fabric, guid, type == NODE_SWITCH || type == NODE_ROUTER ? type : NODE_CA,
                        ports, description.text);
    node->system_guid = wire_field64(info, IB_NODE_SYSTEM_GUID_F);
    node->vendor_id = wire_field(info, IB_NODE_VENDORID_F);
    node->device_id = wire_field(info, IB_NODE_DEVID_F);
    node->revision = wire_field(info, IB_NODE_REVISION_F);
    node->partition_cap = wire_field(info, IB_NODE_PARTITION_CAP_F);
    if (node->type == NODE_SWITCH)
        node->ports[0].guid = wire_field64(info, IB_NODE_PORT_GUID_F);
    /* All zeros is a SwitchInfo that never came. */
    if (node->type == NODE_SWITCH && memcmp(found->switch_info, (uint8_t[64]){0}, 64) != 0)
        smp_decode_switch_info(found->switch_info, node);
    return node;
}

static bool decode_node(struct decoder *decoder)
{
    struct found_node found;
    struct node *node = take(decoder, &found, sizeof found)
                            ? discover_add_node(decoder->fabric, &found, decoder->error)
                            : NULL;
    if (!node)
        return false;
    for (unsigned number = 0; number <= node->port_count; number++)
        if (!decode_port(decoder, &node->ports[number]))
            return false;
    if (found.is_local && node->type == NODE_SWITCH)
        decoder->fabric->local = &node->ports[0];
    else if (found.is_local && found.local_port && found.local_port <= node->port_count)
        decoder->fabric->local = &node->ports[found.local_port];
    return true;
}

static void lay_cable(struct fabric *fabric, const struct cable *cable)
{
    struct node *node = fabric_node_by_guid(fabric, cable->peer_guid);
    if (!node || !cable->peer_port || cable->peer_port > node->port_count)
        return;
    struct port *peer = &node->ports[cable->peer_port];
    if (!cable->port->peer && !peer->peer && peer != cable->port)
        fabric_cable(cable->port, peer);
}

struct fabric *discover_decode(const uint8_t *bytes, size_t length, struct error *error)
{
    struct decoder decoder = {bytes, bytes + length, fabric_new(), .error = error};
    bool sound = true;
    while (sound && decoder.next < decoder.end)
        sound = decode_node(&decoder);
    vec_each (cable, &decoder.cables)
        lay_cable(decoder.fabric, cable);
    vec_free(&decoder.cables);
    if (sound && !decoder.fabric->local)
        sound = fail(error, "the local port does not answer; if it has an M_Key, give it with -y");
    if (!sound) {
        fabric_free(decoder.fabric);
        return NULL;
    }
    fabric_index(decoder.fabric);
    return decoder.fabric;
}
