/* Which port is in which state. */
#include "pusher.h"

#include <inttypes.h>

enum {
    PORTS_TEXT_COLUMNS = 48
};

const char *port_result_name(enum port_result result)
{
    static const char *const names[PORT_RESULTS] = {"new",      "untouched", "restored", "owed",
                                                    "conflict", "unreached", "reloaded"};
    return names[result];
}

struct label port_outcome_name(const struct port_outcome *outcome)
{
    if (outcome->port)
        return port_name(outcome->port);
    return label_printf("0x%016" PRIx64 "/P%u", outcome->key.guid, outcome->key.number);
}

void push_report_free(struct push_report *report)
{
    vec_each (outcome, &report->ports)
        free(outcome->problem);
    vec_free(&report->ports);
    findings_free(&report->errors);
}

void push_report_add(struct push_report *report, struct port *port, enum port_result result,
                     char *problem)
{
    *vec_add(&report->ports) = (struct port_outcome){port_key_of(port), port, result, problem};
    report->counts[result]++;
}

void push_report_add_job(struct push_report *report, struct job *job, enum port_result result)
{
    push_report_add(report, job->change->port, result, job->problem);
    job->problem = NULL;
}

void push_report_add_missing(struct push_report *report, const struct record *record,
                             enum port_result result)
{
    vec_each (key, &record->missing) {
        *vec_add(&report->ports) =
            (struct port_outcome){*key, NULL, result, xstrdup("it is not in the fabric")};
        report->counts[result]++;
    }
}

/* The first slot in which the port holds neither what was expected nor what is wanted, or -1. */
static int conflicting_slot(const struct job *job)
{
    const struct port_change *change = job->change;
    slot_each (slot, change->port, &change->before) {
        slot_value expected = slot_get(&change->before, slot), found = slot_get(&job->found, slot);
        if (expected && found && found != expected && found != slot_get(&change->after, slot))
            return (int)slot;
    }
    return -1;
}

static char *describe_conflict(const struct job *job, unsigned slot)
{
    enum table_kind kind = slot_kind(slot);
    struct label input = {""};
    if (kind == TABLE_SL2VL && port_input_count(job->change->port) > 1)
        input = label_printf(" of input %u", slot - TABLE_SL2VL);
    return xasprintf("%s%s is now %s, and was %s", table_kind_name(kind), input.text,
                     slot_format(kind, slot_get(&job->found, slot)).text,
                     slot_format(kind, slot_get(&job->change->before, slot)).text);
}

bool push_report_conflicts(struct attempt *attempt)
{
    bool any = false;
    vec_each (job, &attempt->transaction.jobs)
        any |= job->surveyed && conflicting_slot(job) >= 0;
    if (!any)
        return false;
    vec_each (job, &attempt->transaction.jobs) {
        int slot = job->surveyed ? conflicting_slot(job) : -1;
        if (slot >= 0)
            push_report_add(attempt->report, job->change->port, RESULT_CONFLICT,
                            describe_conflict(job, slot));
        else
            push_report_add_job(attempt->report, job, RESULT_UNTOUCHED);
    }
    return true;
}

struct label push_report_ports_text(const struct push_report *report, enum port_result result)
{
    struct port_list ports = {0};
    vec_each (outcome, &report->ports)
        if (outcome->result == result && outcome->port)
            *vec_add(&ports) = outcome->port;
    struct label text = ports.count == report->counts[result]
                            ? ports_text(&ports, PORTS_TEXT_COLUMNS)
                            : text_count(report->counts[result], "port");
    vec_free(&ports);
    return text;
}
