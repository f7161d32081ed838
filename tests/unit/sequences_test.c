/* Whatever the order of edits, pushes, undos and saves, the ports and the files end up agreeing,
 * and undoing everything brings both back. */
#include "qos/base/rng.h"
#include "sm/mad/wire.h"
#include "sm/master.h"
#include "sm/sim/control.h"
#include "support/sequence.h"
#include "support/subnet_rig.h"

#include <math.h>

enum {
    SEEDS = 60,
    STEPS = 14,
    MASTER_SEEDS = 50,
};

#define PICK(rng, list) (list)[rng_below(rng, COUNT_OF(list))]

static struct label random_table(struct rng *rng)
{
    unsigned packets = rng_below(rng, 6);
    return label_printf("0:64,1:%u,2:%u,3:64", 64 * (1 + packets / 2), 64 * (1 + packets % 2));
}

static struct label random_command(struct rng *rng)
{
    static const char *const targets[] = {"all", "ca", "swe", "leaf1", "leaf1/P9", "gpu01"};
    static const char *const keys[] = {"qos_vlarb_low", "qos_ca_vlarb_low", "qos_swe_vlarb_low"};
    static const char *const plain[] = {"push", "push",   "push",       "undo",          "flip",
                                        "save", "revert", "revert all", "reload --force"};
    const char *target = PICK(rng, targets), *key = PICK(rng, keys);
    switch (rng_below(rng, 12)) {
    case 0:
    case 1:
        return label_printf("set %s low %s", target, random_table(rng).text);
    case 2:
        return label_printf("set %s sl2vl 0,1,2,%u", target, 1 + rng_below(rng, 3));
    case 3:
        return label_printf("option %s %s", key, random_table(rng).text);
    case 4:
        return label_printf("option %s --unset", key);
    case 5:
        return label_printf("policy set level mpi sl: %u", 1 + rng_below(rng, 3));
    default:
        return label_printf("%s", PICK(rng, plain));
    }
}

static uint64_t digest_ports(const struct session *session)
{
    uint64_t digest = 0;
    fabric_each_port (port, session->fabric) {
        struct sim_port_state held = sim_peek(session->sim, sim_port_of(session->sim, port));
        struct table_text low = vlarb_format(&held.arbitration.low);
        digest = 31 * digest + hash_bytes(low.text, strlen(low.text));
    }
    return digest;
}

static int mpi_sl(const struct config *config)
{
    return policy_level(&config->policy, "mpi")->sl;
}

static void expect(struct session *session, const char *command, const struct error *steps)
{
    struct rig_answer answer = rig_run(session, "%s", command);
    if (answer.status)
        fail_msg("%s\n%s: %s\n%s", steps->text, command, answer.result.text, answer.output);
}

static void run_sequence(uint64_t seed)
{
    struct rng rng = {seed};
    struct session *session = rig_open_demo("default");
    uint64_t ports = digest_ports(session);
    int sl = mpi_sl(session->config);
    struct error steps = {""};
    for (unsigned step = 0; step < STEPS; step++) {
        struct label command = random_command(&rng);
        error_set(&steps, "%s%s; ", steps.text, command.text);
        /* A draft that is saved and then dropped is meant to stay in the files. */
        if (!strcmp(command.text, "save"))
            expect(session, "push --force", &steps);
        rig_run(session, "%s", command.text);
    }
    expect(session, "push --force", &steps);
    expect(session, "save", &steps);
    expect(session, "diff", &steps);

    error_set(&steps, "%spush; save; undo everything; ", steps.text);
    while (!rig_run(session, "undo").status) {
        if (rng_below(&rng, 2))
            continue;
        expect(session, "save", &steps);
        expect(session, "diff", &steps);
    }
    expect(session, "save", &steps);
    expect(session, "diff", &steps);
    if (digest_ports(session) != ports || mpi_sl(workspace_applied(session->workspace)) != sl ||
        mpi_sl(session->config) != sl)
        fail_msg("%s\nnot all is as it was", steps.text);
    session_close(session);
}

static void ports_and_files_agree_after_any_sequence(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        run_sequence(seed);
}

/* ---- As master, with other people and events ---- */

static struct subnet_rig rig;

static void open_world(struct world *world)
{
    struct error error;
    (void)world;
    rig.sim = sim_open_topology("tests/fabrics/two-switch.net", &error);
    assume(rig.sim);
    subnet_rig_start(&rig);
}

static void close_world(struct world *world)
{
    subnet_rig_close(&rig);
    world->folder = rig.folder = rig_folder();
}

static struct sequence_reply run(struct world *world, const char *line)
{
    (void)world;
    struct rig_answer answer = rig_run(rig.session, "%s", line);
    return (struct sequence_reply){answer.status == STATUS_OK, answer.output, answer.result};
}

static void read_port(struct world *world, const struct sequence_port *port,
                      struct sequence_tables *tables)
{
    (void)world;
    struct sim_port *real =
        subnet_rig_port(&rig, label_printf("%s/P%u", port->node, port->number).text);
    tables->arbitration = sim_peek(rig.sim, real).arbitration;
    for (unsigned input = 0; input < port->inputs; input++)
        tables->rows[input] = sim_peek_sl2vl(rig.sim, real, input);
}

static int ask_sl(struct world *world, const uint8_t record[SEQUENCE_PATH_BYTES])
{
    (void)world;
    struct sa_question question = {UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, SEQUENCE_PATH_MASK,
                                   record, SEQUENCE_PATH_BYTES};
    struct sa_reply reply = subnet_rig_ask(&rig, "gpu01", question);
    return reply.status ? -1 : (int)wire_field(reply.records, IB_SA_PR_SL_F);
}

/* The host loses its power, and so its tables. */
static void flap(struct world *world, const char *host)
{
    (void)world;
    sim_set_power(rig.sim, subnet_rig_port(&rig, host), false);
    rig_sweep(rig.session);
    sim_set_power(rig.sim, subnet_rig_port(&rig, host), true);
    rig_sweep(rig.session);
}

static void restart(struct world *world)
{
    (void)world;
    subnet_rig_stop(&rig);
    subnet_rig_start(&rig);
}

static void hang_up(struct world *world)
{
    (void)world;
    struct error refusal;
    master_reload(rig.session->master, &refusal);
}

/* The clock is stepped. */
static void stop_time(struct world *world)
{
    (void)world;
}

static void pass_time(struct world *world)
{
    run(world, "sleep 1");
    subnet_rig_pause(&rig, INFINITY, "a moment");
}

static void any_sequence_as_master_does_what_a_user_expects(void **state)
{
    (void)state;
    rig.folder = rig_folder();
    struct world world = {.is_master = true,
                          .folder = rig.folder,
                          .open = open_world,
                          .close = close_world,
                          .run = run,
                          .read_port = read_port,
                          .ask_sl = ask_sl,
                          .flap = flap,
                          .restart_ibqos = restart,
                          .restart_sm = restart,
                          .hang_up_sm = hang_up,
                          .stop_time = stop_time,
                          .pass_time = pass_time};
    assert_int_equal(sequences_play(&world, MASTER_SEEDS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ports_and_files_agree_after_any_sequence),
        cmocka_unit_test(any_sequence_as_master_does_what_a_user_expects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
