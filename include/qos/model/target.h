/* TARGET, the way that commands name ports. */
#pragma once

#include "qos/model/fabric.h"

struct config;

/* Appends, once each, the ports that `text` names (docs/console.md has the forms); @group needs
 * `config`. Only NAME/P3 and its like give a port that is down. Naming no port is an error. */
bool target_ports(const struct fabric *fabric, const struct config *config, const char *text,
                  struct port_list *ports, struct error *error);

/* The words that stand for kinds of port and levels; NULL past the last. */
const char *target_keyword(size_t index);

/* An adapter's server, or a managed switch's own host name; otherwise empty. */
struct label target_host_name(const struct node *node);

/* Whether the target names ports of one node, all of them read: then nothing that discovery missed
 * can belong to it. */
bool target_is_all_known(const struct fabric *fabric, const char *text);

/* One end of a path: a host's first live port, the port named, or a switch's port 0. */
struct port *target_endpoint(const struct fabric *fabric, const char *text, struct error *error);
