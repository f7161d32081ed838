/* What the files of qos/check/ share. */
#pragma once

#include "qos/check.h"
#include "qos/config/subnet.h"
#include "qos/torus.h"

enum {
    ALL_SLS = 0xffff,
    TORUS_LEVEL_0_SLS = 0x00ff,
    TORUS_LEVEL_VLS = 4,     /* between switches */
    FINDINGS_PER_RULE = 100, /* in check_files() */
};

struct checker {
    const struct config *config;
    const struct fabric *fabric;
    struct subnet *subnet;
    enum low_turn low_turn;
    uint16_t used_sls; /* SL0, those that the files name, and those that the routing makes */
    struct classes classes;
};

/* Where the checks of the files put their findings. */
struct file_check {
    const struct checker *checker;
    const struct config *config;
    struct findings *findings;
    unsigned made[RULE_COUNT];
};

/* NULL once the rule has had FINDINGS_PER_RULE. */
struct finding *check_report(struct file_check *report, enum rule rule, enum config_file file,
                             unsigned line, const char *format, ...) PRINTF_LIKE(5);
/* Both take a NULL finding. The first offers to give a key of opensm.conf a value. */
void check_offer_key(const struct file_check *report, struct finding *finding, const char *key,
                     const char *value);
void check_offer_deletion(struct finding *finding, struct span lines);

void check_settings(struct file_check *report);
void check_routing(struct file_check *report);
void check_side_files(struct file_check *report);
void check_references(struct file_check *report);
void check_match_rules(struct file_check *report);
void check_partitions(struct file_check *report);
void check_classes(struct file_check *report);
/* A missed share fails `check`, but stops no traffic, so it stands in the way of nothing else. */
bool check_is_about_classes(const struct finding *finding);
void check_ipoib(struct file_check *report);
void check_pkey_index(struct file_check *report);
void check_links(struct file_check *report);

/* The entry that has this line; NULL also if OpenSM drops the file. */
const struct partition_entry *check_entry_at(const struct partitions *partitions, unsigned line);
/* "lab (pkey 0x8001)". */
struct label check_partition_text(const struct partition *partition);
/* A linked port of a real adapter. */
bool check_is_host_port(const struct port *port);
/* "a/P1, b/P1 and 7 more ports". */
struct label check_ports_text(const struct port_list *ports);
/* Hands the list over to the finding, or frees it if that is NULL. */
void check_give_ports(struct finding *finding, struct port_list *ports);

enum torus_role {
    TORUS_NONE,
    TORUS_BETWEEN_SWITCHES,
    TORUS_END_PORT,
    TORUS_FACING_HOST, /* a switch port, whose tables are translated from swe's */
};

/* All that the checks of tables know of a port. Ports with equal bytes here have equal findings,
 * so it is zeroed whole before it is filled in. */
struct profile {
    bool from_files; /* what the files would give the port, and not what it holds */
    bool has_arbitration, has_row;
    bool is_port0;
    enum torus_role torus;
    unsigned vls, mtu, room[2]; /* room by TABLE_LOW and TABLE_HIGH */
    uint16_t used_sls;
    uint16_t sls_on_vl[VL_DROP + 1]; /* over all inputs that are known */
    struct arbitration arbitration;
    struct sl2vl row;           /* if has_row: the one that all inputs share */
    struct type_tables written; /* before it was fitted to the port: this is what fixes change */
};

void profile_of_port(const struct checker *checker, const struct port *port, enum stage stage,
                     struct profile *profile);
/* `tables` are those that the files give the port. */
void profile_of_files(const struct checker *checker, const struct port *port,
                      const struct file_tables *tables, struct profile *profile);
/* With no fabric: these tables on a common port of that type. */
void profile_of_type(const struct checker *checker, enum port_type type,
                     const struct type_tables *written, struct profile *profile);

uint16_t profile_running_vls(const struct profile *profile);
uint16_t profile_mapped_vls(const struct profile *profile);
/* Mapped and running, but never served. */
uint16_t profile_stalled_vls(const struct profile *profile);
uint16_t profile_sls_on(const struct profile *profile, uint16_t vls);
/* The SLs in use that do not get through. */
uint16_t profile_dead_sls(const struct profile *profile);
/* Whether that table is OpenSM's default, which nobody chose. */
bool profile_is_built_in(const struct profile *profile, enum table_kind kind);

struct table_check {
    const struct checker *checker;
    const struct profile *profile;
    struct findings *findings;
};

/* A finding on the line that gives the table, or failing that another table, or on the ports. */
NEVER_NULL struct finding *table_report(const struct table_check *check, enum rule rule,
                                        enum table_kind kind, const char *format, ...)
    PRINTF_LIKE(4);
/* Offers to take one table from `tables`: as an edit of the line that gives it, or for the draft.
 */
void table_offer(const struct table_check *check, struct finding *finding, enum table_kind kind,
                 const struct type_tables *tables, const char *description);

void check_tables(const struct checker *checker, const struct profile *profile,
                  struct findings *findings);
void check_class_tables(const struct table_check *check);
void check_shares(const struct table_check *check);
void check_torus_tables(const struct table_check *check);

/* What is known of a port beyond its own tables. Zeroed whole, like a profile. */
struct surroundings {
    uint8_t fewer_vls, more_vls; /* of the link's two ends, where they differ */
    uint8_t unlike_peer;         /* bits by enum table_kind */
    uint8_t unlike_files, edited;
    bool known_arbiter_issues;
};

/* `tables` are what the files give the port, or NULL to leave the files out. */
void surroundings_of(const struct checker *checker, const struct port *port,
                     const struct file_tables *tables, struct surroundings *surroundings);
void check_surroundings(const struct surroundings *surroundings, const struct profile *held,
                        const struct profile *files, const struct checker *checker,
                        struct findings *findings);
/* With no fabric: an adapter's tables against its switch port's. */
void check_type_rows(const struct checker *checker, const struct profile *adapter,
                     const struct profile *switch_port, struct findings *findings);

/* "SL2-3,6", "VL0". */
struct label sls_text(uint16_t sls);
struct label vls_text(uint16_t vls);
/* Picks the word for one or for several bits. */
const char *by_number(unsigned bits, const char *one, const char *several);
