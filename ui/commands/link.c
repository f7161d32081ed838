/* A link's width, speed and VLs: the only rate cap that InfiniBand has. */
#include "ui/pushing.h"

#include "sm/push/link.h"

#include <strings.h>

static bool parse_width(const char *word, unsigned *codes, struct error *error)
{
    char *end;
    unsigned long lanes = strtoul(word, &end, 10);
    unsigned code =
        lanes <= UINT8_MAX && (!*end || !strcasecmp(end, "x")) ? link_lanes_to_code(lanes) : 0;
    *codes |= code;
    return code || fail(error, "\"%s\" is no width: use 1x, 2x, 4x, 8x, 12x or all", word);
}

static bool parse_speed(const char *word, unsigned *speeds, struct error *error)
{
    enum link_speed speed = link_speed_parse(word);
    *speeds |= 1U << speed;
    if (speed == SPEED_FDR10)
        return fail(error, "FDR10 is enabled by a vendor's attribute, which ibqos does not write");
    return speed != SPEED_UNKNOWN ||
           fail(error, "\"%s\" is no speed: use SDR, DDR, QDR, FDR, EDR, HDR, NDR or all", word);
}

static bool parse_list(const char *text, bool (*parse)(const char *, unsigned *, struct error *),
                       unsigned *bits, struct error *error)
{
    char *copy = xstrdup(text), *rest = copy;
    bool parsed = true;
    while (rest && parsed)
        parsed = parse(strsep(&rest, ","), bits, error);
    free(copy);
    return parsed;
}

static bool parse_vls(const char *text, unsigned *vls, struct error *error)
{
    uint64_t number = 0;
    if (!text_to_uint(text, DATA_VLS, "vls", &number, error) || !number ||
        vls_from_code(vls_to_code(number)) != number)
        return fail(error, "\"%s\" is no number of VLs: use 1, 2, 4, 8, 15 or all", text);
    *vls = number;
    return true;
}

static bool parse_setting(const char *name, const char *value, struct link_wish *wish,
                          struct error *error)
{
    unsigned *field = !strcmp(name, "width")   ? &wish->widths
                      : !strcmp(name, "speed") ? &wish->speeds
                      : !strcmp(name, "vls")   ? &wish->vls
                                               : NULL;
    if (!field)
        return fail(error, "\"%s\" is no setting of a link: use width, speed or vls", name);
    if (!value || *field)
        return fail(error, "%s takes one value", name);
    if (!strcasecmp(value, "all"))
        return (*field = LINK_ALL);
    if (field == &wish->vls)
        return parse_vls(value, field, error);
    return parse_list(value, field == &wish->widths ? parse_width : parse_speed, field, error);
}

static json_t *json_choices(struct link_choices choices)
{
    return json_pack("{ss ss}", "widths", link_widths_text(choices.width).text, "speeds",
                     link_speeds_text(link_speeds_of(choices)).text);
}

static void show_end(struct call *call, const struct port *port, json_t *ends)
{
    struct link_choices enabled = link_usable(port, (struct link_setting){0});
    if (!call->json) {
        fprintf(call->out, "%s  %s %s, %u of %s\n  enabled    %s  %s\n  supported  %s  %s\n",
                port_name(port).text, link_state_name(port->state),
                port->state >= LINK_INIT ? link_rate_text(port->rate).text : "", port->vls,
                text_count(port->vl_cap, "VL").text, link_widths_text(enabled.width).text,
                link_speeds_text(link_speeds_of(enabled)).text,
                link_widths_text(port->supported.width).text,
                link_speeds_text(link_speeds_of(port->supported)).text);
        return;
    }
    json_t *json = json_port(port);
    json_object_update_new(json, json_pack("{ss si si so so}", "state",
                                           link_state_name(port->state), "vls", port->vls, "vl_cap",
                                           port->vl_cap, "enabled", json_choices(enabled),
                                           "supported", json_choices(port->supported)));
    json_array_append_new(ends, json);
}

static enum status show_links(struct call *call, const struct port_list *ports)
{
    json_t *ends = json_array();
    vec_each (port, ports) {
        if ((*port)->known && (*port)->number)
            show_end(call, *port, ends);
        if (ports->count == 1 && (*port)->peer)
            show_end(call, (*port)->peer, ends);
    }
    if (call->json)
        call_print_json(call, json_pack("{sO}", "ports", ends));
    json_decref(ends);
    return STATUS_OK;
}

static enum status set_links(struct call *call, const struct port_list *ports)
{
    struct link_wish wish = {0};
    struct push_request request;
    struct push_report report = {0};
    for (int i = 1; i < call->argc; i += 2)
        if (!parse_setting(call->argv[i], i + 1 < call->argc ? call->argv[i + 1] : NULL, &wish,
                           &call->result))
            return STATUS_USAGE;
    if (!pushing_request(call, &request))
        return STATUS_USAGE;
    return pushing_end(call, push_links(call->session->pusher, ports, wish, &request, &report),
                       &report);
}

static enum status with_target(struct call *call,
                               enum status (*run)(struct call *, const struct port_list *))
{
    struct port_list ports = {0};
    enum status status =
        call_target(call, call->argv[0], &ports) ? run(call, &ports) : STATUS_USAGE;
    vec_free(&ports);
    return status;
}

static enum status run_link(struct call *call)
{
    return with_target(call, set_links);
}

static enum status run_links(struct call *call)
{
    if (call->session->options.replay)
        return call_end(call, STATUS_USAGE, "a recording does not hold what links have enabled");
    return with_target(call, show_links);
}

static const struct flag link_flags[] = {
    {"disruptive", NULL, "bounce the links without asking"},
    {NULL},
};

const struct command link_commands[] = {
    {"links", "TARGET", "list the widths, speeds and VLs that ports have enabled and support", 1, 1,
     COMMAND_FABRIC | COMMAND_JSON | COMMAND_NAMED, NULL, run_links},
    {"link", "TARGET width|speed|vls VALUE...", "cap or restore links, which bounces them", 3, 7,
     COMMAND_FABRIC | COMMAND_WAITS | COMMAND_WRITES | COMMAND_JSON, link_flags, run_link},
    {NULL},
};
