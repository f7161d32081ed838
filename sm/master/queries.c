/* The latest path queries, and how often each rule has decided one. */
#include "sa.h"

struct queries {
    struct master_query latest[MASTER_QUERIES]; /* query n is at n % MASTER_QUERIES */
    uint64_t count;
    struct map matches; /* a rule's key to its count */
};

struct queries *queries_new(void)
{
    return xcalloc(1, sizeof(struct queries));
}

void queries_free(struct queries *queries)
{
    map_clear(&queries->matches, free);
    free(queries);
}

static uint64_t mix(uint64_t key, const void *bytes, size_t length)
{
    uint64_t both[] = {key, hash_bytes(bytes, length)};
    return hash_bytes(both, sizeof both);
}

static uint64_t mix_names(uint64_t key, const struct policy_names *names)
{
    vec_each (name, names)
        key = mix(key, name->text, strlen(name->text));
    return mix(key, &names->count, sizeof names->count);
}

/* The default is the rule with no conditions, wherever it is written. */
static uint64_t rule_key(const struct match_rule *rule)
{
    if (!rule)
        return 0;
    const struct ranges *sets[] = {&rule->source_guids, &rule->destination_guids, &rule->classes,
                                   &rule->service_ids, &rule->pkeys};
    uint64_t key = mix_names(mix_names(rule->ulp, &rule->sources), &rule->destinations);
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        key = mix(key, sets[i]->at, sets[i]->count * sizeof *sets[i]->at);
    return key;
}

static void count_match(struct queries *queries, const struct match_rule *rule)
{
    uint64_t key = rule_key(rule), *count = map_get(&queries->matches, key);
    if (!count)
        map_put(&queries->matches, key, count = xcalloc(1, sizeof *count));
    ++*count;
}

static struct label explain(const struct path_request *request, const struct path_answer *answer)
{
    if (answer->refusal != PATH_GRANTED)
        return path_refusal_text(answer, request);
    if (answer->rule)
        return policy_rule_text(answer->rule);
    if (answer->level)
        return label_printf("default");
    return label_printf("partition 0x%04x", answer->pkey & PKEY_MASK);
}

void queries_note(const struct sa_call *call, const struct path_request *request,
                  const struct path_answer *answer, const char *obstacle)
{
    struct queries *queries = call->master->queries;
    if (answer->level)
        count_match(queries, answer->rule);
    queries->latest[queries->count++ % MASTER_QUERIES] = (struct master_query){
        .time = session_now(call->master->session),
        .requester = call->requester,
        .source = request->source,
        .destination = request->destination,
        .pkey = request->has_pkey ? request->pkey : -1,
        .qos_class = request->has_qos_class ? request->qos_class : -1,
        .has_service_id = request->has_service_id,
        .service_id = request->service_id,
        .sl = answer->refusal == PATH_GRANTED && !obstacle ? (int)answer->sl : -1,
        .rule = obstacle ? label_printf("%s", obstacle) : explain(request, answer),
    };
}

const struct master_query *master_latest_query(const struct master *master, size_t age)
{
    const struct queries *queries = master->queries;
    if (age >= queries->count || age >= MASTER_QUERIES)
        return NULL;
    return &queries->latest[(queries->count - 1 - age) % MASTER_QUERIES];
}

uint64_t master_query_count(const struct master *master)
{
    return master->queries->count;
}

static uint64_t count_of(const struct master *master, const struct match_rule *rule)
{
    const uint64_t *count = map_get(&master->queries->matches, rule_key(rule));
    return count ? *count : 0;
}

/* Of two rules with the same conditions, only the first ever matches. */
static bool repeats_earlier(const struct policy *policy, const struct match_rule *rule)
{
    uint64_t key = rule_key(rule);
    for (const struct match_rule *earlier = policy->rules.at; earlier < rule; earlier++)
        if (rule_key(earlier) == key)
            return true;
    return false;
}

uint64_t master_rule_matches(const struct master *master, const struct config *config,
                             unsigned line)
{
    const struct policy *policy = &config->policy;
    vec_each (rule, &policy->rules) {
        if (rule->block.lines.first != line)
            continue;
        uint64_t count = count_of(master, rule);
        return count && !repeats_earlier(policy, rule) ? count : 0;
    }
    unsigned default_line = policy->default_level == NOT_GIVEN
                                ? policy->ulp_default.block.lines.first
                                : policy->levels.at[policy->default_level].block.lines.first;
    return line && line == default_line ? count_of(master, NULL) : 0;
}
