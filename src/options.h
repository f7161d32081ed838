/* The command line: global options, wherever they stand, and the subcommand's own words. */
#pragma once

#include "ui/console.h"

struct invocation {
    struct session_options session;
    struct console_options screen;
    bool json, stats, verbose, help, version;
    const struct command *command; /* NULL for the console */
    VEC(char *) words;             /* its name first */
};

/* Blanks an M_Key in `argv`, where other users could read it. Free `words` afterwards. */
bool options_parse(int argc, char **argv, struct invocation *invocation, struct error *error);
void options_print_help(FILE *out);
