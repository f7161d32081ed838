/* Applying the readers' fixes without the checker. */
#pragma once

#include "qos/config/finding.h"

/* Appends the line edits of every fix that touches no line of an earlier one. After config_edit(),
 * look again: the others may still apply. */
void fixes_gather(const struct findings *findings, struct edits *edits);
