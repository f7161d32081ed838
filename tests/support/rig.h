/* A session for tests, and commands run in it as `batch` would run them. */
#pragma once

#include "sm/mad/transport.h"
#include "support/testing.h"
#include "ui/command.h"

/* Each of these fails the test instead of returning an error. The session's lock is held. */

/* Attached, if the options name a simulated fabric or a recording. A test never gets this host's
 * port, files or state. */
struct session *rig_open(struct session_options options);
/* A demo on the stepped clock. */
struct session *rig_open_demo(const char *name);
struct port *rig_port(struct session *session, const char *target);
/* Whether a message of the log has this in it. */
bool rig_logged(const struct session *session, const char *part);
/* A sweep by the session's master, which must leave no fault. */
void rig_sweep(struct session *session);

/* Puts a `send`, a `receive` or both between the engine and the fabric, once for a session. They
 * run on the MAD thread, unlocked, and pass packets on through `rig_transport_ops`. */
void rig_intercept(struct session *session, struct transport_ops own);
extern const struct transport_ops *rig_transport_ops;

struct rig_answer {
    enum status status;
    const char *output; /* good until the next rig_run() */
    struct error result;
};

struct rig_answer rig_run(struct session *session, const char *format, ...) PRINTF_LIKE(2);
/* The same, and it must succeed. */
struct rig_answer rig_ok(struct session *session, const char *format, ...) PRINTF_LIKE(2);

/* A new folder, removed when the program ends. */
const char *rig_folder(void);
/* Writes a file into a folder; the path is good until the program ends. */
const char *rig_file(const char *folder, const char *name, const char *text);

/* Replaces a file's text as an edit in $EDITOR would; NULL makes it absent. */
void rig_set_text(struct session *session, enum config_file file, const char *text);

/* The same as if it had been read so, which stages nothing. */
void rig_load_text(struct session *session, enum config_file file, const char *text);
