/* Subnet-management requests, and their payloads to and from the model. */
#pragma once

#include "sm/mad/engine.h"

#include <infiniband/mad.h>

void smp_get(struct mad_request *request, const struct port *port, unsigned attribute,
             uint32_t modifier);
/* A Set (libibmad has taken that name). It leaves the payload as it is. */
void smp_put(struct mad_request *request, const struct port *port, unsigned attribute,
             uint32_t modifier);

/* VLArb blocks count from 0 within the low or the high table. */
unsigned smp_vlarb_blocks(const struct port *port, enum table_kind kind);
void smp_get_vlarb(struct mad_request *request, const struct port *port, enum table_kind kind,
                   unsigned block);
void smp_set_vlarb(struct mad_request *request, const struct port *port, enum table_kind kind,
                   unsigned block, const struct vlarb *table);
/* Replaces that block of `table`, as far as the port has entries. */
void smp_decode_vlarb(const uint8_t *payload, const struct port *port, enum table_kind kind,
                      unsigned block, struct vlarb *table);

void smp_get_sl2vl(struct mad_request *request, const struct port *port, unsigned input);
void smp_set_sl2vl(struct mad_request *request, const struct port *port, unsigned input,
                   const struct sl2vl *row);
struct sl2vl smp_decode_sl2vl(const uint8_t *payload);

void smp_get_port_info(struct mad_request *request, const struct port *port);
/* A Set that changes nothing, made from a fresh Get: the action fields are zeroed and a hidden
 * M_Key is put back. Change the fields that you mean in request->payload afterwards.
 * False if the Set would erase a key that we do not know. */
bool smp_set_port_info(struct mad_request *request, const struct port *port, const uint8_t *fresh);
/* Updates the port, the live limit included, and the fabric's revisions. A switch's port 0 must
 * be decoded before its other ports. */
void smp_decode_port_info(const uint8_t *payload, struct fabric *fabric, struct port *port);
void smp_decode_switch_info(const uint8_t *payload, struct node *node);
/* Whether a NodeInfo payload comes from this port's node and, on an adapter, from this port. */
bool smp_node_info_matches(const uint8_t *payload, const struct port *port);
