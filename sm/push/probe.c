/* Confirming a reload: asking the master's SA for a path that the old and the new files answer
 * differently. */
#include "sm/push/pusher.h"

#include "qos/config/match.h"
#include "qos/draft.h"
#include "sm/sa_query.h"
#include "sm/wire.h"

/* A reload is a heavy sweep, which takes longer on a larger fabric. */
#define PATIENCE_SECONDS 10.0
#define PATIENCE_PER_PORT 0.001
#define ASK_EVERY_SECONDS 0.1

enum {
    RULES_TRIED = 256,
    SA_NO_RECORDS = 3 << 8, /* a status */
};

struct prober {
    struct session *session;
    struct subnet *old, *new;
    unsigned sl_bits; /* those that the routing engine leaves to the policy */
    struct port_list hosts;
    struct path_request request; /* the best so far */
    struct path_answer expected;
    bool tells_apart;
};

static void offer(struct prober *prober, const struct path_request *request)
{
    if (prober->tells_apart)
        return;
    struct path_answer old = path_match(prober->old, request, NULL);
    struct path_answer new = path_match(prober->new, request, NULL);
    bool granted = new.refusal == PATH_GRANTED;
    prober->tells_apart = granted != (old.refusal == PATH_GRANTED) ||
                          (granted && (old.sl ^ new.sl) & prober->sl_bits);
    if (prober->tells_apart || !prober->request.source) {
        prober->request = *request;
        prober->expected = new;
    }
}

/* Tries each host at one end until the rule no longer objects to that end. */
static bool find_end(const struct prober *prober, const struct subnet *subnet,
                     const struct match_rule *rule, struct path_request *request,
                     enum mismatch objection)
{
    vec_each (host, &prober->hosts) {
        if (objection == MISMATCH_SOURCE)
            request->source = *host;
        else
            request->destination = *host;
        if (path_rule_mismatch(subnet, rule, request) != objection)
            return true;
    }
    return false;
}

static void offer_rules(struct prober *prober, const struct config *config,
                        const struct subnet *subnet, struct path_request plain)
{
    for (size_t i = 0; i < config->policy.rules.count && i < RULES_TRIED; i++) {
        const struct match_rule *rule = &config->policy.rules.at[i];
        struct path_request request = plain;
        if ((request.has_service_id = rule->service_ids.count))
            request.service_id = rule->service_ids.at[0].low;
        if ((request.has_qos_class = rule->classes.count))
            request.qos_class = rule->classes.at[0].low;
        if ((request.has_pkey = rule->pkeys.count))
            request.pkey = rule->pkeys.at[0].low | PKEY_FULL;
        if (find_end(prober, subnet, rule, &request, MISMATCH_SOURCE) &&
            (path_rule_mismatch(subnet, rule, &request) != MISMATCH_DESTINATION ||
             find_end(prober, subnet, rule, &request, MISMATCH_DESTINATION)))
            offer(prober, &request);
    }
}

/* From each host to a full member, so that a change of one membership shows. */
static void offer_partitions(struct prober *prober, const struct config *config,
                             const struct subnet *subnet)
{
    for (size_t i = 0; i < config->partitions.in_force.count && i < RULES_TRIED; i++) {
        const struct partition *partition = &config->partitions.in_force.at[i];
        struct path_request request = {.has_pkey = true, .pkey = partition->pkey | PKEY_FULL};
        vec_each (host, &prober->hosts)
            if (!request.destination && subnet_membership(subnet, partition, *host) >= MEMBER_FULL)
                request.destination = *host;
        vec_each (host, &prober->hosts) {
            request.source = *host;
            if (request.destination && request.source != request.destination)
                offer(prober, &request);
        }
    }
}

