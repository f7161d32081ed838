/* Running an operator's command line. */
#pragma once

#include "qos/base/error.h"
#include "sm/session/lock.h"

#include <sys/types.h>

/* Starts `/bin/sh -c command` with its two outputs on these, and gives 0 or an errno. It
 * gets a session of its own, so that kill(-pid) ends it whole and it cannot take the terminal; no
 * input, which may be the rest of a script; and the signals that programs expect. */
int subshell_start(const char *command, int output, int errors, pid_t *pid);

struct subshell_run {
    const char *command;
    const char *name; /* for errors: "the reload command" */
    double seconds;   /* it is killed after these, */
    const bool *stop; /* or once this is set; may be NULL */
    bool keeps_output;

    int status;   /* as a shell gives it */
    char *output; /* if it is kept; to be freed */
    size_t length;
};

/* Runs it to its end, which is a failure unless its status is 0. Waits, with the lock released. */
bool subshell_run(struct subshell_run *run, struct lock *lock, struct error *error);
