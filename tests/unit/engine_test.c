/* The MAD engine, against a transport that answers each request with the request itself. */
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"
#include "support/testing.h"

enum {
    ITEMS = 40,
    STEPS = 3,
    ELSEWHERE = 9
};

struct echo {
    struct transport transport;
    VEC(struct {
        uint8_t bytes[MAD_BYTES];
        struct mad_address to;
    })
    pending;
    uint32_t last_tid[ITEMS * STEPS];
    size_t most_pending, sent;
    unsigned losses; /* each modifier is lost this many times */
    bool slow;       /* each try expires, and is answered once the next has been sent */
    unsigned busy;   /* each modifier finds the agent busy this many times */
    bool redirects;  /* to ELSEWHERE */
    unsigned seen[ITEMS * STEPS];
    bool gone;
};

static bool echo_send(struct transport *transport, const struct mad_packet *packet, int timeout_ms)
{
    struct echo *echo = (struct echo *)transport;
    (void)timeout_ms;
    memcpy(vec_add(&echo->pending)->bytes, packet->bytes, MAD_BYTES);
    echo->pending.at[echo->pending.count - 1].to = packet->address;
    if (echo->pending.count > echo->most_pending)
        echo->most_pending = echo->pending.count;
    echo->sent++;
    return !echo->gone;
}

static void redirect(uint8_t *mad)
{
    mad_set_field(mad, 0, IB_MAD_STATUS_F, IB_MAD_STS_REDIRECT);
    mad_set_field(mad, 0, IB_MAD_ATTRID_F, CLASS_PORT_INFO);
    mad_set_field(mad, IB_PC_DATA_OFFS, IB_CPI_REDIRECT_LID_F, ELSEWHERE);
    mad_set_field(mad, IB_PC_DATA_OFFS, IB_CPI_REDIRECT_QP_F, ELSEWHERE);
    mad_set_field(mad, IB_PC_DATA_OFFS, IB_CPI_REDIRECT_QKEY_F, ELSEWHERE);
}

/* The newest first, so answers come out of order. */
static enum receipt echo_receive(struct transport *transport, struct mad_packet *packet,
                                 int wait_ms)
{
    struct echo *echo = (struct echo *)transport;
    (void)wait_ms;
    if (!echo->pending.count)
        return RECEIPT_NOTHING;
    uint8_t *mad = memcpy(packet->bytes, echo->pending.at[--echo->pending.count].bytes, MAD_BYTES);
    struct mad_address to = echo->pending.at[echo->pending.count].to;
    unsigned modifier = wire_field(mad, IB_MAD_ATTRMOD_F), try = echo->seen[modifier]++;
    /* The kernel drops an answer unless a request with its TID is waiting. */
    bool awaited = echo->last_tid[modifier] == wire_tid(mad);
    echo->last_tid[modifier] = wire_tid(mad);
    if (try < echo->losses || (echo->slow && !awaited))
        return RECEIPT_EXPIRED;
    mad_set_field(mad, 0, IB_MAD_RESPONSE_F, 1);
    mad_set_field(mad, 0, IB_MAD_STATUS_F, try < echo->busy ? IB_MAD_STS_BUSY : 0);
    if (echo->redirects && (to.lid != ELSEWHERE || to.qp != ELSEWHERE || to.qkey != ELSEWHERE))
        redirect(mad);
    return RECEIPT_PACKET;
}

struct bench {
    struct echo echo;
    struct lock lock;
    struct engine *engine;
    uint8_t class, method;
    unsigned steps_done[ITEMS], outcomes[MAD_READ_ONLY + 1], mixed_up;
};

static bool next(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct bench *bench = context;
    *request = (struct mad_request){.address = {.lid = 1},
                                    .class = bench->class,
                                    .method = bench->method,
                                    .modifier = item * STEPS + step,
                                    .payload = {item * STEPS + step}};
    return step < STEPS;
}

static void done(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct bench *bench = context;
    bench->outcomes[reply->outcome]++;
    bench->mixed_up += step != bench->steps_done[item]++ ||
                       (reply->outcome == MAD_OK && reply->payload[0] != item * STEPS + step);
}

static void run(struct bench *bench, struct engine_settings settings)
{
    static const struct transport_ops ops = {.send = echo_send, .receive = echo_receive};
    struct error error;
    bench->echo.transport.ops = &ops;
    lock_init(&bench->lock);
    lock_take(&bench->lock);
    bench->engine = engine_start(&bench->echo.transport, &bench->lock, settings);
    engine_run(bench->engine,
               &(struct mad_batch){.items = ITEMS, .context = bench, .next = next, .done = done});
    if (settings.read_only)
        assert_false(engine_listen(bench->engine, (mad_handler *)abort, NULL, &error));
    assert_int_equal(engine_port_is_gone(bench->engine), bench->echo.gone);
    engine_stop(bench->engine);
    lock_release(&bench->lock);
    lock_destroy(&bench->lock);
    vec_free(&bench->echo.pending);
    assert_int_equal(bench->mixed_up, 0);
}

static void four_smps_are_in_flight_and_more_of_perfmgt(void **state)
{
    (void)state;
    struct bench smps = {.class = IB_SMI_CLASS, .method = IB_MAD_METHOD_GET};
    struct bench counters = {.class = IB_PERFORMANCE_CLASS, .method = IB_MAD_METHOD_GET};
    run(&smps, (struct engine_settings){0});
    run(&counters, (struct engine_settings){0});
    assert_int_equal(smps.outcomes[MAD_OK], ITEMS * STEPS);
    assert_int_equal(smps.echo.most_pending, 4);
    assert_int_equal(counters.echo.most_pending, ITEMS);
}

