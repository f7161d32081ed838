/* A port's traffic lane by lane, as the Fabric and Port views show it. */
#pragma once

#include "sm/monitor.h"
#include "ui/view.h"

/* Bit n: VL n is mapped, has weight, or carries traffic. */
uint16_t lanes_worth_showing(const struct port *port, const struct traffic *traffic);
/* Bit n: counters show traffic on VL n. */
uint16_t lanes_in_use(const struct traffic *traffic);
/* "measured, link 99% full". */
struct label lanes_caption(const struct session *session, const struct traffic *traffic);

/* A bar, the rate, its history and whether it waits, in the rest of the pen's line. */
void lane_draw(struct pen *pen, const struct session *session, const struct port *port,
               const struct traffic *traffic, unsigned vl);
/* A line for each lane, under a heading. */
void lanes_draw_list(const struct session *session, const struct port *port, struct rect area);

/* "VL1 lustre" for each VL, and the columns that the widest of `vls` needs past "VL1". */
struct vl_names {
    struct label name[DATA_VLS];
    int extra_columns;
};

/* By the classes in force, or with STAGE_DRAFT as edited. `width` is that of the whole area. */
struct vl_names vl_names_of(const struct session *session, const struct port *port,
                            enum stage stage, uint16_t vls, int width);
