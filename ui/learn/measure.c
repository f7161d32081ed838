#include "ui/learn/measure.h"

#include "qos/model/target.h"
#include "sm/session.h"
#include "sm/sim.h"
#include "ui/predict.h"

#define EPSILON 1e-6

static const struct {
    const char *name;
    bool of_flow, of_vls;
    double tolerance; /* for "=" */
} quantities[QUANTITY_COUNT] = {
    [QUANTITY_SHARE] = {"share", true, true, 0.5},
    [QUANTITY_RATE] = {"rate", true, true, 0.5},
    [QUANTITY_WAIT] = {"wait", true, false, 0},
    [QUANTITY_DELAY] = {"delay", true, false, 0.05},
    [QUANTITY_SL] = {"sl", true, false, 0},
    [QUANTITY_VL] = {"vl", true, false, 0},
    [QUANTITY_SPREAD] = {"spread", false, true, 0},
    [QUANTITY_LIVE] = {"live", false, true, 0.5},
    [QUANTITY_ARRIVES] = {"arrives", true, false, 0.5},
};

enum {
    BELOW = 1 << 0,
    EQUAL = 1 << 1,
    ABOVE = 1 << 2,
};

static const char *const relations[] = {
    [BELOW] = "<", [EQUAL] = "=",          [BELOW | EQUAL] = "<=",
    [ABOVE] = ">", [BELOW | ABOVE] = "!=", [ABOVE | EQUAL] = ">=",
};

/* "" at the end. */
static const char *next_word(char **text)
{
    if (!*text)
        return "";
    *text += strspn(*text, " ");
    return strsep(text, " ");
}

static bool read_quantity(const char *word, enum quantity *quantity, struct error *error)
{
    for (*quantity = 0; *quantity < QUANTITY_COUNT; ++*quantity)
        if (!strcmp(word, quantities[*quantity].name))
            return true;
    return fail(error,
                "expected share, rate, wait, delay, sl, vl, spread, live or arrives, not \"%s\"",
                word);
}

static bool read_subject(const char *word, const struct scene *scene, struct measure *measure,
                         struct error *error)
{
    bool of_vls = !strncmp(word, "VL", 2) || !strcmp(word, "all");
    if (!(of_vls ? quantities[measure->quantity].of_vls : quantities[measure->quantity].of_flow))
        return fail(error, "%s needs %s, not \"%s\"", quantities[measure->quantity].name,
                    of_vls ? "a flow's name" : "VLs, such as VL0-3", word);
    if (of_vls)
        return vls_parse(*word == 'V' ? word + 2 : "0-14", &measure->vls, error);
    int flow = scene_find_flow(scene, word);
    if (flow < 0)
        return fail(error, "the set-up has no flow \"%s\"", word);
    memcpy(measure->flow, scene->flow[flow].name, sizeof measure->flow);
    return true;
}

static bool read_measure(char **text, const struct scene *scene, struct measure *measure,
                         struct error *error)
{
    *measure = (struct measure){0};
    if (!read_quantity(next_word(text), &measure->quantity, error) ||
        !read_subject(next_word(text), scene, measure, error))
        return false;
    if (measure->quantity == QUANTITY_LIVE)
        measure->port = label_printf("%s", next_word(text));
    return true;
}

bool measure_parse(char *text, const struct scene *scene, struct measure *measure,
                   struct error *error)
{
    if (!read_measure(&text, scene, measure, error))
        return false;
    const char *extra = next_word(&text);
    if (*extra)
        return fail(error, "\"%s\" is one word too many", extra);
    return true;
}

static bool read_claim(char **text, const struct scene *scene, struct claim *claim,
                       struct error *error)
{
    if (!read_measure(text, scene, &claim->measure, error))
        return false;
    const char *sign = next_word(text);
    for (claim->relation = BELOW; claim->relation < COUNT_OF(relations); claim->relation++)
        if (!strcmp(sign, relations[claim->relation]))
            return text_to_double(next_word(text), 0, 1e9, "the value", &claim->value, error);
    return fail(error, "expected <, <=, =, !=, >= or > between blanks, not \"%s\"", sign);
}

bool condition_parse(char *text, const struct scene *scene, struct condition *condition,
                     struct error *error)
{
    for (condition->count = 0; condition->count < CONDITION_CLAIMS;) {
        if (!read_claim(&text, scene, &condition->claim[condition->count++], error))
            return false;
        const char *word = next_word(&text);
        if (!*word)
            return true;
        if (strcmp(word, "and") != 0)
            return fail(error, "expected \"and\" or the end of the line, not \"%s\"", word);
    }
    return fail(error, "a condition has at most %d parts", CONDITION_CLAIMS);
}

static double share_of(const struct measure *measure, const struct scene *scene)
{
    double share = 0;
    for (const struct scene_flow *flow = scene->flow; flow < scene->flow + scene->flow_count;
         flow++)
        if (!strcmp(flow->name, measure->flow) ||
            (flow->vl != FLOW_NONE && (measure->vls >> flow->vl & 1)))
            share += flow->share;
    return share;
}

