/* What the tests of the master share. */
#pragma once

#include "support/nets.h"
#include "support/subnet_rig.h"

#define QOS "qos TRUE\nqos_high_limit 3\nqos_vlarb_high 0:0\nqos_sl2vl 0,1,2,3,0,1,2,3\n"
#define LOW "qos_vlarb_low 0:64,1:128,2:192,3:64\n"

static const struct subnet_files with_qos = {QOS LOW};

static inline char *small_tree(void)
{
    return net_two_levels(2, 2, 1, 2);
}

static inline void assert_low(const struct subnet_rig *rig, const char *name, const char *table)
{
    struct sim_port_state port = subnet_rig_peek(rig, name);
    assert_string_equal(vlarb_format(&port.arbitration.low).text, table);
}

static inline struct error refusal_to_start(const struct subnet_rig *rig)
{
    struct session_options options = subnet_rig_options(rig);
    struct error error;
    struct session *session = session_open(&options, &error);
    assert_non_null(session);
    assert_false(session_attach(session, &error));
    session_close(session);
    return error;
}
