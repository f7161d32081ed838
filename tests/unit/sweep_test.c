/* What a sweep leaves unasked, and that no figure is the worse for it. */
#include "sm/mad/wire.h"
#include "sm/monitor/tally.h"
#include "sm/sim/control.h"
#include "support/rig.h"

enum {
    HOSTS = 12,
    ALL_PORTS = 0xff,
};

/* One switch, with a little traffic from h1 to h2. Only the switch's ports are read. */
struct bench {
    struct session *session;
    struct port_list ports;
    struct tallies tallies;
    unsigned gets[256]; /* in the last sweep, by attribute */
};

static void count_request(void *context, const struct sim_event *event)
{
    struct bench *bench = context;
    if (event->class == IB_PERFORMANCE_CLASS)
        bench->gets[event->attribute & 0xff]++;
}

static struct bench *bench_open(const char *device)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    for (int i = 1; i <= HOSTS; i++)
        fprintf(out, "Hca 1 \"h%d\"\n[1] \"sw\"[%d]\n\n", i, i);
    fprintf(out, "Switch %d \"sw\"\n", HOSTS);
    for (int i = 1; i <= HOSTS; i++)
        fprintf(out, "[%d] \"h%d\"[1]\n", i, i);
    fprintf(out, "\n#sim device sw %s\n#sim flow light h1 h2 sl=0 gbps=1\n", device);
    fclose(out);

    struct bench *bench = xcalloc(1, sizeof *bench);
    bench->session = rig_open((struct session_options){
        .topology = rig_file(rig_folder(), "star.net", text), .stepped_clock = true});
    for (int i = 1; i <= HOSTS; i++)
        *vec_add(&bench->ports) = rig_port(bench->session, label_printf("sw/P%d", i).text);
    sim_set_hook(bench->session->sim, count_request, bench);
    free(text);
    return bench;
}

static void bench_close(struct bench *bench)
{
    tallies_free(&bench->tallies);
    session_close(bench->session);
    vec_free(&bench->ports);
    free(bench);
}

static void sweep(struct bench *bench, int times)
{
    for (int i = 0; i < times; i++) {
        session_sleep(bench->session, 1);
        memset(bench->gets, 0, sizeof bench->gets);
        assert_int_equal(tallies_read(&bench->tallies, bench->session->monitor, &bench->ports), 0);
    }
}

static struct sim_port *sim_port(const struct bench *bench, int number)
{
    return sim_port_named(bench->session->sim, label_printf("sw/P%d", number).text);
}

static void add_errors(struct bench *bench, int number, int field, unsigned count)
{
    sim_add_errors(bench->session->sim, sim_port(bench, number), field, count);
}

static const struct reading *reading_of(const struct bench *bench, int number)
{
    return &bench->tallies.current.at[number - 1]->reading;
}

static void extended_counters_with_errors_are_asked_alone(void **state)
{
    struct bench *bench = bench_open("counters=sl64");
    (void)state;
    sweep(bench, 2);
    add_errors(bench, 7, IB_PC_ERR_SYM_F, 5);
    sweep(bench, 1);
    assert_int_equal(bench->gets[IB_GSI_PORT_COUNTERS], 0);
    assert_int_equal(bench->gets[IB_GSI_PORT_COUNTERS_EXT], HOSTS);
    assert_int_equal(reading_of(bench, 7)->counter[COUNTER_SYMBOL_ERRORS], 5);
    bench_close(bench);
}

static void a_sum_that_stands_still_spares_the_ports(void **state)
{
    struct bench *bench = bench_open("counters=totals");
    (void)state;
    sweep(bench, 3);
    /* The sum, and one port as a check on it. */
    assert_int_equal(bench->gets[IB_GSI_PORT_COUNTERS], 2);
    assert_int_equal(bench->gets[IB_GSI_PORT_COUNTERS_EXT], HOSTS);

    add_errors(bench, 7, IB_PC_ERR_SYM_F, 5);
    sweep(bench, 1);
    assert_int_equal(bench->gets[IB_GSI_PORT_COUNTERS], 1 + HOSTS);
    assert_int_equal(reading_of(bench, 7)->counter[COUNTER_SYMBOL_ERRORS], 5);
    sweep(bench, 1);
    assert_int_equal(bench->gets[IB_GSI_PORT_COUNTERS], 3);
    bench_close(bench);
}

