/* What `tune` is asked to do: its flags, its ports, and the VLs that its names stand for. */
#include "tune.h"

#include "qos/arbiter/solve.h"
#include "sm/mad/read.h"

#include <math.h>
#include <sys/param.h>

#define DEFAULT_SECONDS 2.0
#define SHORTEST_SECONDS 0.1
#define LONGEST_SECONDS 3600.0

enum {
    DEFAULT_STEPS = 8
};

static bool read_flags(struct loop *loop)
{
    struct call *call = loop->call;
    loop->seconds = DEFAULT_SECONDS;
    loop->most_steps = DEFAULT_STEPS;
    loop->command = call_flag(call, "run");
    if (loop->command && call_flag(call, "seconds"))
        return fail(&call->result,
                    "with --run a step lasts as long as the command: drop --seconds");
    return call_flag_double(call, "seconds", SHORTEST_SECONDS, LONGEST_SECONDS, &loop->seconds) &&
           call_flag_uint(call, "steps", TUNER_MOST_TRIALS - 1, &loop->most_steps);
}

static bool find_ports(struct loop *loop)
{
    struct call *call = loop->call;
    struct port_list named = {0};
    bool found = call_target(call, call->argv[0], &named);
    vec_each (port, &named)
        if (port_carries_traffic(*port) && port_has_table(*port, TABLE_LOW))
            *vec_add(&loop->ports) = *port;
    vec_free(&named);
    if (!found || !loop->ports.count)
        return found && fail(&call->result, "none of these ports is up and has arbitration tables");

    read_ports(call->session, &loop->ports, READ_OVERVIEW | READ_PORT_INFO, PRIORITY_OPERATOR,
               &call->front->progress);
    loop->start = xcalloc(loop->ports.count, sizeof *loop->start);
    for (size_t i = 0; i < loop->ports.count; i++)
        if (!port_arbitration(loop->ports.at[i], STAGE_LIVE, &loop->start[i]))
            return fail(&call->result, "cannot read %s", port_name(loop->ports.at[i]).text);
    loop->port = loop->ports.at[0];
    return true;
}

static bool find_vl(const struct loop *loop, const struct classes *classes, const char *name,
                    unsigned *vl)
{
    struct error *error = &loop->call->result;
    if (!vl_of_name(classes, loop->port, name, vl, error))
        return false;
    vec_each (port, &loop->ports) {
        unsigned here;
        if (!vl_of_name(classes, *port, name, &here, error))
            return false;
        if (here != *vl)
            return fail(error, "%s is on VL%u at %s, but on VL%u at %s: tune them apart", name, *vl,
                        port_name(loop->port).text, here, port_name(*port).text);
        if (here >= (*port)->vls)
            return fail(error, "%s runs only VL%s, so VL%u can have no share",
                        port_name(*port).text, text_bit_ranges((1U << (*port)->vls) - 1).text,
                        here);
    }
    return true;
}

/* Writes the word for `solve`, with a VL in place of a class. */
static bool read_share(struct loop *loop, const struct classes *classes, const char *word,
                       FILE *words)
{
    struct error *error = &loop->call->result;
    const char *share = strchr(word, '=');
    if (!share || strpbrk(share, " ,"))
        return fail(error, "'%s' is not VL=SHARE: write shares as 1=30 2=70, or lustre=30", word);
    struct label name = label_printf("%.*s", (int)(share - word), word);
    unsigned vl;
    if (!find_vl(loop, classes, name.text, &vl))
        return false;
    if (*loop->names[vl].text)
        return fail(error, "%s and %s are one VL, so no weight can part them", loop->names[vl].text,
                    name.text);
    const struct traffic_class *class = classes_find(classes, name.text);
    loop->names[vl] = class ? class->name : label_printf("VL%u", vl);
    fprintf(words, "%u%s ", vl, share);
    return true;
}

static bool read_shares(struct loop *loop)
{
    struct call *call = loop->call;
    struct classes classes = {0};
    struct wanted_shares wanted;
    char *text = NULL;
    size_t length;
    bool ok = true;
    FILE *words = open_memstream(&text, &length);
    classes_list(workspace_applied(call->session->workspace), &classes);
    for (int i = 1; ok && i < call->argc; i++)
        ok = read_share(loop, &classes, call->argv[i], words);
    fclose(words);
    ok = ok && solve_parse(text, &wanted, &call->result);
    free(text);
    vec_free(&classes);
    if (!ok)
        return false;
    if (__builtin_popcount(solve_wanted_vls(&wanted)) < MAX(call->argc - 1, 2))
        return fail(&call->result, "tune divides a link: give two or more VLs a share above 0");
    memcpy(loop->tuner.wanted, wanted.share, sizeof wanted.share);
    return true;
}

static bool find_room(struct loop *loop)
{
    for (size_t i = 0; i < loop->ports.count; i++) {
        const struct port *port = loop->ports.at[i];
        if (!tuner_add_port(&loop->tuner, &loop->start[i], port_table_cap(port, TABLE_LOW)))
            return fail(&loop->call->result, "%s: each VL needs a low entry, and there are only %u",
                        port_name(port).text, loop->tuner.entries);
    }
    return true;
}

/* Of the fullest links, the one that carries most of the tuned VLs. */
static void choose_port(struct loop *loop)
{
    struct monitor *monitor = loop->call->session->monitor;
    double best = 0;
    monitor_sample(monitor, &loop->ports);
    call_sleep(loop->call, FIRST_SECONDS);
    monitor_sample(monitor, &loop->ports);
    vec_each (port, &loop->ports) {
        struct traffic traffic = monitor_traffic(monitor, *port);
        int vls = __builtin_popcount(traffic_busy_vls(&traffic) & tuner_vls(&loop->tuner));
        double interest = fmin(traffic.load.value / FULL_LOAD, 1) * 100 + vls;
        if (figure_has_value(traffic.load) && interest > best) {
            best = interest;
            loop->port = *port;
        }
    }
}

bool tune_prepare(struct loop *loop)
{
    if (!read_flags(loop) || !find_ports(loop) || !read_shares(loop))
        return false;
    session_go_live(loop->call->session);
    if (loop->ports.count > 1)
        choose_port(loop);
    loop->tuner.mtu = loop->port->mtu ? loop->port->mtu : loop->port->mtu_cap;
    loop->tuner.counts_payload = loop->command;
    return find_room(loop);
}
