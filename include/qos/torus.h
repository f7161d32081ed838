/* The shape of a torus or mesh: what torus-2QoS.conf says, where the cabling puts each switch, and
 * the SLs and VLs that follow. A loaded configuration's file is config_torus(), in side_files.h. */
#pragma once

#include "qos/config/finding.h"
#include "qos/model/fabric.h"

enum {
    TORUS_DIMENSIONS = 3, /* x, y and z are 0, 1 and 2 */
    TORUS_NO_DIMENSION = -1,
    TORUS_MAX_PLACES = 1 << 16,
    TORUS_LEVEL_BIT = 8, /* of an SL; the three below it are the datelines' */
};

enum torus_way {
    TORUS_PLUS,
    TORUS_MINUS,
    TORUS_WAYS,
};

struct torus_shape {
    unsigned radix[TORUS_DIMENSIONS]; /* 1 for an unused dimension */
    bool ring[TORUS_DIMENSIONS];      /* else a line, as radix 1 and 2 always are */
};

struct torus_place {
    unsigned at[TORUS_DIMENSIONS];
};

struct torus_seed {
    unsigned line;   /* its first */
    uint64_t origin; /* the node GUID that its links start from */
    struct torus_seed_link {
        unsigned line; /* 0 if there is none */
        uint64_t from, to;
    } link[TORUS_DIMENSIONS][TORUS_WAYS];
    int dateline[TORUS_DIMENSIONS];
};

struct torus_config {
    struct torus_shape shape;
    VEC(struct torus_seed) seeds;
    unsigned portgroup_max_ports;
    VEC(uint8_t) port_order; /* as listed, without repeats: see torus_port_order() */
    unsigned shape_line, portgroup_line, port_order_line; /* 0 if there is none */
    struct findings findings;                             /* their lines are this file's */
    bool refused; /* OpenSM would not route by it; the first error among the findings says why */
};

void torus_config_parse(const struct document *document, struct torus_config *config);
/* Applies the findings' fixes until none is left, and appends those findings to `mended`, with the
 * lines of the time. False if OpenSM would still refuse the file. */
bool torus_config_mend(struct document *document, struct findings *mended);
void torus_config_free(struct torus_config *config);
/* Fills `order` with the switch's port numbers, 0 to port_count, in the order in which their
 * destinations are routed. */
void torus_port_order(const struct torus_config *config, const struct node *node,
                      uint8_t order[FABRIC_MAX_PORTS + 1]);

/* A fabric's switches in their places. It is good until fabric->topology_revision changes. */
struct torus {
    struct torus_shape shape;
    struct node **switches;      /* by torus_index(); NULL where one is missing */
    VEC(struct node *) unplaced; /* switches that are present and have no place */
    size_t seed;                 /* the one that was used */
    VEC(int32_t) index_of_node;  /* by node index; -1 without a place */
    unsigned fault_line;         /* after a failure, the line of the file that it is about, or 0 */
};

/* Places every switch by the cables whose links are up. Fails, naming the cause, if the file is
 * refused, no seed is whole, a cable fits nowhere, a switch could be in two places, a group of
 * ports is too large or port_order names a port that a switch lacks. Even then `torus` holds the
 * switches whose places are certain, and is to be freed. Whether what is left of a torus with
 * missing links and switches can be routed is for the engine to say. */
bool torus_place(const struct torus_config *config, const struct fabric *fabric,
                 struct torus *torus, struct error *error);
void torus_free(struct torus *torus);

size_t torus_place_count(const struct torus_shape *shape);
/* x runs fastest. */
size_t torus_index(const struct torus_shape *shape, struct torus_place place);
struct torus_place torus_place_at(const struct torus_shape *shape, size_t index);
/* Moves one step. False, and no move, at the end of a line. */
bool torus_step(const struct torus_shape *shape, struct torus_place *place, int dimension,
                enum torus_way way);
/* "2,0,1". */
struct label torus_place_text(struct torus_place place);
/* "5 x 5 torus", "4 x 6 x 2 mesh", "6 x 4 torus, open in y". */
struct label torus_shape_text(const struct torus_shape *shape);

/* NULL where it is missing. */
struct node *torus_switch_at(const struct torus *torus, struct torus_place place);
/* False for a node that is no placed switch. */
bool torus_place_of(const struct torus *torus, const struct node *node, struct torus_place *place);
/* The same for any port: an end port has the place of the switch that it is cabled to. */
bool torus_place_of_port(const struct torus *torus, const struct port *port,
                         struct torus_place *place);
/* The dimension in which the port's link leads to another placed switch, and which way if `way` is
 * not NULL. TORUS_NO_DIMENSION for any other port, and while the link is down. */
int torus_port_dimension(const struct torus *torus, const struct port *port, enum torus_way *way);
/* Fills `ports` with the switch's ports that lead that way, and counts them. Both ends list
 * parallel cables alike: by port number at the end from which they point plus. */
unsigned torus_port_group(const struct torus *torus, const struct node *node, int dimension,
                          enum torus_way way, struct port *ports[FABRIC_MAX_PORTS]);

/* Whether the short way between two coordinates crosses the dateline. A tie does not. */
bool torus_wraps(unsigned radix, unsigned from, unsigned to);
/* A path's SL: bits 0 to 2 for the datelines that it crosses, and the level of `policy_sl`. */
unsigned torus_path_sl(const struct torus_shape *shape, struct torus_place from,
                       struct torus_place to, unsigned policy_sl);
/* The row for an input and an output port of those dimensions. With TORUS_NO_DIMENSION for `out`
 * it is that of a port to a host, of port 0 and of an adapter. `vls` counts data VLs. */
struct sl2vl torus_sl2vl(int in, int out, unsigned vls);
