/* Answering PathRecord and MultiPathRecord requests. */
#include "routing/routing.h"
#include "sa.h"

enum {
    RAW_SHIFT = 31,
    FLOW_LABEL_BITS = 0x0fffff00,
    MOST_PAIRS = 65536,
};

struct path_search {
    struct sa_call *call;
    struct path_record wanted;
    uint64_t mask;
    bool one_pair;
};

static bool has(const struct path_search *search, uint64_t components)
{
    return (search->mask & components) == components;
}

static int look_up_route(void *context, const struct node *node, unsigned lid)
{
    unsigned port = forwarding_route(&managed_node(context, node)->unicast, lid);
    return port == NO_ROUTE ? -1 : (int)port;
}

/* The walk knows only the rows that have been read; for the others, what was written counts. */
static void add_unread_drops(struct master *master, struct walk *walk)
{
    for (const struct hop *hop = walk->hops; hop < walk->hops + walk->hop_count; hop++) {
        const struct sl2vl *row =
            tables_row(&managed_port(master, hop->out)->sent_rows, hop->input);
        if (!row || tables_row(&hop->out->live, hop->input))
            continue;
        for (unsigned sl = 0; sl < SL_COUNT; sl++)
            walk->dropped_sls |= (row->vl[sl] == VL_DROP) << sl;
    }
}

static struct path_request request_for(const struct path_search *search, const struct port *source,
                                       const struct port *destination)
{
    const struct path_record *wanted = &search->wanted;
    return (struct path_request){.source = source,
                                 .destination = destination,
                                 .has_pkey = has(search, PATH_HAS_PKEY),
                                 .has_service_id = has(search, PATH_HAS_SERVICE_ID),
                                 .has_qos_class = has(search, PATH_HAS_QOS_CLASS),
                                 .has_sl = has(search, PATH_HAS_SL),
                                 .pkey = be16toh(wanted->pkey),
                                 .qos_class = be16toh(wanted->class_sl) >> 4,
                                 .service_id = be64toh(wanted->service_id),
                                 .sl = be16toh(wanted->class_sl) & 0xf};
}

static struct path_answer match(const struct path_search *search, struct port *source,
                                struct port *destination)
{
    struct master *master = search->call->master;
    struct path_request request = request_for(search, source, destination);
    struct walk walk;
    path_walk(source, destination, destination->lid, look_up_route, master, &walk);
    add_unread_drops(master, &walk);
    struct path_answer answer = path_match(master_subnet(master), &request, &walk);
    answer.rate = sa_known_rate(master, answer.rate);
    if (answer.refusal != PATH_GRANTED)
        return answer;
    answer.sl = routing_path_sl(master, source, destination, answer.sl);
    if (request.has_sl && request.sl != answer.sl)
        answer.refusal = PATH_SL_CONFLICT;
    return answer;
}

static bool narrow(const struct path_search *search, uint64_t components, enum quantity quantity,
                   uint8_t selection, unsigned *code)
{
    int selected = has(search, components) ? sa_select(quantity, *code, selection) : (int)*code;
    *code = selected;
    return selected >= 0;
}

static bool meets_selectors(const struct path_search *search, struct path_answer *answer)
{
    /* As in OpenSM, an exact rate picks among paths, where an exact MTU lowers one. */
    uint8_t rate = search->wanted.rate;
    if (has(search, PATH_HAS_RATE) && rate >> UMAD_SA_SELECTOR_SHIFT == UMAD_SA_SELECTOR_EXACTLY &&
        !sa_satisfies(QUANTITY_RATE, answer->rate, rate))
        return false;
    return narrow(search, PATH_HAS_MTU, QUANTITY_MTU, search->wanted.mtu, &answer->mtu) &&
           narrow(search, PATH_HAS_RATE, QUANTITY_RATE, rate, &answer->rate) &&
           narrow(search, PATH_HAS_LIFE, QUANTITY_LIFE, search->wanted.life, &answer->packet_life);
}

static bool is_reversible(const struct path_search *search, struct port *source,
                          struct port *destination)
{
    struct path_answer back = match(search, destination, source);
    return back.refusal == PATH_GRANTED && meets_selectors(search, &back);
}

