/* The operator's edits to ports: the only way to change port->draft and port->base. */
#pragma once

#include "qos/fabric.h"

enum { EVERY_INPUT = -1 };

/* An edit that equals what is live is no edit. Tables are stored as given: fit them first. */
void draft_set_vlarb(struct fabric *fabric, struct port *port, enum table_kind kind,
                     const struct vlarb *table);
void draft_set_limit(struct fabric *fabric, struct port *port, unsigned limit);
void draft_set_row(struct fabric *fabric, struct port *port, int input, const struct sl2vl *row);
void draft_revert(struct fabric *fabric, struct port *port);

size_t draft_count_ports(const struct fabric *fabric);
