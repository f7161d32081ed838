/* Devices with habits that the simulated fabric lacks, put between it and the engine. */
#include "support/push_rig.h"

#include "sm/mad/sa_query.h"
#include "sm/mad/smp.h"
#include "sm/mad/wire.h"
#include "sm/monitor.h"

static bool send_down_late(struct transport *transport, const struct mad_packet *packet,
                           int timeout)
{
    static uint8_t order[MAD_BYTES];
    static unsigned wait;
    uint8_t *info = packet->bytes + IB_SMP_DATA_OFFS;
    if (wait && !--wait)
        rig_transport_ops->send(transport, &(struct mad_packet){packet->address, order, MAD_BYTES},
                                0);
    if (wire_field(packet->bytes, IB_MAD_METHOD_F) == IB_MAD_METHOD_SET &&
        wire_field(info, IB_PORT_STATE_F) == LINK_DOWN) {
        memcpy(order, packet->bytes, MAD_BYTES);
        mad_set_field(info, 0, IB_PORT_STATE_F, 0);
        mad_set_field(info, 0, IB_PORT_PHYS_STATE_F, 0);
        wait = 5;
    }
    return rig_transport_ops->send(transport, packet, timeout);
}

static void a_link_that_goes_down_late_is_not_passed_at_its_old_rate(void **state)
{
    struct push_rig *rig = *state;
    rig_ok(rig->session, "link h1 width 1x --disruptive");
    rig_intercept(rig->session, (struct transport_ops){.send = send_down_late});
    assert_contains(rig_ok(rig->session, "link h1 width all --disruptive").result.text, "4x EDR");
}

/* mlx5 answers whatever it does not know with PortCounters, and leaves the traffic out of that. */
static enum receipt receive_as_mlx5(struct transport *transport, struct mad_packet *packet,
                                    int timeout)
{
    enum receipt receipt = rig_transport_ops->receive(transport, packet, timeout);
    unsigned attribute = wire_field(packet->bytes, IB_MAD_ATTRID_F);
    if (wire_field(packet->bytes, IB_MAD_MGMTCLASS_F) != IB_PERFORMANCE_CLASS)
        return receipt;
    if (attribute == IB_GSI_PORT_COUNTERS_EXT)
        mad_set_field64(packet->bytes, IB_PC_DATA_OFFS, IB_PC_EXT_RCV_PKTS_F, 1000);
    else if (attribute != CLASS_PORT_INFO)
        for (int field = IB_PC_XMT_BYTES_F; field <= IB_PC_RCV_PKTS_F; field++)
            mad_set_field(packet->bytes, IB_PC_DATA_OFFS, field, 0);
    return receipt;
}

static const char *source_of(struct push_rig *rig, const char *port)
{
    for (int sample = 0; sample < 2; sample++) {
        rig_ok(rig->session, "sleep 1");
        rig_ok(rig->session, "sample %s", port);
    }
    return monitor_source_text(rig->session->monitor, rig_port(rig->session, port));
}

static void an_echo_without_traffic_is_not_taken_for_sl_counters(void **state)
{
    struct push_rig *rig = *state;
    struct sim_port *host = sim_port_named(rig->sim, "h1");
    struct sim_device device = sim_get_device(rig->sim, host);
    device.counters = COUNTERS_ECHO;
    sim_set_device(rig->sim, host, &device);
    rig_intercept(rig->session, (struct transport_ops){.receive = receive_as_mlx5});
    assert_contains(source_of(rig, "h1"), "do not add up");
}

static void counters_that_went_unanswered_are_asked_for_again(void **state)
{
    struct push_rig *rig = *state;
    sim_set_faults(rig->sim, &(struct sim_faults){.drop_request = 1, .attribute = 0x38});
    assert_contains(source_of(rig, "h1"), "32-bit");
    sim_set_faults(rig->sim, NULL);
    assert_contains(source_of(rig, "h1"), "32-bit");
    rig_ok(rig->session, "sleep 60");
    assert_contains(source_of(rig, "h1"), "64-bit");
}

static void limited_membership_is_named_when_counters_do_not_come(void **state)
{
    struct push_rig *rig = *state;
    rig->session->transport->limited_member = true;
    sim_set_silent(rig->sim, sim_port_named(rig->sim, "h1"), true);
    assert_contains(rig_ok(rig->session, "sample ca").result.text, "is a limited member");
    assert_true(rig_logged(rig->session, "is a limited member"));
}

static _Atomic unsigned sa_sl;

static bool note_sa_sl(struct transport *transport, const struct mad_packet *packet, int timeout)
{
    if (wire_field(packet->bytes, IB_MAD_MGMTCLASS_F) == IB_SA_CLASS)
        sa_sl = packet->address.sl;
    return rig_transport_ops->send(transport, packet, timeout);
}

static void the_sa_is_asked_on_the_sl_that_the_master_gave(void **state)
{
    struct push_rig *rig = *state;
    rig->options.master = true;
    rig->options.files.path[CONFIG_OPENSM] = rig_file(rig_folder(), "opensm.conf", "sm_sl 3\n");
    push_rig_restart(rig);
    rig->options.master = false;
    push_rig_restart(rig);
    rig_intercept(rig->session, (struct transport_ops){.send = note_sa_sl});
    struct port *local = rig->session->fabric->local;
    sa_query_path(rig->session, &(struct path_request){.source = local, .destination = local});
    assert_int_equal(sa_sl, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PUSH_RIG_TEST(a_link_that_goes_down_late_is_not_passed_at_its_old_rate),
        PUSH_RIG_TEST(an_echo_without_traffic_is_not_taken_for_sl_counters),
        PUSH_RIG_TEST(counters_that_went_unanswered_are_asked_for_again),
        PUSH_RIG_TEST(limited_membership_is_named_when_counters_do_not_come),
        PUSH_RIG_TEST(the_sa_is_asked_on_the_sl_that_the_master_gave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
