#include "transaction.h"

#include "sm/mad/smp.h"

enum {
    INSIST_ROUNDS = 3
};

enum exchange {
    EXCHANGE_NONE,
    EXCHANGE_IDENTITY,  /* NodeInfo */
    EXCHANGE_READ,      /* a Get of the survey */
    EXCHANGE_PORT_INFO, /* the Get that a Set of the limit is made from */
    EXCHANGE_SET,
    EXCHANGE_READ_BACK,
};

/* The jobs of one switch or adapter port, done in turn. */
struct chain {
    struct job *job, *end;
    enum exchange exchange; /* the one under way, or last made */
    struct plan_steps steps;
    size_t step;
    struct vlarb table; /* gathers the blocks of one table */
    uint8_t port_info[IB_SMP_DATA_SIZE];
    enum mad_outcome set_outcome;
    uint16_t set_status;
};

struct pass {
    struct transaction *transaction;
    struct fabric *fabric;
    VEC(struct chain) chains;
    bool writing, gives_up, failed;
};

void transaction_open(struct transaction *transaction, struct session *session, struct plan *plan,
                      struct progress *progress)
{
    *transaction = (struct transaction){session, progress};
    vec_each (change, plan)
        *vec_add(&transaction->jobs) =
            (struct job){change, &change->after, .found.limit = LIMIT_UNKNOWN};
}

void transaction_close(struct transaction *transaction)
{
    vec_each (job, &transaction->jobs) {
        tables_clear(&job->found);
        free(job->problem);
    }
    vec_free(&transaction->jobs);
    transaction->progress->phase = NULL;
}

static bool is_due(const struct pass *pass, const struct job *job)
{
    return job->goal && job->surveyed == pass->writing;
}

static void leave_job(struct pass *pass, struct chain *chain)
{
    vec_free(&chain->steps);
    chain->step = 0;
    chain->exchange = EXCHANGE_NONE;
    chain->job++;
    pass->transaction->progress->done++;
}

/* Takes `problem`. */
static void fail_job(struct pass *pass, struct chain *chain, char *problem)
{
    free(chain->job->problem);
    chain->job->problem = problem;
    chain->job->surveyed = false;
    pass->failed = true;
    leave_job(pass, chain);
}

/* A node that is gone would cost a time-out for each of its ports. */
static void fail_chain(struct pass *pass, struct chain *chain, const char *problem)
{
    while (chain->job < chain->end) {
        if (is_due(pass, chain->job))
            fail_job(pass, chain, xstrdup(problem));
        else
            chain->job++;
    }
}

static void fail_reading(struct pass *pass, struct chain *chain, const struct mad_reply *reply)
{
    if (reply->outcome == MAD_REJECTED)
        fail_job(pass, chain,
                 xasprintf("reading %s: %s",
                           table_kind_name(slot_kind(chain->steps.at[chain->step].slot)),
                           mad_reply_text(reply).text));
    else
        fail_chain(pass, chain, mad_reply_text(reply).text);
}

static void list_reads(const struct job *job, struct plan_steps *steps)
{
    const struct port *port = job->change->port;
    slot_each (slot, port, job->goal) {
        unsigned pieces = slot <= TABLE_HIGH ? smp_vlarb_blocks(port, slot) : 1;
        for (unsigned block = 0; block < pieces && slot_get(job->goal, slot); block++)
            *vec_add(steps) = (struct plan_step){slot, block};
    }
}

static bool has_goal_tables(const struct job *job)
{
    unsigned kinds = slots_kinds(job->goal);
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        if (kinds >> kind & 1 && !port_has_table(job->change->port, kind))
            return false;
    return true;
}

static void finish_job(struct pass *pass, struct chain *chain)
{
    if (pass->writing)
        chain->job->goal = NULL;
    else
        chain->job->surveyed = true;
    leave_job(pass, chain);
}

/* Moves on until the chain stands at a step. False at its end. */
static bool find_step(struct pass *pass, struct chain *chain)
{
    if (chain->steps.count && chain->step == chain->steps.count)
        finish_job(pass, chain);
    while (!chain->steps.count && chain->job < chain->end) {
        struct job *job = chain->job;
        bool cancelled = pass->transaction->progress->cancelled;
        if (pass->gives_up && (cancelled || (pass->writing && pass->failed)))
            return false;
        if (!is_due(pass, job)) {
            chain->job++;
        } else if (!has_goal_tables(job)) {
            fail_job(pass, chain, xstrdup("it no longer has that table"));
        } else {
            if (pass->writing)
                plan_order(pass->fabric, job->change->port, &job->found, job->goal, &chain->steps);
            else
                list_reads(job, &chain->steps);
            if (!chain->steps.count)
                finish_job(pass, chain);
        }
    }
    return chain->steps.count;
}

static void make_get(const struct chain *chain, struct mad_request *request)
{
    const struct plan_step *step = &chain->steps.at[chain->step];
    const struct port *port = chain->job->change->port;
    if (step->slot == TABLE_LIMIT)
        smp_get_port_info(request, port);
    else if (step->slot >= TABLE_SL2VL)
        smp_get_sl2vl(request, port, step->slot - TABLE_SL2VL);
    else
        smp_get_vlarb(request, port, step->slot, step->block);
}

