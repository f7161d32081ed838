/* Finding the items of the files. */
#include "qos/check/rewrite.h"
#include "qos/config/outline.h"

#include <stdio.h>
#include <strings.h>

/* The keys are listed in this order. NVIDIA's come last, and only for a file that has any. */
static const enum setting plain_keys[] = {SETTING_QOS, SETTING_MAX_OP_VLS, SETTING_ROUTING_ENGINE};
static const enum port_type key_types[] = {PORT_ANY, PORT_CA,  PORT_SWE,
                                           PORT_SW0, PORT_RTR, PORT_SW2SW};
static const enum setting nvidia_keys[] = {SETTING_MAX_OP_VLS_CA, SETTING_MAX_OP_VLS_SW,
                                           SETTING_MAX_OP_VLS_RTR, SETTING_AR_SL_MASK};

enum {
    TABLE_KEYS_END = COUNT_OF(plain_keys) + COUNT_OF(key_types) * TABLE_KINDS
};

const char *item_kind_name(enum item_kind kind)
{
    static const char *const names[ITEM_KINDS] = {"rule",      "ulp",    "level", "group",
                                                  "partition", "option", "scope"};
    return names[kind];
}

enum config_file item_kind_file(enum item_kind kind)
{
    return kind == ITEM_KEY         ? CONFIG_OPENSM
           : kind == ITEM_PARTITION ? CONFIG_PARTITIONS
                                    : CONFIG_POLICY;
}

