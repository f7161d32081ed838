/* OpenSM's three files, as text that can be edited and as what OpenSM would make of it. */
#pragma once

#include "qos/fabric.h"

enum config_file {
    CONFIG_OPENSM,
    CONFIG_POLICY,
    CONFIG_PARTITIONS,
    CONFIG_FILES,
};

struct config_source {
    const char *path[CONFIG_FILES]; /* NULL: where OpenSM would look, and it may be absent */
    bool no_defaults;               /* a NULL path means no file: this host's are not meant */
    bool qos_forced;                /* -Q */
};

struct config;

/* Fails only when a file cannot be read; what is wrong inside one is a finding. */
struct config *config_load(const struct config_source *source, struct error *error);
/* From memory; a NULL text is an absent file. */
struct config *config_from_texts(const char *const texts[CONFIG_FILES]);
struct config *config_copy(const struct config *config);
void config_free(struct config *config);

/* Appends the ports of a policy's port group. */
bool config_group_ports(const struct config *config, const struct fabric *fabric, const char *name,
                        struct port_list *ports, struct error *error);
