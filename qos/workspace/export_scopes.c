#include "export_scopes.h"

#include <inttypes.h>
#include <stdio.h>

#define OWN_PREFIX "ibqos-"

struct new_scope {
    struct scope_content content;
    struct port_list ports;
};

void new_scopes_add(struct new_scopes *scopes, const struct scope_content *content,
                    struct port *port)
{
    uint64_t hash = hash_bytes(content, sizeof *content);
    struct new_scope *scope = map_get(&scopes->by_content, hash);
    if (!scope || memcmp(&scope->content, content, sizeof *content) != 0) {
        scope = xcalloc(1, sizeof *scope);
        scope->content = *content;
        map_put(&scopes->by_content, hash, scope);
        *vec_add(&scopes->all) = scope;
    }
    *vec_add(&scope->ports) = port;
}

static void print_group(FILE *out, const struct new_scope *scope, unsigned number)
{
    fprintf(out, "\nport-group\n    name: " OWN_PREFIX "%u\n", number);
    vec_each (member, &scope->ports) {
        const struct port *port = *member;
        fprintf(out, "    port-name: 0x%016" PRIx64 "/P%u  # %s\n", port->guid,
                port->number ? port->number : PORT_ZERO_ALIAS, port_name(port).text);
    }
    fputs("end-port-group", out);
}

static void print_scope(FILE *out, const struct scope_content *content, unsigned number)
{

    const char *block = content->kind == TABLE_SL2VL ? "sl2vl-scope" : "vlarb-scope";
    fprintf(out, "\n%s\n    group: " OWN_PREFIX "%u", block, number);
    const char *separator = "\n    from: ";
    for (size_t input = 0; content->some_inputs && input < COUNT_OF(content->inputs); input++) {
        if (content->inputs[input]) {
            fprintf(out, "%s%zu", separator, input);
            separator = ",";
        }
    }
    fprintf(out, "\n    %s: %s\nend-%s", port_attributes[content->kind].scope_field,
            slot_format(content->kind, content->value).text, block);
}

/* A policy must have a default, and that would override the partitions' SLs. */
static void start_policy(struct config *config)
{
    struct edits edits = {0};
    edits_append(&edits, CONFIG_POLICY, "qos-ulps\n    default : 0");
    vec_each (partition, &config->partitions.in_force)
        if (partition->sl)
            edits_append(&edits, CONFIG_POLICY,
                         "    any, pkey 0x%04x : %u  # as in partitions.conf", partition->pkey,
                         partition->sl);
    edits_append(&edits, CONFIG_POLICY, "end-qos-ulps");
    config_edit(config, &edits);
    edits_free(&edits);
}

/* The section must come after every scope so far, for a later one to win. */
static void add_to_section(struct config *config, enum policy_section section, const char *text)
{
    struct policy policy = config->policy;
    if (section != SECTION_GROUPS && policy.scopes.count) {
        unsigned last = policy.scopes.at[policy.scopes.count - 1].block.lines.last;
        if (policy.sections[SECTION_SETUP].last < last)
            policy.sections[section] = policy.sections[SECTION_SETUP] = (struct span){0};
    }
    struct edits edits = {0};
    policy_edit_add(&policy, section, text, &edits);
    config_edit(config, &edits);
    edits_free(&edits);
}

static void write_section(const struct new_scopes *scopes, struct config *config,
                          enum policy_section section, unsigned number)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        abort();
    vec_each (scope, &scopes->all) {
        if (section == SECTION_GROUPS)
            print_group(out, *scope, number);
        else if (((*scope)->content.kind == TABLE_SL2VL) == (section == SECTION_SL2VL_TABLES))
            print_scope(out, &(*scope)->content, number);
        number++;
    }
    fclose(out);
    if (length)
        add_to_section(config, section, text + 1);
    free(text);
}

static bool is_own(const struct port_group *group)
{
    return !strncasecmp(group->name, OWN_PREFIX, strlen(OWN_PREFIX));
}

