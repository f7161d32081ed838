/* Between the engine's requests and replies and the 256 bytes on the wire. */
#pragma once

#include "sm/mad/engine.h"

#include <infiniband/mad.h>

/* The counters of PortXmitDiscardDetails, in its order. */
enum discard_cause {
    DISCARD_INACTIVE,
    DISCARD_NEIGHBOR_MTU,
    DISCARD_SWITCH_LIFETIME,
    DISCARD_HOQ_LIFETIME,
    DISCARD_CAUSES,
};

/* libibmad's readers, for bytes that are const. */
uint32_t wire_field(const uint8_t *bytes, enum MAD_FIELDS field);
uint64_t wire_field64(const uint8_t *bytes, enum MAD_FIELDS field);

bool wire_is_smp(unsigned class);
/* Whether the request can change anything at the other end. */
bool wire_is_write(const struct mad_request *request);

/* Fills `packet->bytes` and its address. False if there is no way to the port. */
bool wire_encode(const struct mad_request *request, uint32_t tid, struct mad_packet *packet);

uint32_t wire_tid(const uint8_t *mad);
bool wire_is_response(const uint8_t *mad);
/* Whether a response is about what the request asked. */
bool wire_answers(const uint8_t *response, const uint8_t *request);
/* Whether a response says to ask elsewhere, and where. */
bool wire_redirects(const uint8_t *response, struct mad_address *to);
void wire_decode(const uint8_t *mad, struct mad_reply *reply);