static void a_stuck_sum_spares_nothing(void **state)
{
    struct bench *bench = bench_open("counters=totals");
    (void)state;
    add_errors(bench, 1, IB_PC_LINK_DOWNED_F, 200);
    add_errors(bench, 2, IB_PC_LINK_DOWNED_F, 200);
    sweep(bench, 3);
    add_errors(bench, 9, IB_PC_LINK_DOWNED_F, 1);
    sweep(bench, 1);
    assert_int_equal(reading_of(bench, 9)->counter[COUNTER_LINK_DOWNS], 1);
    bench_close(bench);
}

static void a_reset_hides_no_error_that_takes_its_place(void **state)
{
    struct bench *bench = bench_open("counters=totals");
    (void)state;
    add_errors(bench, HOSTS, IB_PC_ERR_RCV_F, 1);
    sweep(bench, 3);
    sim_reset_counters(bench->session->sim, sim_port(bench, HOSTS));
    add_errors(bench, 9, IB_PC_ERR_RCV_F, 1);
    sweep(bench, 1);
    assert_int_equal(reading_of(bench, HOSTS)->counter[COUNTER_RECEIVE_ERRORS], 0);
    assert_int_equal(reading_of(bench, 9)->counter[COUNTER_RECEIVE_ERRORS], 1);
    bench_close(bench);
}

static void nor_does_the_reset_of_a_port_that_is_not_swept(void **state)
{
    struct bench *bench = bench_open("counters=totals");
    (void)state;
    bench->ports.count--;
    add_errors(bench, HOSTS, IB_PC_LINK_DOWNED_F, 1);
    sweep(bench, 3);
    sim_reset_counters(bench->session->sim, sim_port(bench, HOSTS));
    add_errors(bench, 9, IB_PC_LINK_DOWNED_F, 1);
    sweep(bench, 1);
    assert_int_equal(reading_of(bench, 9)->counter[COUNTER_LINK_DOWNS], 1);
    bench_close(bench);
}

static void disturb(struct bench *bench, unsigned seed)
{
    static const int fields[] = {IB_PC_ERR_SYM_F, IB_PC_LINK_DOWNED_F, IB_PC_XMT_DISCARDS_F,
                                 IB_PC_ERR_LOCALINTEG_F, IB_PC_VL15_DROPPED_F};
    int what = rand_r(&seed) % 24, port = 1 + rand_r(&seed) % HOSTS;
    if (what < 5)
        add_errors(bench, port, fields[what], rand_r(&seed) % 8 ? 1 : 200);
    else if (what < 8)
        sim_reset_counters(bench->session->sim, sim_port(bench, port));
    else if (what == 8)
        for (port = 1; port <= HOSTS; port++)
            sim_reset_counters(bench->session->sim, sim_port(bench, port));
    else if (what < 12)
        rig_ok(bench->session, "drain h2 %s", what == 9 ? "0.5" : "full");
}

/* A thread holds one session's lock at a time. */
static void disturb_and_sweep(struct bench *bench, unsigned first, unsigned second)
{
    lock_take(&bench->session->lock);
    disturb(bench, first);
    disturb(bench, second);
    sweep(bench, 1);
    lock_release(&bench->session->lock);
}

static void figures_equal_those_of_a_switch_without_a_sum(void **state)
{
    struct bench *spared = bench_open("counters=totals");
    lock_release(&spared->session->lock);
    struct bench *plain = bench_open("counters=totals no-all-ports");
    lock_release(&plain->session->lock);
    unsigned seed = 15, saved = 0, waits = 0;
    (void)state;
    for (int step = 0; step < 1500; step++) {
        unsigned first = rand_r(&seed), second = rand_r(&seed);
        disturb_and_sweep(spared, first, second);
        disturb_and_sweep(plain, first, second);
        for (int port = 1; port <= HOSTS; port++) {
            const struct reading *got = reading_of(spared, port), *want = reading_of(plain, port);
            assert_memory_equal(got->counter, want->counter, sizeof got->counter);
            assert_int_equal(got->stuck, want->stuck);
        }
        saved += spared->gets[IB_GSI_PORT_COUNTERS] < plain->gets[IB_GSI_PORT_COUNTERS];
        waits += reading_of(plain, 2)->counter[COUNTER_WAIT] > 0;
    }
    assert_in_range(saved, 100, 1400);
    assert_in_range(waits, 100, 1400);
    lock_take(&spared->session->lock);
    bench_close(spared);
    lock_take(&plain->session->lock);
    bench_close(plain);
}

static enum lie {
    LIE_ZEROS,
    LIE_ONE_PORT,
    LIE_REFUSAL,
    LIE_NO_ERRORS,
} lie;

