/* `solve`: tables for wanted shares, printed or staged on ports. */
#include "qos/arbiter/solve.h"

#include "ui/predict.h"

static bool read_wanted(struct call *call, struct wanted_shares *wanted)
{
    char *text = NULL;
    size_t length;
    FILE *words = open_memstream(&text, &length);
    for (int i = 0; i < call->argc; i++)
        fprintf(words, "%s ", call->argv[i]);
    if (call_flag(call, "priority-vl"))
        fprintf(words, "priority=%s", call_flag(call, "priority-vl"));
    fclose(words);
    bool ok = call_flag(call, "at-least") ? solve_parse_floors(text, wanted, &call->result)
                                          : solve_parse(text, wanted, &call->result);
    free(text);
    return ok;
}

static void print_json(struct call *call, const struct wanted_shares *wanted,
                       const struct solution *solution, const struct forecast *forecast,
                       size_t staged)
{
    json_t *answer = forecast_json(forecast, call->session->options.low_turn), *lane;
    size_t index;
    json_array_foreach (json_object_get(answer, "vls"), index, lane) {
        json_int_t vl = json_integer_value(json_object_get(lane, "vl"));
        json_object_set_new(lane, "wanted", json_real(wanted->share[vl]));
    }
    if (!solution->close_enough)
        json_array_append_new(json_object_get(answer, "warnings"),
                              json_string(solve_verdict(solution).text));
    json_object_update_new(answer,
                           json_pack("{sf sb sI}", "miss", solution->miss, "within_tolerance",
                                     solution->close_enough, "staged_ports", (json_int_t)staged));
    call_print_json(call, answer);
}

static void print_solution(struct call *call, const struct wanted_shares *wanted,
                           const struct solution *solution, size_t staged)
{
    const struct arbitration *tables = &solution->arbitration;
    struct forecast forecast = {*tables, solve_wanted_vls(wanted), solution->mtu};
    if (call->json) {
        print_json(call, wanted, solution, &forecast, staged);
        return;
    }
    fprintf(call->out, "qos_high_limit %u\nqos_vlarb_high %s\nqos_vlarb_low %s\n\n", tables->limit,
            vlarb_format(&tables->high).text, vlarb_format(&tables->low).text);
    forecast_print(call->out, &forecast, call->session->options.low_turn);
    fprintf(call->out, "\nPredicted for a full link: %s.\n", solve_verdict(solution).text);
    if (solution->idle_priority != NO_PRIORITY)
        fprintf(
            call->out,
            "That is while VL%d is idle. It goes first, and takes what it asks for, up to half.\n",
            wanted->priority);
}

static enum status solve_for_ports(struct call *call, const struct wanted_shares *wanted)
{
    if (call_flag(call, "mtu") || call_flag(call, "entries"))
        return call_end(call, STATUS_USAGE,
                        "with --target each port has its own MTU and entries: leave those out");
    struct port_list ports = {0};
    struct solution worst;
    size_t staged = 0;
    if (call_target_to_stage(call, call_flag(call, "target"), &ports))
        staged = solve_stage(call->session->workspace, &ports, wanted,
                             call->session->options.low_turn, &worst, &call->result);
    if (staged) {
        if (call->front->caller != CALLER_CONSOLE) /* there the Port view shows the draft */
            print_solution(call, wanted, &worst, staged);
        call_end_staged(call, staged,
                        solve_staged_text(&worst, solve_blocked_vls(&ports, &worst)).text);
    }
    vec_free(&ports);
    return staged ? STATUS_OK : STATUS_USAGE;
}

/* As for `predict` with tables from flags, opensm.conf counts only if it is named. */
static struct assumed_port assumed_port(const struct session *session,
                                        const struct wanted_shares *wanted)
{
    bool named = session->options.files.path[CONFIG_OPENSM];
    uint16_t priority = wanted->priority == NO_PRIORITY ? 0 : 1U << wanted->priority;
    return check_bare_port(named ? settings_max_vls(&session->config->settings) : DATA_VLS,
                           solve_wanted_vls(wanted) | priority);
}

enum status run_solve(struct call *call)
{
    struct wanted_shares wanted;
    if (!read_wanted(call, &wanted))
        return STATUS_USAGE;
    if (call_flag(call, "target"))
        return solve_for_ports(call, &wanted);

    struct assumed_port port = assumed_port(call->session, &wanted);
    struct solve_room room = {.mtu = DEFAULT_MTU, .vls = port.vls};
    uint64_t entries = port.room[TABLE_LOW];
    if (!call_flag_mtu(call, &room.mtu) ||
        !call_flag_uint(call, "entries", VLARB_ENTRIES, &entries))
        return STATUS_USAGE;
    room.low_entries = room.high_entries = entries;
    struct solution solution;
    if (!solve_shares(&wanted, &room, call->session->options.low_turn, &solution, &call->result))
        return STATUS_USAGE;
    print_solution(call, &wanted, &solution, 0);
    if (wanted.floors && !solution.close_enough)
        return call_end(call, STATUS_FAILED, "no table of that size gives each VL its least share");
    return STATUS_OK;
}
