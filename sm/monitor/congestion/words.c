/* A diagnosis in the operator's words: headlines, what would help, and what limits the verdict. */
#include "qos/classes.h"
#include "qos/config/match.h"
#include "qos/model/names.h"
#include "qos/model/target.h"
#include "survey.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

enum {
    HOSTS_NAMED = 2,
    FAIR_WEIGHT = 64,
    LARGEST_SHARE = 30, /* that a new class is advised to ask for, in percent */
};

PRINTF_LIKE(3) static void append(char *text, size_t size, const char *format, ...)
{
    size_t used = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, size - used, format, args);
    va_end(args);
    /* A cut may have split a character. */
    text_sanitize(text);
}

#define advise(tree, ...) append((tree)->advice, sizeof(tree)->advice, __VA_ARGS__)
#define warn(congestion, ...) append((congestion)->caveat, sizeof(congestion)->caveat, __VA_ARGS__)

static struct label vls_text(uint16_t vls)
{
    return label_printf("VL%s", text_bit_ranges(vls).text);
}

/* "h4", "h4 and h9", "12 hosts". */
static struct label hosts_text(const struct port_list *hosts)
{
    if (hosts->count > HOSTS_NAMED)
        return text_count(hosts->count, "host");
    if (hosts->count == 1)
        return node_label(hosts->at[0]->node);
    return label_printf("%s and %s", node_label(hosts->at[0]->node).text,
                        node_label(hosts->at[1]->node).text);
}

/* ---- Commands ---- */

/* Whether a command line, and a TARGET in it, take the name as it stands. */
static bool is_plain(const char *name)
{
    for (size_t i = 0; target_keyword(i); i++)
        if (!strcmp(name, target_keyword(i)))
            return false;
    bool plain = isalpha((unsigned char)*name);
    for (; *name; name++)
        plain &= isalnum((unsigned char)*name) || strchr("-_.", *name);
    return plain;
}

/* "gpu01 mlx5_0" is no single word, but its server's name will do if it has no other adapter. */
static struct label node_target(const struct node *node)
{
    bool is_alone = node->server && node->server_size == 1 && !node->tag;
    struct label name = is_alone ? target_host_name(node) : node_label(node);
    return is_plain(name.text) ? name : node_address(node);
}

/* Empty if it does not fit. */
static struct label class_command(const struct classes *classes, const char *stem,
                                  const struct port_list *hosts)
{
    struct label name = label_printf("%s", stem);
    for (unsigned n = 2; classes_find(classes, name.text); n++)
        name = label_printf("%s%u", stem, n);
    double left = 1;
    vec_each (class, classes)
        left -= class->wanted;

    struct label command = label_printf("class set %s=%.0f@hosts:", name.text,
                                        fmax(1, fmin(LARGEST_SHARE, floor(50 * left))));
    vec_each (host, hosts) {
        struct label target = node_target((*host)->node);
        if (strlen(command.text) + strlen(target.text) + 2 > sizeof command.text)
            return (struct label){""};
        append(command.text, sizeof command.text, "%s%s", host == hosts->at ? "" : ",",
               target.text);
    }
    return command;
}

static struct label weight_command(const struct port *port, uint16_t vls)
{
    if (!port->live.low)
        return (struct label){""};
    struct vlarb table = {0};
    for (unsigned i = 0; i < port->live.low->count; i++)
        if (port->live.low->entry[i].weight)
            table.entry[table.count++] = port->live.low->entry[i];
    if (table.count + (unsigned)__builtin_popcount(vls) > port_table_cap(port, TABLE_LOW))
        return (struct label){""};
    for (unsigned vl = 0; vl < DATA_VLS && table.count < VLARB_ENTRIES; vl++)
        if (vls >> vl & 1)
            table.entry[table.count++] = (struct vlarb_entry){vl, FAIR_WEIGHT};
    struct label command = label_printf("set %s/P%u low %s", node_target(port->node).text,
                                        port->number, vlarb_format(&table).text);
    return strlen(command.text) + 1 < sizeof command.text ? command : (struct label){""};
}

/* ---- Advice ---- */