static void choose_request(struct prober *prober, const struct config *old,
                           const struct config *new)
{
    struct fabric *fabric = prober->session->fabric;
    *vec_add(&prober->hosts) = fabric->local;
    fabric_each_port (port, fabric)
        if (port_type_of(port) == PORT_CA && port->state == LINK_ACTIVE && port != fabric->local)
            *vec_add(&prober->hosts) = port;
    struct path_request plain = {fabric->local, prober->hosts.at[prober->hosts.count - 1]};
    offer(prober, &plain);
    offer_rules(prober, new, prober->new, plain);
    offer_rules(prober, old, prober->old, plain);
    offer_partitions(prober, new, prober->new);
    offer_partitions(prober, old, prober->old);
}

static struct label answer_text(bool granted, unsigned sl)
{
    return granted ? label_printf("SL %u", sl) : label_printf("no path");
}

static bool await_answer(struct attempt *attempt, const struct prober *prober,
                         enum config_file file, struct error *error)
{
    struct session *session = attempt->session;
    const struct path_request *request = &prober->request;
    bool wanted = prober->expected.refusal == PATH_GRANTED;
    struct label path = label_printf("%s to %s", port_name(request->source).text,
                                     port_name(request->destination).text);
    double patience = PATIENCE_SECONDS + PATIENCE_PER_PORT * (double)session->fabric->ports.count;
    for (double deadline = monotonic_seconds() + patience;;
         attempt_pause(attempt, ASK_EVERY_SECONDS)) {
        struct mad_reply reply = sa_query_path(session, request);
        bool granted = reply.outcome == MAD_OK;
        bool answered = granted || (reply.outcome == MAD_REJECTED && reply.status == SA_NO_RECORDS);
        unsigned sl = wire_field(reply.payload, IB_SA_PR_SL_F);
        struct label got = answered ? answer_text(granted, sl) : mad_reply_text(&reply);
        if (answered && granted == wanted &&
            !(granted && (sl ^ prober->expected.sl) & prober->sl_bits)) {
            if (!prober->tells_apart)
                attempt->news =
                    label_printf("the SA answers, but no path's SL shows the change to %s",
                                 config_file_name(file));
            else if (!attempt->unproven)
                attempt->news = label_printf("the SA now gives %s for %s", got.text, path.text);
            return true;
        }
        if (monotonic_seconds() > deadline)
            return fail(
                error,
                "after %.0f s the SA gives %s for %s, and the files %s; does the master read %s?",
                patience, got.text, path.text, answer_text(wanted, prober->expected.sl).text,
                config_path(session->config, file));
    }
}

/* Against the new files with that one alone left old, so that no other can vouch for it. */
static bool confirm_file(struct attempt *attempt, const struct config *old,
                         const struct config *new, enum config_file file, struct error *error)
{
    static const unsigned sl_bits[] = {
        [ROUTING_PLAIN] = 0xf, [ROUTING_TORUS] = 0x8, [ROUTING_LAYERED] = 0};
    struct session *session = attempt->session;
    struct config *unread = config_copy(new);
    config_set_text(unread, file, old->documents[file].text, old->documents[file].length);
    struct prober prober = {session, subnet_new(unread, session->fabric, NULL),
                            subnet_new(new, session->fabric, NULL),
                            sl_bits[draft_routing(session->fabric, new)]};
    choose_request(&prober, unread, new);
    subnet_free(prober.old);
    subnet_free(prober.new);
    vec_free(&prober.hosts);

    attempt->unproven |= !prober.tells_apart;
    bool confirmed = await_answer(attempt, &prober, file, error);
    config_free(unread);
    return confirmed;
}

bool probe_confirm(struct attempt *attempt, const struct config *old, const struct config *new,
                   struct error *error)
{
    attempt->request->progress->phase = "asking the SA";
    attempt->unproven = false;
    /* A path may depend on both, and one that the partitions refuse says nothing of the policy. */
    for (enum config_file file = CONFIG_PARTITIONS; file >= CONFIG_POLICY; file--)
        if (attempt->record.files[file].changed && !confirm_file(attempt, old, new, file, error))
            return false;
    return true;
}
