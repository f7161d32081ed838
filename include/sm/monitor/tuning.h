/* What a port's arbiter was set to at some moment, and the shares that follow from it. */
#pragma once

#include "sm/monitor.h"

/* The tables are the fabric's stored copies; NULL where unread. */
struct tuning {
    const struct vlarb *low, *high;
    const struct sl2vl *row; /* also NULL if the inputs differ */
    int limit;
};

/* Bit n: the port runs VL n and an SL maps to it; all that it runs while SL2VL is unread. */
uint16_t port_lanes_in_use(const struct port *port);

struct tuning tuning_of(const struct port *port);
bool tuning_equal(const struct tuning *a, const struct tuning *b);
/* "low 0:64,1:192", with the high table and the limit if they matter. */
/* `with_row` adds SL2VL, for where that is what differs. */
struct label tuning_text(const struct tuning *tuning, bool with_row);
/* The shares while the `busy` VLs, or if that is 0 all that an SL maps to, fill the link.
 * False, and all NAN, while the tables are unread. */
bool tuning_predict(const struct tuning *tuning, const struct port *port, uint16_t busy,
                    enum low_turn low_turn, double share[DATA_VLS]);

/* Where the lanes are not measured, splits the total as the setting would. */
void traffic_predict_lanes(struct traffic *traffic, const struct tuning *tuning,
                           const struct port *port, enum low_turn low_turn);
