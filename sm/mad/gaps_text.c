/* Telling of what discovery missed. */
#include "sm/mad/gaps.h"

#include "qos/workspace/plan.h"

enum {
    NAMES_COLUMNS = 48
};

static const struct {
    const char *what, *unit, *reason;
} words[] = {
    [GAP_PORT_SILENT] = {"no answer from", "port", "the node has hung, or most packets are lost"},
    [GAP_PEER_SILENT] = {"nothing answers behind", "link",
                         "the node has hung or wants an M_Key (-y), or most packets are lost"},
    [GAP_REJECTED] = {"cannot see past", "port", "the request was rejected"},
    [GAP_NOT_SENT] = {"cannot see past", "port", "this host refused to send the request"},
    [GAP_TOO_FAR] = {"cannot see past", "port", "it is past the limit of 63 hops"},
    [GAP_CONFLICT] = {"cannot place the node behind", "link",
                      "its GUID is also seen elsewhere, or its NodeInfo is wrong"},
};

size_t gaps_count(const struct fabric *fabric)
{
    size_t count = 0;
    fabric_each_port (port, fabric)
        count += port->gap != GAP_NONE;
    return count;
}

const char *gap_reason(enum gap gap)
{
    return words[gap].reason;
}

void gaps_append(const struct fabric *fabric, struct error *text)
{
    const char *opening = "the fabric is incomplete: ";
    for (enum gap gap = GAP_NONE + 1; gap < COUNT_OF(words); gap++) {
        struct port_list ports = {0};
        fabric_each_port (port, fabric)
            if (port->gap == gap)
                *vec_add(&ports) = port;
        if (!ports.count)
            continue;
        error_set(text, "%s%s%s%s %s (%s): %s", text->text, *text->text ? "; " : "", opening,
                  words[gap].what, ports_text(&ports, NAMES_COLUMNS).text,
                  text_count(ports.count, words[gap].unit).text, words[gap].reason);
        opening = "";
        vec_free(&ports);
    }
}
