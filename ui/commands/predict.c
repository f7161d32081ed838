/* `predict`: shares and worst-case waits, for tables from flags, from opensm.conf or from ports. */
#include "ui/predict.h"

#include "sm/mad/read.h"
#include "ui/commands/rate_limits.h"

enum {
    NAMES_SHOWN = 3
};

/* Tables, and all the ports or port types that have them. */
struct subject {
    struct forecast forecast;
    struct port_list ports;
    unsigned types; /* bit n: enum port_type n, in opensm.conf */
    bool drafted;
};

struct subjects {
    struct subject **at;
    size_t count, capacity;
    struct map by_tables; /* owns them */
    bool fitted;          /* a table from the flags was folded or cut */
};

/* What the flags say; it is laid over each subject, as a what-if. */
struct what_if {
    struct forecast forecast;
    bool high, low, limit;
};

static bool read_table(struct call *call, const char *name, struct vlarb *table, bool *given)
{
    const char *text = call_flag(call, name);
    *given = text;
    if (!text || !*text || vlarb_parse(text, table, &call->result))
        return true;
    return fail(&call->result, "--%s: %s", name, call->result.text);
}

static bool read_what_if(struct call *call, struct what_if *what_if)
{
    struct forecast *forecast = &what_if->forecast;
    struct arbitration *tables = &forecast->arbitration;
    const char *busy = call_flag(call, "busy");
    uint64_t limit = 0;
    double gbps = 0;
    if (!read_table(call, "high", &tables->high, &what_if->high) ||
        !read_table(call, "low", &tables->low, &what_if->low) ||
        !call_flag_uint(call, "limit", LIMIT_UNBOUNDED, &limit) ||
        !call_flag_mtu(call, &forecast->mtu) || !call_flag_double(call, "gbps", 0.1, 1e5, &gbps))
        return false;
    if (busy && !vls_parse(busy, &forecast->busy, &call->result))
        return fail(&call->result, "--busy: %s", call->result.text);
    what_if->limit = call_flag(call, "limit");
    tables->limit = limit;
    forecast->bits_per_second = gbps * 1e9;
    return true;
}

static struct forecast overlay(struct forecast base, const struct what_if *what_if)
{
    const struct forecast *given = &what_if->forecast;
    if (what_if->high)
        base.arbitration.high = given->arbitration.high;
    if (what_if->low)
        base.arbitration.low = given->arbitration.low;
    if (what_if->limit)
        base.arbitration.limit = given->arbitration.limit;
    if (given->mtu)
        base.mtu = given->mtu;
    if (given->busy)
        base.busy = given->busy;
    if (given->bits_per_second > 0)
        base.bits_per_second = given->bits_per_second;
    return base;
}

/* A table from the flags becomes what `set` would stage. True if that changes it. */
static bool fit_table(struct vlarb *table, unsigned vls, unsigned room)
{
    struct vlarb given = *table;
    *table = vlarb_fit(&given, vls, room);
    vlarb_trim(&given);
    vlarb_trim(table);
    return !vlarb_equal(&given, table);
}

static bool same_forecast(const struct forecast *a, const struct forecast *b)
{
    return a->busy == b->busy && a->mtu == b->mtu && a->bits_per_second == b->bits_per_second &&
           !memcmp(&a->arbitration, &b->arbitration, sizeof a->arbitration);
}

static struct subject *subject_for(struct subjects *subjects, const struct forecast *forecast)
{
    uint64_t key = hash_bytes(&forecast->arbitration, sizeof forecast->arbitration);
    struct subject *subject;
    for (key += (uint64_t)forecast->busy << 32; (subject = map_get(&subjects->by_tables, key));
         key++)
        if (same_forecast(&subject->forecast, forecast))
            return subject;
    subject = *vec_add(subjects) = xcalloc(1, sizeof *subject);
    subject->forecast = *forecast;
    map_put(&subjects->by_tables, key, subject);
    return subject;
}

static struct prediction shares_of(const struct call *call, const struct forecast *forecast)
{
    return arbiter_predict(&forecast->arbitration, forecast->busy, forecast->mtu,
                           call->session->options.low_turn);
}

