/* From a wish to each end's PortInfo codes, and the reasons to refuse one. */
#include "qos/model/names.h"
#include "sm/push/link.h"

#include "qos/workspace/draft.h"

static unsigned hops_to(const struct port *port)
{
    const struct route *route = port_agent(port)->route;
    return route ? route->hops : FABRIC_MAX_HOPS + 1;
}

struct port *link_near_end(struct port *port)
{
    struct port *peer = port->peer;
    if (!peer || hops_to(port) == hops_to(peer))
        return peer && peer->index < port->index ? peer : port;
    return hops_to(peer) < hops_to(port) ? peer : port;
}

/* A switch that is no further from us than the near end is reached without this link. */
static bool has_detour(const struct port *near)
{
    struct map seen = {0};
    VEC(struct node *) queue = {0};
    map_put(&seen, near->peer->node->index, *vec_add(&queue) = near->peer->node);
    bool found = false;
    for (size_t i = 0; i < queue.count && !found; i++) {
        struct node *node = queue.at[i];
        found = hops_to(node->ports) <= hops_to(near);
        node_each_port (port, node)
            if (port != near->peer && port_joins_switches(port) &&
                !map_get(&seen, port->peer->node->index))
                map_put(&seen, port->peer->node->index, *vec_add(&queue) = port->peer->node);
    }
    vec_free(&queue);
    map_clear(&seen, NULL);
    return found;
}

bool link_may_bounce(const struct fabric *fabric, struct port *port, struct error *error)
{
    struct port *near = link_near_end(port);
    if (!near->peer)
        return true;
    if (near == fabric->local || near->peer == fabric->local)
        return fail(error, "the link at %s is this console's own route to the fabric",
                    port_name(port).text);
    if (near->peer->node->type == NODE_SWITCH && !has_detour(near))
        return fail(error, "the link at %s is this console's only route to %s",
                    port_name(port).text, node_label(near->peer->node).text);
    return true;
}

static struct link_setting link_setting_of(const struct port *port, struct link_setting fields)
{
    unsigned extended = port->enabled.speed_ext ? port->enabled.speed_ext : LINK_NO_EXTENDED_SPEED;
    return (struct link_setting){
        fields.width ? port->enabled.width : 0, fields.speed ? port->enabled.speed : 0,
        fields.speed_ext ? extended : 0, fields.vls ? vls_to_code(port->vls) : 0};
}

/* A port may report "all" and "none" by the codes that set them. */
static unsigned extended_speeds(const struct port *port, unsigned code)
{
    return code == LINK_NO_EXTENDED_SPEED ? 0 : code & port->supported.speed_ext;
}

struct link_choices link_usable(const struct port *port, struct link_setting setting)
{
    return (struct link_choices){
        (setting.width ? setting.width : port->enabled.width) & port->supported.width,
        (setting.speed ? setting.speed : port->enabled.speed) & port->supported.speed,
        extended_speeds(port, setting.speed_ext ? setting.speed_ext : port->enabled.speed_ext)};
}

struct label link_widths_text(unsigned codes)
{
    static const unsigned lanes[] = {1, 2, 4, 8, 12};
    struct label text = {""};
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        if (codes & link_lanes_to_code(lanes[i]))
            text = label_printf("%s%s%ux", text.text, *text.text ? "," : "", lanes[i]);
    return text;
}

unsigned link_speeds_of(struct link_choices choices)
{
    unsigned speeds = 0;
    for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++) {
        unsigned extended = link_speed_ext_code(speed);
        bool has = extended ? choices.speed_ext & extended : choices.speed & link_speed_code(speed);
        speeds |= (unsigned)(has && speed != SPEED_FDR10) << speed;
    }
    return speeds;
}

struct label link_speeds_text(unsigned speeds)
{
    struct label text = {""};
    for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++)
        if (speeds >> speed & 1)
            text = label_printf("%s%s%s", text.text, *text.text ? "," : "", link_speed_name(speed));
    return text;
}

