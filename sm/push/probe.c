/* Confirming a reload: asking the master's SA for a path that the old and the new files answer
 * differently. */
#include "pusher.h"

#include "qos/config/match.h"
#include "qos/workspace/draft.h"
#include "sm/mad/sa_query.h"
#include "sm/mad/wire.h"

/* A reload is a heavy sweep, which takes longer on a larger fabric. */
#define PATIENCE_SECONDS 10.0
#define PATIENCE_PER_PORT 0.001
#define ASK_EVERY_SECONDS 0.1

enum {
    RULES_TRIED = 256,
};

struct prober {
    struct session *session;
    struct subnet *old, *new;
    unsigned sl_bits; /* those that the routing engine leaves to the policy */
    struct port_list hosts;
    struct path_request request; /* the best so far */
    struct path_answer expected;
    bool tells_apart;
    VEC(struct path_request) offered; /* the first of them */
};

static void offer(struct prober *prober, const struct path_request *request)
{
    if (prober->offered.count < 2 * (size_t)RULES_TRIED)
        *vec_add(&prober->offered) = *request;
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

static struct prober prober_new(struct session *session, const struct config *old,
                                const struct config *new)
{
    static const unsigned sl_bits[] = {
        [ROUTING_PLAIN] = 0xf, [ROUTING_TORUS] = 0x8, [ROUTING_LAYERED] = 0};
    struct prober prober = {session, subnet_new(old, session->fabric, NULL),
                            subnet_new(new, session->fabric, NULL),
                            sl_bits[draft_routing(session->fabric, new)]};
    choose_request(&prober, old, new);
    return prober;
}

static void prober_free(struct prober *prober)
{
    subnet_free(prober->old);
    subnet_free(prober->new);
    vec_free(&prober->hosts);
    vec_free(&prober->offered);
}

static struct label answer_text(bool granted, unsigned sl)
{
    return granted ? label_printf("SL %u", sl) : label_printf("no path");
}

static bool is_answer(const struct mad_reply *reply)
{
    return reply->outcome == MAD_OK ||
           (reply->outcome == MAD_REJECTED && reply->status == SA_NO_RECORDS);
}

struct verdict {
    bool answered, agrees;
    struct label got, wanted, path;
};

static struct verdict ask(const struct prober *prober, const struct path_request *request,
                          const struct path_answer *expected)
{
    struct mad_reply reply = sa_query_path(prober->session, request);
    bool granted = reply.outcome == MAD_OK, wanted = expected->refusal == PATH_GRANTED;
    unsigned sl = wire_field(reply.payload, IB_SA_PR_SL_F);
    return (struct verdict){
        is_answer(&reply),
        is_answer(&reply) && granted == wanted &&
            !(granted && (sl ^ expected->sl) & prober->sl_bits),
        is_answer(&reply) ? answer_text(granted, sl) : mad_reply_text(&reply),
        answer_text(wanted, expected->sl),
        label_printf("%s to %s", port_name(request->source).text,
                     port_name(request->destination).text),
    };
}

bool probe_is_answered(struct session *session)
{
    struct port *local = session->fabric->local;
    struct mad_reply reply = sa_query_path(session, &(struct path_request){local, local});
    return is_answer(&reply);
}

/* Between two switches on either side of it; it has no source if there are none. */
static struct path_request across_dateline(const struct torus *torus, int dimension)
{
    for (size_t i = 0; torus->shape.ring[dimension] && i < torus_place_count(&torus->shape); i++) {
        struct torus_place place = torus_place_at(&torus->shape, i);
        if (place.at[dimension] || !torus_step(&torus->shape, &place, dimension, TORUS_MINUS))
            continue;
        struct node *first = torus->switches[i], *last = torus_switch_at(torus, place);
        if (first && last)
            return (struct path_request){&first->ports[0], &last->ports[0]};
    }
    return (struct path_request){0};
}

int probe_moved_dateline(struct session *session, const struct torus *torus)
{
    for (int dimension = 0; dimension < TORUS_DIMENSIONS; dimension++) {
        struct path_request request = across_dateline(torus, dimension);
        if (!request.source)
            continue;
        struct mad_reply reply = sa_query_path(session, &request);
        if (reply.outcome == MAD_OK && !(wire_field(reply.payload, IB_SA_PR_SL_F) >> dimension & 1))
            return dimension;
    }
    return TORUS_NO_DIMENSION;
}

bool probe_disagrees(struct session *session, const struct config *files, struct label *how)
{
    struct config *copy = config_copy(files);
    struct prober prober = prober_new(session, copy, copy);
    struct verdict verdict = {true, true};
    for (size_t i = 0; i < prober.offered.count && verdict.agrees; i++) {
        struct path_answer expected = path_match(prober.new, &prober.offered.at[i], NULL);
        verdict = ask(&prober, &prober.offered.at[i], &expected);
    }
    *how = label_printf("%s for %s, and the files %s", verdict.got.text, verdict.path.text,
                        verdict.wanted.text);
    prober_free(&prober);
    config_free(copy);
    return verdict.answered && !verdict.agrees;
}

static bool await_answer(struct attempt *attempt, const struct prober *prober,
                         enum config_file file, struct label *proof, struct error *error)
{
    struct session *session = attempt->session;
    double patience = PATIENCE_SECONDS + PATIENCE_PER_PORT * (double)session->fabric->ports.count;
    double deadline = monotonic_seconds() + patience;
    struct verdict verdict;
    while (!(verdict = ask(prober, &prober->request, &prober->expected)).agrees) {
        if (monotonic_seconds() > deadline)
            return fail(
                error,
                "after %.0f s the SA gives %s for %s, and the files %s; does the master read %s?",
                patience, verdict.got.text, verdict.path.text, verdict.wanted.text,
                config_path(session->config, file));
        attempt_pause(attempt, ASK_EVERY_SECONDS);
    }
    if (!prober->tells_apart)
        *proof = label_printf("the SA answers, but no path's SL shows the change to %s",
                              config_file_name(file));
    else if (!attempt->unproven)
        *proof = label_printf("the SA now gives %s for %s", verdict.got.text, verdict.path.text);
    return true;
}

/* Against the new files with that one alone left old, so that no other can vouch for it. With QoS
 * going on or off, all of them change at once. */
static bool confirm_file(struct attempt *attempt, const struct config *old,
                         const struct config *new, enum config_file file, struct label *proof,
                         struct error *error)
{
    struct config *unread = config_copy(new);
    config_assign(unread, old, file == CONFIG_OPENSM ? ALL_FILES : 1U << file);
    struct prober prober = prober_new(attempt->session, unread, new);
    attempt->unproven |= !prober.tells_apart;
    bool confirmed = await_answer(attempt, &prober, file, proof, error);
    prober_free(&prober);
    config_free(unread);
    return confirmed;
}

bool probe_confirm(struct attempt *attempt, const struct config *old, const struct config *new,
                   unsigned files, struct error *error)
{
    struct label proof = {""};
    attempt->request->progress->phase = "asking the SA";
    attempt->unproven = false;
    files = attempt->undoing && old->settings.qos != new->settings.qos
                ? 1U << CONFIG_OPENSM
                : files &RULE_FILES &config_differences(old, new);
    /* A path may depend on both, and one that the partitions refuse says nothing of the policy. */
    for (enum config_file file = CONFIG_FILES; file--;)
        if (files >> file & 1 && !confirm_file(attempt, old, new, file, &proof, error))
            return false;
    if (*proof.text)
        attempt_tell(attempt, "%s", proof.text);
    return true;
}
