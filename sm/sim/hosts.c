/* What simulated nodes say to the subnet manager of their own accord: traps and SA requests. */
#include "packets.h"

#include "sm/mad/path_record.h"

enum {
    MOST_REPORTS = 1024,
    PATH_TIMEOUT_MS = 5000,
    SA_CLASS_VERSION = 2,
    NOTICE_URGENT = 1,
    NOTICE_INFORMATIONAL = 4,
};

/* A host that waits for the SM's answer. */
struct question {
    LIST_ENTRY(question) link;
    uint64_t tid;
    uint16_t lid;
    uint8_t *answer;
    size_t length;
};

static void begin_mad(struct sim *sim, uint8_t *mad, unsigned class, unsigned method,
                      unsigned attribute)
{
    memset(mad, 0, MAD_BYTES);
    mad_set_field(mad, 0, IB_MAD_BASEVER_F, 1);
    mad_set_field(mad, 0, IB_MAD_MGMTCLASS_F, class);
    mad_set_field(mad, 0, IB_MAD_CLASSVER_F, class == IB_SA_CLASS ? SA_CLASS_VERSION : 1);
    mad_set_field(mad, 0, IB_MAD_METHOD_F, method);
    mad_set_field(mad, 0, IB_MAD_ATTRID_F, attribute);
    mad_set_field64(mad, 0, IB_MAD_TRID_F, ++sim->last_id);
}

void hosts_send_trap(struct sim *sim, struct sim_port *agent, unsigned number)
{
    if (!sim->listener || !agent->lid || agent->node->silent)
        return;
    struct sim_port *end = sim_follow_lid(agent, agent->sm_lid, LINK_INIT, NULL, NULL);
    if (!end || sim_agent(end) != sim->local)
        return;
    uint8_t mad[MAD_BYTES], *notice = mad + IB_SMP_DATA_OFFS;
    begin_mad(sim, mad, IB_SMI_CLASS, IB_MAD_METHOD_TRAP, IB_SA_ATTR_NOTICE);
    mad_set_field64(mad, 0, IB_MAD_MKEY_F, agent->m_key);
    mad_set_field(notice, 0, IB_NOTICE_IS_GENERIC_F, 1);
    mad_set_field(notice, 0, IB_NOTICE_PRODUCER_F, agent->node->type);
    mad_set_field(notice, 0, IB_NOTICE_TRAP_NUMBER_F, number);
    mad_set_field(notice, 0, IB_NOTICE_ISSUER_LID_F, agent->lid);
    if (number == TRAP_LINK_STATE) {
        mad_set_field(notice, 0, IB_NOTICE_TYPE_F, NOTICE_URGENT);
        mad_set_field(notice, 0, IB_NOTICE_DATA_LID_F, agent->lid);
    } else {
        mad_set_field(notice, 0, IB_NOTICE_TYPE_F, NOTICE_INFORMATIONAL);
        mad_set_field(notice, 0, IB_NOTICE_DATA_144_LID_F, agent->lid);
        mad_set_field(notice, 0, IB_NOTICE_DATA_144_CAPMASK_F, sim_capabilities(sim, agent));
    }
    attachment_deliver(sim->listener, RECEIPT_PACKET, (struct mad_address){.lid = agent->lid}, mad,
                       ARRIVE_IN_TURN);
}

bool hosts_take_answer(struct sim *sim, const struct mad_packet *packet)
{
    uint64_t tid = mad_get_field64(packet->bytes, 0, IB_MAD_TRID_F);
    for (struct question *it = LIST_FIRST(&sim->questions); it; it = LIST_NEXT(it, link)) {
        if (it->answer || it->tid != tid || it->lid != packet->address.lid)
            continue;
        it->length = packet->length;
        it->answer = xcalloc(packet->length < MAD_BYTES ? MAD_BYTES : packet->length, 1);
        memcpy(it->answer, packet->bytes, packet->length);
        pthread_cond_broadcast(&sim->answered);
        return true;
    }
    return false;
}

static struct mad_address address_of(const struct sim_port *from, unsigned class)
{
    if (class == IB_SMI_DIRECT_CLASS)
        return (struct mad_address){.lid = SIM_PERMISSIVE_LID};
    return (struct mad_address){.lid = sim_agent(from)->lid, .qp = class != IB_SMI_CLASS};
}

static uint8_t *ask(struct sim *sim, const struct sim_port *from, uint8_t *mad, int timeout_ms,
                    size_t *length)
{
    if (!sim->listener)
        return NULL;
    struct mad_address address = address_of(from, mad_get_field(mad, 0, IB_MAD_MGMTCLASS_F));
    struct question question = {.tid = mad_get_field64(mad, 0, IB_MAD_TRID_F), .lid = address.lid};
    LIST_INSERT_HEAD(&sim->questions, &question, link);
    attachment_deliver(sim->listener, RECEIPT_PACKET, address, mad, ARRIVE_IN_TURN);
    while (!question.answer && sim->listener && !sim->local_gone)
        if (!lock_wait(&sim->lock, &sim->answered, timeout_ms / 1e3))
            break;
    LIST_REMOVE(&question, link);
    *length = question.length;
    return question.answer;
}

