/* Keeps the terminal the console's alone, and gives it back however the program ends. */
#pragma once

#include "qos/base/error.h"

#include <signal.h>

/* Private copies of the standard descriptors, and two that become readable with news. */
struct guarded {
    int input, output, errors;
    int wake, captured;
};

/* From here on standard output and errors are captured, and signals noted. */
bool guard_begin(struct guarded *guarded, struct error *error);
void guard_end(void);
/* What to send to the terminal if the program dies. */
void guard_set_farewell(const char *sequence);

void guard_wake(void);
/* Whether the signal has come since this was last asked. */
bool guard_take_signal(int number);
/* The next line that a library or a child process has printed; false if there is none. */
bool guard_take_line(char *line, size_t size);
