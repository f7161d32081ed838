/* What can be settled only once the whole policy is read. */
#include "policy_syntax.h"

/* With more names than this, looking for a near one on each fault would take quadratic time. */
enum {
    MOST_NAMES_TO_SUGGEST = 500
};

struct resolver {
    struct reader *reader;
    struct policy *policy;
    const struct policy_parser *parser;
    struct map missed; /* the names that have been reported */
};

/* A name that is missing is one slip, however many rules use it. OpenSM drops the file anyway. */
static bool is_old_news(struct resolver *resolver, const struct policy_name *name, bool is_level)
{
    uint64_t key = policy_name_hash(name->text) + is_level;
    bool lost = is_level ? resolver->parser->lost_level_name : resolver->parser->lost_group_name;
    bool known = lost || map_get(&resolver->missed, key);
    map_put(&resolver->missed, key, resolver);
    if (known && !resolver->reader->refused_at)
        resolver->reader->refused_at = name->line;
    return known;
}

static void index_name(struct reader *reader, struct map *names, const char *kind, const char *name,
                       struct policy_block *item)
{
    const struct policy_block *first = map_get(names, policy_name_hash(name));
    if (!first)
        map_put(names, policy_name_hash(name), item);
    else if (*name)
        reader_report(reader, RULE_DUPLICATE_NAME, policy_block_line(item, "name"),
                      "The %s on line %u is also named %.80s, so OpenSM never uses this one", kind,
                      first->lines.first, name);
}

static void fix_name(struct reader *reader, struct finding *finding, const char *typed,
                     const struct suggestion *suggestion)
{
    if (!suggestion->best)
        return;
    struct slice line = slice_code(document_line(reader->document, finding->line));
    const char *colon = memchr(line.at, ':', line.length), *end = line.at + line.length;
    size_t length = strlen(typed);
    for (const char *at = colon; at && length; at++) {
        at = memmem(at, end - at, typed, length);
        if (!at)
            return;
        if (strchr(":, \t\"", at[-1]) && strchr(", \t\r\n#\"", at[length])) {
            reader_fix(reader, finding, (struct slice){at, length}, suggestion->best);
            return;
        }
    }
}

static void report_unknown_group(struct reader *reader, const struct policy *policy,
                                 const struct policy_name *name, bool in_rule)
{
    struct suggestion suggestion = {name->text};
    if (policy->groups.count <= MOST_NAMES_TO_SUGGEST && !reader_is_full(reader))
        vec_each (group, &policy->groups)
            suggestion_offer(&suggestion, group->name);
    struct finding *finding =
        in_rule ? reader_refuse(reader, RULE_UNKNOWN_GROUP, name->line,
                                "There is no port group %.80s", name->text)
                : reader_report(reader, RULE_UNKNOWN_GROUP, name->line,
                                "There is no port group %.80s, so the scope misses its ports",
                                name->text);
    fix_name(reader, finding, name->text, &suggestion);
}

static void resolve_groups(struct resolver *resolver, struct policy_names *names, bool in_rule)
{
    const struct policy *policy = resolver->policy;
    vec_each (name, names) {
        const struct port_group *group = policy_group(policy, name->text);
        if (group)
            name->index = (int)(group - policy->groups.at);
        else if (in_rule ? !is_old_news(resolver, name, false) : !resolver->parser->lost_group_name)
            report_unknown_group(resolver->reader, policy, name, in_rule);
    }
}

static void resolve_level(struct resolver *resolver, struct policy_name *name)
{
    struct reader *reader = resolver->reader;
    const struct policy *policy = resolver->policy;
    const struct qos_level *found = policy_level(policy, name->text);
    if (found) {
        name->index = (int)(found - policy->levels.at);
        return;
    }
    /* With no default at all, resolve_default() tells. */
    if ((!strcasecmp(name->text, "default") && !policy->ulp_default.ulp) ||
        is_old_news(resolver, name, true))
        return;
    struct suggestion suggestion = {name->text};
    if (policy->levels.count <= MOST_NAMES_TO_SUGGEST && !reader_is_full(reader))
        vec_each (level, &policy->levels)
            suggestion_offer(&suggestion, level->name);
    fix_name(reader,
             reader_refuse(reader, RULE_UNKNOWN_LEVEL, name->line, "There is no level %.80s",
                           name->text),
             name->text, &suggestion);
}

