/* NVIDIA's enhanced QoS policy: rate limits by port and SL. ibqos reads it, and programs none. */
#pragma once

#include "qos/config/document.h"
#include "qos/model/fabric.h"

enum enhanced_target {
    ENHANCED_GUID,
    ENHANCED_GROUP, /* of pgrp_policy_file, whose members are not known here */
    ENHANCED_DEFAULT,
};

struct enhanced_rule {
    unsigned line;
    enum enhanced_target target;
    uint64_t guid;
    char *group;             /* safe to print */
    uint32_t mbps[SL_COUNT]; /* 0 is unlimited */
};

struct enhanced_fault {
    unsigned line; /* 0 for the file as a whole */
    enum severity severity;
    char *text;
};

/* All zeros is a policy with no limits. */
struct enhanced_policy {
    VEC(struct enhanced_rule) rules;
    VEC(struct enhanced_fault) faults; /* the first hundred */
    struct map by_guid;
    const struct enhanced_rule *fallback; /* `default` */
};

void enhanced_parse(const struct document *document, struct enhanced_policy *policy);
void enhanced_free(struct enhanced_policy *policy);

/* The rule that names the port's GUID, or for an adapter the default, or else NULL. */
const struct enhanced_rule *enhanced_rule_of(const struct enhanced_policy *policy,
                                             const struct port *port);
/* "port 0x...", "group storage", "adapters with no rule of their own". */
struct label enhanced_target_text(const struct enhanced_rule *rule);
