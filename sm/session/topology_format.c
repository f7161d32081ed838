/* The topology cache as text; docs/architecture.md has the format. A large fabric has 70,000 lines,
 * so numbers are read and written by hand. */
#include "sm/session/topology_cache.h"

#include <inttypes.h>
#include <stdio.h>

#define FORMAT_NAME "ibqos-topology"
#define HEX_DIGITS "0123456789abcdef"

enum {
    FORMAT_VERSION = 1,
    SEAL_LENGTH = sizeof "end 0123456789abcdef\n" - 1,
    LONGEST_LINE = 256,
};

/* The numbers of each kind of line, in their order. */
enum {
    AT_REALM,
    AT_LOCAL_NODE,
    AT_LOCAL_PORT,
    FABRIC_FIELDS
};
enum {
    AT_NODE_GUID,
    AT_TYPE,
    AT_PORT_COUNT,
    AT_DEVICE,
    AT_ENHANCED_PORT0,
    NODE_FIELDS
};
enum {
    AT_NUMBER,
    AT_PORT_GUID,
    AT_LID,
    AT_LMC,
    AT_STATE,
    AT_PHYSICAL_STATE,
    AT_LANES,
    AT_SPEED,
    AT_MTU,
    AT_VLS,
    AT_PEER_NODE,
    AT_PEER_PORT,
    PORT_FIELDS
};

static char *put_fields(char *end, const char *word, const uint64_t *fields, size_t count)
{
    end = stpcpy(end, word);
    for (const uint64_t *field = fields; field < fields + count; field++) {
        *end++ = ' ';
        for (int shift = (63 - __builtin_clzll(*field | 1)) / 4 * 4; shift >= 0; shift -= 4)
            *end++ = HEX_DIGITS[*field >> shift & 0xf];
    }
    return end;
}

static char *put_node(char *end, const struct node *node)
{
    uint64_t fields[NODE_FIELDS] = {node->guid, node->type, node->port_count, node->device_id,
                                    node->sw.enhanced_port0};
    end = stpcpy(put_fields(end, "node", fields, NODE_FIELDS), " ");
    for (const unsigned char *at = (const unsigned char *)node->description; *at; at++) {
        if (*at >= ' ' && *at <= '~' && *at != '%')
            *end++ = (char)*at;
        else
            end += sprintf(end, "%%%02x", *at);
    }
    return stpcpy(end, "\n");
}

/* A cable is written at its later end, so that a reader already has the other. */
static char *put_port(char *end, const struct port *port)
{
    const struct port *peer = port->peer && port->peer->index < port->index ? port->peer : NULL;
    bool own = port == port_agent(port);
    uint64_t fields[PORT_FIELDS] = {port->number,
                                    own ? port->guid : 0,
                                    own ? port->lid : 0,
                                    own ? port->lmc : 0,
                                    port->known ? port->state : LINK_UNKNOWN,
                                    port->physical_state,
                                    port->rate.lanes,
                                    port->rate.speed,
                                    port->mtu,
                                    port->vls,
                                    peer ? peer->node->index : 0,
                                    peer ? peer->number : 0};
    return stpcpy(put_fields(end, "port", fields, PORT_FIELDS), "\n");
}

static struct label seal_of(const char *text, size_t length)
{
    return label_printf("end %016" PRIx64 "\n", hash_bytes(text, length));
}

char *topology_format(const struct fabric *fabric, uint64_t realm, size_t *length)
{
    char *text = xreallocarray(NULL, fabric->nodes.count + fabric->ports.count + 2, LONGEST_LINE);
    char *end = text + sprintf(text, FORMAT_NAME " %d\n", FORMAT_VERSION);
    uint64_t fields[FABRIC_FIELDS] = {realm, fabric->local->node->index, fabric->local->number};
    end = stpcpy(put_fields(end, "fabric", fields, FABRIC_FIELDS), "\n");
    vec_each (node, &fabric->nodes) {
        end = put_node(end, *node);
        node_each_port (port, *node)
            end = put_port(end, port);
    }
    *length = stpcpy(end, seal_of(text, end - text).text) - text;
    return text;
}

struct reader {
    const char *at, *end;
    unsigned line;
    struct fabric *fabric;
};

static bool take_text(struct reader *reader, const char *text)
{
    size_t length = strlen(text);
    bool there = (size_t)(reader->end - reader->at) >= length && !memcmp(reader->at, text, length);
    reader->at += there ? length : 0;
    return there;
}

static bool take_line_end(struct reader *reader)
{
    bool there = take_text(reader, "\n");
    reader->line += there;
    return there;
}