static unsigned weight_spread(const struct vlarb *table, uint16_t vls)
{
    unsigned least = UINT16_MAX, most = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        unsigned weight = vlarb_weight_of(table, vl);
        if (vls >> vl & 1) {
            least = weight < least ? weight : least;
            most = weight > most ? weight : most;
        }
    }
    return most - least;
}

/* What the port's live tables give these VLs while the scene's lanes are busy. */
static double live_share(const struct measure *measure, const struct scene *scene,
                         const struct session *demo)
{
    struct port_list ports = {0};
    struct arbitration live;
    struct error error;
    double share = NAN;
    if (demo && target_ports(demo->fabric, NULL, measure->port.text, &ports, &error) &&
        port_arbitration(ports.at[0], STAGE_LIVE, &live)) {
        struct prediction prediction =
            arbiter_predict(&live, scene_busy_vls(scene), ports.at[0]->mtu, scene->low_turn);
        share = 0;
        for (unsigned vl = 0; vl < DATA_VLS; vl++)
            share += measure->vls >> vl & 1 ? prediction.share[vl] : 0;
    }
    vec_free(&ports);
    return share;
}

/* What the demo's flow of that name delivers. */
static double arriving_gbps(const char *name, const struct session *demo)
{
    struct sim_flow_status status;
    for (size_t i = 0; demo && sim_flow_at(demo->sim, i, &status); i++)
        if (!strcmp(status.flow.name, name))
            return status.gbps;
    return NAN;
}

static bool is_live(const struct measure *measure)
{
    return measure->quantity == QUANTITY_LIVE || measure->quantity == QUANTITY_ARRIVES;
}

static double flow_value(enum quantity quantity, const struct scene *scene,
                         const struct scene_flow *flow)
{
    if (quantity == QUANTITY_WAIT)
        return flow->wait_packets;
    if (quantity == QUANTITY_DELAY)
        return flow->wait_packets * scene_packet_seconds(scene) * 1e6;
    int number = quantity == QUANTITY_SL ? flow->sl : flow->vl;
    return number == FLOW_NONE ? NAN : (double)number;
}

double measure_value(const struct measure *measure, const struct scene *scene,
                     const struct session *demo)
{
    int flow = scene_find_flow(scene, measure->flow);
    switch (measure->quantity) {
    case QUANTITY_SHARE:
        return 100 * share_of(measure, scene);
    case QUANTITY_RATE:
        return scene_link_gbps(scene) * share_of(measure, scene);
    case QUANTITY_SPREAD:
        return weight_spread(&scene->folded.high, measure->vls) +
               weight_spread(&scene->folded.low, measure->vls);
    case QUANTITY_LIVE:
        return 100 * live_share(measure, scene, demo);
    case QUANTITY_ARRIVES:
        return arriving_gbps(measure->flow, demo);
    default:
        return flow < 0 ? NAN : flow_value(measure->quantity, scene, &scene->flow[flow]);
    }
}

struct label measure_text(const struct measure *measure, double value)
{
    if (isnan(value))
        return label_printf("%s", is_live(measure) ? "unknown" : "none");
    if (isinf(value))
        return label_printf("for ever");
    int decimals = fabs(value - round(value)) >= 0.05;
    switch (measure->quantity) {
    case QUANTITY_RATE:
    case QUANTITY_ARRIVES:
        return label_printf("%.*f Gb/s", decimals, value);
    case QUANTITY_WAIT:
        return text_count((size_t)value, "packet");
    case QUANTITY_DELAY:
        return text_duration(value / 1e6);
    case QUANTITY_SL:
        return label_printf("SL%.0f", value);
    case QUANTITY_VL:
        return label_printf("VL%.0f", value);
    case QUANTITY_SPREAD:
        return label_printf("%.0f apart", value);
    default:
        return label_printf("%.*f%%", decimals, value);
    }
}

static bool claim_holds(const struct claim *claim, double value)
{
    bool is_equality = claim->relation == EQUAL || claim->relation == (BELOW | ABOVE);
    double slack = EPSILON + (is_equality ? quantities[claim->measure.quantity].tolerance : 0);
    unsigned found = fabs(value - claim->value) <= slack ? EQUAL
                     : value < claim->value              ? BELOW
                                                         : ABOVE;
    return !isnan(value) && (claim->relation & found);
}

bool condition_holds(const struct condition *condition, const struct scene *scene,
                     const struct session *demo)
{
    for (unsigned i = 0; i < condition->count; i++) {
        const struct claim *claim = &condition->claim[i];
        if (!claim_holds(claim, measure_value(&claim->measure, scene, demo)))
            return false;
    }
    return true;
}

bool condition_misses_demo(const struct condition *condition, const struct scene *scene,
                           const struct session *demo)
{
    for (unsigned i = 0; i < condition->count; i++) {
        const struct measure *measure = &condition->claim[i].measure;
        if (is_live(measure) && isnan(measure_value(measure, scene, demo)))
            return true;
    }
    return false;
}

bool condition_is_live(const struct condition *condition)
{
    for (unsigned i = 0; i < condition->count; i++)
        if (is_live(&condition->claim[i].measure))
            return true;
    return false;
}