static struct path_record record_of(const struct path_search *search, const struct port *source,
                                    const struct port *destination,
                                    const struct path_answer *answer)
{
    const struct master *master = search->call->master;
    const struct path_record *wanted = &search->wanted;
    return (struct path_record){
        .dgid = sa_gid_of(master, destination),
        .sgid = sa_gid_of(master, source),
        .dlid = htobe16(destination->lid),
        .slid = htobe16(source->lid),
        .raw_flow_hop =
            has(search, PATH_HAS_FLOW_LABEL) ? wanted->raw_flow_hop & htobe32(FLOW_LABEL_BITS) : 0,
        .traffic_class = has(search, PATH_HAS_TRAFFIC_CLASS) ? wanted->traffic_class : 0,
        .pkey = htobe16(answer->pkey),
        .class_sl = htobe16(answer->sl & 0xf),
        .mtu = sa_exactly(answer->mtu),
        .rate = sa_exactly(sa_known_rate(master, answer->rate)),
        .life = sa_exactly(answer->packet_life),
    };
}

/* False once the answer is full. */
static bool add_path(struct path_search *search, struct port *source, struct port *destination)
{
    struct path_answer answer = match(search, source, destination);
    bool granted = answer.refusal == PATH_GRANTED;
    bool reversible = granted && is_reversible(search, source, destination);
    const char *obstacle = NULL;
    if (granted && !meets_selectors(search, &answer))
        obstacle = "the path lacks the MTU, rate or packet life asked for";
    else if (granted && !reversible && has(search, PATH_HAS_REVERSIBLE) &&
             search->wanted.reversible_count & PATH_REVERSIBLE)
        obstacle = "there is no path back";
    if (search->one_pair) {
        struct path_request request = request_for(search, source, destination);
        queries_note(search->call, &request, &answer, obstacle);
    }
    if (!granted || obstacle)
        return true;
    struct path_record record = record_of(search, source, destination, &answer);
    record.reversible_count = reversible ? PATH_REVERSIBLE : 0;
    return sa_add(search->call, &record);
}

/* One end: the port that the request names, or else every port. Gives a status. */
static unsigned list_ends(const struct path_search *search, const struct gid *gid,
                          const __be16 *lid, struct port_list *ends)
{
    struct master *master = search->call->master;
    struct port *by_gid = gid ? sa_port_by_gid(master, gid) : NULL;
    struct port *by_lid = lid ? fabric_port_by_lid(master->fabric, be16toh(*lid)) : NULL;
    if (gid && !by_gid)
        return UMAD_SA_STATUS_INVALID_GID;
    if (lid && (!by_lid || (gid && by_gid != by_lid)))
        return UMAD_SA_STATUS_SUCCESS;
    if (gid || lid) {
        *vec_add(ends) = gid ? by_gid : by_lid;
        return UMAD_SA_STATUS_SUCCESS;
    }
    fabric_each_port (port, master->fabric)
        if (port_is_end(port) && pkeys_shared(master, search->call->requester, port))
            *vec_add(ends) = port;
    return UMAD_SA_STATUS_SUCCESS;
}

static void add_paths(struct path_search *search, const struct port_list *sources,
                      const struct port_list *destinations)
{
    struct sa_call *call = search->call;
    vec_each (source, sources)
        vec_each (destination, destinations) {
            bool is_party = call->requester == *source || call->requester == *destination;
            bool visible = is_party || (pkeys_shared(call->master, call->requester, *source) &&
                                        pkeys_shared(call->master, call->requester, *destination));
            if (visible && !add_path(search, *source, *destination))
                return;
        }
}

static void add_group_path(struct path_search *search, const struct port *source)
{
    struct sa_call *call = search->call;
    const struct group *group = group_find(call->master, (const uint8_t *)&search->wanted.dgid);
    if (!group || !pkeys_include(call->master, call->requester, be16toh(group->record.pkey)) ||
        !pkeys_include(call->master, source, be16toh(group->record.pkey)))
        return;
    uint32_t sl_flow_hop = be32toh(group->record.sl_flow_hop);
    sa_add(call, &(struct path_record){.dgid = search->wanted.dgid,
                                       .sgid = sa_gid_of(call->master, source),
                                       .dlid = group->record.mlid,
                                       .slid = htobe16(source->lid),
                                       .raw_flow_hop = htobe32(sl_flow_hop & 0x0fffffff),
                                       .traffic_class = group->record.tclass,
                                       .pkey = group->record.pkey,
                                       .class_sl = htobe16(sl_flow_hop >> 28),
                                       .mtu = group->record.mtu,
                                       .rate = group->record.rate,
                                       .life = group->record.pkt_life});
}

static void search_from(struct path_search *search, const struct port_list *sources)
{
    const struct path_record *wanted = &search->wanted;
    struct sa_call *call = search->call;
    if (has(search, PATH_HAS_DGID) && be64toh(wanted->dgid.prefix) >> 56 == 0xff) {
        add_group_path(search, sources->count == 1 ? sources->at[0] : call->requester);
        return;
    }
    struct port_list destinations = {0};
    call->status = list_ends(search, has(search, PATH_HAS_DGID) ? &wanted->dgid : NULL,
                             has(search, PATH_HAS_DLID) ? &wanted->dlid : NULL, &destinations);
    search->one_pair = sources->count * destinations.count == 1;
    if (sources->count * destinations.count > MOST_PAIRS)
        call->status = UMAD_SA_STATUS_NO_RESOURCES;
    else
        add_paths(search, sources, &destinations);
    vec_free(&destinations);
}

