/* `congestion`: the congestion trees, worst first, and what would help. */
#include "sm/monitor/congestion.h"
#include "qos/model/names.h"
#include "sm/session/jobs.h"
#include "tuning.h"

#include <ctype.h>
#include <math.h>

enum {
    LINE_WIDTH = 80,
    HEADING_WIDTH = 12,
    NAMES_SHOWN = 8,
    BRANCHES_SHOWN = 4,
    JOBS_SHOWN = 6,
    TREES_SHOWN = 10,
};

struct answer {
    struct call *call;
    const struct congestion *congestion;
    bool *wanted; /* by port index; NULL for the whole fabric */
    size_t port_count;
};

/* ---- What the target has to do with ---- */

static bool is_wanted(const struct answer *answer, const struct port *port)
{
    return !answer->wanted || (port->index < answer->port_count && answer->wanted[port->index]);
}

static bool any_is_wanted(const struct answer *answer, const struct port_list *ports)
{
    vec_each (port, ports)
        if (is_wanted(answer, *port))
            return true;
    return false;
}

static bool concerns(const struct answer *answer, const struct congestion_tree *tree)
{
    return is_wanted(answer, tree->root) || any_is_wanted(answer, &tree->rivals) ||
           any_is_wanted(answer, &tree->branches) || any_is_wanted(answer, &tree->senders) ||
           any_is_wanted(answer, &tree->victims) || any_is_wanted(answer, &tree->spared);
}

static struct port_list wanted_unexplained(const struct answer *answer)
{
    struct port_list ports = {0};
    vec_each (port, &answer->congestion->unexplained)
        if (is_wanted(answer, *port))
            *vec_add(&ports) = *port;
    return ports;
}

/* ---- Jobs ---- */

enum job_role {
    JOB_UNCLEAR,
    JOB_CAUSE,
    JOB_VICTIM,
};

struct job_parts {
    struct job_part {
        const struct slurm_job *job;
        struct port_list senders, victims;
        size_t other_roots; /* its hosts that are behind the roots of other trees */
        enum job_role role;
    } * at;
    size_t count, capacity;
};

/* NULL for a host of no job. */
static struct job_part *part_of(struct job_parts *parts, const struct session *session,
                                const struct port *host)
{
    const struct slurm_job *job = job_of(session, host->node);
    if (!job)
        return NULL;
    for (size_t i = parts->count; i--;)
        if (parts->at[i].job == job)
            return &parts->at[i];
    struct job_part *part = vec_add(parts);
    part->job = job;
    return part;
}

static int most_hosts_first(const void *left, const void *right)
{
    const struct job_part *a = left, *b = right;
    size_t of_a = a->senders.count + a->victims.count, of_b = b->senders.count + b->victims.count;
    return of_a != of_b ? (of_a > of_b ? -1 : 1) : (a->job > b->job) - (a->job < b->job);
}

/* A held-back sender feeds the root, a victim of its own job or of none, or its own job's host at
 * another root. */
static enum job_role role_of(const struct congestion_tree *tree, const struct job_part *part,
                             size_t jobless_victims)
{
    if (part->victims.count >= part->senders.count && part->senders.count < tree->senders.count)
        return JOB_VICTIM;
    bool is_full = tree->kind == CONGESTION_INCAST || tree->kind == CONGESTION_OVERSUBSCRIBED;
    size_t others_fed = part->victims.count + jobless_victims + part->other_roots;
    return is_full && part->senders.count > others_fed ? JOB_CAUSE : JOB_UNCLEAR;
}

static void count_other_roots(struct job_parts *parts, const struct session *session,
                              const struct congestion_tree *tree)
{
    vec_each (other, &monitor_congestion(session->monitor)->trees) {
        const struct port *host = other == tree ? NULL : other->root->peer;
        const struct slurm_job *job = host ? job_of(session, host->node) : NULL;
        for (size_t i = 0; job && i < parts->count; i++)
            parts->at[i].other_roots += parts->at[i].job == job;
    }
}

static struct job_parts jobs_in(const struct session *session, const struct congestion_tree *tree)
{
    struct job_parts parts = {0};
    struct job_part *part;
    vec_each (host, &tree->senders)
        if ((part = part_of(&parts, session, *host)))
            *vec_add(&part->senders) = *host;
    size_t jobless_victims = 0;
    vec_each (host, &tree->victims) {
        if ((part = part_of(&parts, session, *host)))
            *vec_add(&part->victims) = *host;
        jobless_victims += !part;
    }
    count_other_roots(&parts, session, tree);
    vec_each (each, &parts)
        each->role = role_of(tree, each, jobless_victims);
    if (parts.count)
        qsort(parts.at, parts.count, sizeof *parts.at, most_hosts_first);
    return parts;
}

