/* A port against the other end of its link, against the files, and against its maker's notes. */
#include "checker.h"
#include "qos/check/rewrite.h"

enum {
    VENDOR_MELLANOX = 0x2c9,
    DEVICE_SWITCH_IB = 0xcb20,
    DEVICE_SWITCH_IB_2 = 0xcf08,
    DEVICE_QUANTUM_2 = 0xd2f2,
};

static bool has_known_arbiter_issues(const struct node *node)
{
    return node->vendor_id == VENDOR_MELLANOX &&
           (node->device_id == DEVICE_SWITCH_IB || node->device_id == DEVICE_SWITCH_IB_2 ||
            node->device_id == DEVICE_QUANTUM_2);
}

/* Tables of different lengths may still say the same about the VLs that run. */
static bool weights_differ(const struct vlarb *a, const struct vlarb *b, unsigned vls)
{
    for (unsigned vl = 0; a && b && a != b && vl < vls; vl++)
        if (vlarb_weight_of(a, vl) != vlarb_weight_of(b, vl))
            return true;
    return false;
}

static unsigned unlike_peer(const struct port *port)
{
    const struct port *peer = port->peer;
    unsigned kinds = 0;
    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++)
        kinds |= weights_differ(port_slot(port, STAGE_DRAFT, kind),
                                port_slot(peer, STAGE_DRAFT, kind), port->vls)
                 << kind;
    const struct vlarb *high = port_slot(port, STAGE_DRAFT, TABLE_HIGH);
    slot_value limit = port_slot(port, STAGE_DRAFT, TABLE_LIMIT),
               peer_limit = port_slot(peer, STAGE_DRAFT, TABLE_LIMIT);
    if (limit != peer_limit && limit && peer_limit && high && vlarb_weighted_vls(high))
        kinds |= 1U << TABLE_LIMIT;
    const struct sl2vl *row = port_common_row(port, STAGE_DRAFT);
    const struct sl2vl *peer_row = row ? port_common_row(peer, STAGE_DRAFT) : NULL;
    return kinds | (peer_row && row != peer_row) << TABLE_SL2VL;
}

/* With QoS off nothing folds a port's power-on row, which is no difference worth telling. */
static bool rows_differ(const struct checker *checker, const struct port *port, enum stage stage,
                        const struct file_tables *tables)
{
    const struct sl2vl *previous = NULL;
    for (unsigned input = 0; input < port_input_count(port); input++) {
        const struct sl2vl *row = port_row(port, stage, input);
        if (!row || (row == previous && !tables->rows_differ))
            continue;
        previous = row;
        struct sl2vl held = checker->config->settings.qos ? *row : sl2vl_fit(row, port->vls);
        struct sl2vl given =
            tables->rows_differ ? subnet_port_row(checker->subnet, port, input) : tables->row;
        if (memcmp(&held, &given, sizeof held) != 0)
            return true;
    }
    return false;
}

/* A difference that the draft already mends is left out. */
static bool differs_from_files(const struct checker *checker, const struct port *port,
                               const struct file_tables *tables, enum table_kind kind)
{
    if (!tables->programs[kind])
        return false;
    if (kind == TABLE_SL2VL)
        return rows_differ(checker, port, STAGE_LIVE, tables) &&
               rows_differ(checker, port, STAGE_DRAFT, tables);
    slot_value live = port_slot(port, STAGE_LIVE, kind), given = table_get(tables, kind);
    return live && memcmp(live, given, port_attributes[kind].size) != 0 &&
           memcmp(port_slot(port, STAGE_DRAFT, kind), given, port_attributes[kind].size) != 0;
}

void surroundings_of(const struct checker *checker, const struct port *port,
                     const struct file_tables *tables, struct surroundings *surroundings)
{
    const struct port *peer = port->peer;
    *surroundings = (struct surroundings){0};
    surroundings->known_arbiter_issues = port->number && has_known_arbiter_issues(port->node);
    for (enum table_kind kind = 0; tables && kind < TABLE_KINDS; kind++)
        surroundings->unlike_files |= differs_from_files(checker, port, tables, kind) << kind;
    surroundings->edited = surroundings->unlike_files & slots_kinds(&port->draft);
    if (!peer || !port_carries_traffic(peer))
        return;
    if (port->vls != peer->vls && port->state > LINK_INIT) {
        surroundings->fewer_vls = port->vls < peer->vls ? port->vls : peer->vls;
        surroundings->more_vls = port->vls < peer->vls ? peer->vls : port->vls;
    } else {
        surroundings->unlike_peer = unlike_peer(port);
    }
    /* A torus gives each dimension and each end of a link the rows that it needs. */
    if (checker->config->settings.routing == ROUTING_TORUS)
        surroundings->unlike_peer &= ~(1U << TABLE_SL2VL);
}

