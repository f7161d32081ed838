/* The full-screen console. */
#pragma once

#include "ui/view.h"

struct console_options {
    const char *theme; /* a name or a path; NULL for the default */
    bool ascii;
    enum view_id first_view;
    /* Called once the views exist and before the first screen; may be NULL. */
    void (*prepare)(struct console *console, void *context);
    void *context;
};

/* The Overview for a console that only watches, and otherwise the Fabric view. */
enum view_id console_usual_view(const struct session *session);
/* Runs until the operator quits. The session is attached. */
enum status console_main(struct session *session, const struct console_options *options,
                         struct error *error);