static void name_command(struct congestion_tree *tree)
{
    if (*tree->command.text)
        advise(tree, ": `%s`, then `push`", tree->command.text);
    advise(tree, ".");
}

static unsigned fewest_vls(const struct port_list *ports)
{
    unsigned fewest = DATA_VLS;
    vec_each (port, ports)
        fewest = (*port)->vls < fewest ? (*port)->vls : fewest;
    return fewest;
}

static unsigned sl_between(const struct subnet *subnet, const struct port *from,
                           const struct port *to)
{
    return path_match(subnet, &(struct path_request){from, to}, NULL).sl;
}

/* Whether the policy parts the victims from the congestion, as after the advice has been taken. */
static bool are_parted_by_policy(const struct survey *survey, const struct congestion_tree *tree,
                                 const struct outlet *far_end)
{
    if (!tree->senders.count)
        return false;
    const struct session *session = survey->session;
    struct subnet *subnet =
        subnet_new(workspace_applied(session->workspace), session->fabric, NULL);
    const struct port *sender = tree->senders.at[0];
    unsigned congested = sl_between(subnet, sender, port_agent(far_end->port));
    bool parted = true;
    for (size_t i = 0; parted && i < tree->victims.count; i++)
        parted = sl_between(subnet, sender, tree->victims.at[i]) != congested;
    subnet_free(subnet);
    return parted;
}

static void advise_own_vl(const struct survey *survey, struct congestion_tree *tree,
                          const struct outlet *far_end)
{
    struct classes classes = {0};
    classes_list(workspace_applied(survey->session->workspace), &classes);
    size_t needed = 2;
    vec_each (class, &classes)
        needed += class_is_planned(class) && !class->is_default;
    if (needed > 2 && are_parted_by_policy(survey, tree, far_end)) {
        advise(tree,
               "The policy already parts %s from this traffic, but connections keep their SL "
               "until they reconnect, and a program that picks its own must be told: see `class`.",
               hosts_text(&tree->victims).text);
        vec_free(&classes);
        return;
    }
    unsigned vls = fewest_vls(&tree->branches);
    struct port *hot = far_end->port;

    if (vls >= needed)
        tree->command = class_command(&classes, "victims", &tree->victims);
    bool moves_hot_host = vls >= needed && !*tree->command.text && !is_switch(far_end);
    if (moves_hot_host) {
        tree->command = class_command(&classes, "hot", &(struct port_list){&hot, 1});
        advise(tree, "A VL of its own for %s would free the %s", node_label(hot->node).text,
               text_count(tree->victims.count, "victim").text);
    } else {
        advise(tree, "A VL of %s own would free %s", tree->victims.count == 1 ? "its" : "their",
               hosts_text(&tree->victims).text);
    }
    if (vls < needed)
        advise(tree, ", but a branch runs only %s: raise max_op_vls first",
               text_count(vls, "VL").text);
    else if (!*tree->command.text)
        advise(tree, ": name them in `class set victims=SHARE@hosts:TARGET`");
    name_command(tree);
    vec_free(&classes);
}

static void advise_without_victims(struct congestion_tree *tree, const struct outlet *root)
{
    struct label far_end = node_label(root->peer->port->node);
    if (tree->spared.count)
        advise(tree, "%s %s free, on another VL; ", hosts_text(&tree->spared).text,
               tree->spared.count == 1 ? "is" : "are");
    bool goes_on = *tree->advice;
    if (tree->kind != CONGESTION_SLOW_RECEIVER && __builtin_popcount(root->sending_vls) > 1) {
        advise(tree, "%sther weights at %s would change which of %s waits, and add no bandwidth.",
               goes_on ? "o" : "O", port_name(tree->root).text, vls_text(root->sending_vls).text);
        return;
    }
    advise(tree, goes_on ? "QoS can do no more: " : "QoS cannot help: ");
    if (tree->kind == CONGESTION_SLOW_RECEIVER)
        advise(tree, "%s %s in less than it is sent, so look at its PCIe link and its load.",
               far_end.text, tree->sure ? "takes" : "may take");
    else if (tree->kind == CONGESTION_INCAST)
        advise(tree, "%s %s sent more than its link carries.", far_end.text,
               tree->sure ? "is" : "may be");
    else
        advise(tree,
               "the routes through this link %s more than it carries, so it takes other "
               "routes, another placement or more links.",
               tree->sure ? "need" : "may need");
}