static enum status from_flags(struct call *call, const struct what_if *what_if,
                              struct subjects *subjects)
{
    struct forecast base = {.mtu = DEFAULT_MTU,
                            .busy = arbitration_weighted_vls(&what_if->forecast.arbitration)};
    struct forecast forecast = overlay(base, what_if);
    if (!forecast.busy)
        return call_end(call, STATUS_USAGE,
                        "no VL has weight: give a table, as in --low 0:64,1:192");
    subject_for(subjects, &forecast);
    return STATUS_OK;
}

/* A table from the flags stands in for the file's, also in choosing the port to assume. */
static struct forecast forecast_of_type(const struct settings *settings, enum port_type type,
                                        const struct what_if *what_if, struct subjects *subjects)
{
    struct type_tables written = settings_tables(settings, type);
    written.arbitration = overlay((struct forecast){written.arbitration}, what_if).arbitration;
    if (what_if->high)
        written.origin[TABLE_HIGH].file = CONFIG_OPENSM;
    if (what_if->low)
        written.origin[TABLE_LOW].file = CONFIG_OPENSM;
    struct assumed_port port = check_assumed_port(settings, type, &written);
    struct forecast base = {port.arbitration, sl2vl_mapped_vls(&port.row), DEFAULT_MTU};
    if (settings->routing == ROUTING_TORUS) /* it ignores the file's SL2VL */
        base.busy = ((1U << port.vls) - 1) & (type == PORT_SWE || type == PORT_SW2SW ? 0xff : 0x3);
    vlarb_trim(&base.arbitration.high);
    vlarb_trim(&base.arbitration.low);
    struct forecast forecast = overlay(base, what_if);
    subjects->fitted |= fit_table(&forecast.arbitration.high, port.vls, VLARB_ENTRIES);
    subjects->fitted |= fit_table(&forecast.arbitration.low, port.vls, VLARB_ENTRIES);
    return forecast;
}

static void note_adapter_caps(const struct call *call, const struct forecast *forecast,
                              json_t *warnings)
{
    const struct config *config = call->session->config;
    struct type_tables written = settings_tables(&config->settings, PORT_CA);
    struct sl2vl row = check_assumed_port(&config->settings, PORT_CA, &written).row;
    struct prediction prediction = shares_of(call, forecast);
    rate_limits_on_adapters(
        config, (struct capped_link){prediction.share, forecast->bits_per_second, UINT16_MAX, &row},
        warnings);
}

static enum status from_files(struct call *call, const struct what_if *what_if,
                              struct subjects *subjects, json_t *warnings)
{
    static const enum port_type types[] = {PORT_SWE, PORT_SW2SW, PORT_CA, PORT_SW0, PORT_RTR};
    const struct config *config = call->session->config;
    if (!call_files_are_current(call))
        return STATUS_FAILED;
    if (!config->documents[CONFIG_OPENSM].text)
        return call_end(call, STATUS_USAGE,
                        "nothing to predict: give tables (--low 0:64,1:192), a file "
                        "(-F opensm.conf) or a TARGET");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i] == PORT_SW2SW && !settings_tell_sw2sw_apart(&config->settings))
            continue;
        struct forecast forecast = forecast_of_type(&config->settings, types[i], what_if, subjects);
        subject_for(subjects, &forecast)->types |= 1U << types[i];
        if (types[i] == PORT_CA)
            note_adapter_caps(call, &forecast, warnings);
    }
    if (!config->settings.qos)
        json_array_append_new(warnings, json_string("qos is not TRUE, so OpenSM programs none of "
                                                    "these tables unless it is started with -Q"));
    if (findings_count(&config->findings, SEVERITY_ERROR))
        json_array_append_new(warnings, json_string("the files have errors, and these tables are "
                                                    "what OpenSM makes of them: run check"));
    return STATUS_OK;
}

