/* Items in words. */
#include "qos/check/rewrite.h"
#include "qos/config/outline.h"

static void add_phrase(struct label *text, struct label phrase)
{
    *text = label_printf("%s%s%s", text->text, *text->text ? ", " : "", phrase.text);
}

static struct label mtu_words(unsigned code)
{
    return mtu_from_code(code) ? label_printf("%u bytes", mtu_from_code(code))
                               : label_printf("invalid (%u)", code);
}

static struct label rate_words(unsigned code)
{
    return rate_code_gbps(code) > 0 ? label_printf("%g Gb/s", rate_code_gbps(code))
                                    : label_printf("invalid (%u)", code);
}

static struct label level_words(const struct qos_level *level)
{
    struct label text = {""};
    if (level->mtu_limit != NOT_GIVEN)
        add_phrase(&text, label_printf("MTU up to %s", mtu_words(level->mtu_limit).text));
    if (level->rate_limit != NOT_GIVEN)
        add_phrase(&text, label_printf("rate up to %s", rate_words(level->rate_limit).text));
    if (level->packet_life != NOT_GIVEN)
        add_phrase(&text,
                   label_printf(
                       "packet life %s",
                       text_duration(4.096e-6 * (double)(1ULL << (level->packet_life & 63))).text));
    if (level->pkeys.count)
        add_phrase(&text, label_printf("pkey %s", ranges_text(&level->pkeys).text));
    return *text.text || !level->use ? text : label_printf("%s", level->use);
}

static struct label group_words(const struct port_group *group)
{
    static const char *const types[] = {NULL, "adapters", "switches", "routers", "the SM's port"};
    struct label text = {""};
    for (unsigned bit = 1; bit < COUNT_OF(types); bit++)
        if (group->node_types >> bit & 1)
            add_phrase(&text, label_printf("%s", types[bit]));
    if (group->guids.count)
        add_phrase(&text, ranges_text(&group->guids));
    if (group->pkeys.count)
        add_phrase(&text, label_printf("pkey %s", ranges_text(&group->pkeys).text));
    const struct policy_names *lists[] = {&group->port_names, &group->partitions};
    for (size_t list = 0; list < COUNT_OF(lists); list++)
        for (size_t i = 0; i < lists[list]->count && i < sizeof text.text; i++)
            add_phrase(&text,
                       label_printf("%s%s", list ? "partition " : "", lists[list]->at[i].text));
    return *text.text ? text : label_printf("no members");
}

static struct label member_words(const struct partition_entry *entry)
{
    const struct partition_member *first = entry->members.at;
    if (entry->members.count == 1 && (first->node_types & NODES_ALL) == NODES_ALL)
        return label_printf("all %s", membership_name(first->membership));
    return text_count(entry->members.count, "member");
}

static struct label partition_words(const struct partition_entry *entry)
{
    struct label text = member_words(entry);
    if (entry->ipoib)
        add_phrase(&text, label_printf("IPoIB at %s, %s", mtu_words(entry->flags.mtu).text,
                                       rate_words(entry->flags.rate).text));
    return text;
}

static struct label vls_code_words(unsigned code)
{
    const struct settings alone = {.max_op_vls = code};
    return label_printf("%u: up to %s", code, text_count(settings_max_vls(&alone), "VL").text);
}

static struct label setting_words(const struct settings *settings, const char *key)
{
    if (!strcmp(key, "qos"))
        return label_printf("%s", settings->qos ? "TRUE" : "FALSE");
    if (!strcmp(key, "max_op_vls"))
        return vls_code_words(settings->max_op_vls);
    for (enum setting cap = SETTING_MAX_OP_VLS_CA; cap <= SETTING_MAX_OP_VLS_RTR; cap++)
        if (!strcmp(key, settings_name(cap)))
            return settings_vls_code(settings, cap)
                       ? vls_code_words(settings_vls_code(settings, cap))
                       : label_printf("inherits %s", vls_code_words(settings->max_op_vls).text);
    if (!strcmp(key, "ar_sl_mask"))
        return label_printf("0x%04x: %s", settings->ar_sl_mask,
                            settings_adaptive_sls(settings) ? "the SLs that are routed adaptively"
                                                            : "no SL is routed adaptively");
    return label_printf("%s", settings->routing_engine ? settings->routing_engine : "minhop");
}

