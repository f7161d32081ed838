/* Whatever the order of edits, pushes, undos and saves, the ports and the files end up agreeing,
 * and undoing everything brings both back. */
#include "qos/rng.h"
#include "sm/master.h"
#include "sm/sim_control.h"
#include "support/rig.h"

enum {
    SEEDS = 60,
    STEPS = 14,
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
    if (digest_ports(session) != ports || mpi_sl(master_config(session->master)) != sl ||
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

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ports_and_files_agree_after_any_sequence)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
