/* The SMPs that come to a subnet manager: SMInfo and traps. And when to give way to another. */
#include "sm/master/sa.h"

#include "sm/read.h"

#include <inttypes.h>

/* The modifier of an SMInfo Set. */
enum control {
    CONTROL_HANDOVER = 1,
    CONTROL_ACKNOWLEDGE,
    CONTROL_DISABLE,
    CONTROL_STANDBY,
};

enum {
    WELL_KNOWN_KEY = 1
}; /* OpenSM's default, which guards nothing */

static bool outranks(const struct master *master, unsigned priority, uint64_t guid)
{
    return priority > master->priority ||
           (priority == master->priority && guid < master_port(master)->guid);
}

bool peers_allow_start(struct master *master, struct error *error)
{
    read_managers(master->session);
    const struct manager *other = session_other_master(master->session);
    if (!other)
        return true;
    return fail(error,
                "a master subnet manager answers at %s (GUID 0x%016" PRIx64 ", priority %u); "
                "stop it first, or run ibqos beside it, without --master",
                port_name(other->port).text, other->port->guid, other->priority);
}

static void describe_self(const struct master *master, uint8_t *info, bool with_key)
{
    struct engine_counts counts = engine_counts(master->session->engine);
    memset(info, 0, IB_SMP_DATA_SIZE);
    mad_set_field64(info, 0, IB_SMINFO_GUID_F, master_port(master)->guid);
    mad_set_field64(info, 0, IB_SMINFO_KEY_F, with_key ? SM_KEY : 0);
    mad_set_field(info, 0, IB_SMINFO_ACT_F, counts.sent + master->polls);
    mad_set_field(info, 0, IB_SMINFO_PRIO_F, master->priority);
    mad_set_field(info, 0, IB_SMINFO_STATE_F, master->state);
}

static bool send_control(struct master *master, const struct port *port, enum control control)
{
    struct mad_request request = {0};
    describe_self(master, request.payload, true);
    smp_put(&request, port, IB_ATTR_SMINFO, control);
    return engine_call(master->session->engine, &request).outcome == MAD_OK;
}

static void yield(struct master *master, const struct port *successor)
{
    if (master->state == MANAGER_STANDBY)
        return;
    master->state = MANAGER_STANDBY;
    master->successor = successor;
    master->serving = false;
    session_log(master->session, SEVERITY_WARNING,
                "yielded to the subnet manager%s%s; ibqos carries on beside it",
                successor ? " at " : " that asked for it",
                successor ? port_name(successor).text : "");
    worker_wake(&master->worker);
}

static void take_over(struct master *master)
{
    const struct port *predecessor = master->predecessor;
    master->predecessor = NULL;
    send_control(master, predecessor, CONTROL_ACKNOWLEDGE);
    session_log(master->session, SEVERITY_NOTE, "the subnet manager at %s has handed over",
                port_name(predecessor).text);
    master->sweep_due = true;
}

static const struct manager *strongest_rival(const struct master *master)
{
    const struct manager *best = NULL;
    vec_each (other, &master->session->managers) {
        if (other->port == master_port(master) || other->state == MANAGER_INACTIVE ||
            !outranks(master, other->priority, other->port->guid))
            continue;
        if (!best || other->priority > best->priority ||
            (other->priority == best->priority && other->port->guid < best->port->guid))
            best = other;
    }
    return best;
}

bool peers_settle(struct master *master)
{
    if (master->predecessor)
        take_over(master);
    read_managers(master->session);
    const struct manager *rival = strongest_rival(master);
    if (!rival)
        return false;
    const struct port *port = rival->port;
    enum manager_state state = rival->state;
    /* One that is master already may wait for a handover too, but wins whatever it answers. */
    if (state != MANAGER_DISCOVERING &&
        (send_control(master, port, CONTROL_HANDOVER) || state == MANAGER_MASTER))
        yield(master, port);
    return true;
}

