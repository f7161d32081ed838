/* SMInfo: giving way to another subnet manager, and watching it as its standby.
 *
 * To one that outranks us and is still discovering we call ourselves a standby, so that it becomes
 * master by itself, and we go on serving until it has. One that is a standby gets a handover. */
#include "peers.h"

#include "sm/mad/read.h"

#include <infiniband/umad_types.h>
#include <inttypes.h>
#include <math.h>

#define RIVAL_POLL_SECONDS 0.2
#define LEAST_POLL_SECONDS 0.05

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
    unsigned missed_polls; /* as a standby */
    double next_poll;
    const struct port *second_master; /* the one that has been warned of */
    const struct port *predecessor;   /* it has handed over, and waits to be answered */
    uint32_t requests;                /* they keep ActCount moving on a quiet fabric */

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
    if (!other || master->session->options.standby)
        return true;
    return fail(error,
                "a master subnet manager answers at %s (GUID 0x%016" PRIx64 ", priority %u); "
                "stop it first, wait for it to go with `ibqos sm --standby`, or run ibqos "
                "beside it, without --master",
                port_name(other->port).text, other->port->guid, other->priority);
}

void peers_describe_self(const struct peers *peers, uint8_t *info)
{
    const struct master *master = peers->master;
    mad_set_field64(info, 0, IB_SMINFO_GUID_F, master_port(master)->guid);
    mad_set_field(info, 0, IB_SMINFO_ACT_F,
                  engine_counts(master->session->engine).sent + peers->requests);
    mad_set_field(info, 0, IB_SMINFO_PRIO_F, master->priority);
    mad_set_field(info, 0, IB_SMINFO_STATE_F,
                  peers->standing_aside ? MANAGER_STANDBY : master->state);
}

/* OpenSM takes a handover only from a master, and an acknowledgement only from a standby. */
static bool send_control(struct peers *peers, const struct port *port, enum control control)
{
    const struct master *master = peers->master;
    struct mad_request request = {0};
    peers_describe_self(peers, request.payload);
    mad_set_field64(request.payload, 0, IB_SMINFO_KEY_F, master->config->settings.sm_key);
    mad_set_field(request.payload, 0, IB_SMINFO_STATE_F,
                  control == CONTROL_ACKNOWLEDGE ? MANAGER_STANDBY : MANAGER_MASTER);
    smp_put(&request, port, IB_ATTR_SMINFO, control);
    return engine_call(master->session->engine, &request).outcome == MAD_OK;
}

static double poll_seconds(const struct peers *peers)
{
    return fmax(LEAST_POLL_SECONDS, peers->master->config->settings.polling_timeout_ms / 1e3);
}

static void step_down(struct peers *peers, enum manager_state state)
{
    peers->master->state = state;
    peers->master->serving = peers->has_rival = peers->standing_aside = false;
    peers->master->takeover = TAKEOVER_NONE;
    workspace_unset_routing(peers->master->session->workspace);
    peers->missed_polls = 0;
    peers->next_poll = 0;
    worker_wake(&peers->worker);
}

void peers_stand_by(struct peers *peers, const struct port *successor)
{
    bool served = peers->master->serving;
    step_down(peers, MANAGER_STANDBY);
    session_log(peers->master->session, served ? SEVERITY_WARNING : SEVERITY_NOTE,
                "%s the subnet manager %s%s; ibqos takes over if that one stops",
                served ? "yielded to" : "standby to", successor ? "at " : "that asked for it",
                successor ? port_name(successor).text : "");
}

