/* The questions that are asked of the channels. */
#include "channels.h"

static void add_traffic(struct channels *channels, const struct route_check *check,
                        enum row_source source, struct findings *findings,
                        struct route_tally *tally)
{
    bool one_vl = source == ROWS_ONE_VL;
    channels_open(channels, check, source);
    paths_follow(channels, one_vl, findings, tally);
    channels_add_multicast(channels, one_vl ? 1 : check->multicast_sls);
}

void check_routes(const struct route_check *check, struct findings *findings,
                  struct route_tally *tally)
{
    struct channels channels;
    struct looped_turns unicast;
    add_traffic(&channels, check, ROWS_DRAFT, findings, tally);
    tally->loops = loops_find(&channels, UNICAST, NULL, &unicast, findings);
    /* Most engines build their multicast trees with no regard to unicast, and such fabrics run. */
    if (!tally->loops && check->mfts->entries.count) {
        size_t first = findings->count;
        tally->loops = loops_find(&channels, MULTICAST, NULL, NULL, findings);
        for (size_t i = first; i < findings->count; i++)
            findings->at[i].severity = SEVERITY_WARNING;
    }
    tally->by_sls |= tally->loops > 0;
    looped_turns_free(&unicast);
    channels_close(&channels);
}

void check_new_loops(const struct route_check *check, struct findings *errors,
                     struct route_tally *tally)
{
    struct channels live, draft;
    add_traffic(&live, check, ROWS_LIVE, NULL, tally);
    size_t unchecked_before = tally->unchecked;
    add_traffic(&draft, check, ROWS_DRAFT, NULL, tally);
    tally->unchecked = tally->unchecked ? tally->unchecked : unchecked_before;
    /* Apart, since a loop that took multicast to close is no excuse for one that needs none. */
    for (enum cast last = UNICAST; last < CASTS && !tally->loops && !live.stopped; last++) {
        struct looped_turns before;
        loops_find(&live, last, NULL, &before, NULL);
        tally->loops = loops_find(&draft, last, &before, NULL, errors);
        looped_turns_free(&before);
    }
    tally->by_sls = true;
    channels_close(&live);
    channels_close(&draft);
}

bool check_routes_need_vls(const struct route_check *check, struct route_tally *tally)
{
    struct channels channels;
    add_traffic(&channels, check, ROWS_ONE_VL, NULL, tally);
    tally->loops = loops_find(&channels, MULTICAST, NULL, NULL, NULL);
    channels_close(&channels);
    return tally->loops;
}

/* `came_from` has, for each VL of the draft, the live VL whose traffic it was last seen to take. */
static bool merges_vls(const struct port *port, const struct sl2vl *before,
                       const struct sl2vl *after, uint8_t came_from[VL_DROP + 1])
{
    uint16_t passed = channels_passed_sls(port, after);
    bool merges = false;
    for (unsigned sl = 0; sl < SL_COUNT; sl++) {
        uint8_t *old = &came_from[after->vl[sl]];
        merges |= passed >> sl & 1 && *old != UINT8_MAX && *old != before->vl[sl];
        *old = before->vl[sl];
    }
    return merges;
}

/* An edit that only renames or splits VLs maps every cycle back onto an old one. So it takes one
 * that puts traffic on a VL together with traffic that it was kept from, or that lets through an SL
 * that was dropped. */
enum loop_risk check_loop_risk(const struct port *port, uint16_t used_sls)
{
    if (!port_joins_switches(port) && !check_is_route_end(port))
        return LOOP_RISK_NONE;
    uint8_t came_from[VL_DROP + 1];
    memset(came_from, UINT8_MAX, sizeof came_from);
    enum loop_risk risk = LOOP_RISK_NONE;
    unsigned inputs = port->live.rows || port->draft.rows ? port_input_count(port) : 1;
    for (unsigned input = 0; input < inputs; input++) {
        const struct sl2vl *before = channels_row(port, ROWS_LIVE, input),
                           *after = channels_row(port, ROWS_DRAFT, input);
        if (!before || !after)
            continue;
        uint16_t revived = channels_passed_sls(port, after) & ~channels_passed_sls(port, before);
        if (revived & used_sls)
            return LOOP_RISK_BY_ROUTES;
        if (revived || (port_joins_switches(port) && merges_vls(port, before, after, came_from)))
            risk = LOOP_RISK_BY_VLS;
    }
    return risk;
}

bool check_rows_depend_on_input(const struct port *port)
{
    return port->live.rows && port_joins_switches(port) && !port_common_row(port, STAGE_LIVE) &&
           port_mapped_vls(port, STAGE_LIVE);
}