/* Takes in the answer to make_get(). The model gets a table only once all of it has been read. */
static void take_get(struct pass *pass, struct chain *chain, const uint8_t *payload)
{
    const struct plan_step *step = &chain->steps.at[chain->step];
    struct job *job = chain->job;
    struct port *port = job->change->port;
    slot_value value;
    if (step->slot == TABLE_LIMIT) {
        smp_decode_port_info(payload, pass->fabric, port);
        value = slot_of_limit(port->live.limit);
    } else if (step->slot >= TABLE_SL2VL) {
        struct sl2vl row = smp_decode_sl2vl(payload);
        value = fabric_sl2vl(pass->fabric, &row);
    } else {
        if (pass->writing)
            chain->table = *(const struct vlarb *)slot_get(&job->found, step->slot);
        else if (!step->block)
            chain->table = (struct vlarb){0};
        smp_decode_vlarb(payload, port, step->slot, step->block, &chain->table);
        if (!pass->writing && step->block + 1 < smp_vlarb_blocks(port, step->slot))
            return;
        value = fabric_vlarb(pass->fabric, &chain->table);
    }
    if (step->slot == slot_of_row(0) && job->goal->every_row && !job->found.rows && !pass->writing)
        job->found.every_row = value; /* most ports need no room for a row an input */
    slot_set(port, &job->found, step->slot, value);
    pass->fabric->live_revision += slot_get(&port->live, step->slot) != value;
    slot_set(port, &port->live, step->slot, value);
}

static bool next_read(void *context, size_t item, unsigned step, struct mad_request *request)
{
    struct pass *pass = context;
    struct chain *chain = &pass->chains.at[item];
    if (!find_step(pass, chain))
        return false;
    chain->exchange = step ? EXCHANGE_READ : EXCHANGE_IDENTITY;
    if (step)
        make_get(chain, request);
    else
        smp_get(request, chain->job->change->port, IB_ATTR_NODE_INFO, 0);
    return true;
}

static void done_read(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    struct pass *pass = context;
    struct chain *chain = &pass->chains.at[item];
    if (step && reply->outcome == MAD_OK) {
        take_get(pass, chain, reply->payload);
        chain->step++;
    } else if (step) {
        fail_reading(pass, chain, reply);
    } else if (reply->outcome != MAD_OK) {
        fail_chain(pass, chain, mad_reply_text(reply).text);
    } else if (!smp_node_info_matches(reply->payload, chain->job->change->port)) {
        fail_chain(pass, chain, "its route now leads to another GUID");
    }
}

static bool make_set(const struct chain *chain, struct mad_request *request)
{
    const struct plan_step *step = &chain->steps.at[chain->step];
    const struct port *port = chain->job->change->port;
    if (step->slot == TABLE_LIMIT) {
        if (!smp_set_port_info(request, port, chain->port_info))
            return false;
        mad_set_field(request->payload, 0, IB_PORT_VL_HIGH_LIMIT_F, chain->job->goal->limit);
    } else if (step->slot >= TABLE_SL2VL) {
        smp_set_sl2vl(request, port, step->slot - TABLE_SL2VL, step->value);
    } else {
        smp_set_vlarb(request, port, step->slot, step->block, step->value);
    }
    return true;
}

static bool next_write(void *context, size_t item, unsigned step, struct mad_request *request)
{
    (void)step;
    struct pass *pass = context;
    struct chain *chain = &pass->chains.at[item];
    while (find_step(pass, chain)) {
        bool limit = chain->steps.at[chain->step].slot == TABLE_LIMIT;
        if (chain->exchange == EXCHANGE_SET || (limit && chain->exchange != EXCHANGE_PORT_INFO)) {
            chain->exchange =
                chain->exchange == EXCHANGE_SET ? EXCHANGE_READ_BACK : EXCHANGE_PORT_INFO;
            make_get(chain, request);
            return true;
        }
        if (make_set(chain, request)) {
            chain->exchange = EXCHANGE_SET;
            chain->job->touched = true;
            return true;
        }
        *request = (struct mad_request){0};
        fail_job(pass, chain, xstrdup("setting VLHighLimit would erase its M_Key: give -y"));
    }
    return false;
}

static char *describe_not_kept(const struct chain *chain, slot_value found)
{
    const struct plan_step *step = &chain->steps.at[chain->step];
    enum table_kind kind = slot_kind(step->slot);
    struct mad_reply set = {chain->set_outcome, chain->set_status};
    struct label cause = {""};
    if (set.outcome != MAD_OK)
        cause = label_printf(" (Set: %s%s)", mad_reply_text(&set).text,
                             set.outcome == MAD_TIMEOUT ? "; does it want an M_Key?" : "");
    return xasprintf("did not keep %s %s%s: it read back %s",
                     kind == TABLE_LIMIT ? "VLHighLimit" : table_kind_name(kind),
                     slot_format(kind, step->value).text, cause.text,
                     slot_format(kind, found).text);
}