static void resolve_rule(struct resolver *resolver, struct match_rule *rule)
{
    resolve_groups(resolver, &rule->sources, true);
    resolve_groups(resolver, &rule->destinations, true);
    if (rule->level_name.line)
        resolve_level(resolver, &rule->level_name);
    ranges_merge(&rule->source_guids);
    ranges_merge(&rule->destination_guids);
    ranges_merge(&rule->classes);
    ranges_merge(&rule->service_ids);
    ranges_merge(&rule->pkeys);
}

static void resolve_scope(struct resolver *resolver, struct scope *scope)
{
    resolve_groups(resolver, &scope->groups, false);
    resolve_groups(resolver, &scope->across_to, false);
    /* `across` is in both lists, and its faults are told once. */
    struct reader *reader = resolver->reader, muted = {reader->document, reader->file};
    if (!policy_block_field(&scope->block, "across-from"))
        resolver->reader = &muted;
    resolve_groups(resolver, &scope->across_from, false);
    resolver->reader = reader;
    reader_free(&muted);
    ranges_merge(&scope->from);
    ranges_merge(&scope->to);
    vlarb_trim(&scope->arbitration.low);
    vlarb_trim(&scope->arbitration.high);
}

/* Match rules are tried before ULP rules, wherever they are written. */
static void order_rules(struct policy *policy)
{
    size_t count = policy->rules.count, next = 0;
    bool ordered = true;
    for (size_t i = 1; i < count; i++)
        ordered &= policy->rules.at[i].ulp || !policy->rules.at[i - 1].ulp;
    if (ordered)
        return;
    struct match_rule *rules = xcalloc(count, sizeof *rules);
    for (int ulps = 0; ulps < 2; ulps++)
        vec_each (rule, &policy->rules)
            if ((rule->ulp != ULP_NONE) == ulps)
                rules[next++] = *rule;
    free(policy->rules.at);
    policy->rules.at = rules;
    policy->rules.capacity = count;
}

/* A default that could not be read has been reported already. */
static bool mentions_default(const struct reader *reader)
{
    vec_each (finding, &reader->findings) {
        struct slice line = slice_trim(document_line(reader->document, finding->line));
        struct label start = slice_label(line);
        struct suggestion suggestion = {start.text};
        start.text[strcspn(start.text, " \t:=,")] = '\0';
        suggestion_offer(&suggestion, "default");
        if (suggestion.best || !strncasecmp(start.text, "default", strlen("default")))
            return true;
    }
    return false;
}

static void resolve_default(struct resolver *resolver)
{
    struct reader *reader = resolver->reader;
    struct policy *policy = resolver->policy;
    const struct qos_level *level = policy_level(policy, "default");
    if (level)
        policy->default_level = (int)(level - policy->levels.at);
    if (level || policy->ulp_default.ulp || (reader->refused_at && mentions_default(reader)) ||
        is_old_news(resolver, &(struct policy_name){"default", 1}, true))
        return;

    bool by_ulp = !policy->levels.count;
    enum policy_section section = by_ulp ? SECTION_ULPS : SECTION_LEVELS;
    unsigned line = policy->sections[section].first;
    struct finding *finding =
        reader_refuse(reader, RULE_NO_DEFAULT_LEVEL, line ? line : 1,
                      "No level is named DEFAULT, and qos-ulps has no default either");
    policy_edit_add(
        policy, section,
        by_ulp ? "default : 0" : "qos-level\n    name: DEFAULT\n    sl: 0\nend-qos-level",
        finding_fix(finding, by_ulp ? "add \"default : 0\"" : "add a DEFAULT level with SL0"));
}

void policy_resolve(const struct policy_parser *parser)
{
    struct reader *reader = parser->reader;
    struct policy *policy = parser->policy;
    struct resolver resolver = {reader, policy, parser};
    vec_each (group, &policy->groups) {
        index_name(reader, &policy->groups_by_name, "group", group->name, &group->block);
        ranges_merge(&group->guids);
        ranges_merge(&group->pkeys);
    }
    vec_each (level, &policy->levels) {
        index_name(reader, &policy->levels_by_name, "level", level->name, &level->block);
        ranges_merge(&level->pkeys);
        ranges_merge(&level->path_bits);
    }
    order_rules(policy);
    vec_each (rule, &policy->rules)
        resolve_rule(&resolver, rule);
    vec_each (scope, &policy->scopes)
        resolve_scope(&resolver, scope);
    resolve_default(&resolver);
    map_clear(&resolver.missed, NULL);
}