static bool add_port(struct port *port, const struct what_if *what_if, struct subjects *subjects)
{
    struct forecast base = {.busy = port->vls > 1 ? port_mapped_vls(port, STAGE_DRAFT) : 1,
                            .mtu = port->mtu ? port->mtu : DEFAULT_MTU,
                            .bits_per_second = link_bits_per_second(port->rate)};
    if (!port_arbitration(port, STAGE_DRAFT, &base.arbitration))
        return false;
    if (!base.busy && !port_has_table(port, TABLE_SL2VL))
        base.busy = arbitration_weighted_vls(&base.arbitration);
    struct forecast forecast = overlay(base, what_if);
    struct arbitration *tables = &forecast.arbitration;
    if (what_if->high)
        subjects->fitted |= fit_table(&tables->high, port->vls, port_table_cap(port, TABLE_HIGH));
    if (what_if->low)
        subjects->fitted |= fit_table(&tables->low, port->vls, port_table_cap(port, TABLE_LOW));
    struct subject *subject = subject_for(subjects, &forecast);
    *vec_add(&subject->ports) = port;
    subject->drafted |= !tables_are_empty(&port->draft);
    return true;
}

static int most_ports_first(const void *left, const void *right)
{
    const struct subject *a = *(struct subject *const *)left, *b = *(struct subject *const *)right;
    if (a->ports.count != b->ports.count)
        return a->ports.count > b->ports.count ? -1 : 1;
    return (int)a->ports.at[0]->index - (int)b->ports.at[0]->index;
}

static enum status from_ports(struct call *call, const struct what_if *what_if,
                              struct subjects *subjects, json_t *warnings)
{
    struct port_list ports = {0};
    if (!call_attach(call) || !call_target(call, call->argv[0], &ports)) {
        vec_free(&ports);
        return STATUS_USAGE;
    }
    read_ports(call->session, &ports,
               (ports.count == 1 ? READ_WHOLE : READ_OVERVIEW) | READ_MISSING, PRIORITY_OPERATOR,
               &call->front->progress);
    size_t unread = 0;
    vec_each (port, &ports) {
        unread += !add_port(*port, what_if, subjects);
        lock_yield(&call->session->lock);
    }
    vec_free(&ports);
    if (!subjects->count)
        return call_end(call, STATUS_FAILED, "the tables of %s could not be read", call->argv[0]);
    if (unread)
        json_array_append_new(warnings, json_sprintf("%s could not be read and left out",
                                                     text_count(unread, "port").text));
    qsort(subjects->at, subjects->count, sizeof *subjects->at, most_ports_first);
    vec_each (subject, subjects) {
        const struct forecast *forecast = &(*subject)->forecast;
        rate_limits_on_ports(call->session->config, &(*subject)->ports,
                             (struct capped_link){shares_of(call, forecast).share,
                                                  forecast->bits_per_second, UINT16_MAX},
                             warnings);
    }
    return STATUS_OK;
}

static json_t *subject_json(const struct subject *subject, enum low_turn low_turn)
{
    json_t *object = forecast_json(&subject->forecast, low_turn);
    json_t *ports = json_array(), *types = json_array();
    for (size_t i = 0; i < subject->ports.count; i++)
        json_array_append_new(ports, json_port(subject->ports.at[i]));
    for (unsigned type = 0; type < PORT_TYPES; type++)
        if (subject->types >> type & 1)
            json_array_append_new(types, json_string(port_type_name(type)));
    json_object_update_new(object, json_pack("{so so sb}", "ports", ports, "port_types", types,
                                             "draft", subject->drafted));
    return object;
}

/* The first subject stands at the top, so that the usual call has one plain answer. */
static void print_json(struct call *call, const struct subjects *subjects, json_t *warnings)
{
    enum low_turn low_turn = call->session->options.low_turn;
    json_t *answer = forecast_json(&subjects->at[0]->forecast, low_turn), *groups = json_array();
    for (size_t i = 0; i < subjects->count; i++)
        json_array_append_new(groups, subject_json(subjects->at[i], low_turn));
    json_array_extend(json_object_get(answer, "warnings"), warnings);
    json_object_set_new(answer, "groups", groups);
    call_print_json(call, answer);
}

