/* Other subnet managers, and the SMPs that come to ours: SMInfo and traps. */
#pragma once

#include "core.h"

/* False, with the reason, where a master answers and we are not to stand by. Waits. */
bool peers_allow_start(struct master *master, struct error *error);
/* Starts the thread that watches them. It needs no turn to write, so no push delays a handover. */
NEVER_NULL struct peers *peers_open(struct master *master);
void peers_close(struct peers *peers);

/* Asks each for its SMInfo, and yields where that is due. Waits. */
void peers_settle(struct peers *peers);
/* Becomes a standby. `successor` is NULL if it is not known. */
void peers_stand_by(struct peers *peers, const struct port *successor);
/* Whether no master answers, nor anyone with a better claim to become it. Waits. */
bool peers_leave_it_to_us(struct peers *peers);
/* Our SMInfo, without the key. */
void peers_describe_self(const struct peers *peers, uint8_t *info);
/* A port says that it has become a subnet manager. */
void peers_note_newcomer(struct peers *peers, struct port *port);
/* Answers an SMP that is no trap, on the MAD thread. */
void peers_handle(struct peers *peers, const struct mad_packet *packet);

/* Represses a trap and acts on it, on the MAD thread. */
void traps_handle(struct master *master, const struct mad_packet *packet);
