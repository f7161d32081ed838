/* SMInfo, and giving way to another subnet manager.
 *
 * To one that outranks us and is still discovering we call ourselves a standby, so that it becomes
 * master by itself, and we go on serving until it has. One that is a standby gets a handover. */
#include "peers.h"

#include "sm/mad/read.h"

#include <infiniband/umad_types.h>
#include <inttypes.h>
#include <math.h>

#define RIVAL_POLL_SECONDS 0.2
#define ACKNOWLEDGE_SECONDS 2.0

/* The modifier of an SMInfo Set. */
enum control {
    CONTROL_HANDOVER = 1,
    CONTROL_ACKNOWLEDGE,
    CONTROL_DISABLE,
    CONTROL_STANDBY,
};

enum {
    WELL_KNOWN_KEY = 1, /* OpenSM's default, which guards nothing */
    MOST_HELD = 8,
    MOST_READINGS = 4,
};

struct peers {
    struct master *master;
    struct worker worker;
    bool has_rival, standing_aside;
    bool awaits_acknowledge;
    const struct port *predecessor; /* it has handed over, and waits to be answered */
    uint32_t requests;              /* they keep ActCount moving on a quiet fabric */

    /* What we answer depends on a newcomer's rank, so requests wait until it has been asked. */
    bool has_newcomer;
    struct port *newcomer; /* the latest, for as long as it answers */
    unsigned arrivals, arrivals_asked;
    size_t held_count;
    struct held_request {
        struct mad_address address;
        uint8_t bytes[MAD_BYTES];
    } held[MOST_HELD];
};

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

static void describe_self(const struct peers *peers, uint8_t *info, enum manager_state state,
                          bool with_key)
{
    const struct master *master = peers->master;
    memset(info, 0, IB_SMP_DATA_SIZE);
    mad_set_field64(info, 0, IB_SMINFO_GUID_F, master_port(master)->guid);
    mad_set_field64(info, 0, IB_SMINFO_KEY_F, with_key ? master->config->settings.sm_key : 0);
    mad_set_field(info, 0, IB_SMINFO_ACT_F,
                  engine_counts(master->session->engine).sent + peers->requests);
    mad_set_field(info, 0, IB_SMINFO_PRIO_F, master->priority);
    mad_set_field(info, 0, IB_SMINFO_STATE_F, state);
}

static bool send_control(struct peers *peers, const struct port *port, enum control control)
{
    struct mad_request request = {0};
    describe_self(peers, request.payload, MANAGER_MASTER, true);
    smp_put(&request, port, IB_ATTR_SMINFO, control);
    return engine_call(peers->master->session->engine, &request).outcome == MAD_OK;
}