static void losses_are_retried(void **state)
{
    (void)state;
    struct bench lucky = {.class = IB_SMI_CLASS, .method = IB_MAD_METHOD_GET, .echo.losses = 3};
    struct bench unlucky = {.class = IB_SMI_CLASS, .method = IB_MAD_METHOD_GET, .echo.losses = 4};
    run(&lucky, (struct engine_settings){0});
    run(&unlucky, (struct engine_settings){0});
    assert_int_equal(lucky.outcomes[MAD_OK], ITEMS * STEPS);
    assert_int_equal(unlucky.outcomes[MAD_TIMEOUT], ITEMS * STEPS);
    assert_int_equal(unlucky.echo.sent, 4 * ITEMS * STEPS);
}

static void an_answer_slower_than_the_timeout_counts(void **state)
{
    (void)state;
    struct bench smps = {.class = IB_SMI_CLASS, .method = IB_MAD_METHOD_SET, .echo.slow = true};
    struct bench counters = {
        .class = IB_PERFORMANCE_CLASS, .method = IB_MAD_METHOD_GET, .echo.slow = true};
    run(&smps, (struct engine_settings){0});
    run(&counters, (struct engine_settings){0});
    assert_int_equal(smps.outcomes[MAD_OK], ITEMS * STEPS);
    assert_int_equal(counters.outcomes[MAD_OK], ITEMS * STEPS);
}

static void a_busy_agent_is_asked_again_but_not_for_ever(void **state)
{
    (void)state;
    struct bench once = {.class = IB_SMI_CLASS, .method = IB_MAD_METHOD_SET, .echo.busy = 1};
    struct bench always = {.class = IB_SMI_CLASS, .method = IB_MAD_METHOD_GET, .echo.busy = 99};
    run(&once, (struct engine_settings){.smps = ITEMS});
    run(&always, (struct engine_settings){.smps = ITEMS});
    assert_int_equal(once.outcomes[MAD_OK], ITEMS * STEPS);
    assert_int_equal(always.outcomes[MAD_REJECTED], ITEMS * STEPS);
    assert_int_equal(always.echo.sent, 4 * ITEMS * STEPS);
}

static void a_redirect_is_followed(void **state)
{
    (void)state;
    struct bench bench = {
        .class = IB_PERFORMANCE_CLASS, .method = IB_MAD_METHOD_GET, .echo.redirects = true};
    run(&bench, (struct engine_settings){0});
    assert_int_equal(bench.outcomes[MAD_OK], ITEMS * STEPS);
    assert_int_equal(bench.echo.sent, 2 * ITEMS * STEPS);
}

static void read_only_lets_no_write_of_any_class_out(void **state)
{
    (void)state;
    static const uint8_t writes[][2] = {{IB_SMI_CLASS, IB_MAD_METHOD_SET},
                                        {IB_PERFORMANCE_CLASS, IB_MAD_METHOD_SET},
                                        {IB_SA_CLASS, IB_MAD_METHOD_SET},
                                        {IB_SA_CLASS, IB_MAD_METHOD_DELETE}};
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        struct bench bench = {.class = writes[i][0], .method = writes[i][1]};
        run(&bench, (struct engine_settings){.read_only = true});
        assert_int_equal(bench.outcomes[MAD_READ_ONLY], ITEMS * STEPS);
        assert_int_equal(bench.echo.sent, 0);
    }
}

static void a_port_that_is_gone_ends_every_request(void **state)
{
    (void)state;
    struct bench bench = {.class = IB_SMI_CLASS, .method = IB_MAD_METHOD_SET, .echo.gone = true};
    run(&bench, (struct engine_settings){0});
    /* Those that were on their way may have landed. */
    assert_int_equal(bench.outcomes[MAD_TIMEOUT], 4);
    assert_int_equal(bench.outcomes[MAD_UNREACHABLE], ITEMS * STEPS - 4);
}

static void a_port_info_set_changes_nothing_and_erases_no_key(void **state)
{
    (void)state;
    struct fabric *fabric = fabric_new();
    struct port *port = &fabric_add_node(fabric, 1, NODE_CA, 1, "host")->ports[1];
    struct mad_request request = {0};
    uint8_t fresh[IB_SMP_DATA_SIZE];
    memset(fresh, 0xff, sizeof fresh);
    mad_set_field64(fresh, 0, IB_PORT_MKEY_F, 0);
    assert_false(smp_set_port_info(&request, port, fresh));

    port->m_key = 0x1234;
    assert_true(smp_set_port_info(&request, port, fresh));
    assert_int_equal(request.modifier, 1);
    assert_int_equal(wire_field64(request.payload, IB_PORT_MKEY_F), 0x1234);
    assert_int_equal(wire_field(request.payload, IB_PORT_STATE_F), 0);
    assert_int_equal(wire_field(request.payload, IB_PORT_PHYS_STATE_F), 0);
    assert_int_equal(wire_field(request.payload, IB_PORT_CLIENT_REREG_F), 0);
    assert_int_equal(wire_field(request.payload, IB_PORT_OPER_VLS_F), 0xf);

    port->capabilities = CAP_EXTENDED_SPEEDS;
    assert_true(smp_set_port_info(&request, port, fresh));
    assert_int_equal(request.modifier, 0x80000001);
    fabric_free(fabric);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_smps_are_in_flight_and_more_of_perfmgt),
        cmocka_unit_test(losses_are_retried),
        cmocka_unit_test(an_answer_slower_than_the_timeout_counts),
        cmocka_unit_test(a_busy_agent_is_asked_again_but_not_for_ever),
        cmocka_unit_test(a_redirect_is_followed),
        cmocka_unit_test(read_only_lets_no_write_of_any_class_out),
        cmocka_unit_test(a_port_that_is_gone_ends_every_request),
        cmocka_unit_test(a_port_info_set_changes_nothing_and_erases_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
