#include "peers.h"
#include "sa.h"

static void act_on(struct master *master, struct port *issuer, const uint8_t *notice)
{
    unsigned trap = wire_field(notice, IB_NOTICE_TRAP_NUMBER_F);
    if (issuer)
        reports_forward(master, issuer, notice);
    if (trap == UMAD_SM_LOCAL_CHANGES_TRAP) {
        /* Our own port sends it for the IsSM that we have just set. */
        if (issuer == master_port(master))
            return;
        if (issuer && wire_field(notice, IB_NOTICE_DATA_144_CAPMASK_F) & CAP_IS_SM)
            peers_note_newcomer(master->peers, issuer);
    }
    if (trap == UMAD_SM_LINK_STATE_CHANGED_TRAP || trap == UMAD_SM_LOCAL_CHANGES_TRAP ||
        trap == UMAD_SM_SYS_IMG_GUID_CHANGED_TRAP)
        master_ask_for_sweep(master);
}

void traps_handle(struct master *master, const struct mad_packet *packet)
{
    struct port *issuer = fabric_port_by_lid(master->fabric, packet->address.lid);
    const uint8_t *notice = packet->bytes + IB_SMP_DATA_OFFS;
    uint8_t repress[MAD_BYTES];
    memcpy(repress, packet->bytes, sizeof repress);
    mad_set_field(repress, 0, IB_MAD_METHOD_F, UMAD_METHOD_TRAP_REPRESS);
    mad_set_field64(repress, 0, IB_MAD_MKEY_F, issuer ? issuer->m_key : 0);
    engine_answer(master->session->engine,
                  &(struct mad_packet){packet->address, repress, sizeof repress});
    if (master_is_active(master) && wire_field(notice, IB_NOTICE_IS_GENERIC_F))
        act_on(master, issuer, notice);
}
