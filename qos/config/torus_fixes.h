/* The fixes of torus_parser.c that look at whole lines. Each is made only if it is certain. */
#pragma once

#include "qos/config/finding.h"

/* Sixteen hexadecimal digits that cannot be meant as a decimal number. */
bool torus_is_bare_guid(const char *word);
void torus_offer_deleting_repeat(const struct document *document, struct finding *finding,
                                 unsigned first_line);
void torus_offer_moving_size(const struct document *document, struct finding *finding,
                             unsigned size_line);
/* For a port_order with a comment or with commas. */
void torus_offer_plain_ports(const struct document *document, struct finding *finding);