static void check_link(const struct surroundings *surroundings, const struct table_check *check)
{
    if (surroundings->more_vls)
        table_report(check, RULE_LINK_VLS, TABLE_SL2VL,
                     "One end of the link runs %s and the other %u: packets on the extra VLs are "
                     "lost until a subnet manager matches them.",
                     text_count(surroundings->more_vls, "VL").text, surroundings->fewer_vls);
    struct label kinds = {""};
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (surroundings->unlike_peer >> kind & 1)
            kinds =
                label_printf("%s%s%s", kinds.text, *kinds.text ? ", " : "", table_kind_name(kind));
    if (*kinds.text)
        table_report(check, RULE_LINK_TABLES, TABLE_LOW,
                     "The link's ends differ (%s), so each direction is shared in its own way.",
                     kinds.text);
}

void check_type_rows(const struct checker *checker, const struct profile *adapter,
                     const struct profile *switch_port, struct findings *findings)
{
    uint16_t sls = 0;
    for (unsigned sl = 0; adapter->has_row && sl < SL_COUNT; sl++)
        sls |= (adapter->row.vl[sl] != switch_port->row.vl[sl]) << sl;
    bool adapter_has_own = adapter->written.origin[TABLE_SL2VL].type == PORT_CA &&
                           !profile_is_built_in(adapter, TABLE_SL2VL);
    struct table_check check = {checker, adapter_has_own ? adapter : switch_port, findings};
    if (sls)
        table_report(&check, RULE_LINK_TABLES, TABLE_SL2VL,
                     "Adapters and switch ports map %s to different VLs, so each direction of a "
                     "host's link is shared in its own way.",
                     sls_text(sls).text);
}

static void report_difference(const struct table_check *check, const struct profile *files,
                              enum table_kind kind, bool edited)
{
    const struct profile *held = check->profile;
    struct type_tables given = {files->arbitration, files->row};
    const char *name = table_kind_name(kind);
    const char *remedy = "A subnet manager that starts will program the files' table.";
    if (files->written.origin[kind].file == CONFIG_POLICY)
        remedy = "Only apply programs qos-setup.";
    else if (!check->checker->config->settings.qos)
        remedy = "With QoS off OpenSM writes no table, so old ones stay.";
    if (kind == TABLE_SL2VL ? !held->has_row || !files->has_row : !held->has_arbitration) {
        table_report(check, RULE_PORTS_DIFFER, kind, "The port's %s is not what the files give. %s",
                     name, remedy);
        return;
    }
    struct finding *finding = table_report(
        check, RULE_PORTS_DIFFER, kind, "The %s has %s %s, but the files give %s (%s). %s",
        edited ? "draft" : "port", name, slot_format(kind, table_get(&held->written, kind)).text,
        slot_format(kind, table_get(&given, kind)).text,
        origin_text(files->written.origin[kind], kind).text, remedy);
    if (!edited)
        table_offer(check, finding, kind, &given, label_printf("stage the files' %s", name).text);
}

static void check_known_issues(const struct table_check *check)
{
    const struct profile *profile = check->profile;
    uint16_t high = vlarb_weighted_vls(&profile->arbitration.high) & profile_mapped_vls(profile);
    if (high)
        table_report(check, RULE_NVIDIA_ARBITER, TABLE_HIGH,
                     "NVIDIA's issue 955641: on this kind of switch the high limit may not steer "
                     "the arbiter as expected. NVIDIA advises using the low table alone.");
    if (profile_stalled_vls(profile))
        table_report(check, RULE_NVIDIA_ARBITER, TABLE_LOW,
                     "NVIDIA's issue 1249608: on this kind of switch a VL with weight 0 may not "
                     "behave as expected.");
}

void check_surroundings(const struct surroundings *surroundings, const struct profile *held,
                        const struct profile *files, const struct checker *checker,
                        struct findings *findings)
{
    struct table_check check = {checker, held, findings};
    check_link(surroundings, &check);
    for (enum table_kind kind = 0; files && kind < TABLE_KINDS; kind++)
        if (surroundings->unlike_files >> kind & 1)
            report_difference(&check, files, kind, surroundings->edited >> kind & 1);
    if (surroundings->known_arbiter_issues && held->has_arbitration)
        check_known_issues(&check);
}
