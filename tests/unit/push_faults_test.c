/* Seeded pushes to a fabric that loses MADs, refuses Sets and loses links and nodes. */
#include "support/push_rig.h"

#include "qos/base/rng.h"
#include "qos/workspace/draft.h"

enum {
    FABRICS = 50,
    PUSHES_A_FABRIC = 24,
    MOST_PORTS = 32,
    M_KEY = 0x5ec2e7,
};

enum ending {
    ALL_NEW,
    NOT_BEGUN,
    ROLLED_BACK,
    OWING,
    ENDINGS,
};

struct trial {
    struct push_rig *rig;
    struct rng rng;
    struct progress progress;
    uint64_t old[MOST_PORTS], new[MOST_PORTS];

    /* What befalls the fabric at a certain Set. */
    enum {
        NOTHING,
        CUT_CABLE,
        SILENCE_NODE,
        CANCEL,
        MISHAPS
    } mishap;
    uint64_t sets_until_mishap;
    struct sim_port *victim;
};

static void befall(void *context, const struct sim_event *event)
{
    struct trial *trial = context;
    if (event->method != 2 || trial->sets_until_mishap--)
        return;
    if (trial->mishap == CUT_CABLE)
        sim_set_cable(trial->rig->sim, trial->victim, false);
    else if (trial->mishap == SILENCE_NODE)
        sim_set_silent(trial->rig->sim, trial->victim, true);
    else if (trial->mishap == CANCEL)
        trial->progress.cancelled = true;
}

static double perhaps(struct rng *rng, double most)
{
    return rng_below(rng, 4) ? 0 : most * rng_below(rng, 100) / 100;
}

static void break_fabric(struct trial *trial)
{
    static const char *const victims[] = {"h1/P1", "h2/P1", "b/P2", "c/P3", "tail/P1"};
    struct rng *rng = &trial->rng;
    struct sim_faults faults = {.seed = rng_next(rng)};
    double *chances[] = {&faults.drop_request, &faults.drop_reply, &faults.delay, &faults.duplicate,
                         &faults.reorder};
    for (size_t i = 0; i < COUNT_OF(chances); i++)
        *chances[i] = perhaps(rng, 0.25);
    faults.refuse_set = perhaps(rng, 0.2);
    faults.half_set = perhaps(rng, 0.2);
    faults.ignore_set = perhaps(rng, 0.2);
    sim_set_faults(trial->rig->sim, &faults);

    trial->mishap = rng_below(rng, 2) ? NOTHING : rng_below(rng, MISHAPS);
    trial->sets_until_mishap = rng_below(rng, 12);
    trial->victim = sim_port_named(trial->rig->sim, victims[rng_below(rng, COUNT_OF(victims))]);
    sim_set_hook(trial->rig->sim, befall, trial);
}

static void mend_fabric(struct trial *trial)
{
    struct error error;
    struct sim *sim = trial->rig->sim;
    sim_set_hook(sim, NULL, NULL);
    sim_set_faults(sim, NULL);
    sim_set_silent(sim, trial->victim, false);
    sim_set_cable(sim, trial->victim, true);
    sim_bring_up(sim);
    trial->progress.cancelled = false;
    assume(session_rediscover(trial->rig->session, &error));
}

static void stage_random_table(struct trial *trial, enum table_kind kind)
{
    struct rng *rng = &trial->rng;
    struct type_tables tables = {
        {.limit = rng_below(rng, 256), .low.count = 1 + rng_below(rng, VLARB_ENTRIES)}};
    for (unsigned i = 0; i < tables.arbitration.low.count; i++)
        tables.arbitration.low.entry[i] =
            (struct vlarb_entry){rng_below(rng, DATA_VLS), rng_below(rng, 256)};
    tables.arbitration.high = tables.arbitration.low;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        tables.row.vl[sl] = rng_below(rng, 16);
    struct edit edit = {kind, table_value_of(kind, table_get(&tables, kind))};
    edit.one_input = !rng_below(rng, 4);
    edit.override_routing = true;

    struct session *session = trial->rig->session;
    struct port_list ports = {0};
    fabric_each_port (port, session->fabric)
        if (port_carries_traffic(port) && rng_below(rng, 2))
            *vec_add(&ports) = port;
    struct staging staging;
    struct error error;
    draft_stage(session->workspace, &ports, &edit, &staging, &error);
    vec_free(&ports);
}

static void note_tables(struct trial *trial, uint64_t digests[MOST_PORTS])
{
    vec_each (port, &trial->rig->session->fabric->ports)
        digests[(*port)->index] = (*port)->known ? push_rig_digest(trial->rig, *port) : 0;
}

/* What is truly in a port is judged against its draft, and not against anything the push read. */
static void assert_holds(struct trial *trial, const struct port_change *change)
{
    const struct sim_port *real = sim_port_of(trial->rig->sim, change->port);
    struct arbitration tables = sim_peek(trial->rig->sim, real).arbitration;
    const struct port_tables *wanted = &change->after;
    if (wanted->low)
        assert_string_equal(vlarb_format(&tables.low).text, vlarb_format(wanted->low).text);
    if (wanted->high)
        assert_string_equal(vlarb_format(&tables.high).text, vlarb_format(wanted->high).text);
    if (wanted->limit != LIMIT_UNKNOWN)
        assert_int_equal(tables.limit, wanted->limit);
    for (unsigned input = 0; input < port_input_count(change->port); input++) {
        struct sl2vl row = sim_peek_sl2vl(trial->rig->sim, real, input);
        if (tables_row(wanted, input))
            assert_memory_equal(&row, tables_row(wanted, input), sizeof row);
    }
}