static void job_parts_free(struct job_parts *parts)
{
    vec_each (part, parts) {
        vec_free(&part->senders);
        vec_free(&part->victims);
    }
    vec_free(parts);
}

/* ---- Text ---- */

/* A name may have blanks, so a list is wrapped only after commas. `A command` is never wrapped,
 * since it is there to be copied. */
static int unbroken_length(const char *text, bool is_list)
{
    int length = 0;
    for (bool quoted = false; text[length]; length++) {
        if (text[length] == ' ' && !quoted && (!is_list || (length && text[length - 1] == ',')))
            break;
        quoted ^= !is_list && text[length] == '`';
    }
    return length;
}

static void print_wrapped(FILE *out, int indent, const char *text, bool is_list)
{
    int column = indent;
    while (*text) {
        int length = unbroken_length(text, is_list);
        if (column > indent && column + 1 + length >= LINE_WIDTH)
            column = fprintf(out, "\n%*s", indent, "") - 1;
        column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
        text += length + strspn(text + length, " ");
    }
    fputc('\n', out);
}

PRINTF_LIKE(3) static void print_row(FILE *out, const char *heading, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    fprintf(out, "  %-*s", HEADING_WIDTH - 2, heading);
    print_wrapped(out, HEADING_WIDTH, text, false);
    free(text);
}

static struct label host_name(const struct answer *answer, const struct port *port)
{
    (void)answer;
    return node_label(port->node);
}

static struct label link_name(const struct answer *answer, const struct port *port)
{
    (void)answer;
    return label_printf("%s to %s", port_name(port).text,
                        port->peer ? node_label(port->peer->node).text : "nothing");
}

static struct label stall_of(const struct answer *answer, const struct port *port)
{
    struct traffic traffic = monitor_traffic(answer->call->session->monitor, port);
    if (!figure_has_value(traffic.wait))
        return label_printf("%s (its wait counter is %s)", port_name(port).text,
                            figure_kind_name(traffic.wait.kind));
    if (traffic.load.value >= FULL_LOAD && !(traffic.stall.value >= 0.005))
        return label_printf("%s (full)", port_name(port).text);
    return label_printf("%s (%s %s)", port_name(port).text,
                        figure_has_value(traffic.stall) ? "stalled" : "waits",
                        traffic_stall_text(&traffic).text);
}

/* "a, b, c and 12 more", with the target's own first; to be freed. */
static char *folded(const struct answer *answer, const struct port_list *ports, size_t most,
                    struct label (*name)(const struct answer *, const struct port *))
{
    char *text = xstrdup("");
    size_t shown = 0;
    for (int own = 1; own >= 0; own--) {
        vec_each (port, ports) {
            if (shown == most || is_wanted(answer, *port) != own)
                continue;
            char *longer = xasprintf("%s%s%s", text, shown++ ? ", " : "", name(answer, *port).text);
            free(text);
            text = longer;
        }
    }
    if (shown == ports->count)
        return text;
    char *whole = xasprintf("%s and %zu more", text, ports->count - shown);
    free(text);
    return whole;
}

static void print_list(const struct answer *answer, const char *heading, const char *prefix,
                       const struct port_list *ports, size_t most,
                       struct label (*name)(const struct answer *, const struct port *))
{
    if (!ports->count)
        return;
    char *names = folded(answer, ports, most, name), *text = xasprintf("%s%s", prefix, names);
    fprintf(answer->call->out, "  %-*s", HEADING_WIDTH - 2, heading);
    print_wrapped(answer->call->out, HEADING_WIDTH, text, true);
    free(text);
    free(names);
}

static void print_root(const struct answer *answer, const struct congestion_tree *tree)
{
    struct traffic traffic = monitor_traffic(answer->call->session->monitor, tree->root);
    struct label load = {""}, vls = {""};
    if (figure_has_value(traffic.load))
        load = label_printf(" sends %s, %.0f%% of its link", figure_text(traffic.transmit).text,
                            100 * traffic.load.value);
    if (tree->vls)
        vls = label_printf("%s congested on VL%s", *load.text ? ";" : " is",
                           text_bit_ranges(tree->vls).text);
    bool waits = figure_shows_waiting(traffic.wait) && !(traffic.stall.value < 0.005);
    print_row(answer->call->out, "root", "%s%s%s",
              waits ? stall_of(answer, tree->root).text : port_name(tree->root).text, load.text,
              vls.text);
    print_list(answer, "or", "just as full: ", &tree->rivals, BRANCHES_SHOWN, link_name);
}

/* "oss01's link", or "leaf1/P9". */
static struct label place_of(const struct congestion_tree *tree)
{
    const struct port *root = tree->root;
    const struct port *host = root->node->type == NODE_SWITCH ? root->peer : root;
    if (host && host->node->type != NODE_SWITCH)
        return label_printf("%s's link", node_label(host->node).text);
    return port_name(root);
}