void tree_put_in_words(const struct survey *survey, struct congestion_tree *tree)
{
    static const char *const kinds[CONGESTION_KINDS] = {"incast", "an oversubscribed link",
                                                        "a slow receiver", "a VL without weight"};
    const struct outlet *root = &survey->outlets[tree->root->index];
    append(tree->headline.text, sizeof tree->headline.text, "%s%s at %s, the link to %s",
           tree->sure ? "" : "may be ", kinds[tree->kind], port_name(tree->root).text,
           node_label(root->peer->port->node).text);

    if (tree->kind == CONGESTION_NO_WEIGHT) {
        tree->command = weight_command(tree->root, tree->vls);
        advise(tree, "A weight for %s would let it send", vls_text(tree->vls).text);
        name_command(tree);
    } else if (tree->victims.count) {
        advise_own_vl(survey, tree, root->peer);
    } else {
        advise_without_victims(tree, root);
    }
}

/* ---- The verdict ---- */

static struct label summary_of(const struct survey *survey, const struct congestion *congestion)
{
    size_t roots = congestion->trees.count + survey->roots_left_out;
    size_t unexplained = congestion->unexplained.count;
    if (!survey->linked)
        return label_printf("no verdict: no link is up");
    if (!congestion->has_verdict && survey->unsampled < survey->linked - survey->unsampled)
        return label_printf("no verdict: the wait counters are stuck or missing");
    if (!congestion->has_verdict)
        return label_printf("no verdict yet: it takes %s of most ports",
                            text_count(survey->thresholds.samples, "sample").text);
    if (roots)
        return text_count(roots, "congestion tree");
    if (unexplained)
        return label_printf("no root found, but %s wait%s", text_count(unexplained, "port").text,
                            unexplained == 1 ? "s" : "");
    return label_printf("no congestion%s", survey->blind || survey->unsampled ? " seen" : "");
}

/* The rates shown beside a tree are the latest, and would otherwise seem to belie it. */
static void warn_of_lulls(const struct survey *survey, struct congestion *congestion)
{
    struct label first = {""};
    size_t count = 0;
    vec_each (tree, &congestion->trees)
        if (survey->outlets[tree->root->index].eased && !count++)
            first = port_name(tree->root);
    if (count)
        warn(congestion, "The latest sample is calm at %s%s: that congestion may be over. ",
             first.text, count > 1 ? label_printf(" and %zu more", count - 1).text : "");
}

void verdict_put_in_words(const struct survey *survey, struct congestion *congestion)
{
    congestion->summary = summary_of(survey, congestion);
    warn_of_lulls(survey, congestion);
    if (survey->adaptive)
        warn(congestion, "Routing is adaptive, so any turn may be taken, and only victims next to "
                         "a branch are named. ");
    else if (survey->unread_tables)
        warn(congestion, "The routes of %s are %s, so any turn may be taken there. ",
             text_count(survey->unread_tables, "switch").text,
             survey->session->engine ? "not read yet" : "not in the recording");
    if (survey->blind)
        warn(congestion, "Waiting cannot be seen on %s, whose counter is stuck or missing. ",
             text_count(survey->blind, "port").text);
    if (survey->unknown_loads && survey->waiting.count)
        warn(congestion, "The load of %s is unknown, so a full link may be missed. ",
             text_count(survey->unknown_loads, "port").text);
    if (survey->unsampled && congestion->has_verdict)
        warn(congestion, "There are too few samples of %s. ",
             text_count(survey->unsampled, "port").text);
    if (survey->roots_left_out)
        warn(congestion, "Only the %s with the most waiting inputs are listed. ",
             text_count(congestion->trees.count, "root").text);
    size_t length = strlen(congestion->caveat);
    if (length)
        congestion->caveat[length - 1] = '\0';
}
