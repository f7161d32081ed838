/* A port, reduced to what the checks of its tables depend on. */
#include "checker.h"
#include "qos/workspace/draft.h"

static void add_row(struct profile *profile, const struct sl2vl *row)
{
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        profile->sls_on_vl[row->vl[sl] & VL_DROP] |= 1U << sl;
}

static void set_row(struct profile *profile, const struct sl2vl *row)
{
    profile->has_row = true;
    profile->row = *row;
    add_row(profile, row);
}

static void add_torus_rows(struct profile *profile)
{
    unsigned level_vls = profile->torus == TORUS_BETWEEN_SWITCHES ? TORUS_LEVEL_VLS : 1;
    for (unsigned vl = 0; vl < 2 * level_vls; vl++)
        profile->sls_on_vl[vl_fold(vl, profile->vls)] |=
            vl < level_vls ? TORUS_LEVEL_0_SLS : ALL_SLS & ~TORUS_LEVEL_0_SLS;
}

static enum torus_role torus_role_of(const struct checker *checker, const struct port *port)
{
    if (checker->config->settings.routing != ROUTING_TORUS)
        return TORUS_NONE;
    if (port_type_of(port) != PORT_SWE)
        return TORUS_END_PORT;
    return port->peer && port->peer->node->type != NODE_SWITCH ? TORUS_FACING_HOST
                                                               : TORUS_BETWEEN_SWITCHES;
}

static void begin(const struct checker *checker, const struct port *port, struct profile *profile)
{
    memset(profile, 0, sizeof *profile);
    profile->torus = torus_role_of(checker, port);
    profile->is_port0 = !port->number;
    profile->vls = port->vls ? port->vls : port->vl_cap;
    profile->mtu = port->mtu ? port->mtu : ASSUMED_MTU;
    profile->room[TABLE_LOW] = port_table_cap(port, TABLE_LOW);
    profile->room[TABLE_HIGH] = port_table_cap(port, TABLE_HIGH);
    profile->used_sls = checker->used_sls;
    if (!port_has_table(port, TABLE_SL2VL))
        profile->sls_on_vl[0] = ALL_SLS;
}

/* Member by member, so that the padding stays zero. */
static void set_written(struct profile *profile, const struct type_tables *written)
{
    profile->from_files = true;
    profile->written.arbitration = written->arbitration;
    profile->written.row = written->row;
    memcpy(profile->written.origin, written->origin, sizeof written->origin);
}

void profile_of_port(const struct checker *checker, const struct port *port, enum stage stage,
                     struct profile *profile)
{
    begin(checker, port, profile);
    profile->has_arbitration = profile->vls > 1 && port_has_table(port, TABLE_LIMIT) &&
                               port_arbitration(port, stage, &profile->arbitration);
    const struct sl2vl *common = port_common_row(port, stage), *previous = NULL;
    if (common)
        set_row(profile, common);
    bool has_rows = port->live.rows || port->draft.rows;
    for (unsigned input = 0; !common && has_rows && input < port_input_count(port); input++) {
        const struct sl2vl *row = port_row(port, stage, input);
        if (row && row != previous)
            add_row(profile, row);
        previous = row;
    }
    /* Rows that depend on the input, and that no scope asked for, are a torus's own. */
    if (!common && !checker->config->policy.scopes.count && draft_routing_owns_rows(port))
        profile->used_sls |= TORUS_LEVEL_0_SLS;
    /* The inputs that have been read may not show all the VLs that a torus uses. */
    if (profile->torus && port_has_table(port, TABLE_SL2VL))
        add_torus_rows(profile);
    profile->written.arbitration = profile->arbitration;
    profile->written.row = profile->row;
}

void profile_of_files(const struct checker *checker, const struct port *port,
                      const struct file_tables *tables, struct profile *profile)
{
    begin(checker, port, profile);
    set_written(profile, &tables->written);
    profile->has_arbitration = profile->vls > 1 && tables->programs[TABLE_LIMIT];
    profile->arbitration = tables->arbitration;
    if (!port_has_table(port, TABLE_SL2VL))
        return;
    if (profile->torus) {
        add_torus_rows(profile);
    } else if (!tables->rows_differ) {
        set_row(profile, &tables->row);
    } else {
        for (unsigned input = 0; input < port_input_count(port); input++) {
            struct sl2vl row = subnet_port_row(checker->subnet, port, input);
            add_row(profile, &row);
        }
    }
}

void profile_of_type(const struct checker *checker, enum port_type type,
                     const struct type_tables *written, struct profile *profile)
{
    const struct settings *settings = &checker->config->settings;
    struct assumed_port port = check_assumed_port(settings, type, written);
    memset(profile, 0, sizeof *profile);
    set_written(profile, written);
    profile->is_port0 = type == PORT_SW0;
    profile->vls = port.vls;
    profile->mtu = ASSUMED_MTU;
    profile->used_sls = checker->used_sls;
    profile->has_arbitration = port.vls > 1;
    memcpy(profile->room, port.room, sizeof port.room);
    profile->arbitration = port.arbitration;
    if (settings->routing == ROUTING_TORUS) {
        profile->torus =
            type == PORT_SWE || type == PORT_SW2SW ? TORUS_BETWEEN_SWITCHES : TORUS_END_PORT;
        add_torus_rows(profile);
        return;
    }
    set_row(profile, &port.row);
}

uint16_t profile_running_vls(const struct profile *profile)
{
    return (1U << (profile->vls ? profile->vls : DATA_VLS)) - 1;
}

uint16_t profile_mapped_vls(const struct profile *profile)
{
    uint16_t vls = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        vls |= (profile->sls_on_vl[vl] != 0) << vl;
    return vls;
}

uint16_t profile_stalled_vls(const struct profile *profile)
{
    if (!profile->has_arbitration)
        return 0;
    return profile_mapped_vls(profile) & profile_running_vls(profile) &
           ~arbitration_weighted_vls(&profile->arbitration);
}

uint16_t profile_sls_on(const struct profile *profile, uint16_t vls)
{
    uint16_t sls = 0;
    for (unsigned vl = 0; vl <= VL_DROP; vl++)
        if (vls >> vl & 1)
            sls |= profile->sls_on_vl[vl];
    return sls;
}

uint16_t profile_dead_sls(const struct profile *profile)
{
    uint16_t dead_vls = profile_stalled_vls(profile) | ~profile_running_vls(profile);
    return profile_sls_on(profile, dead_vls) & profile->used_sls;
}

bool profile_is_built_in(const struct profile *profile, enum table_kind kind)
{
    if (profile->from_files)
        return profile->written.origin[kind].file == CONFIG_FILES;
    static const struct settings none;
    struct type_tables built_in = settings_tables(&none, PORT_ANY);
    struct vlarb fitted = vlarb_fit(arbitration_table(&built_in.arbitration, kind), profile->vls,
                                    profile->room[kind]);
    vlarb_trim(&fitted);
    return !memcmp(&fitted, arbitration_table(&profile->arbitration, kind), sizeof fitted);
}