/* Returns how many digits it took. */
static unsigned take_hex(struct reader *reader, unsigned most_digits, uint64_t *number)
{
    unsigned digits = 0;
    for (*number = 0; digits < most_digits && reader->at < reader->end; digits++, reader->at++) {
        char digit = *reader->at;
        if ((digit < '0' || digit > '9') && (digit < 'a' || digit > 'f'))
            break;
        *number = *number << 4 | (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    return digits;
}

static bool take_fields(struct reader *reader, const char *word, const uint64_t *most,
                        uint64_t *fields, size_t count)
{
    bool sound = take_text(reader, word);
    for (size_t i = 0; sound && i < count; i++)
        sound = take_text(reader, " ") && take_hex(reader, 16, &fields[i]) && fields[i] <= most[i];
    return sound;
}

static bool take_description(struct reader *reader, char *description, size_t room)
{
    for (size_t length = 0; !take_line_end(reader); length++) {
        if (length == room || reader->at == reader->end)
            return false;
        uint64_t byte = (unsigned char)*reader->at++;
        if ((byte == '%' && take_hex(reader, 2, &byte) != 2) || !byte)
            return false;
        description[length] = (char)byte;
    }
    return true;
}

static struct port *port_at(const struct fabric *fabric, uint64_t index, uint64_t number)
{
    struct node *node = index < fabric->nodes.count ? fabric->nodes.at[index] : NULL;
    bool has = node && number <= node->port_count && (number || node->type == NODE_SWITCH);
    return has ? &node->ports[number] : NULL;
}

static bool lay_cable(const struct fabric *fabric, struct port *port, const uint64_t *fields)
{
    if (!fields[AT_PEER_PORT])
        return true;
    struct port *peer = port_at(fabric, fields[AT_PEER_NODE], fields[AT_PEER_PORT]);
    if (!peer || !port->number || peer->peer || peer->index >= port->index)
        return false;
    fabric_cable(port, peer);
    return true;
}

static bool take_port(struct reader *reader, struct port *port)
{
    static const uint64_t most[PORT_FIELDS] = {
        FABRIC_MAX_PORTS, UINT64_MAX, UINT16_MAX, 7,          LINK_ACTIVE,     15, 12,
        SPEED_COUNT - 1,  4096,       DATA_VLS,   UINT32_MAX, FABRIC_MAX_PORTS};
    uint64_t fields[PORT_FIELDS];
    if (!take_fields(reader, "port", most, fields, PORT_FIELDS) ||
        fields[AT_NUMBER] != port->number)
        return false;
    const struct port *agent = port_agent(port);
    port->guid = port == agent ? fields[AT_PORT_GUID] : agent->guid;
    port->lid = port == agent ? fields[AT_LID] : agent->lid;
    port->lmc = port == agent ? fields[AT_LMC] : agent->lmc;
    port->state = fields[AT_STATE];
    port->known = port->state != LINK_UNKNOWN;
    port->physical_state = fields[AT_PHYSICAL_STATE];
    port->rate = (struct link_rate){fields[AT_LANES], fields[AT_SPEED]};
    port->mtu = fields[AT_MTU];
    port->vls = fields[AT_VLS];
    return lay_cable(reader->fabric, port, fields) && take_line_end(reader);
}

static bool take_node(struct reader *reader)
{
    static const uint64_t most[NODE_FIELDS] = {UINT64_MAX, NODE_ROUTER, FABRIC_MAX_PORTS,
                                               UINT16_MAX, 1};
    struct fabric *fabric = reader->fabric;
    uint64_t fields[NODE_FIELDS];
    char description[sizeof((struct node){0}).description] = "";
    if (!take_fields(reader, "node", most, fields, NODE_FIELDS) || fields[AT_TYPE] < NODE_CA ||
        fabric_node_by_guid(fabric, fields[AT_NODE_GUID]) ||
        fabric->nodes.count + fabric->ports.count > TOPOLOGY_MOST_PORTS ||
        !take_text(reader, " ") || !take_description(reader, description, sizeof description - 1))
        return false;
    struct node *node = fabric_add_node(fabric, fields[AT_NODE_GUID], fields[AT_TYPE],
                                        fields[AT_PORT_COUNT], description);
    node->device_id = fields[AT_DEVICE];
    node->sw.enhanced_port0 = fields[AT_ENHANCED_PORT0];
    node_each_port (port, node)
        if (!take_port(reader, port))
            return false;
    return true;
}

static bool take_envelope(struct reader *reader, struct error *error)
{
    const char *text = reader->at;
    uint64_t version;
    if (!take_text(reader, FORMAT_NAME " ") || !take_hex(reader, 8, &version) ||
        !take_line_end(reader))
        return fail(error, "it does not start with the line " FORMAT_NAME " %d", FORMAT_VERSION);
    if (version != FORMAT_VERSION)
        return fail(error, "it has version %" PRIx64 ", and this ibqos reads %d", version,
                    FORMAT_VERSION);
    if (reader->end - reader->at < SEAL_LENGTH)
        return fail(error, "it is cut off");
    reader->end -= SEAL_LENGTH;
    return !memcmp(reader->end, seal_of(text, reader->end - text).text, SEAL_LENGTH) ||
           fail(error, "it is cut off or altered");
}

static bool take_fabric(struct reader *reader, uint64_t realm, struct error *error)
{
    static const uint64_t most[FABRIC_FIELDS] = {UINT64_MAX, UINT32_MAX, FABRIC_MAX_PORTS};
    uint64_t fields[FABRIC_FIELDS];
    bool sound =
        take_fields(reader, "fabric", most, fields, FABRIC_FIELDS) && take_line_end(reader);
    if (sound && fields[AT_REALM] != realm)
        return fail(error, "it is another fabric's");
    while (sound && reader->at < reader->end)
        sound = take_node(reader);
    if (!sound)
        return fail(error, "line %u is damaged", reader->line);
    reader->fabric->local = port_at(reader->fabric, fields[AT_LOCAL_NODE], fields[AT_LOCAL_PORT]);
    return reader->fabric->local || fail(error, "it lacks the local port");
}

struct fabric *topology_parse(const char *text, size_t length, uint64_t realm, struct error *error)
{
    struct reader reader = {text, text + length, 1, fabric_new()};
    if (take_envelope(&reader, error) && take_fabric(&reader, realm, error)) {
        fabric_index(reader.fabric);
        return reader.fabric;
    }
    fabric_free(reader.fabric);
    return NULL;
}