/* They come before the ULP rules. */
static size_t count_match_rules(const struct policy *policy)
{
    size_t low = 0, high = policy->rules.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (policy->rules.at[middle].ulp == ULP_NONE)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t outline_count(const struct config *config, enum item_kind kind)
{
    const struct policy *policy = &config->policy;
    size_t rules = count_match_rules(policy);
    const size_t counts[ITEM_KINDS] = {
        [ITEM_RULE] = rules,
        [ITEM_ULP] = policy->rules.count - rules + (policy->ulp_default.ulp != ULP_NONE),
        [ITEM_LEVEL] = policy->levels.count,
        [ITEM_GROUP] = policy->groups.count,
        [ITEM_PARTITION] = config->partitions.entries.count,
        [ITEM_KEY] = config->settings.nvidia ? TABLE_KEYS_END + COUNT_OF(nvidia_keys)
                                             : TABLE_KEYS_END - TABLE_KINDS,
        [ITEM_SCOPE] = policy->scopes.count,
    };
    return counts[kind];
}

static void fill_key(const struct settings *settings, struct item *item)
{
    unsigned line;
    if (item->index < COUNT_OF(plain_keys) || item->index >= TABLE_KEYS_END) {
        enum setting setting = item->index < TABLE_KEYS_END
                                   ? plain_keys[item->index]
                                   : nvidia_keys[item->index - TABLE_KEYS_END];
        item->key = label_printf("%s", settings_name(setting));
        line = settings->line[setting];
    } else {
        item->type = key_types[(item->index - COUNT_OF(plain_keys)) / TABLE_KINDS];
        item->table = (item->index - COUNT_OF(plain_keys)) % TABLE_KINDS;
        item->key = settings_key_name(item->type, item->table);
        line = settings->keys[item->type].key[item->table].line;
    }
    item->lines = (struct span){line, line};
}

static void fill_rule(const struct policy *policy, struct item *item)
{
    size_t at = item->index + (item->kind == ITEM_ULP ? count_match_rules(policy) : 0);
    item->rule = at < policy->rules.count ? &policy->rules.at[at] : &policy->ulp_default;
    item->level = policy_rule_level(policy, item->rule);
    item->lines = item->rule->block.lines;
    if (item->kind == ITEM_RULE)
        item->block = &item->rule->block;
}

struct item outline_item(const struct config *config, enum item_kind kind, size_t index)
{
    struct item item = {kind, index, item_kind_file(kind), .table = TABLE_KINDS};
    if (kind == ITEM_KEY) {
        fill_key(&config->settings, &item);
    } else if (kind == ITEM_PARTITION) {
        item.partition = &config->partitions.entries.at[index];
        item.lines = item.partition->lines;
    } else if (kind == ITEM_LEVEL) {
        item.level = &config->policy.levels.at[index];
        item.block = &item.level->block;
    } else if (kind == ITEM_GROUP) {
        item.group = &config->policy.groups.at[index];
        item.block = &item.group->block;
    } else if (kind == ITEM_SCOPE) {
        item.block = &config->policy.scopes.at[index].block;
    } else {
        fill_rule(&config->policy, &item);
    }
    if (item.block)
        item.lines = item.block->lines;
    return item;
}

static bool holds(const struct item *item, unsigned line)
{
    return item->lines.first <= line && line <= item->lines.last;
}

/* Items are in the file's order, but for keys, and for the default that ends the ULP rules. */
static bool search_kind(const struct config *config, enum item_kind kind, unsigned line,
                        struct item *item)
{
    size_t low = 0, high = outline_count(config, kind);
    size_t ordered = kind == ITEM_KEY ? 0 : high - (kind == ITEM_ULP && high);
    while (high > ordered) {
        *item = outline_item(config, kind, --high);
        if (holds(item, line))
            return true;
    }
    while (low < high) {
        *item = outline_item(config, kind, (low + high) / 2);
        if (holds(item, line))
            return true;
        if (line < item->lines.first)
            high = item->index;
        else
            low = item->index + 1;
    }
    return false;
}

bool outline_item_at(const struct config *config, enum config_file file, unsigned line,
                     struct item *item)
{
    for (enum item_kind kind = 0; line && kind < ITEM_KINDS; kind++)
        if (item_kind_file(kind) == file && search_kind(config, kind, line, item))
            return true;
    return false;
}

static const char *name_of(const struct item *item)
{
    if (item->rule)
        return item->rule->use;
    if (item->level)
        return item->level->name;
    if (item->group)
        return item->group->name;
    return item->partition ? item->partition->name : item->key.text;
}

bool outline_find(const struct config *config, enum item_kind kind, const char *which,
                  struct item *item, struct error *error)
{
    size_t count = outline_count(config, kind);
    uint64_t number;
    if (text_to_uint(which, count, "it", &number, error) && number) {
        *item = outline_item(config, kind, number - 1);
        return true;
    }
    struct suggestion suggestion = {.typed = which};
    for (size_t index = 0; index < count; index++) {
        *item = outline_item(config, kind, index);
        const char *name = name_of(item);
        if (name && *name && !strcasecmp(name, which))
            return true;
        if (name && kind != ITEM_KEY)
            suggestion_offer(&suggestion, name);
    }
    return fail(error, "there is no %s \"%s\"%s", item_kind_name(kind), which,
                suggestion.best ? suggestion_text(&suggestion).text : "; `policy` lists them");
}

static char *fields_text(const struct document *document, const struct policy_block *block)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    vec_each (field, &block->fields) {
        char *words = rewrite_joined(document, field->lines);
        fprintf(out, "%s%s", field == block->fields.at ? "" : "; ", words);
        free(words);
    }
    fclose(out);
    return text;
}

char *item_text(const struct config *config, const struct item *item)
{
    const struct document *document = &config->documents[item->file];
    if (item->block)
        return fields_text(document, item->block);
    if (!item->lines.first)
        return xstrdup("");
    char *text = rewrite_joined(document, item->lines);
    if (item->kind == ITEM_KEY) {
        const char *value = text + strcspn(text, " \t");
        value += strspn(value, " \t");
        memmove(text, value, strlen(value) + 1);
    }
    return text;
}

int item_sl(const struct item *item)
{
    if (item->partition)
        return (int)item->partition->flags.sl;
    return item->level ? item->level->sl : NOT_GIVEN;
}