static unsigned first_free_number(const struct policy *policy)
{
    unsigned last = 0;
    vec_each (group, &policy->groups) {
        unsigned long number =
            is_own(group) ? strtoul(group->name + strlen(OWN_PREFIX), NULL, 10) : 0;
        if (number > last && number < INT32_MAX)
            last = number;
    }
    return last + 1;
}

void new_scopes_write(struct new_scopes *scopes, struct config *config)
{
    if (scopes->all.count && !config->policy.present)
        start_policy(config);
    unsigned number = first_free_number(&config->policy);
    write_section(scopes, config, SECTION_GROUPS, number);
    write_section(scopes, config, SECTION_VLARB_TABLES, number);
    write_section(scopes, config, SECTION_SL2VL_TABLES, number);

    vec_each (scope, &scopes->all) {
        vec_free(&(*scope)->ports);
        free(*scope);
    }
    vec_free(&scopes->all);
    map_clear(&scopes->by_content, NULL);
}

static void count_uses(const struct policy_names *names, unsigned *uses)
{
    vec_each (name, names)
        if (name->index != NOT_GIVEN)
            uses[name->index]++;
}

/* By group; to be freed. */
static unsigned *count_all_uses(const struct policy *policy)
{
    unsigned *uses = xcalloc(policy->groups.count + 1, sizeof *uses);
    vec_each (scope, &policy->scopes) {
        count_uses(&scope->groups, uses);
        count_uses(&scope->across_from, uses);
        count_uses(&scope->across_to, uses);
    }
    vec_each (rule, &policy->rules) {
        count_uses(&rule->sources, uses);
        count_uses(&rule->destinations, uses);
    }
    return uses;
}

/* The scope's group, if both are still as they were written; otherwise they are the operator's. */
static const struct port_group *untouched_group(const struct policy *policy,
                                                const struct scope *scope, const unsigned *uses)
{
    if (scope->groups.count != 1 || scope->groups.at->index == NOT_GIVEN ||
        scope->across_from.count || scope->across_to.count || uses[scope->groups.at->index] != 1)
        return NULL;
    const struct port_group *group = &policy->groups.at[scope->groups.at->index];
    size_t names = group->port_names.count;
    bool one_a_line =
        group->block.fields.count == names + 1 &&
        group->block.lines.last - group->block.lines.first == names + 2 &&
        scope->block.lines.last - scope->block.lines.first == scope->block.fields.count + 1;
    return is_own(group) && one_a_line ? group : NULL;
}

static void release(const struct subnet *subnet, const struct scope *scope,
                    const struct port_group *group, const uint8_t *kinds, size_t count,
                    struct edits *edits)
{
    unsigned given = 0;
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        given |= scope->line[kind] ? 1U << kind : 0;
    struct edits lines = {0};
    vec_each (name, &group->port_names) {
        const struct port *port = subnet_named_port(subnet, name->text);
        if (port && port->index < count && given && (kinds[port->index] & given) == given)
            edits_delete(&lines, CONFIG_POLICY, (struct span){name->line, name->line});
    }
    if (lines.count && lines.count == group->port_names.count) {
        edits_delete(edits, CONFIG_POLICY, group->block.lines);
        edits_delete(edits, CONFIG_POLICY, scope->block.lines);
    } else {
        edits_extend(edits, &lines);
    }
    edits_free(&lines);
}

void old_scopes_release(const struct subnet *subnet, const uint8_t *kinds, size_t count,
                        struct edits *edits)
{
    const struct policy *policy = &subnet->config->policy;
    unsigned *uses = count_all_uses(policy);
    vec_each (scope, &policy->scopes) {
        const struct port_group *group = untouched_group(policy, scope, uses);
        if (group)
            release(subnet, scope, group, kinds, count, edits);
    }
    free(uses);
}

void old_scopes_tidy(struct config *config)
{
    struct edits edits = {0};
    vec_each (finding, &config->findings)
        if (finding->rule == RULE_EMPTY_SECTION)
            edits_extend(&edits, &finding->fix.edits);
    config_edit(config, &edits);
    edits_free(&edits);
}
