#include "support/push_rig.h"

const char push_rig_ring[] =
    "Hca 1 \"h0\"\n[1] \"a\"[1]\n\n"
    "Switch 4 \"a\"\n[1] \"h0\"[1]\n[2] \"b\"[2]\n[3] \"c\"[3]\n[4] \"h3\"[1]\n\n"
    "Switch 4 \"b\"\n[1] \"h1\"[1]\n[2] \"a\"[2]\n[3] \"c\"[2]\n\n"
    "Switch 4 \"c\"\n[1] \"h2\"[1]\n[2] \"b\"[3]\n[3] \"a\"[3]\n[4] \"tail\"[1]\n\n"
    "Switch 2 \"tail\"\n[1] \"c\"[4]\n\n"
    "Hca 1 \"h1\"\n[1] \"b\"[1]\n\n"
    "Hca 1 \"h2\"\n[1] \"c\"[1]\n\n"
    "Hca 1 \"h3\"\n[1] \"a\"[4]\n";

static struct vlarb parse_table(const char *text)
{
    struct vlarb table;
    struct error error;
    assume(vlarb_parse(text, &table, &error));
    return table;
}

static void give_first_tables(struct push_rig *rig)
{
    struct vlarb low = parse_table(PUSH_RIG_LOW);
    struct sl2vl row;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        row.vl[sl] = sl % 4;
    fabric_each_port (port, rig->session->fabric) {
        if (!port_carries_traffic(port))
            continue;
        struct sim_port *real = sim_port_of(rig->sim, port);
        struct sl2vl fitted = sl2vl_fit(&row, port->vls);
        sim_poke_arbitration(
            rig->sim, real,
            &(struct arbitration){.low = vlarb_fit(&low, port->vls, port->low_cap)});
        sim_poke_sl2vl(rig->sim, real, SIM_EVERY_INPUT, &fitted);
    }
}

struct push_rig *push_rig_open(const char *topology, const struct sim_device *device)
{
    struct error error;
    struct push_rig *rig = xcalloc(1, sizeof *rig);
    rig->sim = sim_from_text(topology, "test", &error);
    if (!rig->sim)
        fail_msg("%s", error.text);
    if (device)
        sim_set_device(rig->sim, NULL, device);
    sim_bring_up(rig->sim);
    rig->options =
        (struct session_options){.sim = rig->sim, .stepped_clock = true, .state_dir = rig_folder()};
    rig->session = rig_open(rig->options);
    give_first_tables(rig);
    push_rig_restart(rig);
    return rig;
}

void push_rig_close(struct push_rig *rig)
{
    session_close(rig->session);
    sim_close(rig->sim);
    free(rig);
}

int push_rig_set_up(void **state)
{
    *state = push_rig_open(push_rig_ring, NULL);
    return 0;
}

int push_rig_tear_down(void **state)
{
    push_rig_close(*state);
    return 0;
}

void push_rig_restart(struct push_rig *rig)
{
    session_close(rig->session);
    rig->session = rig_open(rig->options);
}

struct table_text push_rig_low(struct push_rig *rig, const char *port)
{
    struct sim_port_state state = sim_peek(rig->sim, sim_port_named(rig->sim, port));
    return vlarb_format(&state.arbitration.low);
}

uint64_t push_rig_digest(struct push_rig *rig, const struct port *port)
{
    const struct sim_port *real = sim_port_of(rig->sim, port);
    struct arbitration tables = sim_peek(rig->sim, real).arbitration;
    uint64_t digest = hash_bytes(&tables, sizeof tables);
    for (unsigned input = 0; input < port_input_count(port); input++) {
        struct sl2vl row = sim_peek_sl2vl(rig->sim, real, input);
        digest = 31 * digest + hash_bytes(&row, sizeof row);
    }
    return digest;
}

void push_rig_poke_low(struct push_rig *rig, const char *port, const char *table)
{
    struct sim_port *real = sim_port_named(rig->sim, port);
    struct arbitration tables = sim_peek(rig->sim, real).arbitration;
    tables.low = parse_table(table);
    sim_poke_arbitration(rig->sim, real, &tables);
}

uint64_t push_rig_sets(struct push_rig *rig)
{
    return sim_counts(rig->sim).sets;
}

void push_rig_push_low(struct push_rig *rig, const char *target, const char *table)
{
    rig_ok(rig->session, "set %s low %s", target, table);
    assert_contains(rig_ok(rig->session, "push").result.text, "verified");
}

struct rig_answer push_rig_refused(struct push_rig *rig, const char *line, const char *part)
{
    struct rig_answer answer = rig_run(rig->session, "%s", line);
    assert_contains(answer.result.text, part);
    assert_int_not_equal(answer.status, STATUS_OK);
    return answer;
}