/* False if it is refused. */
static bool obey(struct master *master, enum control control, const uint8_t *info)
{
    uint64_t guid = wire_field64(info, IB_SMINFO_GUID_F);
    const struct port *sender = fabric_port_by_guid(master->fabric, guid);
    bool from_master = wire_field(info, IB_SMINFO_STATE_F) == MANAGER_MASTER;
    if (sender == master_port(master))
        sender = NULL;
    if (control == CONTROL_ACKNOWLEDGE) {
        master->acknowledged = true;
    } else if (!from_master || control < CONTROL_HANDOVER || control > CONTROL_STANDBY) {
        return false;
    } else if (control != CONTROL_HANDOVER ||
               outranks(master, wire_field(info, IB_SMINFO_PRIO_F), guid)) {
        master->acknowledged = true;
        yield(master, sender);
    } else {
        master->predecessor = sender;
        master->sweep_due = true;
    }
    worker_wake(&master->worker);
    return true;
}

static unsigned answer_sm_info(struct master *master, const uint8_t *request, uint8_t *info)
{
    const uint8_t *theirs = request + IB_SMP_DATA_OFFS;
    bool knows_key = SM_KEY <= WELL_KNOWN_KEY || wire_field64(theirs, IB_SMINFO_KEY_F) == SM_KEY;
    bool refused = wire_field(request, IB_MAD_METHOD_F) == UMAD_METHOD_SET &&
                   (!knows_key || !obey(master, wire_field(request, IB_MAD_ATTRMOD_F), theirs));
    master->polls++;
    describe_self(master, info, knows_key);
    return refused ? UMAD_STATUS_INVALID_ATTR_VALUE : UMAD_STATUS_SUCCESS;
}

static void take_trap(struct master *master, unsigned lid, const uint8_t *notice)
{
    const struct port *issuer = fabric_port_by_lid(master->fabric, lid);
    unsigned trap = wire_field(notice, IB_NOTICE_TRAP_NUMBER_F);
    if (!master_is_active(master) || !wire_field(notice, IB_NOTICE_IS_GENERIC_F))
        return;
    if (issuer)
        reports_forward(master, issuer, notice);
    /* Our own port sends 144 for the IsSM that we have just set. */
    if (trap == UMAD_SM_LINK_STATE_CHANGED_TRAP || trap == UMAD_SM_SYS_IMG_GUID_CHANGED_TRAP ||
        (trap == UMAD_SM_LOCAL_CHANGES_TRAP && issuer != master_port(master)))
        master_ask_for_sweep(master);
}

static void answer_request(struct master *master, const uint8_t *request, uint8_t *answer)
{
    unsigned method = wire_field(request, IB_MAD_METHOD_F), status;
    if (method != UMAD_METHOD_GET && method != UMAD_METHOD_SET)
        status = UMAD_STATUS_METHOD_NOT_SUPPORTED;
    else if (wire_field(request, IB_MAD_ATTRID_F) != IB_ATTR_SMINFO)
        status = UMAD_STATUS_ATTR_NOT_SUPPORTED;
    else
        status = answer_sm_info(master, request, answer + IB_SMP_DATA_OFFS);
    mad_set_field(answer, 0, IB_MAD_METHOD_F, UMAD_METHOD_GET);
    mad_set_field(answer, 0, IB_MAD_RESPONSE_F, 1);
    mad_set_field(answer, 0, IB_DRSMP_STATUS_F, status);
    mad_set_field(answer, 0, IB_DRSMP_DIRECTION_F,
                  wire_field(request, IB_MAD_MGMTCLASS_F) == IB_SMI_DIRECT_CLASS);
}

void peers_handle(struct master *master, const struct mad_packet *packet)
{
    const uint8_t *request = packet->bytes;
    uint8_t answer[MAD_BYTES];
    memcpy(answer, request, sizeof answer);
    if (wire_field(request, IB_MAD_METHOD_F) == UMAD_METHOD_TRAP) {
        const struct port *issuer = fabric_port_by_lid(master->fabric, packet->address.lid);
        mad_set_field(answer, 0, IB_MAD_METHOD_F, UMAD_METHOD_TRAP_REPRESS);
        mad_set_field64(answer, 0, IB_MAD_MKEY_F, issuer ? issuer->m_key : 0);
        take_trap(master, packet->address.lid, request + IB_SMP_DATA_OFFS);
    } else {
        answer_request(master, request, answer);
    }
    engine_answer(master->session->engine,
                  &(struct mad_packet){packet->address, answer, sizeof answer});
}
