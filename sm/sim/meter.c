#include "meter.h"

#include <math.h>

enum {
    SPECIFIED_TICK = 31,
    QUANTUM_TICK = 7,
    LONGEST_HOQ_LIFE = 19, /* above it, packets never expire */
};

#define HOQ_LIFE_UNIT_SECONDS 4.096e-6
/* No real tick is this long. It keeps the 16-bit lane counters of the best devices moving for
 * twenty minutes, where the others stick at once. */
#define COARSE_TICK_SECONDS 0.02

static bool ticks_like_quantum(const struct sim_node *node)
{
    if (node->device.tick != TICK_BY_DEVICE_ID)
        return node->device.tick == TICK_QUANTUM;
    return node->device_id == 0xd2f0 || node->device_id == 0xd2f2 || node->device_id == 0xd2f4;
}

unsigned meter_tick(const struct sim_node *node)
{
    return ticks_like_quantum(node) ? QUANTUM_TICK : SPECIFIED_TICK;
}

/* By the specification a tick is Tick + 1 bytes on each lane. Quantum's is that for the link. */
static double tick_seconds(const struct sim_port *port)
{
    unsigned lanes = ticks_like_quantum(port->node) ? 1 : port->rate.lanes;
    return (meter_tick(port->node) + 1) * lanes * 8 / link_bits_per_second(port->rate);
}

struct meter *meter_at(struct sim_port *port, double now)
{
    if (!port->meter)
        port->meter = xcalloc(1, sizeof *port->meter);
    struct meter *meter = port->meter;
    if (meter->loaded && now > meter->since)
        for (unsigned bank = 0; bank < BANKS; bank++)
            for (unsigned i = 0; i < TOTALS; i++)
                meter->value[bank][i] += meter->rate[bank][i] * (now - meter->since);
    if (now > meter->since)
        meter->since = now;
    return meter;
}

void meter_count_error(struct sim *sim, struct sim_port *port, enum total total, unsigned count)
{
    struct meter *meter = meter_at(port, sim_catch_up(sim));
    meter->value[BANK_TOTALS][total] += count;
    meter->value[BANK_TOTALS_64][total] += count;
}

void meter_stop_all(struct sim *sim, double now)
{
    vec_each (port, &sim->loaded) {
        struct meter *meter = meter_at(*port, now);
        memset(meter->rate, 0, sizeof meter->rate);
        memset(meter->lane_bits, 0, sizeof meter->lane_bits);
        meter->loaded = false;
    }
    sim->loaded.count = 0;
}

static struct meter *start(struct sim *sim, struct sim_port *port, double now)
{
    struct meter *meter = meter_at(port, now);
    if (!meter->loaded)
        *vec_add(&sim->loaded) = port;
    meter->loaded = true;
    return meter;
}

static void add_total(struct meter *meter, enum total total, double rate)
{
    meter->rate[BANK_TOTALS][total] += rate;
    meter->rate[BANK_TOTALS_64][total] += rate;
}

void meter_add_traffic(struct sim *sim, const struct hop *hop, const struct flow *flow, double now)
{
    double words = flow->rate / 8 / WORD_BYTES;
    double packets = flow->rate / 8 / (flow->payload + PACKET_OVERHEAD);
    int sl = sim_flow_sl(flow);

    struct meter *out = start(sim, hop->port, now);
    out->lane_bits[hop->vl] += flow->rate;
    add_total(out, TOTAL_XMIT_DATA, words);
    add_total(out, TOTAL_XMIT_PACKETS, packets);
    out->rate[BANK_XMIT_SL][sl] += words;
    out->rate[BANK_XMIT_SL_64][sl] += words;

    struct meter *in = start(sim, hop->port->peer, now);
    add_total(in, TOTAL_RCV_DATA, words);
    add_total(in, TOTAL_RCV_PACKETS, packets);
    in->rate[BANK_RCV_SL][sl] += words;
    in->rate[BANK_RCV_SL_64][sl] += words;
    in->rate[BANK_VL_DATA][hop->vl] += words;
    in->rate[BANK_VL_PACKETS][hop->vl] += packets;
}

void meter_add_waiting(struct sim *sim, struct sim_port *port, const double lanes[DATA_VLS],
                       double whole, double now)
{
    struct meter *meter = start(sim, port, now);
    bool coarse = port->node->device.counters == COUNTERS_SL64;
    double tick = tick_seconds(port);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        meter->rate[BANK_VL_WAIT][vl] += lanes[vl] / (coarse ? COARSE_TICK_SECONDS : tick);
    add_total(meter, TOTAL_XMIT_WAIT, whole / tick);
}

void meter_add_discards(struct sim *sim, struct sim_port *port, double packets, double now)
{
    add_total(start(sim, port, now), TOTAL_DISCARDS, packets);
}

/* A life of 0 is taken for one that no SM has set. */
void meter_add_expiries(struct sim *sim, struct sim_port *port, double now)
{
    int life = (int)mad_get_field(port->info, 0, IB_PORT_HOQ_LIFE_F);
    if (port->node->type != NODE_SWITCH || !life || life > LONGEST_HOQ_LIFE)
        return;
    double packets = 1 / ldexp(HOQ_LIFE_UNIT_SECONDS, life);
    meter_add_discards(sim, port, packets, now);
    port->meter->rate[BANK_DISCARD_CAUSES][DISCARD_HOQ_LIFETIME] += packets;
}
