/* A link's enabled widths and speeds, and its operational VLs. */
#pragma once

#include "sm/push/operations.h"

enum {
    LINK_NO_EXTENDED_SPEED = 30
}; /* LinkSpeedExtEnabled's code for it */

/* "1x,4x", from PortInfo's bits. */
struct label link_widths_text(unsigned codes);
/* Bit n: enum link_speed n. */
unsigned link_speeds_of(struct link_choices choices);
struct label link_speeds_text(unsigned speeds);
/* What the port could train to with this setting; a zeroed one gives what it can now. */
struct link_choices link_usable(const struct port *port, struct link_setting setting);
bool link_holds(const struct port *port, struct link_setting setting);

/* The end that is reached without crossing the link. */
struct port *link_near_end(struct port *port);
/* False if the console would lose its way to a switch. */
bool link_may_bounce(const struct fabric *fabric, struct port *port, struct error *error);
/* Appends a change for each end that needs one, the far end first. */
bool link_plan(struct port *near, struct link_wish wish, struct link_changes *changes,
               struct error *error);