static struct item_words key_words(const struct settings *settings, const struct item *item)
{
    if (item->table == TABLE_KINDS)
        return (struct item_words){item->key, setting_words(settings, item->key.text),
                                   !item->lines.first};
    struct type_tables tables = settings_tables(settings, item->type);
    struct origin origin = tables.origin[item->table];
    struct item_words words = {item->key,
                               .inherited = !settings->keys[item->type].key[item->table].set};
    const char *source = !words.inherited              ? ""
                         : origin.file == CONFIG_FILES ? "built-in "
                                                       : "inherits ";
    words.meaning = label_printf("%s%s", source,
                                 slot_format(item->table, table_get(&tables, item->table)).text);
    unsigned limit = tables.arbitration.limit;
    if (item->table == TABLE_LIMIT)
        words.meaning =
            label_printf("%s: %s", words.meaning.text,
                         limit == LIMIT_UNBOUNDED ? "no bound"
                         : limit ? label_printf("%u KiB", limit * LIMIT_BYTES / 1024).text
                                 : "one packet");
    return words;
}

static struct item_words scope_words(const struct scope *scope)
{
    const struct policy_names *groups = scope->groups.count      ? &scope->groups
                                        : scope->across_to.count ? &scope->across_to
                                                                 : &scope->across_from;
    struct item_words words = {label_printf("%s%s%s", groups == &scope->groups ? "" : "across ",
                                            groups->count ? groups->at->text : "",
                                            groups->count > 1 ? ", ..." : "")};
    struct type_tables tables = {scope->arbitration, scope->row};
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (scope->line[kind])
            add_phrase(&words.meaning,
                       label_printf("%s %s", table_kind_name(kind),
                                    slot_format(kind, table_get(&tables, kind)).text));
    return words;
}

/* The comment on its line is all that says what a ULP rule is for. */
static struct label comment_of(const struct document *document, unsigned line)
{
    struct slice text = document_line(document, line);
    const char *comment = text.length ? memchr(text.at, '#', text.length) : NULL;
    return comment ? label_printf("%.*s", (int)(text.at + text.length - comment), comment)
                   : (struct label){""};
}

static struct item_words rule_words(const struct config *config, const struct item *item)
{
    const struct match_rule *rule = item->rule;
    struct item_words words = {policy_rule_text(rule)};
    if (item->kind == ITEM_ULP)
        words.meaning = comment_of(&config->documents[CONFIG_POLICY], item->lines.first);
    else if (rule->level_name.text)
        words.meaning = label_printf("level %s", rule->level_name.text);
    if (item->kind == ITEM_RULE && rule->use)
        add_phrase(&words.meaning, label_printf("%s", rule->use));
    return words;
}

struct item_words item_words(const struct config *config, const struct item *item)
{
    struct item_words words;
    if (item->rule)
        words = rule_words(config, item);
    else if (item->level)
        words =
            (struct item_words){label_printf("%s", item->level->name), level_words(item->level)};
    else if (item->group)
        words =
            (struct item_words){label_printf("%s", item->group->name), group_words(item->group)};
    else if (item->partition)
        words = (struct item_words){
            label_printf("0x%04x %s", item->partition->pkey, item->partition->name),
            partition_words(item->partition)};
    else if (item->kind == ITEM_KEY)
        words = key_words(&config->settings, item);
    else
        words = scope_words(&config->policy.scopes.at[item->index]);
    text_sanitize(words.name.text);
    text_sanitize(words.meaning.text);
    return words;
}
