/* What follows from a scene: each flow's SL by the policy matcher, and its share by the arbiter. */
#include "ui/learn/scene.h"

#include "qos/config/match.h"

#include <stdio.h>

#define DEFAULT_FULL_PKEY 0xffff
#define RDMA_CM_TCP_SERVICES UINT64_C(0x1060000)

struct scene scene_empty(void)
{
    struct scene scene = {.vls = 8, .packet = 4096, .link = {4, SPEED_EDR}};
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        scene.row.vl[sl] = sl % scene.vls;
    return scene;
}

static void add_lane_flow(struct scene *scene, unsigned vl, const struct sl2vl *row)
{
    struct scene_flow *flow = &scene->flow[scene->flow_count++];
    const uint8_t *sl = row ? memchr(row->vl, (int)vl, SL_COUNT) : NULL;
    *flow = (struct scene_flow){.route = sl ? ROUTE_BY_SL : ROUTE_BY_VL,
                                .number = sl ? sl - row->vl : vl,
                                .gbps = ALWAYS_BUSY};
    snprintf(flow->name, sizeof flow->name, "lane%u", vl);
}

bool scene_of_port(const struct port *port, enum low_turn low_turn, struct scene *scene,
                   struct error *error)
{
    *scene = scene_empty();
    if (!port_arbitration(port, STAGE_DRAFT, &scene->written))
        return fail(error, "the tables of %s have not been read: look at it in the Port view first",
                    port_name(port).text);
    const struct sl2vl *row = port_common_row(port, STAGE_DRAFT);
    uint16_t used = port_mapped_vls(port, STAGE_DRAFT);
    if (!used)
        used = arbitration_weighted_vls(&scene->written);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (used >> vl & 1)
            add_lane_flow(scene, vl, row);
    if (row)
        scene->row = *row;
    if (port->vls)
        scene->vls = port->vls;
    if (port->mtu)
        scene->packet = port->mtu;
    if (link_bits_per_second(port->rate) > 0)
        scene->link = port->rate;
    scene->low_turn = low_turn;
    return true;
}

int scene_find_flow(const struct scene *scene, const char *name)
{
    for (unsigned i = 0; i < scene->flow_count; i++)
        if (!strcmp(scene->flow[i].name, name))
            return (int)i;
    return -1;
}

double scene_link_gbps(const struct scene *scene)
{
    return link_bits_per_second(scene->link) / 1e9;
}

double scene_offered(const struct scene *scene, const struct scene_flow *flow)
{
    return fmin(flow->gbps / scene_link_gbps(scene), 1);
}

/* Flows take turns at a VL's credits, so all go at the pace of the one that fills the buffer. */
double scene_credit_limit(const struct scene *scene, int vl)
{
    double gbps = INFINITY;
    for (const struct scene_flow *flow = scene->flow; flow < scene->flow + scene->flow_count;
         flow++)
        if (flow->vl == vl && flow->drain > 0 && flow->gbps > flow->drain)
            gbps = fmin(gbps, flow->drain);
    return gbps / scene_link_gbps(scene);
}

static double sendable(const struct scene *scene, const struct scene_flow *flow)
{
    return fmin(scene_offered(scene, flow), scene_credit_limit(scene, flow->vl));
}

double scene_packet_seconds(const struct scene *scene)
{
    return 8.0 * (scene->packet + PACKET_OVERHEAD) / link_bits_per_second(scene->link);
}

uint16_t scene_busy_vls(const struct scene *scene)
{
    unsigned vls = 0;
    for (unsigned i = 0; i < scene->flow_count; i++)
        if (scene->flow[i].vl != FLOW_NONE && scene->flow[i].gbps > 0)
            vls |= 1U << scene->flow[i].vl;
    return vls & ~(1U << VL_DROP);
}

/* NULL for no file. */
static char *file_text(const struct scene_file *file)
{
    char *text = NULL;
    for (unsigned i = 0; i < file->count; i++) {
        char *longer = xasprintf("%s%s\n", text ? text : "", file->line[i].text);
        free(text);
        text = longer;
    }
    return text;
}

static struct config *read_files(const struct scene *scene)
{
    char *policy = file_text(&scene->policy), *partitions = file_text(&scene->partitions);
    const char *texts[CONFIG_FILES] = {"qos TRUE\n", policy, partitions};
    struct config *config = config_from_texts(texts);
    free(policy);
    free(partitions);
    return config;
}

/* The matcher answers for a path between two hosts, of port GUIDs 0x11 and 0x21. */
static struct fabric *two_hosts(void)
{
    struct fabric *fabric = fabric_new();
    struct port *ends[2];
    for (unsigned i = 0; i < 2; i++) {
        struct node *host = fabric_add_node(fabric, 0x10 * (i + 1), NODE_CA, 1, i ? "b" : "a");
        ends[i] = &host->ports[1];
        ends[i]->guid = host->guid + 1;
        ends[i]->lid = i + 1;
        ends[i]->state = LINK_ACTIVE;
        ends[i]->known = true;
    }
    fabric_cable(ends[0], ends[1]);
    fabric->local = ends[0];
    fabric_index(fabric);
    return fabric;
}

