/* The subnet administrator. Its requests come from any host, so nothing in them is trusted. */
#pragma once

#include "groups.h"
#include "qos/config/match.h"
#include "sm/mad/path_record.h"

#include <infiniband/umad_sm.h>

enum {
    SA_ANSWER_LIMIT = 8 << 20, /* bytes */
    MOST_SERVICES_A_PORT = 64,
};

struct sa_call {
    struct master *master;
    const struct port *requester;
    struct mad_address address;
    unsigned method;
    uint32_t modifier;
    uint64_t mask;
    const uint8_t *wanted; /* the request's record: UMAD_LEN_SA_DATA bytes */
    bool trusted;          /* it carries the SA's key */

    unsigned status; /* UMAD_SA_STATUS_* */
    size_t record_bytes, count;
    uint8_t *answer; /* the headers, then the records */
    size_t room;
};

/* Answers one request, on the MAD thread. */
void sa_handle(struct master *master, const struct mad_packet *packet);

/* Adds a record of call->record_bytes. False once there is no point in offering more. */
bool sa_add(struct sa_call *call, const void *record);
/* Whether the record has the request's value in each component of `mask`. `widths` gives the
 * components' sizes in bits, in order, and ends with 0. */
bool sa_matches(const struct sa_call *call, uint64_t mask, const uint16_t *widths,
                const void *record);
/* Adds the record if it matches. False once there is no point in offering more. */
bool sa_offer(struct sa_call *call, uint64_t mask, const uint16_t *widths, const void *record);
/* Offers a port's records; false once the answer is full. */
typedef bool record_source(struct sa_call *call, const struct port *port);
/* For records that start with a LID: asks `source` about each port that the requester may see. */
void sa_offer_ports(struct sa_call *call, record_source *source);
struct gid sa_gid_of(const struct master *master, const struct port *port);
/* NULL unless it is a port of this subnet. */
struct port *sa_port_by_gid(const struct master *master, const void *gid);

enum quantity {
    QUANTITY_MTU,
    QUANTITY_RATE,
    QUANTITY_LIFE,
};

/* A code with the selector "exactly". */
uint8_t sa_exactly(unsigned code);
/* Whether a code satisfies a request's selector and value. */
bool sa_satisfies(enum quantity quantity, unsigned code, uint8_t selection);
/* The largest code that does and is not above `most`, or -1. */
int sa_select(enum quantity quantity, unsigned most, uint8_t selection);

/* That rate code, or the next slower one if opensm.conf says that hosts do not know it. */
unsigned sa_known_rate(const struct master *master, unsigned code);

void sa_find_paths(struct sa_call *call);
void sa_find_multipaths(struct sa_call *call);

record_source sa_node_records, sa_port_info_records, sa_sl2vl_records, sa_vlarb_records,
    sa_guid_info_records, sa_sm_info_records;
record_source sa_link_records, sa_switch_info_records, sa_unicast_records, sa_multicast_records;
void sa_find_pkey_tables(struct sa_call *call);

void sa_find_services(struct sa_call *call);
void sa_register_service(struct sa_call *call);
void sa_delete_service(struct sa_call *call);
void sa_find_members(struct sa_call *call);
void sa_join(struct sa_call *call);
void sa_leave(struct sa_call *call);
void sa_subscribe(struct sa_call *call);
void sa_find_subscriptions(struct sa_call *call);

/* ---- Reports to InformInfo's subscribers, sent from a thread of their own ---- */

enum {
    NOTICE_BYTES = 80,
    MOST_SUBSCRIPTIONS_A_PORT = 32,
    MOST_SUBSCRIPTIONS = 65536,
};

NEVER_NULL struct reports *reports_open(struct master *master);
void reports_close(struct reports *reports);
/* Ends every subscription. */
void reports_forget(struct reports *reports);
/* Traps 64 and 65. A port that is out of service loses its subscriptions. */
void reports_announce_port(struct master *master, unsigned trap, const struct port *port);
/* Traps 66 and 67. */
void reports_announce_group(struct master *master, unsigned trap,
                            const struct umad_sa_mcmember_record *record);
/* A trap that a port has sent: the SMP's payload. */
void reports_forward(struct master *master, const struct port *issuer, const uint8_t *notice);

/* ---- What hosts have asked for ---- */

NEVER_NULL struct queries *queries_new(void);
void queries_free(struct queries *queries);
/* `obstacle` says why a path that the policy grants was not given, or is NULL. */
void queries_note(const struct sa_call *call, const struct path_request *request,
                  const struct path_answer *answer, const char *obstacle);
