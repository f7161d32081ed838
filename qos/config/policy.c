/* Looking things up in a policy, and adding to it. */
#include "policy_syntax.h"

#include <ctype.h>

uint64_t policy_name_hash(const char *name)
{
    char *lower = xstrdup(name);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    uint64_t hash = hash_bytes(lower, strlen(lower));
    free(lower);
    return hash;
}

const struct port_group *policy_group(const struct policy *policy, const char *name)
{
    const struct port_group *group = map_get(&policy->groups_by_name, policy_name_hash(name));
    return group && !strcasecmp(group->name, name) ? group : NULL;
}

const struct qos_level *policy_level(const struct policy *policy, const char *name)
{
    const struct qos_level *level = map_get(&policy->levels_by_name, policy_name_hash(name));
    return level && !strcasecmp(level->name, name) ? level : NULL;
}

const struct qos_level *policy_rule_level(const struct policy *policy,
                                          const struct match_rule *rule)
{
    if (rule->ulp)
        return &rule->own_level;
    return rule->level_name.index == NOT_GIVEN ? NULL : &policy->levels.at[rule->level_name.index];
}

const struct qos_level *policy_default_level(const struct policy *policy)
{
    if (policy->default_level != NOT_GIVEN)
        return &policy->levels.at[policy->default_level];
    return policy->ulp_default.ulp ? &policy->ulp_default.own_level : NULL;
}

const struct policy_field *policy_block_field(const struct policy_block *block, const char *key)
{
    for (size_t i = block->fields.count; i--;)
        if (!strcmp(block->fields.at[i].key, key))
            return &block->fields.at[i];
    return NULL;
}

unsigned policy_block_line(const struct policy_block *block, const char *key)
{
    const struct policy_field *field = policy_block_field(block, key);
    return field ? field->lines.first : block->lines.first;
}

static void add_condition(struct label *text, const char *key, const char *value)
{
    if (*value)
        *text = label_printf("%s%s%s %s", text->text, *text->text ? ", " : "", key, value);
}

static struct label names_text(const struct policy_names *names)
{
    struct label text = {""};
    for (size_t i = 0; i < names->count && strlen(text.text) < sizeof text.text / 2; i++)
        text = label_printf("%s%s%s", text.text, i ? " or " : "", names->at[i].text);
    return text;
}

static struct label classes_text(const struct ranges *classes)
{
    struct label text = {""};
    for (size_t i = 0; i < classes->count && strlen(text.text) < sizeof text.text / 2; i++) {
        unsigned long long low = classes->at[i].low, high = classes->at[i].high;
        text = label_printf("%s%s%llu%s", text.text, i ? "," : "", low,
                            high > low ? label_printf("-%llu", high).text : "");
    }
    return text;
}

struct label policy_rule_text(const struct match_rule *rule)
{
    struct label text = label_printf("%s", rule->ulp ? rule->use : "");
    if (!rule->ulp) {
        add_condition(&text, "source", names_text(&rule->sources).text);
        add_condition(&text, "destination", names_text(&rule->destinations).text);
        add_condition(&text, "qos-class", classes_text(&rule->classes).text);
        add_condition(&text, "service-id", ranges_text(&rule->service_ids).text);
        add_condition(&text, "pkey", ranges_text(&rule->pkeys).text);
    }
    for (char *space = text.text; (space = strpbrk(space, "\t\r\n"));)
        *space = ' ';
    text_sanitize(text.text);
    return *text.text ? text : label_printf("every request");
}

const char *policy_section_name(enum policy_section section)
{
    return block_syntax[section].name;
}

static char *indented(const char *text)
{
    const char *indent = "    ";
    size_t lines = 1;
    for (const char *c = text; *c; c++)
        lines += *c == '\n';
    char *result = xcalloc(strlen(text) + lines * strlen(indent) + 1, 1);
    char *end = stpcpy(result, indent);
    for (const char *c = text; *c; c++) {
        *end++ = *c;
        if (*c == '\n')
            end = stpcpy(end, indent);
    }
    return result;
}

void policy_edit_add(const struct policy *policy, enum policy_section section, const char *text,
                     struct edits *edits)
{
    char *whole = xstrdup(text);
    unsigned before = 0;
    for (enum block block = (enum block)section; block != BLOCK_FILE;
         block = block_syntax[block].parent) {
        char *inner = indented(whole);
        free(whole);
        before = before ? before : policy->sections[block].last;
        whole = before ? xstrdup(inner)
                       : xasprintf("%s\n%s\n%s", block_syntax[block].name, inner,
                                   block_syntax[block].end);
        free(inner);
    }
    if (before)
        edits_insert(edits, CONFIG_POLICY, before, "%s", whole);
    else
        edits_append(edits, CONFIG_POLICY, "%s", whole);
    free(whole);
}

static void names_free(struct policy_names *names)
{
    vec_each (name, names)
        free(name->text);
    vec_free(names);
}

void match_rule_free(struct match_rule *rule)
{
    vec_free(&rule->block.fields);
    free(rule->use);
    free(rule->level_name.text);
    names_free(&rule->sources);
    names_free(&rule->destinations);
    vec_free(&rule->source_guids);
    vec_free(&rule->destination_guids);
    vec_free(&rule->classes);
    vec_free(&rule->service_ids);
    vec_free(&rule->pkeys);
}

static void group_free(struct port_group *group)
{
    vec_free(&group->block.fields);
    free(group->name);
    free(group->use);
    vec_free(&group->guids);
    vec_free(&group->pkeys);
    names_free(&group->port_names);
    names_free(&group->partitions);
}

static void level_free(struct qos_level *level)
{
    vec_free(&level->block.fields);
    free(level->name);
    free(level->use);
    vec_free(&level->pkeys);
    vec_free(&level->path_bits);
}

static void scope_free(struct scope *scope)
{
    vec_free(&scope->block.fields);
    names_free(&scope->groups);
    names_free(&scope->across_from);
    names_free(&scope->across_to);
    vec_free(&scope->from);
    vec_free(&scope->to);
}

void policy_free(struct config *config)
{
    struct policy *policy = &config->policy;
    vec_each (group, &policy->groups)
        group_free(group);
    vec_each (level, &policy->levels)
        level_free(level);
    vec_each (rule, &policy->rules)
        match_rule_free(rule);
    vec_each (scope, &policy->scopes)
        scope_free(scope);
    match_rule_free(&policy->ulp_default);
    vec_free(&policy->groups);
    vec_free(&policy->levels);
    vec_free(&policy->rules);
    vec_free(&policy->scopes);
    map_clear(&policy->groups_by_name, NULL);
    map_clear(&policy->levels_by_name, NULL);
    *policy = (struct policy){.default_level = NOT_GIVEN};
}