static int path_sl(const struct config *config, unsigned pkey, uint64_t service_id)
{
    struct fabric *fabric = two_hosts();
    struct subnet *subnet = subnet_new(config, fabric, NULL);
    struct path_request request = {.source = fabric->local,
                                   .destination = fabric->local->peer,
                                   .has_pkey = true,
                                   .pkey = pkey,
                                   .has_service_id = service_id,
                                   .service_id = service_id};
    struct path_answer answer = path_match(subnet, &request, NULL);
    subnet_free(subnet);
    fabric_free(fabric);
    return answer.refusal == PATH_GRANTED ? (int)(answer.sl % SL_COUNT) : FLOW_NONE;
}

static int broadcast_sl(const struct config *config, unsigned pkey)
{
    const struct partition *partition = partitions_find(&config->partitions, pkey & PKEY_MASK);
    const struct multicast_group *group = partition ? partition_broadcast(partition) : NULL;
    return group ? (int)(group->flags.sl % SL_COUNT) : FLOW_NONE;
}

static void find_lane(const struct scene *scene, const struct config *config,
                      struct scene_flow *flow)
{
    if (flow->route == ROUTE_BY_PATH)
        flow->sl = path_sl(config, flow->number, 0);
    else if (flow->route == ROUTE_BY_PORT)
        flow->sl = path_sl(config, DEFAULT_FULL_PKEY, RDMA_CM_TCP_SERVICES | flow->number);
    else if (flow->route == ROUTE_BY_BROADCAST)
        flow->sl = broadcast_sl(config, flow->number);
    else
        flow->sl = flow->route == ROUTE_BY_SL ? (int)flow->number : FLOW_NONE;

    if (flow->route == ROUTE_BY_VL)
        flow->mapped_vl = (int)flow->number;
    else
        flow->mapped_vl = flow->sl == FLOW_NONE ? FLOW_NONE : scene->row.vl[flow->sl];
    bool travels = flow->mapped_vl != FLOW_NONE && flow->mapped_vl != VL_DROP;
    flow->vl = travels ? (int)vl_fold(flow->mapped_vl, scene->vls) : flow->mapped_vl;
}

static void find_lanes(struct scene *scene)
{
    struct config *config = read_files(scene);
    for (unsigned i = 0; i < scene->flow_count; i++)
        find_lane(scene, config, &scene->flow[i]);
    scene->file_fault = (struct label){""};
    vec_each (finding, &config->findings)
        if (finding->severity == SEVERITY_ERROR && !*scene->file_fault.text)
            scene->file_fault = label_printf("%s, line %u: %s", config_file_name(finding->file),
                                             finding->line, finding->message);
    config_free(config);
}

/* Flows on one VL take turns, so each gets the same unless it asks for less. */
static void share_lane(struct scene *scene, int vl, double granted)
{
    for (unsigned pass = 0; pass < scene->flow_count; pass++) {
        unsigned hungry = 0;
        for (struct scene_flow *flow = scene->flow; flow < scene->flow + scene->flow_count; flow++)
            hungry += flow->vl == vl && flow->share < sendable(scene, flow);
        double each = hungry ? granted / hungry : 0;
        for (struct scene_flow *flow = scene->flow; flow < scene->flow + scene->flow_count;
             flow++) {
            double share = fmin(flow->share + each, sendable(scene, flow));
            if (flow->vl == vl) {
                granted = fmax(0, granted - (share - flow->share));
                flow->share = share;
            }
        }
    }
}

void scene_settle(struct scene *scene)
{
    find_lanes(scene);
    scene->folded = (struct arbitration){vlarb_fit(&scene->written.high, scene->vls, VLARB_ENTRIES),
                                         vlarb_fit(&scene->written.low, scene->vls, VLARB_ENTRIES),
                                         scene->written.limit};
    struct prediction saturated =
        arbiter_predict(&scene->folded, scene_busy_vls(scene), scene->packet, scene->low_turn);
    struct lane_load load[DATA_VLS] = {0};
    for (struct scene_flow *flow = scene->flow; flow < scene->flow + scene->flow_count; flow++) {
        flow->share = 0;
        flow->wait_packets = INFINITY;
        if (flow->vl == FLOW_NONE || flow->vl == VL_DROP)
            continue;
        load[flow->vl].offered += sendable(scene, flow);
        load[flow->vl].payload = scene->packet;
        flow->wait_packets = saturated.wait_bytes[flow->vl] / (scene->packet + PACKET_OVERHEAD);
    }
    double granted[DATA_VLS];
    arbiter_share_link(&scene->folded, load, scene->low_turn, granted);
    for (int vl = 0; vl < DATA_VLS; vl++)
        share_lane(scene, vl, granted[vl]);
}