uint8_t *sim_ask_sm(struct sim *sim, const struct sim_port *from, const uint8_t *request,
                    int timeout_ms, size_t *length)
{
    uint8_t mad[MAD_BYTES];
    memcpy(mad, request, sizeof mad);
    lock_take(&sim->lock);
    uint8_t *answer = ask(sim, from, mad, timeout_ms, length);
    lock_release(&sim->lock);
    return answer;
}

void hosts_take_report(struct sim *sim, const struct sim_port *host, const uint8_t *mad)
{
    if (sim->reports.count == MOST_REPORTS)
        return;
    struct report *report = vec_add(&sim->reports);
    report->host = host;
    memcpy(report->mad, mad, MAD_BYTES);
}

bool sim_take_report(struct sim *sim, const struct sim_port *host, uint8_t report[MAD_BYTES])
{
    lock_take(&sim->lock);
    struct report *all = sim->reports.at;
    size_t i = 0;
    while (i < sim->reports.count && all[i].host != host)
        i++;
    bool found = i < sim->reports.count;
    if (found) {
        memcpy(report, all[i].mad, MAD_BYTES);
        memmove(&all[i], &all[i + 1], (--sim->reports.count - i) * sizeof *all);
    }
    lock_release(&sim->lock);
    return found;
}

static struct gid gid_of(struct sim_port *port)
{
    return (struct gid){htobe64(mad_get_field64(port->info, 0, IB_PORT_GID_PREFIX_F)),
                        htobe64(port->guid)};
}

/* The request that Linux sends: both GIDs, the pkey, and one reversible path. */
static void build_path_request(struct sim *sim, const struct sim_flow *spec, uint8_t *mad)
{
    begin_mad(sim, mad, IB_SA_CLASS, IB_MAD_METHOD_GET, IB_SA_ATTR_PATHRECORD);
    mad_set_field64(mad, 0, IB_SA_COMPMASK_F,
                    PATH_HAS_DGID | PATH_HAS_SGID | PATH_HAS_REVERSIBLE | PATH_HAS_COUNT |
                        PATH_HAS_PKEY | (spec->service_id ? PATH_HAS_SERVICE_ID : 0) |
                        (spec->qos_class ? PATH_HAS_QOS_CLASS : 0));
    struct path_record record = {
        .service_id = htobe64(spec->service_id),
        .dgid = gid_of(sim_agent(spec->destination)),
        .sgid = gid_of(sim_agent(spec->source)),
        .reversible_count = PATH_REVERSIBLE | 1,
        .pkey = htobe16(spec->pkey ? spec->pkey : SIM_FULL_PKEY),
        .class_sl = htobe16(spec->qos_class << 4),
    };
    memcpy(mad + IB_SA_DATA_OFFS, &record, sizeof record);
}

static void take_path(struct sim *sim, struct flow *flow, uint8_t *answer)
{
    struct path_record record;
    memcpy(&record, answer + IB_SA_DATA_OFFS, sizeof record);
    bool found = mad_get_field(answer, 0, IB_MAD_STATUS_F) == IB_MAD_STS_OK;
    sim_expect_change(sim);
    flow->sa_sl = found ? be16toh(record.class_sl) & 0xf : SL_FROM_SA;
    flow->sa_mtu = found ? mtu_from_code(record.mtu & 0x3f) : 0;
}

/* A flow whose way is cut keeps its path, so that it goes on when the cable is back. */
static bool wants_path(const struct flow *flow)
{
    struct sim_port *source = sim_agent(flow->spec.source);
    unsigned lid = sim_agent(flow->spec.destination)->lid;
    return flow->spec.sl == SL_FROM_SA && sim_follow_lid(source, lid, LINK_ACTIVE, NULL, NULL);
}

/* False if the SA does not answer. */
static bool reconnect(struct sim *sim, struct sim_flow spec)
{
    uint8_t mad[MAD_BYTES];
    size_t length;
    build_path_request(sim, &spec, mad);
    uint8_t *answer = ask(sim, spec.source, mad, PATH_TIMEOUT_MS, &length);
    /* The flows may have changed while it waited. */
    struct flow *flow = sim_find_flow(sim, spec.name);
    if (answer && flow)
        take_path(sim, flow, answer);
    bool answered = answer;
    free(answer);
    return answered;
}

void sim_reconnect_flows(struct sim *sim)
{
    lock_take(&sim->lock);
    for (size_t i = 0; i < sim->flows.count; i++)
        if (wants_path(&sim->flows.at[i]) && !reconnect(sim, sim->flows.at[i].spec))
            break;
    lock_release(&sim->lock);
}