/* Only the Get counts: a Set may echo what it did not store, or land and lose its answer. */
static void judge_read_back(struct pass *pass, struct chain *chain, const uint8_t *payload)
{
    const struct plan_step *step = &chain->steps.at[chain->step];
    struct job *job = chain->job;
    slot_value old = slot_get(&job->found, step->slot);
    take_get(pass, chain, payload);
    slot_value found = slot_get(&job->found, step->slot);

    bool kept = step->slot <= TABLE_HIGH ? !plan_block_differs(found, step->value, step->block)
                                         : found == step->value;
    bool unsupported =
        step->slot == TABLE_LIMIT && found == old && chain->set_outcome != MAD_TIMEOUT;
    if (!kept && !(unsupported && pass->transaction->lets_limit_pass)) {
        job->limit_lost |= unsupported;
        fail_job(pass, chain, describe_not_kept(chain, found));
        return;
    }
    if (!kept) {
        job->limit_lost = true;
        free(job->problem);
        job->problem = describe_not_kept(chain, found);
    }
    chain->step++;
}

static void done_write(void *context, size_t item, unsigned step, const struct mad_reply *reply)
{
    (void)step;
    struct pass *pass = context;
    struct chain *chain = &pass->chains.at[item];
    if (chain->exchange == EXCHANGE_SET) {
        chain->set_outcome = reply->outcome;
        chain->set_status = reply->status;
    } else if (reply->outcome != MAD_OK) {
        fail_reading(pass, chain, reply);
    } else if (chain->exchange == EXCHANGE_PORT_INFO) {
        memcpy(chain->port_info, reply->payload, sizeof chain->port_info);
    } else {
        judge_read_back(pass, chain, reply->payload);
    }
}

static void run_pass(struct transaction *transaction, struct pass pass, const char *phase)
{
    assert(!pass.writing || session_has_turn(transaction->session));
    struct progress *progress = transaction->progress;
    pass.transaction = transaction;
    pass.fabric = transaction->session->fabric;
    progress->phase = phase;
    progress->done = progress->total = 0;

    struct chain *chain = NULL;
    vec_each (job, &transaction->jobs) {
        if (!is_due(&pass, job))
            continue;
        if (!chain || port_agent(job->change->port) != port_agent(chain->job->change->port)) {
            chain = vec_add(&pass.chains);
            chain->job = job;
        }
        chain->end = job + 1;
        progress->total++;
    }
    struct mad_batch batch = {.items = pass.chains.count, .context = &pass};
    batch.next = pass.writing ? next_write : next_read;
    batch.done = pass.writing ? done_write : done_read;
    if (batch.items)
        engine_run(transaction->session->engine, &batch);
    vec_free(&pass.chains);
}

static bool all_surveyed(const struct transaction *transaction)
{
    vec_each (job, &transaction->jobs)
        if (job->goal && !job->surveyed)
            return false;
    return true;
}

static bool all_arrived(const struct transaction *transaction)
{
    vec_each (job, &transaction->jobs)
        if (job->goal)
            return false;
    return true;
}

static bool survey(struct transaction *transaction, bool gives_up, bool may_discover,
                   const char *phase)
{
    run_pass(transaction, (struct pass){.gives_up = gives_up}, phase);
    if (all_surveyed(transaction))
        return true;
    if (!may_discover || (gives_up && transaction->progress->cancelled))
        return false;

    struct error error;
    transaction->progress->phase = "looking for another route";
    if (!session_rediscover(transaction->session, &error))
        session_log(transaction->session, SEVERITY_WARNING, "%s", error.text);
    run_pass(transaction, (struct pass){.gives_up = gives_up}, phase);
    return all_surveyed(transaction);
}

bool transaction_survey(struct transaction *transaction)
{
    bool whole = survey(transaction, true, true, "checking");
    vec_each (job, &transaction->jobs) {
        if (job->surveyed) {
            free(job->problem);
            job->problem = NULL;
        }
    }
    return whole;
}

void transaction_narrow(struct transaction *transaction, struct plan *plan, struct plan *unchanged)
{
    size_t kept = 0;
    vec_each (job, &transaction->jobs) {
        struct port_change *change = job->change;
        lock_yield(&transaction->session->lock);
        tables_clear(&change->before);
        if (!slots_differ(change->port, &change->after, &job->found)) {
            *vec_add(unchanged) = *change;
            tables_clear(&job->found);
            continue;
        }
        slots_copy(change->port, &change->before, &job->found, &change->after);
        plan->at[kept] = *change;
        job->change = &plan->at[kept];
        job->goal = &job->change->after;
        transaction->jobs.at[kept++] = *job;
    }
    plan->count = transaction->jobs.count = kept;
}

bool transaction_write(struct transaction *transaction)
{
    run_pass(transaction, (struct pass){.writing = true, .gives_up = true}, "writing");
    return all_arrived(transaction);
}

bool write_with_retries(struct transaction *transaction, const char *phase)
{
    for (unsigned round = 0; round < INSIST_ROUNDS && !all_arrived(transaction); round++) {
        survey(transaction, false, round == 1, phase);
        run_pass(transaction, (struct pass){.writing = true}, phase);
    }
    return all_arrived(transaction);
}
