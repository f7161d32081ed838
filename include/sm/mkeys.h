/* M_Keys, from -y, opensm.conf and OpenSM's guid2mkey file. */
#pragma once

#include "sm/session.h"

/* The one key that discovery can use. */
uint64_t mkeys_default(const struct session *session);
/* Sets port->m_key throughout session->fabric. */
bool mkeys_assign(struct session *session, struct error *error);
