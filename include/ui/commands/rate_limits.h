/* Where the caps of NVIDIA's enhanced QoS policy overrule a prediction. */
#pragma once

#include "qos/check.h"
#include "ui/command.h"

struct capped_link {
    const double *share;     /* by VL, as predicted */
    double bits_per_second;  /* 0 for each port's own, if there are ports */
    uint16_t sls;            /* those that are asked about */
    const struct sl2vl *row; /* NULL for each port's own */
};

/* Both append a sentence to `texts` for each cap under its VL's share. The second is for an answer
 * from the files alone. */
void rate_limits_on_ports(const struct config *config, const struct port_list *ports,
                          struct capped_link link, json_t *texts);
void rate_limits_on_adapters(const struct config *config, struct capped_link link, json_t *texts);
/* The same for a class's least share. */
void rate_limits_on_class(const struct session *session, const struct traffic_class *class,
                          const struct class_share *least, json_t *texts);
/* For a view, which has room for one: the first, to be freed, or NULL. It frees `texts`. */
char *rate_limits_first(json_t *texts, const char *command);
