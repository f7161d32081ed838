/* The dependencies between a fabric's channels, as paths add them. See qos/check/routes.h. */
#pragma once

#include "qos/check/routes.h"

/* Whose rows give the VLs. */
enum row_source {
    ROWS_LIVE,
    ROWS_DRAFT,
    ROWS_ONE_VL,
};

enum cast {
    UNICAST,
    MULTICAST,
    CASTS,
};

/* The inputs of an output port that share a row. What they send is on the same VLs, so it need not
 * be told apart: that keeps the graph exact, and as small as the number of different rows. */
struct feed {
    const struct sl2vl *row; /* NULL if it is unread */
    uint16_t passed;         /* the SLs that it does not drop */
    uint16_t vls;            /* that packets were seen to go on from */
    /* By output port of the next switch, the SLs that go on that way; NULL while none does. */
    uint16_t (*turns)[CASTS];
};

struct outlet {
    struct feed *feeds;
    uint8_t *feed_of; /* by input; NULL if there is one feed */
    unsigned feed_count;
};

struct channels {
    const struct route_check *check;
    struct outlet *outlets; /* by port index */
    size_t port_count;
    size_t done, total;
    bool stopped;
};

/* Copies what it needs of the rows, which may then change. */
void channels_open(struct channels *channels, const struct route_check *check,
                   enum row_source source);
void channels_close(struct channels *channels);
/* The model may have changed in this call; after false, nothing of it may be trusted. */
bool channels_proceed(struct channels *channels);

/* Packets of these SLs that came through `feed` of port `from` go on by the next switch's `to`. */
void channels_add_turn(struct feed *feed, const struct port *from, const struct port *to,
                       enum cast cast, uint16_t sls);
void channels_add_multicast(struct channels *channels, uint16_t sls);

static inline struct feed *channels_feed(const struct channels *channels, const struct port *port,
                                         unsigned input)
{
    const struct outlet *outlet = &channels->outlets[port->index];
    return &outlet->feeds[outlet->feed_of ? outlet->feed_of[input] : 0];
}

/* The port's row for an input: VL0 throughout where it has no table, and NULL while unread. */
const struct sl2vl *channels_row(const struct port *port, enum row_source source, unsigned input);
/* The SLs that the row puts on a VL that the port runs. */
uint16_t channels_passed_sls(const struct port *port, const struct sl2vl *row);

/* Adds the unicast paths. With `findings` it also reports those that do not arrive. With
 * `only_sl0` it does not ask for their SLs. */
void paths_follow(struct channels *channels, bool only_sl0, struct findings *findings,
                  struct route_tally *tally);

/* The turns that lie on loops: by port index, NULL or their SLs by output of the next switch. */
struct looped_turns {
    uint16_t **by_port;
    size_t port_count;
};

/* Finds the loops that have a turn which `known` (it may be NULL) lacks, and counts them. `last`
 * says whether multicast counts. It adds all looped turns to `found` and the first few loops to
 * `findings`, unless those are NULL. */
size_t loops_find(struct channels *channels, enum cast last, const struct looped_turns *known,
                  struct looped_turns *found, struct findings *findings);
void looped_turns_free(struct looped_turns *turns);
