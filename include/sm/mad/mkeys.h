/* M_Keys, from -y, opensm.conf and OpenSM's guid2mkey file. */
#pragma once

#include "sm/session.h"

/* The one key that discovery can use. */
uint64_t mkeys_default(const struct session *session);

struct key_file {
    char *path; /* NULL if there is none to read */
    char *text; /* NULL after an error */
    size_t length;
    struct error error;
};

/* Call it without the lock. OpenSM's own file is not read once -y is given. */
struct key_file mkeys_read(const struct session *session);
/* Sets port->m_key throughout session->fabric, and frees `keys`. A port's line beats the one key.
 */
bool mkeys_assign(struct session *session, struct key_file *keys, struct error *error);
/* Gives ports the keys of a guid2mkey file. `text` ends in a NUL, and is cut up. */
bool mkeys_parse(char *text, size_t length, struct fabric *fabric, const char *name,
                 struct error *error);
