#include "ui/learn/sandbox.h"

static bool travels(const struct scene_flow *flow)
{
    return flow->vl != FLOW_NONE && flow->vl != VL_DROP && flow->gbps > 0;
}

/* A sender that never rests always has a full queue. */
static void rewind_queues(struct sandbox *sandbox)
{
    *sandbox = (struct sandbox){.scene = sandbox->scene};
    for (unsigned i = 0; i < sandbox->scene.flow_count; i++)
        if (travels(&sandbox->scene.flow[i]))
            sandbox->queued[i] = isinf(sandbox->scene.flow[i].gbps) ? INFINITY : 1;
}

void sandbox_start(struct sandbox *sandbox, const struct scene *scene)
{
    if (scene != &sandbox->scene)
        sandbox->scene = *scene;
    scene_settle(&sandbox->scene);
    rewind_queues(sandbox);
}

/* Flows on one VL take turns. The arbiter has chosen this VL, so one of them has a packet. */
static int take_packet(struct sandbox *sandbox, int vl)
{
    const struct scene *scene = &sandbox->scene;
    unsigned flow = sandbox->next_flow[vl];
    while (scene->flow[flow].vl != vl || sandbox->queued[flow] < 1)
        flow = (flow + 1) % SCENE_FLOWS;
    sandbox->next_flow[vl] = (flow + 1) % SCENE_FLOWS;
    sandbox->queued[flow]--;
    sandbox->buffered[flow] += scene->flow[flow].drain > 0;
    sandbox->sent[flow]++;
    return (int)flow;
}

static bool skipped_an_entry(const struct arbiter *before, const struct arbitration *tables,
                             const struct arbiter_packet *packet)
{
    unsigned entry = before->pointer[packet->table].entry;
    if (arbiter_weight_left(before, tables, packet->table) <= 0)
        entry = (entry + 1) % arbitration_table(tables, packet->table)->count;
    return packet->entry != entry;
}

static bool has_credits(const struct sandbox *sandbox, int vl)
{
    double buffered = 0;
    for (unsigned i = 0; i < sandbox->scene.flow_count; i++)
        buffered += sandbox->scene.flow[i].vl == vl ? sandbox->buffered[i] : 0;
    return buffered <= SANDBOX_CREDITS - 1;
}

static void step(struct sandbox *sandbox, const double arrivals[SCENE_FLOWS])
{
    const struct scene *scene = &sandbox->scene;
    struct wire_slot slot = {.flow = FLOW_NONE};
    unsigned waiting[DATA_VLS] = {0};
    for (unsigned i = 0; i < scene->flow_count; i++) {
        if (sandbox->queued[i] >= 1 && !has_credits(sandbox, scene->flow[i].vl)) {
            slot.no_credits = true;
        } else if (sandbox->queued[i] >= 1) {
            waiting[scene->flow[i].vl] = scene->packet;
            slot.stuck = true;
        }
    }
    struct arbiter before = sandbox->arbiter;
    if (arbiter_step(&sandbox->arbiter, &scene->folded, waiting, scene->low_turn, &slot.packet)) {
        slot.flow = take_packet(sandbox, slot.packet.vl);
        slot.weight_left =
            arbiter_weight_left(&sandbox->arbiter, &scene->folded, slot.packet.table);
        slot.skipped = skipped_an_entry(&before, &scene->folded, &slot.packet);
        slot.stuck = false;
    }
    for (unsigned i = 0; i < scene->flow_count; i++) {
        sandbox->queued[i] += arrivals[i];
        if (sandbox->buffered[i] > 0)
            sandbox->buffered[i] =
                fmax(0, sandbox->buffered[i] - scene->flow[i].drain / scene_link_gbps(scene));
    }
    sandbox->wire[sandbox->now++ % SANDBOX_WIRE] = slot;
}

/* Nothing in a run is random, so going back is running again from the start. */
void sandbox_seek(struct sandbox *sandbox, unsigned time)
{
    const struct scene *scene = &sandbox->scene;
    double arrivals[SCENE_FLOWS] = {0};
    for (unsigned i = 0; i < scene->flow_count; i++)
        if (travels(&scene->flow[i]))
            arrivals[i] = scene_offered(scene, &scene->flow[i]);
    if (time < sandbox->now)
        rewind_queues(sandbox);
    while (sandbox->now < time && sandbox->now < SANDBOX_END)
        step(sandbox, arrivals);
}

const struct wire_slot *sandbox_slot(const struct sandbox *sandbox, unsigned ago)
{
    if (ago >= sandbox->now || ago >= SANDBOX_WIRE)
        return NULL;
    return &sandbox->wire[(sandbox->now - 1 - ago) % SANDBOX_WIRE];
}

double sandbox_share(const struct sandbox *sandbox, unsigned flow)
{
    return sandbox->now ? (double)sandbox->sent[flow] / sandbox->now : 0;
}

static const char *why_this_table(const struct scene *scene, enum arbiter_reason reason)
{
    static const char *const reasons[] = {
        [SENT_HIGH_IN_BUDGET] = "high comes first while its budget is not below 0",
        [SENT_HIGH_UNBOUNDED] = "at limit 255, high sends whenever it has a packet",
        [SENT_HIGH_LOW_IDLE] = "low has no packet for its turn, so high gets a new budget",
        [SENT_LOW_HIGH_IDLE] = "no VL of the high table has a packet, so low sends",
        [SENT_LOW_BUDGET_SPENT] = "high has overdrawn its budget, so low gets a turn",
        [SENT_LOW_ENTRY_GOES_ON] = "on this device a low entry finishes before high resumes",
    };
    if (reason == SENT_LOW_HIGH_IDLE && !vlarb_weighted_vls(&scene->folded.high))
        return "the high table is empty, so low sends";
    return reasons[reason];
}

char *sandbox_explain(const struct sandbox *sandbox, const struct wire_slot *slot, bool plain)
{
    if (slot->flow == FLOW_NONE && slot->no_credits)
        return xstrdup("Nothing goes: packets are waiting, but their VL has no credits, since its "
                       "buffer in the next switch is full.");
    if (slot->flow == FLOW_NONE)
        return xstrdup(slot->stuck
                           ? "Nothing goes: packets are waiting, but their VL has no weight."
                           : "Nothing goes: no VL has a packet, so the link is idle.");
    const struct scene *scene = &sandbox->scene;
    const struct arbiter_packet *packet = &slot->packet;
    if (plain)
        return xasprintf("VL%u has its turn, and sends a packet of %s.", packet->vl,
                         scene->flow[slot->flow].name);
    struct vlarb_entry entry =
        arbitration_table(&scene->folded, packet->table)->entry[packet->entry];
    struct label credit = text_count(slot->weight_left + packet->bytes, "byte");
    struct label after =
        slot->weight_left > 0
            ? label_printf("and keeps %s", text_count(slot->weight_left, "byte").text)
            : label_printf("and uses that up");
    const char *turn = slot->skipped        ? "is the next that can send, with"
                       : packet->opens_turn ? "starts its turn with"
                                            : "still had";
    return xasprintf("VL%u (%s) goes: %s. Entry %u:%u %s %s, %s.", packet->vl,
                     scene->flow[slot->flow].name, why_this_table(scene, packet->reason), entry.vl,
                     entry.weight, turn, credit.text, after.text);
}