static void print_job(const struct answer *answer, const struct congestion_tree *tree,
                      const struct job_part *part, const char *heading)
{
    static const char *const roles[] = {"", ", and is a likely cause", ", likely as a victim"};
    char *senders = folded(answer, &part->senders, NAMES_SHOWN / 2, host_name);
    char *victims = folded(answer, &part->victims, NAMES_SHOWN / 2, host_name);
    const char *verb = !*senders    ? "may be a victim of"
                       : tree->sure ? "is held back at"
                                    : "may be held back at";
    print_row(answer->call->out, heading, "job %s %s %s%s (user %s%s%s%s%s)", part->job->id, verb,
              place_of(tree).text, *senders ? roles[part->role] : "", part->job->user,
              *senders ? "; sending: " : "", senders, *victims ? "; receiving: " : "", victims);
    free(senders);
    free(victims);
}

static void print_jobs(const struct answer *answer, const struct congestion_tree *tree)
{
    struct job_parts parts = jobs_in(answer->call->session, tree);
    size_t shown = 0;
    vec_each (part, &parts)
        if (shown < JOBS_SHOWN || (answer->wanted && (any_is_wanted(answer, &part->senders) ||
                                                      any_is_wanted(answer, &part->victims))))
            print_job(answer, tree, part, shown++ ? "" : "jobs");
    if (shown < parts.count)
        print_row(answer->call->out, "", "and %s",
                  text_count(parts.count - shown, "other job").text);
    job_parts_free(&parts);
}

static void print_tree(const struct answer *answer, const struct congestion_tree *tree)
{
    FILE *out = answer->call->out;
    fprintf(out, "\n%c%s\n", toupper((unsigned char)*tree->headline.text), tree->headline.text + 1);
    print_root(answer, tree);
    print_list(answer, "branches", "", &tree->branches, BRANCHES_SHOWN, stall_of);
    print_list(answer, "held back", "", &tree->senders, NAMES_SHOWN, host_name);
    if (!isnan(tree->lost))
        print_row(out, "lost", "%s of their links' time%s; a remedy may win back far less",
                  text_rate(tree->lost).text, tree->shares_senders ? ", as this tree's part" : "");
    print_list(answer, "victims", "may be ", &tree->victims, NAMES_SHOWN, host_name);
    print_jobs(answer, tree);
    print_row(out, "advice", "%s", tree->advice);
}

static void print_unexplained(const struct answer *answer)
{
    struct port_list ports = wanted_unexplained(answer);
    if (ports.count) {
        fputs("\nWaiting that no root explains\n", answer->call->out);
        print_list(answer, "ports", "", &ports, NAMES_SHOWN, stall_of);
        print_row(answer->call->out, "may be", "%s",
                  "bursts shorter than a sample, a rate limit, or a credit loop");
    }
    vec_free(&ports);
}

static void print_text(const struct answer *answer)
{
    const struct congestion *congestion = answer->congestion;
    FILE *out = answer->call->out;
    size_t count = 0, shown = 0;
    vec_each (tree, &congestion->trees)
        count += concerns(answer, tree);
    fprintf(out, "%c%s", toupper((unsigned char)*congestion->summary.text),
            congestion->summary.text + 1);
    if (answer->wanted && congestion->trees.count)
        fprintf(out, "; %s is in %s", text_sanitized(answer->call->argv[0]).text,
                count ? label_printf("%zu", count).text : "none");
    fputs(".\n", out);
    if (*congestion->caveat)
        print_wrapped(out, 0, congestion->caveat, false);

    vec_each (tree, &congestion->trees)
        if (concerns(answer, tree) && shown++ < TREES_SHOWN)
            print_tree(answer, tree);
    if (count > TREES_SHOWN)
        fprintf(out, "\nAnd %s: give a TARGET, or --json for all.\n",
                text_count(count - TREES_SHOWN, "lesser tree").text);
    print_unexplained(answer);
}

/* ---- JSON ---- */

static json_t *json_names(const struct port_list *hosts)
{
    json_t *names = json_array();
    vec_each (host, hosts)
        json_array_append_new(names, json_string((*host)->node->name));
    return names;
}

static json_t *json_outlet(const struct answer *answer, const struct port *port)
{
    struct traffic traffic = monitor_traffic(answer->call->session->monitor, port);
    json_t *object = json_port(port);
    json_object_update_new(object, json_pack("{ss? so so so}", "peer",
                                             port->peer ? port->peer->node->name : NULL, "load",
                                             json_number_or_null(traffic.load.value), "stall",
                                             json_number_or_null(traffic.stall.value), "wait",
                                             json_number_or_null(traffic.wait.value)));
    return object;
}

