/* For tests of the checks: a small fabric with its tables read, and ways to ask about findings. */
#pragma once

#include "qos/check.h"
#include "support/rig.h"

/* tests/fabrics/two-switch.net, with 8 VLs, 8 entries and MTU 4096, and these files or none. */
struct session *findings_open_fabric(const char *const texts[CONFIG_FILES]);

/* The first finding of a rule whose message has `part` in it, or NULL. */
const struct finding *findings_find(const struct findings *findings, const char *id,
                                    const char *part);
/* The same, but the test fails with a list of all findings if there is none. */
const struct finding *findings_expect(const struct findings *findings, const char *id,
                                      const char *part);
void findings_expect_none(const struct findings *findings, const char *id);