/* The base speeds cannot all be disabled, so a wish for extended ones alone leaves them. */
static void wish_speeds(const struct port *port, unsigned speeds, struct link_setting *setting)
{
    for (enum link_speed speed = SPEED_SDR; speed < SPEED_COUNT; speed++) {
        if (speeds >> speed & 1 && link_speed_ext_code(speed))
            setting->speed_ext |= link_speed_ext_code(speed);
        else if (speeds >> speed & 1)
            setting->speed |= link_speed_code(speed);
    }
    if (port->supported.speed_ext && !setting->speed_ext)
        setting->speed_ext = LINK_NO_EXTENDED_SPEED;
}

/* Only the near end is narrowed: whatever becomes of the link, that end can be put right. The far
 * end gains what is wished for if it has none of it enabled. */
static struct link_setting wish_end(const struct port *port, struct link_wish wish, bool near)
{
    struct link_setting setting = {0};
    struct link_choices enabled = link_usable(port, setting);
    unsigned widths = wish.widths == LINK_ALL ? port->supported.width : wish.widths;
    unsigned speeds = wish.speeds == LINK_ALL ? link_speeds_of(port->supported) : wish.speeds;
    if (!near && widths && wish.widths != LINK_ALL)
        widths = widths & enabled.width ? 0 : widths | enabled.width;
    if (!near && speeds && wish.speeds != LINK_ALL)
        speeds = speeds & link_speeds_of(enabled) ? 0 : speeds | link_speeds_of(enabled);
    setting.width = widths & port->supported.width;
    if (speeds)
        wish_speeds(port, speeds & link_speeds_of(port->supported), &setting);
    unsigned most = port->vl_cap < port->peer->vl_cap ? port->vl_cap : port->peer->vl_cap;
    if (wish.vls)
        setting.vls = vls_to_code(wish.vls == LINK_ALL ? most : wish.vls);
    return setting;
}

static bool check_wish(const struct port *near, struct link_wish wish, struct error *error)
{
    const struct port *far = near->peer;
    struct link_choices theirs = link_usable(far, wish_end(far, wish, false));
    struct link_choices ours = link_usable(near, wish_end(near, wish, true));
    unsigned speeds = wish.speeds && wish.speeds != LINK_ALL ? wish.speeds : link_speeds_of(ours);
    if (wish.speeds && (near->supported.speed_ext | far->supported.speed_ext) & LINK_EXT_XDR)
        return fail(error, "the link at %s has an XDR port, whose speeds ibqos cannot set",
                    port_name(near).text);
    if (wish.widths != LINK_ALL && wish.widths & ~near->supported.width)
        return fail(error, "%s supports only the widths %s", port_name(near).text,
                    link_widths_text(near->supported.width).text);
    if (speeds & ~link_speeds_of(near->supported))
        return fail(error, "%s supports only the speeds %s", port_name(near).text,
                    link_speeds_text(link_speeds_of(near->supported)).text);
    if (wish.widths && !(ours.width & theirs.width))
        return fail(error, "that leaves the two ends no common width: %s supports only %s",
                    port_name(far).text, link_widths_text(far->supported.width).text);
    if (wish.speeds && !(speeds & link_speeds_of(theirs)))
        return fail(error, "that leaves the two ends no common speed: %s supports only %s",
                    port_name(far).text, link_speeds_text(link_speeds_of(far->supported)).text);
    const struct port *lesser = near->vl_cap < far->vl_cap ? near : far;
    if (wish.vls != LINK_ALL && wish.vls > lesser->vl_cap)
        return fail(error, "that leaves the two ends no common number of VLs: %s has %u",
                    port_name(lesser).text, lesser->vl_cap);
    return true;
}

bool link_plan(struct port *near, struct link_wish wish, struct link_changes *changes,
               struct error *error)
{
    if (!check_wish(near, wish, error))
        return false;
    struct port *ends[] = {near->peer, near};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct link_setting after = wish_end(ends[i], wish, ends[i] == near);
        if (!link_holds(ends[i], after))
            *vec_add(changes) =
                (struct link_change){ends[i], link_setting_of(ends[i], after), after};
    }
    return true;
}

bool link_holds(const struct port *port, struct link_setting setting)
{
    struct link_choices wanted = link_usable(port, setting);
    struct link_choices held = link_usable(port, (struct link_setting){0});
    return !memcmp(&wanted, &held, sizeof held) &&
           (!setting.vls || vls_from_code(setting.vls) == port->vls);
}