static enum ending judge(struct trial *trial, bool succeeded, const struct plan *wanted,
                         const struct push_report *report)
{
    bool may_differ[MOST_PORTS] = {0};
    vec_each (change, wanted) {
        may_differ[change->port->index] = succeeded;
        if (succeeded)
            assert_holds(trial, change);
    }
    vec_each (outcome, &report->ports) {
        /* A port that was asked for nothing but a limit, and did not keep it, is as it was. */
        if (succeeded && outcome->problem && outcome->result == RESULT_RESTORED)
            may_differ[outcome->port->index] = false;
        else
            assert_int_equal(outcome->result == RESULT_NEW, succeeded);
        may_differ[outcome->port->index] |= outcome->result == RESULT_OWED;
        assume(outcome->result != RESULT_OWED || outcome->problem);
    }
    note_tables(trial, trial->new);
    for (size_t i = 0; i < MOST_PORTS; i++)
        assume(may_differ[i] || trial->new[i] == trial->old[i]);

    if (!report->id)
        return NOT_BEGUN;
    const struct push_entry *entry = pusher_history(trial->rig->session->pusher, 0);
    assert_int_equal(entry->owed, report->counts[RESULT_OWED]);
    assert_int_equal(entry->state, succeeded     ? PUSH_LIVE
                                   : entry->owed ? PUSH_OWED
                                                 : PUSH_ROLLED_BACK);
    return succeeded ? ALL_NEW : entry->owed ? OWING : ROLLED_BACK;
}

static enum ending try_a_push(struct trial *trial)
{
    struct session *session = trial->rig->session;
    note_tables(trial, trial->old);
    for (unsigned kinds = 1 + rng_below(&trial->rng, 15), kind = 0; kind < TABLE_KINDS; kind++)
        if (kinds >> kind & 1)
            stage_random_table(trial, kind);
    struct plan wanted = {0};
    workspace_plan(session->workspace, &wanted);

    break_fabric(trial);
    struct push_request request = {.force = true, .progress = &trial->progress};
    struct push_report report = {0};
    bool succeeded = push_draft(session->pusher, &request, &report);
    mend_fabric(trial);
    /* Forcing lets a limit that is not kept pass, but it must be told of. */
    vec_each (outcome, &report.ports)
        vec_each (change, &wanted)
            if (change->port == outcome->port && outcome->problem &&
                strstr(outcome->problem, "VLHighLimit"))
                change->after.limit = LIMIT_UNKNOWN;
    enum ending ending = judge(trial, succeeded, &wanted, &report);
    push_report_free(&report);
    plan_free(&wanted);

    rig_ok(session, "revert");
    if (ending == OWING || (ending == ALL_NEW && rng_below(&trial->rng, 2))) {
        rig_ok(session, "undo");
        note_tables(trial, trial->new);
        assert_memory_equal(trial->new, trial->old, sizeof trial->old);
    }
    return ending;
}

static struct push_rig *random_fabric(struct rng *rng)
{
    static const uint8_t lanes[] = {1, 2, 4, 8, 15}, entries[] = {8, 16, 32, 33, 64};
    struct sim_device device = {lanes[rng_below(rng, 5)], entries[rng_below(rng, 5)],
                                entries[rng_below(rng, 5)], 4096};
    device.enhanced_port0 = rng_below(rng, 2);
    struct push_rig *rig = push_rig_open(push_rig_ring, &device);
    if (rng_below(rng, 2)) {
        sim_set_m_key(rig->sim, NULL, rig->options.m_key = M_KEY, rng_below(rng, 3));
        push_rig_restart(rig);
    }
    assume(rig->session->fabric->ports.count <= MOST_PORTS);
    return rig;
}

static void every_push_ends_all_new_all_old_or_with_its_debts_told(void **state)
{
    (void)state;
    unsigned endings[ENDINGS] = {0};
    for (uint64_t seed = 1; seed <= FABRICS; seed++) {
        struct trial trial = {.rng = {seed}};
        trial.rig = random_fabric(&trial.rng);
        for (int i = 0; i < PUSHES_A_FABRIC; i++)
            endings[try_a_push(&trial)]++;
        assert_int_equal(sim_m_key(trial.rig->sim, sim_port_named(trial.rig->sim, "h1")),
                         trial.rig->options.m_key);
        push_rig_close(trial.rig);
    }
    print_message("all new %u, not begun %u, rolled back %u, owing %u\n", endings[ALL_NEW],
                  endings[NOT_BEGUN], endings[ROLLED_BACK], endings[OWING]);
    for (int ending = 0; ending < ENDINGS; ending++)
        assert_true(endings[ending] >= 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_push_ends_all_new_all_old_or_with_its_debts_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
