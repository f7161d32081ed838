#include "packet_model.h"

#include "qos/base/alloc.h"

#include <math.h>

enum {
    CREDITS = 24,                       /* packets in a buffer */
    INPUTS = MODEL_LINKS + MODEL_FLOWS, /* at its source, a flow is an input of its own */
    WARM_UP = 30000,                    /* steps */
    MEASURED = 10000,
    SLOWED_STEP = 50, /* a slowed link sits out one step in this many */
};

#define STEP_GBPS 200.0 /* a step is one packet at this rate */

struct packet {
    unsigned flow, hop;
};

/* The packets of one input's buffer that wait for one output. */
struct line {
    struct packet packets[CREDITS];
    unsigned first, count;
};

struct vl_state {
    struct line lines[INPUTS];
    unsigned queued, next_input;
    unsigned buffered; /* at the far end */
};

struct link_state {
    struct vl_state vls[MODEL_VLS];
    unsigned next_vl, next_drained;
    double wire, drain; /* each may take a packet once it reaches 1 */
    unsigned steps_waited;
};

struct run {
    struct packet_model *model;
    struct link_state links[MODEL_LINKS];
    double unsent[MODEL_FLOWS];
    unsigned arrived[MODEL_FLOWS];
};

static struct vl_state *vl_at(struct run *run, struct packet packet)
{
    const struct model_flow *flow = &run->model->flows[packet.flow];
    return &run->links[flow->links[packet.hop]].vls[flow->vl];
}

static bool enqueue(struct run *run, struct packet packet, unsigned input)
{
    struct vl_state *vl = vl_at(run, packet);
    struct line *line = &vl->lines[input];
    if (line->count == CREDITS)
        return false;
    line->packets[(line->first + line->count++) % CREDITS] = packet;
    vl->queued++;
    return true;
}

static struct packet dequeue(struct vl_state *vl)
{
    struct line *line;
    do
        line = &vl->lines[vl->next_input++ % INPUTS];
    while (!line->count);
    line->count--;
    vl->queued--;
    return line->packets[line->first++ % CREDITS];
}

static void send_packet(struct run *run, unsigned link, struct vl_state *vl)
{
    struct packet packet = dequeue(vl);
    if (packet.hop)
        vl_at(run, (struct packet){packet.flow, packet.hop - 1})->buffered--;
    vl->buffered++;
    if (++packet.hop < run->model->flows[packet.flow].hops) {
        enqueue(run, packet, link);
        return;
    }
    run->arrived[packet.flow]++;
    if (!run->model->links[link].drain_gbps)
        vl->buffered--;
}

static void drain_host(struct link_state *link, double gbps)
{
    link->drain = fmin(link->drain, 1) + gbps / STEP_GBPS;
    for (unsigned i = 0; i < MODEL_VLS && link->drain >= 1; i++) {
        struct vl_state *vl = &link->vls[link->next_drained++ % MODEL_VLS];
        if (vl->buffered) {
            vl->buffered--;
            link->drain--;
        }
    }
}

static void step_link(struct run *run, unsigned index)
{
    struct link_state *link = &run->links[index];
    drain_host(link, run->model->links[index].drain_gbps);
    link->wire = fmin(link->wire + run->model->links[index].gbps / STEP_GBPS, 1);
    for (unsigned i = 0; i < MODEL_VLS && link->wire >= 1; i++) {
        struct vl_state *vl = &link->vls[link->next_vl++ % MODEL_VLS];
        if (vl->queued && vl->buffered < CREDITS) {
            send_packet(run, index, vl);
            link->wire--;
        }
    }
    /* The wire is free, and yet nothing went. */
    for (unsigned vl = 0; vl < MODEL_VLS; vl++)
        if (link->wire >= 1 && link->vls[vl].queued) {
            link->steps_waited++;
            break;
        }
}

static void run_steps(struct run *run, unsigned steps)
{
    const struct packet_model *model = run->model;
    memset(run->arrived, 0, sizeof run->arrived);
    for (unsigned i = 0; i < model->link_count; i++)
        run->links[i].steps_waited = 0;
    while (steps--) {
        for (unsigned i = 0; i < model->flow_count; i++) {
            run->unsent[i] = fmin(run->unsent[i], 1) + model->flows[i].offered_gbps / STEP_GBPS;
            if (run->unsent[i] >= 1 && enqueue(run, (struct packet){i, 0}, MODEL_LINKS + i))
                run->unsent[i]--;
        }
        for (unsigned i = 0; i < model->link_count; i++)
            if (!model->links[i].slowed || steps % SLOWED_STEP)
                step_link(run, i);
    }
}

void packet_model_run(struct packet_model *model, unsigned patience)
{
    struct run *run = xcalloc(1, sizeof *run);
    run->model = model;
    run_steps(run, patience * WARM_UP);
    run_steps(run, MEASURED);
    for (unsigned i = 0; i < model->flow_count; i++)
        model->flows[i].gbps = STEP_GBPS * run->arrived[i] / MEASURED;
    for (unsigned i = 0; i < model->link_count; i++)
        model->links[i].waiting = (double)run->links[i].steps_waited / MEASURED;
    free(run);
}
