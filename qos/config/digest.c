/* Telling whether two policies can give different paths. */
#include "qos/config.h"

static uint64_t digest_lines(uint64_t digest, const struct config *config, struct span lines)
{
    for (unsigned number = lines.first; number && number <= lines.last; number++) {
        struct slice line = document_line(&config->documents[CONFIG_POLICY], number);
        digest = 31 * digest + hash_bytes(line.at, line.length);
    }
    return digest;
}

static uint64_t digest_groups(uint64_t digest, const struct config *config,
                              const struct policy_names *names)
{
    vec_each (name, names)
        if (name->index != NOT_GIVEN)
            digest =
                digest_lines(digest, config, config->policy.groups.at[name->index].block.lines);
    return digest;
}

uint64_t config_digest_paths(const struct config *config)
{
    const struct policy *policy = &config->policy;
    const struct qos_level *fallback = policy_default_level(policy);
    bool plain = fallback && !fallback->sl && fallback->block.fields.count <= 3 &&
                 fallback->mtu_limit == NOT_GIVEN && fallback->rate_limit == NOT_GIVEN &&
                 fallback->packet_life == NOT_GIVEN && !fallback->pkeys.count;
    uint64_t digest = policy->dropped;
    vec_each (level, &policy->levels)
        if (level != fallback || !plain)
            digest = digest_lines(digest, config, level->block.lines);
    if (!plain)
        digest = digest_lines(digest, config, policy->ulp_default.block.lines);
    vec_each (rule, &policy->rules) {
        digest = digest_lines(digest, config, rule->block.lines);
        digest = digest_groups(digest, config, &rule->sources);
        digest = digest_groups(digest, config, &rule->destinations);
    }
    return digest;
}
