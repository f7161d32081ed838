/* M_Keys, from -y, opensm.conf and OpenSM's guid2mkey file. */
#pragma once

#include "sm/session.h"

/* The one key that discovery can use. */
uint64_t mkeys_default(const struct session *session);
/* Sets port->m_key throughout session->fabric. A port's line in the key file beats the one key;
 * OpenSM's own file is not read once -y is given. */
bool mkeys_assign(struct session *session, struct error *error);
/* Gives ports the keys of a guid2mkey file. `text` ends in a NUL, and is cut up. */
bool mkeys_parse(char *text, size_t length, struct fabric *fabric, const char *name,
                 struct error *error);
