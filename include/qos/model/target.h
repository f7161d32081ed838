/* TARGET, the way that commands name ports. */
#pragma once

#include "qos/model/fabric.h"

struct config;

/* Appends the ports that `text` names: all, ca, swe, sw0, rtr, a node's name or glob, NAME/P3,
 * a GUID, GUID/P3, lid:N or @group (which needs `config`). Only NAME/P3 and its like give a port
 * that is down. Naming no port is an error. */
bool target_ports(const struct fabric *fabric, const struct config *config, const char *text,
                  struct port_list *ports, struct error *error);

/* One end of a path: a host's first live port, the port named, or a switch's port 0. */
struct port *target_endpoint(const struct fabric *fabric, const char *text, struct error *error);
