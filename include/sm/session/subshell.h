/* Running an operator's command line. */
#pragma once

#include <sys/types.h>

/* Starts `/bin/sh -c command` with both of its outputs on `output`, and gives 0 or an errno. It
 * gets a session of its own, so that kill(-pid) ends it whole and it cannot take the terminal; no
 * input, which may be the rest of a script; and the signals that programs expect. */
int subshell_start(const char *command, int output, pid_t *pid);
