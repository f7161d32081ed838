/* What a port's arbiter was set to at some moment, and the shares that follow from it. */
#pragma once

#include "sm/monitor.h"

/* The tables are the fabric's stored copies; NULL where unread. */
struct setting {
    const struct vlarb *low, *high;
    const struct sl2vl *row; /* also NULL if the inputs differ */
    int limit;
};

/* Bit n: the port runs VL n and an SL maps to it; all that it runs while SL2VL is unread. */
uint16_t port_lanes_in_use(const struct port *port);

struct setting setting_of(const struct port *port);
bool setting_equal(const struct setting *a, const struct setting *b);
/* "low 0:64,1:192", with the high table and the limit if they matter. */
struct label setting_text(const struct setting *setting);
/* The shares while the `busy` VLs, or if that is 0 all that an SL maps to, fill the link.
 * False, and all NAN, while the tables are unread. */
bool setting_predict(const struct setting *setting, const struct port *port, uint16_t busy,
                     enum low_turn low_turn, double share[DATA_VLS]);

/* Where the lanes are not measured, splits the total as the setting would. */
void traffic_predict_lanes(struct traffic *traffic, const struct setting *setting,
                           const struct port *port, enum low_turn low_turn);
