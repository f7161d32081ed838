/* Management packets inside the simulated fabric. Everything here expects sim->lock held. */
#pragma once

#include "model.h"

/* A request that has reached a node. The agent turns `data` into the answer. */
struct exchange {
    struct sim *sim;
    struct sim_port *entry; /* the port that it came in by */
    bool set;
    uint16_t attribute;
    uint32_t modifier;
    uint64_t m_key;
    uint8_t *data;
    bool only_half; /* a fault: half of a table lands */

    struct sim_port *subject; /* the port that it turned out to be about */
    bool applied;
};

/* Besides a MAD status, an agent may give this. */
enum {
    NO_ANSWER = -1
};

/* ---- sma.c, port_info.c, pma.c ---- */

/* Counts a violation if not. */
bool sma_admits(struct sim *sim, struct sim_port *agent, uint64_t m_key, bool set);
int sma_answer(struct exchange *exchange);
void sma_switch_info(const struct sim_node *node, uint8_t *data);
/* As a request that came in by `entry` with `m_key` would see it. */
void sma_port_info(const struct sim *sim, const struct sim_port *port, const struct sim_port *entry,
                   uint64_t m_key, uint8_t *data);
int sma_answer_port_info(struct exchange *exchange);
int pma_answer(struct exchange *exchange);

/* ---- delivery.c ---- */

/* Carries a packet that an attachment sends, and queues what comes of it. False unless it was a
 * request, which `event` then describes. */
bool delivery_send(struct sim *sim, struct attachment *from, const struct mad_packet *packet,
                   int timeout_ms, struct sim_event *event);

/* ---- attachment.c ---- */

enum arrival {
    ARRIVE_IN_TURN,
    ARRIVE_FIRST,
    ARRIVE_LATE,
};

void attachment_deliver(struct attachment *attachment, enum receipt receipt,
                        struct mad_address from, const uint8_t *mad, enum arrival arrival);
/* The same, once monotonic_seconds() has reached `due`. */
void attachment_deliver_at(struct attachment *attachment, enum receipt receipt,
                           struct mad_address from, const uint8_t *mad, double due);
/* What the upper half of its requests' TIDs becomes. */
uint32_t attachment_id(const struct attachment *attachment);
struct attachment *attachment_by_id(struct sim *sim, uint32_t id);

/* ---- hosts.c ---- */

/* Trap 128 or 144, if the listening SM is the one that `agent` knows and can reach. */
void hosts_send_trap(struct sim *sim, struct sim_port *agent, unsigned number);
/* False if no host waits for this answer. */
bool hosts_take_answer(struct sim *sim, const struct mad_packet *packet);
void hosts_take_report(struct sim *sim, const struct sim_port *host, const uint8_t *mad);

enum {
    TRAP_LINK_STATE = 128,
    TRAP_CAPABILITIES = 144,
};