static json_t *json_outlets(const struct answer *answer, const struct port_list *ports)
{
    json_t *list = json_array();
    vec_each (port, ports)
        json_array_append_new(list, json_outlet(answer, *port));
    return list;
}

static json_t *json_jobs(const struct session *session, const struct congestion_tree *tree)
{
    static const char *const roles[] = {NULL, "cause", "victim"};
    struct job_parts parts = jobs_in(session, tree);
    json_t *list = json_array();
    vec_each (part, &parts)
        json_array_append_new(
            list, json_pack("{ss ss so so ss?}", "id", part->job->id, "user", part->job->user,
                            "senders", json_names(&part->senders), "victims",
                            json_names(&part->victims), "likely", roles[part->role]));
    job_parts_free(&parts);
    return list;
}

static json_t *json_tree(const struct answer *answer, const struct congestion_tree *tree)
{
    json_t *object = json_outlet(answer, tree->root), *vls = json_array();
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (tree->vls >> vl & 1)
            json_array_append_new(vls, json_integer(vl));
    json_object_update_new(
        object,
        json_pack("{ss sb so so so so so so so so ss ss ss?}", "kind",
                  congestion_kind_name(tree->kind), "sure", tree->sure, "vls", vls, "rivals",
                  json_outlets(answer, &tree->rivals), "branches",
                  json_outlets(answer, &tree->branches), "senders", json_names(&tree->senders),
                  "victims", json_names(&tree->victims), "spared", json_names(&tree->spared),
                  "lost_bps", json_number_or_null(tree->lost), "jobs",
                  json_jobs(answer->call->session, tree), "headline", tree->headline.text, "advice",
                  tree->advice, "command", *tree->command.text ? tree->command.text : NULL));
    return object;
}

static void print_json(const struct answer *answer)
{
    const struct congestion *congestion = answer->congestion;
    struct port_list unexplained = wanted_unexplained(answer);
    json_t *roots = json_array();
    vec_each (tree, &congestion->trees)
        if (concerns(answer, tree))
            json_array_append_new(roots, json_tree(answer, tree));
    call_print_json(answer->call,
                    json_pack("{sb ss ss? so so}", "verdict", congestion->has_verdict, "summary",
                              congestion->summary.text, "caveat",
                              *congestion->caveat ? congestion->caveat : NULL, "roots", roots,
                              "unexplained", json_outlets(answer, &unexplained)));
    vec_free(&unexplained);
}

/* ---- The command ---- */

/* A link is meant, whichever end of it is named. */
static bool choose_ports(struct answer *answer, const char *target)
{
    struct port_list ports = {0};
    if (!call_target(answer->call, target, &ports))
        return false;
    answer->port_count = answer->call->session->fabric->ports.count;
    answer->wanted = xcalloc(answer->port_count, sizeof *answer->wanted);
    vec_each (port, &ports) {
        answer->wanted[(*port)->index] = true;
        if ((*port)->peer)
            answer->wanted[(*port)->peer->index] = true;
    }
    vec_free(&ports);
    return true;
}

/* The console has been watching, so its answer is at hand. A script has often just changed
 * something, and gets one from new samples. */
static enum status answer_for(struct answer *answer)
{
    struct call *call = answer->call;
    struct monitor *monitor = call->session->monitor;
    if (call_flag(call, "sampled"))
        monitor_diagnose_sampled(monitor, &call->front->progress);
    else if (call->front->caller != CALLER_CONSOLE || !monitor_congestion(monitor)->has_verdict)
        monitor_diagnose(monitor, &call->front->progress);
    if (call->front->progress.cancelled)
        return call_end(call, STATUS_FAILED, "interrupted");
    if (monitor_congestion(monitor)->trees.count)
        session_try_jobs(call->session);

    /* Nothing waits from here on, since the next diagnosis frees this one. */
    answer->congestion = monitor_congestion(monitor);
    (call->json ? print_json : print_text)(answer);
    if (!answer->congestion->has_verdict)
        return call_end(call, STATUS_FAILED, "%s", answer->congestion->summary.text);
    call_judge_gaps(call, call->argc ? call->argv[0] : "all", &call->result);
    return STATUS_OK;
}

static enum status run_congestion(struct call *call)
{
    struct answer answer = {call};
    if (call->argc && !choose_ports(&answer, call->argv[0]))
        return STATUS_USAGE;
    enum status status = answer_for(&answer);
    free(answer.wanted);
    return status;
}

static const struct flag flags[] = {
    {"sampled", NULL, "go by the samples that this session has taken, and take no new ones"},
    {0},
};

const struct command congestion_commands[] = {
    {"congestion", "[TARGET]", "each congestion tree's root and victims, and what would help", 0, 1,
     COMMAND_FABRIC | COMMAND_WAITS | COMMAND_JSON, flags, run_congestion},
    {0},
};
