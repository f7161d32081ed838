/* A prediction as text and as JSON, and the steps that `solve` and `preset` have in common. */
#include "sm/mad/read.h"
#include "ui/predict.h"

#include <math.h>

static const char *lane_state(const struct forecast *forecast, unsigned vl, double share)
{
    if (share > 0)
        return "served";
    return arbitration_weighted_vls(&forecast->arbitration) >> vl & 1 ? "starved" : "blocked";
}

/* NULL where the reading hardly matters; to be freed. */
static char *low_turn_warning(const struct forecast *forecast, enum low_turn low_turn)
{
    double gap = arbiter_low_turn_gap(&forecast->arbitration, forecast->busy, forecast->mtu);
    if (gap <= LOW_TURN_TOLERANCE)
        return NULL;
    bool entry = low_turn == LOW_TURN_PACKET;
    return xasprintf("shares differ by up to %.1f points on a device that sends %s in each low "
                     "turn: see --low-turn %s",
                     100 * gap, entry ? "a whole entry" : "one packet", entry ? "entry" : "packet");
}

/* The same, for a weight that may round otherwise. */
static char *rounding_warning(const struct forecast *forecast)
{
    unsigned weight =
        arbiter_doubtful_weight(&forecast->arbitration, forecast->busy, forecast->mtu);
    if (!weight)
        return NULL;
    return xasprintf("weight %u sends %s a turn here, and fewer in Mellanox's simulator, so a "
                     "device may do either",
                     weight, text_count(weight_packets(weight, forecast->mtu), "packet").text);
}

static json_t *warnings_of(const struct forecast *forecast, enum low_turn low_turn)
{
    json_t *warnings = json_array();
    char *texts[] = {low_turn_warning(forecast, low_turn), rounding_warning(forecast)};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i])
            json_array_append_new(warnings, json_string(texts[i]));
        free(texts[i]);
    }
    return warnings;
}

static size_t wait_packets(const struct forecast *forecast, double bytes)
{
    return (size_t)bytes / (forecast->mtu + PACKET_OVERHEAD);
}

static void print_wait(FILE *out, const struct forecast *forecast, double bytes)
{
    fprintf(out, "%s, %s", text_count(wait_packets(forecast, bytes), "packet").text,
            text_count((size_t)bytes, "byte").text);
    if (forecast->bits_per_second > 0)
        fprintf(out, ", %s", text_duration(8 * bytes / forecast->bits_per_second).text);
}

void forecast_print(FILE *out, const struct forecast *forecast, enum low_turn low_turn)
{
    struct prediction prediction =
        arbiter_predict(&forecast->arbitration, forecast->busy, forecast->mtu, low_turn);
    uint16_t weighted = arbitration_weighted_vls(&forecast->arbitration);
    fprintf(out, "VL   share  worst wait at MTU %u\n", forecast->mtu);
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        if (!(forecast->busy >> vl & 1))
            continue;
        fprintf(out, "%2u  %5.1f%%  ", vl, 100 * prediction.share[vl]);
        if (prediction.share[vl] > 0)
            print_wait(out, forecast, prediction.wait_bytes[vl]);
        else if (weighted >> vl & 1)
            fputs("starved: at limit 255 the low table never gets a turn", out);
        else
            fputs("blocked: it has no weight", out);
        fputc('\n', out);
    }
    if (!forecast->busy)
        fputs("No SL maps to a data VL, so all traffic is dropped.\n", out);
    json_t *warnings = warnings_of(forecast, low_turn), *warning;
    size_t index;
    json_array_foreach (warnings, index, warning)
        fprintf(out, "warning: %s\n", json_string_value(warning));
    json_decref(warnings);
}

static json_t *lane_json(const struct forecast *forecast, const struct prediction *prediction,
                         unsigned vl)
{
    double bytes = prediction->wait_bytes[vl];
    bool served = isfinite(bytes), timed = served && forecast->bits_per_second > 0;
    return json_pack("{si sf ss so so so}", "vl", vl, "share", prediction->share[vl], "state",
                     lane_state(forecast, vl, prediction->share[vl]), "wait_bytes",
                     served ? json_integer((json_int_t)bytes) : json_null(), "wait_packets",
                     served ? json_integer((json_int_t)wait_packets(forecast, bytes)) : json_null(),
                     "wait_seconds",
                     timed ? json_real(8 * bytes / forecast->bits_per_second) : json_null());
}

json_t *forecast_json(const struct forecast *forecast, enum low_turn low_turn)
{
    const struct arbitration *tables = &forecast->arbitration;
    struct prediction prediction = arbiter_predict(tables, forecast->busy, forecast->mtu, low_turn);
    json_t *vls = json_array(), *warnings = warnings_of(forecast, low_turn);
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (forecast->busy >> vl & 1)
            json_array_append_new(vls, lane_json(forecast, &prediction, vl));
    return json_pack("{ss ss si si ss ss so so}", "high", vlarb_format(&tables->high).text, "low",
                     vlarb_format(&tables->low).text, "limit", tables->limit, "mtu", forecast->mtu,
                     "low_turn", low_turn == LOW_TURN_ENTRY ? "entry" : "packet", "source",
                     "predicted", "vls", vls, "warnings", warnings);
}

static bool add_vl_range(char *range, uint16_t *vls, struct error *error)
{
    const char *from = strsep(&range, "-");
    uint64_t first, last;
    if (!text_to_uint(from, DATA_VLS - 1, "a VL", &first, error) ||
        !text_to_uint(range ? range : from, DATA_VLS - 1, "a VL", &last, error))
        return false;
    if (last < first)
        return fail(error, "the range %s-%s runs backwards", from, range);
    *vls |= (2U << last) - (1U << first);
    return true;
}

bool vls_parse(const char *text, uint16_t *vls, struct error *error)
{
    char *copy = xstrdup(text), *rest = copy, *range;
    bool ok = true;
    *vls = 0;
    while (ok && (range = strsep(&rest, ", \t")))
        ok = !*range || add_vl_range(range, vls, error);
    free(copy);
    if (ok && !*vls)
        return fail(error, "expected VLs, such as 0,1 or 0-3");
    return ok;
}

bool call_flag_mtu(struct call *call, unsigned *mtu)
{
    uint64_t bytes = 0;
    if (!call_flag(call, "mtu"))
        return true;
    if (!call_flag_uint(call, "mtu", DEFAULT_MTU, &bytes) || !mtu_to_code(bytes))
        return fail(&call->result, "--mtu is 256, 512, 1024, 2048 or 4096 bytes, not '%s'",
                    call_flag(call, "mtu"));
    *mtu = bytes;
    return true;
}

bool call_target_to_stage(struct call *call, const char *text, struct port_list *ports)
{

    if (!call_attach(call) || !call_target(call, text, ports))
        return false;
    read_ports(call->session, ports, READ_OVERVIEW | READ_MISSING, PRIORITY_OPERATOR,
               &call->front->progress);
    return true;
}

enum status call_end_staged(struct call *call, size_t ports, const char *detail)
{
    if (call->front->caller == CALLER_SHELL)
        return call_end(call, STATUS_OK,
                        "fitted to %s, and not pushed: in the console or in batch, follow it with "
                        "push; %s",
                        text_count(ports, "port").text, detail);
    return call_end(call, STATUS_OK, "staged on %s, not pushed; %s", text_count(ports, "port").text,
                    detail);
}
