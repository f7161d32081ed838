/* Where the caps of NVIDIA's enhanced QoS policy overrule a prediction. */
#pragma once

#include "ui/command.h"

struct capped_link {
    const double *share;     /* by VL, as predicted */
    double bits_per_second;  /* 0 if unknown */
    uint16_t sls;            /* those that are asked about */
    const struct sl2vl *row; /* NULL for each port's own */
};

/* Both append a sentence to `texts` for each cap under its VL's share. The second is for an answer
 * from the files alone. */
void rate_limits_on_ports(const struct config *config, const struct port_list *ports,
                          struct capped_link link, json_t *texts);
void rate_limits_on_adapters(const struct config *config, struct capped_link link, json_t *texts);