static void yield(struct peers *peers, const struct port *successor)
{
    struct master *master = peers->master;
    if (!master_is_active(master))
        return;
    master->state = MANAGER_STANDBY;
    master->successor = successor;
    master->serving = false;
    session_log(master->session, SEVERITY_WARNING,
                "yielded to the subnet manager %s%s; ibqos carries on beside it",
                successor ? "at " : "that asked for it",
                successor ? port_name(successor).text : "");
    worker_wake(&peers->worker);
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

static bool hand_over(struct peers *peers, const struct port *port)
{
    peers->awaits_acknowledge = true;
    bool accepted = send_control(peers, port, CONTROL_HANDOVER);
    peers->awaits_acknowledge &= accepted;
    return accepted;
}

/* A discovery or a reading that began before a newcomer's trap knows nothing of it, and must not
 * have the last word. */
static void read_all_managers(struct peers *peers)
{
    struct session *session = peers->master->session;
    unsigned arrivals, rounds = 0;
    do {
        arrivals = peers->arrivals;
        if (peers->newcomer)
            peers->newcomer->capabilities |= CAP_IS_SM;
        read_managers(session);
    } while (arrivals != peers->arrivals && ++rounds < MOST_READINGS);
    peers->arrivals_asked = arrivals;
    vec_each (manager, &session->managers)
        if (manager->port == peers->newcomer)
            return;
    if (arrivals == peers->arrivals)
        peers->newcomer = NULL;
}

void peers_settle(struct peers *peers)
{
    struct master *master = peers->master;
    read_all_managers(peers);
    const struct manager *found = strongest_rival(master);
    struct manager rival = found ? *found : (struct manager){0};
    bool stood_aside = peers->standing_aside;
    if (!master_is_active(master))
        return;
    if (found && !peers->has_rival)
        worker_wake(&peers->worker);
    peers->has_rival = found;
    peers->standing_aside = rival.state == MANAGER_DISCOVERING;
    if (rival.state == MANAGER_STANDBY && hand_over(peers, rival.port))
        yield(peers, rival.port);
    if (rival.state == MANAGER_MASTER) {
        yield(peers, rival.port);
        /* Having seen two masters, it leaves the fabric alone until it gets a handover. */
        if (!stood_aside)
            hand_over(peers, rival.port);
    }
}

/* False if it is refused. */
static bool obey(struct peers *peers, enum control control, const uint8_t *info)
{
    struct master *master = peers->master;
    uint64_t guid = wire_field64(info, IB_SMINFO_GUID_F);
    const struct port *sender = fabric_port_by_guid(master->fabric, guid);
    bool from_master = wire_field(info, IB_SMINFO_STATE_F) == MANAGER_MASTER;
    if (sender == master_port(master))
        sender = NULL;
    if (control < CONTROL_HANDOVER || control > CONTROL_STANDBY ||
        (control != CONTROL_ACKNOWLEDGE && !(from_master && master_is_active(master))))
        return false;
    if (control == CONTROL_ACKNOWLEDGE) {
        peers->awaits_acknowledge = false;
    } else if (control != CONTROL_HANDOVER ||
               outranks(master, wire_field(info, IB_SMINFO_PRIO_F), guid)) {
        yield(peers, sender);
    } else {
        peers->predecessor = sender;
        master_ask_for_sweep(master);
    }
    worker_wake(&peers->worker);
    return true;
}

static unsigned answer_sm_info(struct peers *peers, const uint8_t *request, uint8_t *info)
{
    const struct master *master = peers->master;
    const uint8_t *theirs = request + IB_SMP_DATA_OFFS;
    uint64_t key = master->config->settings.sm_key;
    bool knows_key = key <= WELL_KNOWN_KEY || wire_field64(theirs, IB_SMINFO_KEY_F) == key;
    bool refused = wire_field(request, IB_MAD_METHOD_F) == UMAD_METHOD_SET &&
                   (!knows_key || !obey(peers, wire_field(request, IB_MAD_ATTRMOD_F), theirs));
    peers->requests++;
    describe_self(peers, info, peers->standing_aside ? MANAGER_STANDBY : master->state, knows_key);
    return refused ? UMAD_STATUS_INVALID_ATTR_VALUE : UMAD_STATUS_SUCCESS;
}

static void answer(struct peers *peers, struct mad_address address, const uint8_t *request)
{
    unsigned method = wire_field(request, IB_MAD_METHOD_F), status;
    uint8_t bytes[MAD_BYTES];
    memcpy(bytes, request, sizeof bytes);
    if (method != UMAD_METHOD_GET && method != UMAD_METHOD_SET)
        status = UMAD_STATUS_METHOD_NOT_SUPPORTED;
    else if (wire_field(request, IB_MAD_ATTRID_F) != IB_ATTR_SMINFO)
        status = UMAD_STATUS_ATTR_NOT_SUPPORTED;
    else
        status = answer_sm_info(peers, request, bytes + IB_SMP_DATA_OFFS);
    mad_set_field(bytes, 0, IB_MAD_METHOD_F, UMAD_METHOD_GET);
    mad_set_field(bytes, 0, IB_MAD_RESPONSE_F, 1);
    mad_set_field(bytes, 0, IB_DRSMP_STATUS_F, status);
    mad_set_field(bytes, 0, IB_DRSMP_DIRECTION_F,
                  wire_field(request, IB_MAD_MGMTCLASS_F) == IB_SMI_DIRECT_CLASS);
    engine_answer(peers->master->session->engine,
                  &(struct mad_packet){address, bytes, sizeof bytes});
}

void peers_handle(struct peers *peers, const struct mad_packet *packet)
{
    if (!peers->has_newcomer || peers->held_count == MOST_HELD) {
        answer(peers, packet->address, packet->bytes);
        return;
    }
    struct held_request *held = &peers->held[peers->held_count++];
    held->address = packet->address;
    memcpy(held->bytes, packet->bytes, MAD_BYTES);
}

void peers_note_newcomer(struct peers *peers, struct port *port)
{
    peers->newcomer = port;
    peers->arrivals++;
    peers->has_newcomer = true;
    worker_wake(&peers->worker);
}

static bool answer_held(void *context, size_t item, unsigned step, struct mad_request *request)
{
    (void)item, (void)step, (void)request;
    struct peers *peers = context;
    if (peers->arrivals_asked != peers->arrivals && master_is_active(peers->master))
        return false;
    for (size_t i = 0; i < peers->held_count; i++)
        answer(peers, peers->held[i].address, peers->held[i].bytes);
    peers->held_count = 0;
    peers->has_newcomer = false;
    return false;
}

/* Only the MAD thread may answer, so this goes to it as a batch that sends nothing. */
static void release_held(struct peers *peers)
{
    engine_run(peers->master->session->engine,
               &(struct mad_batch){.items = 1, .context = peers, .next = answer_held});
}

static void acknowledge(struct peers *peers)
{
    const struct port *predecessor = peers->predecessor;
    peers->predecessor = NULL;
    session_log(peers->master->session, SEVERITY_NOTE, "the subnet manager at %s has handed over",
                port_name(predecessor).text);
    send_control(peers, predecessor, CONTROL_ACKNOWLEDGE);
}

/* Stays to hear the successor's acknowledgement, and then is no subnet manager any more. */
static void retire(struct peers *peers)
{
    double deadline = monotonic_seconds() + ACKNOWLEDGE_SECONDS;
    while (peers->awaits_acknowledge && monotonic_seconds() < deadline)
        if (!worker_rest(&peers->worker, fmax(0, deadline - monotonic_seconds())))
            return;
    master_stop_listening(peers->master);
    read_managers(peers->master->session);
}

static void watch(void *context)
{
    struct peers *peers = context;
    while (worker_rest(&peers->worker, peers->has_rival ? RIVAL_POLL_SECONDS : -1)) {
        if (peers->predecessor)
            acknowledge(peers);
        bool had_newcomer = peers->has_newcomer;
        if (master_is_active(peers->master))
            peers_settle(peers);
        if (had_newcomer || !master_is_active(peers->master))
            release_held(peers);
        if (peers->master->state == MANAGER_STANDBY) {
            retire(peers);
            return;
        }
    }
}

struct peers *peers_open(struct master *master)
{
    struct peers *peers = xcalloc(1, sizeof *peers);
    peers->master = master;
    if (!master->session->options.once)
        worker_start(&peers->worker, &master->session->lock, watch, peers);
    return peers;
}

void peers_close(struct peers *peers)
{
    worker_stop(&peers->worker);
    master_stop_listening(peers->master);
    free(peers);
}