static bool wants_raw(const struct path_search *search)
{
    return has(search, PATH_HAS_RAW) && be32toh(search->wanted.raw_flow_hop) >> RAW_SHIFT;
}

void sa_find_paths(struct sa_call *call)
{
    struct path_search search = {.call = call, .mask = call->mask};
    memcpy(&search.wanted, call->wanted, sizeof search.wanted);
    if (call->mask & PATH_HAS_SERVICE_ID && !has(&search, PATH_HAS_SERVICE_ID)) {
        call->status = UMAD_SA_STATUS_INSUF_COMPS;
        return;
    }
    if (wants_raw(&search))
        return;
    struct port_list sources = {0};
    call->status = list_ends(&search, has(&search, PATH_HAS_SGID) ? &search.wanted.sgid : NULL,
                             has(&search, PATH_HAS_SLID) ? &search.wanted.slid : NULL, &sources);
    if (sources.count)
        search_from(&search, &sources);
    vec_free(&sources);
}

/* ---- MultiPathRecord ---- */

enum {
    /* Its first sixteen components are a PathRecord's, from RawTraffic on. */
    MULTI_SHARED = COMPONENT(16) - 1,
    MULTI_SHARED_SHIFT = 6,
    MULTI_HAS_SERVICE_ID = COMPONENT(16) | COMPONENT(21),
    MULTI_HAS_COUNTS = COMPONENT(19) | COMPONENT(20),
    MULTI_MOST_GIDS = 11, /* what one packet holds */
};

struct multipath_record {
    __be32 raw_flow_hop;
    uint8_t traffic_class, reversible_count;
    __be16 pkey, class_sl;
    uint8_t mtu, rate, life, service_id_high, independence, sources, destinations;
    uint8_t service_id_low[7];
    struct gid gids[MULTI_MOST_GIDS];
};

_Static_assert(sizeof(struct multipath_record) == UMAD_LEN_SA_DATA, "as on the wire");

static struct path_search multipath_search(struct sa_call *call,
                                           const struct multipath_record *multi)
{
    struct path_search search = {.call = call,
                                 .wanted = {.raw_flow_hop = multi->raw_flow_hop,
                                            .traffic_class = multi->traffic_class,
                                            .reversible_count = multi->reversible_count,
                                            .pkey = multi->pkey,
                                            .class_sl = multi->class_sl,
                                            .mtu = multi->mtu,
                                            .rate = multi->rate,
                                            .life = multi->life},
                                 .mask = (call->mask & MULTI_SHARED) << MULTI_SHARED_SHIFT};
    uint8_t id[sizeof search.wanted.service_id] = {multi->service_id_high};
    memcpy(id + 1, multi->service_id_low, sizeof multi->service_id_low);
    memcpy(&search.wanted.service_id, id, sizeof id);
    if (call->mask & MULTI_HAS_SERVICE_ID)
        search.mask |= PATH_HAS_SERVICE_ID;
    return search;
}

/* Each pair of ports has one path, so there is no choice of independent ones to make. */
void sa_find_multipaths(struct sa_call *call)
{
    struct multipath_record multi;
    memcpy(&multi, call->wanted, sizeof multi);
    struct path_search search = multipath_search(call, &multi);
    struct port_list sources = {0}, destinations = {0};
    unsigned gids = multi.sources + multi.destinations;
    uint64_t service_id = call->mask & MULTI_HAS_SERVICE_ID;
    if ((call->mask & MULTI_HAS_COUNTS) != MULTI_HAS_COUNTS ||
        (service_id && service_id != MULTI_HAS_SERVICE_ID))
        call->status = UMAD_SA_STATUS_INSUF_COMPS;
    else if (gids > MULTI_MOST_GIDS)
        call->status = UMAD_SA_STATUS_NO_RESOURCES;
    for (unsigned i = 0; !call->status && i < gids; i++)
        call->status =
            list_ends(&search, &multi.gids[i], NULL, i < multi.sources ? &sources : &destinations);
    if (!call->status && !wants_raw(&search))
        add_paths(&search, &sources, &destinations);
    size_t most = multi.reversible_count & ~PATH_REVERSIBLE;
    if (has(&search, PATH_HAS_COUNT) && call->count > most)
        call->count = most;
    vec_free(&sources);
    vec_free(&destinations);
}