static enum receipt receive_false_sum(struct transport *transport, struct mad_packet *packet,
                                      int timeout)
{
    enum receipt receipt = rig_transport_ops->receive(transport, packet, timeout);
    uint8_t *data = packet->bytes + IB_PC_DATA_OFFS;
    if (receipt != RECEIPT_PACKET ||
        wire_field(packet->bytes, IB_MAD_MGMTCLASS_F) != IB_PERFORMANCE_CLASS ||
        wire_field(data, IB_PC_PORT_SELECT_F) != ALL_PORTS)
        return receipt;
    mad_set_field(data, 0, IB_PC_ERR_SYM_F, 0);
    if (lie == LIE_ZEROS)
        memset(data + 4, 0, IB_PC_DATA_SZ - 4);
    if (lie == LIE_ONE_PORT) /* port 1, which only receives */
        mad_set_field(data, 0, IB_PC_XMT_PKTS_F, 0);
    if (lie == LIE_REFUSAL)
        mad_set_field(packet->bytes, 0, IB_MAD_STATUS_F, IB_MAD_STS_INV_ATTR_VALUE);
    return receipt;
}

static void a_false_sum_hides_no_errors(void **state)
{
    (void)state;
    for (lie = 0; lie <= LIE_NO_ERRORS; lie++) {
        struct bench *bench = bench_open("counters=totals");
        rig_intercept(bench->session, (struct transport_ops){.receive = receive_false_sum});
        sweep(bench, 3);
        add_errors(bench, 9, IB_PC_ERR_SYM_F, 3);
        /* A sum that is right in all else is found out when the check comes round to that port. */
        sweep(bench, lie == LIE_NO_ERRORS ? HOSTS : 1);
        assert_int_equal(reading_of(bench, 9)->counter[COUNTER_SYMBOL_ERRORS], 3);
        sweep(bench, 2);
        assert_int_equal(bench->gets[IB_GSI_PORT_COUNTERS], HOSTS + (lie != LIE_REFUSAL));
        bench_close(bench);
    }
}

static void causes_are_read_when_discards_have_moved(void **state)
{
    struct bench *bench = bench_open("counters=sl64");
    (void)state;
    sweep(bench, 1);
    assert_int_equal(bench->gets[IB_GSI_PORT_XMIT_DISCARD_DETAILS], 0);
    add_errors(bench, 4, IB_PC_XMT_SW_HOL_DISC_F, 7);
    add_errors(bench, 4, IB_PC_XMT_NEIGH_MTU_DISC_F, 2);
    for (int asked = 1; asked >= 0; asked--) {
        sweep(bench, 1);
        assert_int_equal(bench->gets[IB_GSI_PORT_XMIT_DISCARD_DETAILS], asked);
        assert_int_equal(reading_of(bench, 4)->causes.count[DISCARD_HOQ_LIFETIME], 7);
    }
    const char *text = rig_ok(bench->session, "counters sw/P4 --json").output;
    assert_contains(text, "\"transmit_discards_inactive\":0,\"transmit_discards_neighbor_mtu\":2,"
                          "\"transmit_discards_switch_lifetime\":0,"
                          "\"transmit_discards_hoq_lifetime\":7,");
    bench_close(bench);
}

static void a_device_without_causes_is_asked_once_and_shows_none(void **state)
{
    static const char *const kinds[] = {"counters=totals", "counters=echo", "counters=mute"};
    (void)state;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct bench *bench = bench_open(kinds[i]);
        for (int round = 0; round < 2; round++) {
            add_errors(bench, 4, IB_PC_XMT_DISCARDS_F, 7);
            sweep(bench, 1);
            assert_int_equal(bench->gets[IB_GSI_PORT_XMIT_DISCARD_DETAILS] > 0, round == 0);
            assert_false(reading_of(bench, 4)->causes.known);
        }
        bench_close(bench);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extended_counters_with_errors_are_asked_alone),
        cmocka_unit_test(a_sum_that_stands_still_spares_the_ports),
        cmocka_unit_test(a_stuck_sum_spares_nothing),
        cmocka_unit_test(a_reset_hides_no_error_that_takes_its_place),
        cmocka_unit_test(nor_does_the_reset_of_a_port_that_is_not_swept),
        cmocka_unit_test(figures_equal_those_of_a_switch_without_a_sum),
        cmocka_unit_test(a_false_sum_hides_no_errors),
        cmocka_unit_test(causes_are_read_when_discards_have_moved),
        cmocka_unit_test(a_device_without_causes_is_asked_once_and_shows_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
