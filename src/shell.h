/* The front end of the subcommands: standard output, a progress bar, questions and signals. */
#pragma once

#include "options.h"

enum status shell_run(struct session *session, const struct invocation *invocation,
                      struct error *result);