static void print_title(FILE *out, const struct subject *subject)
{
    const char *comma = "";
    for (unsigned type = 0; type < PORT_TYPES; type++) {
        if (subject->types >> type & 1) {
            fprintf(out, "%s%s", comma, port_type_name(type));
            comma = ", ";
        }
    }
    for (size_t i = 0; i < subject->ports.count && i < NAMES_SHOWN; i++)
        fprintf(out, "%s%s", i ? ", " : "", port_name(subject->ports.at[i]).text);
    if (subject->ports.count > NAMES_SHOWN)
        fprintf(out, " and %s", text_count(subject->ports.count - NAMES_SHOWN, "more port").text);
    if (subject->types)
        fputs(" ports, by opensm.conf\n", out);
    else if (subject->ports.count)
        fputs(subject->drafted ? ", with edits that are not pushed\n" : "\n", out);
}

static void print_text(struct call *call, const struct subjects *subjects, json_t *warnings)
{
    for (size_t i = 0; i < subjects->count; i++) {
        const struct arbitration *tables = &subjects->at[i]->forecast.arbitration;
        print_title(call->out, subjects->at[i]);
        fprintf(call->out, "high   %s\nlow    %s\nlimit  %u\n\n", vlarb_format(&tables->high).text,
                vlarb_format(&tables->low).text, tables->limit);
        forecast_print(call->out, &subjects->at[i]->forecast, call->session->options.low_turn);
        fputc('\n', call->out);
    }
    for (size_t i = 0; i < json_array_size(warnings); i++)
        fprintf(call->out, "warning: %s\n", json_string_value(json_array_get(warnings, i)));
    fputs("Predicted for a full link, by a model that is not checked on hardware.\n", call->out);
}

static enum status run_predict(struct call *call)
{
    struct what_if what_if = {0};
    if (!read_what_if(call, &what_if))
        return STATUS_USAGE;
    struct subjects subjects = {0};
    json_t *warnings = json_array();
    bool file_named = call->session->options.files.path[CONFIG_OPENSM];
    enum status status;
    if (call->argc)
        status = from_ports(call, &what_if, &subjects, warnings);
    else if ((what_if.high || what_if.low) && !file_named)
        status = from_flags(call, &what_if, &subjects);
    else
        status = from_files(call, &what_if, &subjects, warnings);
    if (subjects.fitted)
        json_array_append_new(warnings,
                              json_string("the table given was folded onto the VLs that run, or "
                                          "cut to the port's room, as a push would do"));
    if (status == STATUS_OK && subjects.count)
        (call->json ? print_json : print_text)(call, &subjects, warnings);
    json_decref(warnings);
    vec_each (subject, &subjects)
        vec_free(&(*subject)->ports);
    map_clear(&subjects.by_tables, free);
    vec_free(&subjects);
    return status;
}

static const struct flag predict_flags[] = {
    {"high", "TABLE", "the high table, as in 0:4"},
    {"low", "TABLE", "the low table, as in 0:64,1:192"},
    {"limit", "N", "the high limit, 0 to 255"},
    {"mtu", "BYTES", "the packets' payload; the port's MTU, or 4096"},
    {"busy", "VLS", "the VLs with traffic, as in 0,1 or 0-3; all that are in use"},
    {"gbps", "RATE", "the link's data rate, to give waits as times"},
    {0},
};

static const struct flag solve_flags[] = {
    {"at-least", NULL, "each SHARE is a least percentage, or rest"},
    {"mtu", "BYTES", "the packets' payload; 4096"},
    {"entries", "N", "room in the low table; 8, or 15 for VLs above 7"},
    {"priority-vl", "VL", "put this VL in the high table"},
    {"target", "TARGET", "fit each of these ports, and stage the tables there"},
    {0},
};

const struct command predict_commands[] = {
    {"predict", "[TARGET]", "shares and worst-case waits, from flags, opensm.conf or ports", 0, 1,
     COMMAND_JSON | COMMAND_WAITS | COMMAND_NAMED, predict_flags, run_predict},
    {"solve", "VL=SHARE...", "tables for the shares that you want", 1, ANY_NUMBER,
     COMMAND_JSON | COMMAND_WAITS, solve_flags, run_solve},
    {"preset", "[PRESET [TARGET]]", "list the presets, show one, or stage it on ports", 0, 2,
     COMMAND_JSON | COMMAND_WAITS, NULL, run_preset},
    {0},
};
