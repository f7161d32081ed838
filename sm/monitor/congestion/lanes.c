/* Which VLs are congested at a port, and what they become at the next. */
#include "survey.h"

uint16_t unweighted_vls(const struct port *port)
{
    const struct port_tables *tables = &port->live;
    if (port->vls < 2 || !tables->low || (!tables->high && port_has_table(port, TABLE_HIGH)))
        return 0;
    uint16_t weighted =
        vlarb_weighted_vls(tables->low) | (tables->high ? vlarb_weighted_vls(tables->high) : 0);
    return port_mapped_vls(port, STAGE_LIVE) & ((1U << port->vls) - 1) & ~weighted;
}

uint16_t congested_vls(const struct outlet *outlet)
{
    /* A VL that is alone on a full link never waits for its turn. */
    if (outlet->state == OUTLET_FULL)
        return outlet->sending_vls ? outlet->sending_vls | outlet->waiting_vls : 0;
    if (outlet->waiting_vls)
        return outlet->waiting_vls;
    /* What it sends says nothing of a VL that has stopped altogether. */
    return outlet->port->vls == 1;
}

uint16_t stopped_vls(const struct outlet *outlet)
{
    return outlet->sending_vls ? outlet->waiting_vls & ~outlet->stuck_vls & ~outlet->sending_vls
                               : 0;
}

static uint16_t sls_by_row(const struct sl2vl *row, uint16_t vls)
{
    if (!row || !vls)
        return UINT16_MAX;
    uint16_t sls = 0;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        sls |= (vls >> row->vl[sl] & 1) << sl;
    return sls;
}

uint16_t sls_on(const struct port *port, uint16_t vls)
{
    return sls_by_row(vls ? port_common_row(port, STAGE_LIVE) : NULL, vls);
}

bool lanes_meet(const struct outlet *feeder, const struct outlet *outlet)
{
    uint16_t before = congested_vls(feeder), after = congested_vls(outlet);
    if (!before || !after)
        return true;
    const struct sl2vl *row = port_row(outlet->port, STAGE_LIVE, feeder->peer->port->number);
    return sls_on(feeder->port, before) &
           (row ? sls_by_row(row, after) : sls_on(outlet->port, after));
}
