/* Files that opensm.conf names and that are no part of the workspace. They are read with the three
 * others, and again by a reload. */
#pragma once

#include "qos/config.h"
#include "qos/config/enhanced.h"
#include "qos/torus.h"

#define TORUS_FILE_NAME "torus-2QoS.conf"

enum side_file {
    SIDE_NAME_MAP,
    SIDE_ENHANCED_POLICY,
    SIDE_TORUS,
    SIDE_FILES,
};

struct side_document {
    char *named; /* as opensm.conf had it */
    struct document document;
    char *failure; /* why it could not be read, unless it is merely absent */
};

/* Waits for the disk. */
void config_read_side_files(struct config *config);
/* NULL unless opensm.conf names one, and named the same when it was read. The torus's has a default
 * place, and counts only while routing_engine lists torus-2QoS. */
const struct side_document *config_side_file(const struct config *config, enum side_file file);
enum setting side_file_key(enum side_file file);
/* What OpenSM matches `port-name` against: the name in its map, or else the description. */
const char *config_node_name(const struct config *config, const struct node *node);
/* The line for which OpenSM gives up its name map, or 0. */
unsigned config_name_map_fault(const struct config *config);
/* NULL if there is none. */
const struct enhanced_policy *config_enhanced_policy(const struct config *config);
/* The same, but NULL also while QoS is off, since it is then not in force. */
const struct enhanced_policy *config_rate_limits(const struct config *config);
/* NULL if torus-2QoS is not listed, or its file is absent or unreadable. */
const struct torus_config *config_torus(const struct config *config);
/* Its text, on the same terms. */
const struct document *config_torus_document(const struct config *config);
/* What a copy beside opensm.conf is called. */
const char *config_torus_copy_name(const struct config *config);
/* As config_torus(), but NULL also unless it is the first engine and OpenSM would accept the file.
 */
const struct torus_config *config_routed_torus(const struct config *config);