static void yield(struct peers *peers, const struct port *successor)
{
    if (master_is_active(peers->master))
        peers_stand_by(peers, successor);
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

static void warn_of_second_master(struct peers *peers)
{
    const struct manager *other = session_other_master(peers->master->session);
    if (other && other->port != peers->second_master)
        session_log(peers->master->session, SEVERITY_WARNING,
                    "a second master answers at %s; it ranks lower and should hand over. If it "
                    "does not, the two undo each other's work: give both the same sm_key",
                    port_name(other->port).text);
    peers->second_master = other ? other->port : NULL;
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
    if (rival.state == MANAGER_STANDBY && send_control(peers, rival.port, CONTROL_HANDOVER))
        yield(peers, rival.port);
    if (rival.state == MANAGER_MASTER) {
        yield(peers, rival.port);
        /* Having seen two masters, it leaves the fabric alone until it gets a handover. */
        if (!stood_aside)
            send_control(peers, rival.port, CONTROL_HANDOVER);
    } else if (master_is_active(master)) {
        warn_of_second_master(peers);
    }
}

/* With our own link down, everyone's silence means nothing. */
bool peers_leave_it_to_us(struct peers *peers)
{
    struct master *master = peers->master;
    struct port *own = master_port(master);
    struct mad_request request = {0};
    smp_get_port_info(&request, own);
    struct mad_reply reply = engine_call(master->session->engine, &request);
    if (reply.outcome == MAD_OK)
        ports_note_info(master, own, reply.payload);
    read_all_managers(peers);
    return reply.outcome == MAD_OK && (!own->number || own->state >= LINK_INIT) &&
           !session_other_master(master->session) && !strongest_rival(master);
}

static void poll_master(struct peers *peers)
{
    struct master *master = peers->master;
    if (monotonic_seconds() < peers->next_poll)
        return;
    peers->next_poll = monotonic_seconds() + poll_seconds(peers);
    peers->missed_polls = peers_leave_it_to_us(peers) ? peers->missed_polls + 1 : 0;
    if (!peers->missed_polls || peers->missed_polls < master->config->settings.polling_retries ||
        master->state != MANAGER_STANDBY || master->takeover)
        return;
    peers->missed_polls = 0;
    master->takeover = TAKEOVER_IF_ALONE;
    worker_wake(&master->worker);
}

static void take_handover(struct peers *peers, const struct port *sender)
{
    struct master *master = peers->master;
    peers->predecessor = sender;
    if (master->state == MANAGER_STANDBY)
        master->takeover = TAKEOVER_HANDED;
    master_ask_for_sweep(master);
    worker_wake(&peers->worker);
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
    if (control == CONTROL_ACKNOWLEDGE)
        return true;
    if (control < CONTROL_HANDOVER || control > CONTROL_STANDBY || !from_master ||
        (master->state == MANAGER_INACTIVE && control == CONTROL_HANDOVER))
        return false;
    bool stronger = outranks(master, wire_field(info, IB_SMINFO_PRIO_F), guid);
    if (control == CONTROL_DISABLE) {
        step_down(peers, MANAGER_INACTIVE);
        session_log(master->session, SEVERITY_WARNING,
                    "a master subnet manager has disabled ibqos, which will not take over");
    } else if (control == CONTROL_HANDOVER && !(stronger && master_is_active(master))) {
        take_handover(peers, sender);
    } else if (master->state != MANAGER_STANDBY) {
        peers_stand_by(peers, sender);
    }
    return true;
}

/* OpenSM's Get carries no SM_Key, and it ignores an SM whose answer lacks it. So only the M_Key of
 * our port can keep it a secret. */
static bool may_see_key(struct master *master, const uint8_t *request)
{
    const struct port *own = master_port(master);
    const uint8_t *info = managed_port(master, own)->info;
    bool unread = !wire_field(info, IB_PORT_CAPMASK_F);
    uint64_t m_key = unread ? own->m_key : wire_field64(info, IB_PORT_MKEY_F);
    bool guarded = m_key && (unread || wire_field(info, IB_PORT_MKEY_PROT_BITS_F));
    return !guarded || wire_field64(request, IB_MAD_MKEY_F) == m_key;
}

static unsigned answer_sm_info(struct peers *peers, const uint8_t *request, uint8_t *info)
{
    struct master *master = peers->master;
    const uint8_t *theirs = request + IB_SMP_DATA_OFFS;
    uint64_t key = master->config->settings.sm_key;
    bool knows_key = key <= WELL_KNOWN_KEY || wire_field64(theirs, IB_SMINFO_KEY_F) == key;
    bool refused = wire_field(request, IB_MAD_METHOD_F) == UMAD_METHOD_SET &&
                   (!knows_key || !obey(peers, wire_field(request, IB_MAD_ATTRMOD_F), theirs));
    peers->requests++;
    memset(info, 0, IB_SMP_DATA_SIZE);
    peers_describe_self(peers, info);
    if (may_see_key(master, request))
        mad_set_field64(info, 0, IB_SMINFO_KEY_F, key);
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

static double time_to_rest(const struct peers *peers)
{
    if (peers->master->state == MANAGER_STANDBY)
        return fmax(0, peers->next_poll - monotonic_seconds());
    return peers->has_rival ? RIVAL_POLL_SECONDS : -1;
}

static void watch(void *context)
{
    struct peers *peers = context;
    while (worker_rest(&peers->worker, time_to_rest(peers))) {
        if (peers->predecessor)
            acknowledge(peers);
        bool had_newcomer = peers->has_newcomer;
        if (master_is_active(peers->master))
            peers_settle(peers);
        if (had_newcomer || (peers->has_newcomer && !master_is_active(peers->master)))
            release_held(peers);
        if (peers->master->state == MANAGER_STANDBY)
            poll_master(peers);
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
    struct session *session = peers->master->session;
    struct error error;
    if (!engine_listen(session->engine, NULL, NULL, &error))
        session_log(session, SEVERITY_WARNING, "%s", error.text);
    free(peers);
}
