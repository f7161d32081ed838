/* The files in force: the master's own copy, and putting others in their place. */
#include "qos/check.h"
#include "sm/master/core.h"

const struct config *master_config(const struct master *master)
{
    return master->config;
}

struct subnet *master_subnet(struct master *master)
{
    if (master->subnet && subnet_is_current(master->subnet))
        return master->subnet;
    if (master->subnet)
        subnet_free(master->subnet);
    return master->subnet = subnet_new(master->config, master->fabric, master_port(master));
}

void files_stop(struct master *master)
{
    if (master->subnet)
        subnet_free(master->subnet);
    if (master->config)
        config_free(master->config);
    master->subnet = NULL;
    master->config = NULL;
}

static void warn_of_setting(struct master *master, enum setting setting, const char *instead)
{
    const struct settings *settings = &master->config->settings;
    session_log(master->session, SEVERITY_WARNING, "%s:%u: %s",
                config_path(master->config, CONFIG_OPENSM), settings->line[setting], instead);
}

static void warn_of_unsupported(struct master *master, const struct settings *before)
{
    const struct settings *settings = &master->config->settings;
    const char *engine = settings->routing_engine;
    bool engine_is_new =
        engine && (!before->routing_engine || strcmp(engine, before->routing_engine) != 0);
    if (engine_is_new && strcmp(engine, "updn") != 0)
        warn_of_setting(master, SETTING_ROUTING_ENGINE,
                        label_printf("ibqos routes up/down and has no other engine and no adaptive "
                                     "routing; for %.40s, run OpenSM",
                                     engine)
                            .text);
    if (settings->lmc && !before->lmc)
        warn_of_setting(master, SETTING_LMC, "ibqos gives each port one LID; for LMC, run OpenSM");
    if (settings->m_key && !before->m_key)
        warn_of_setting(master, SETTING_M_KEY,
                        "ibqos uses M_Keys but sets none; to protect ports, run OpenSM");
}

/* Takes over `config`. */
static void adopt(struct master *master, struct config *config)
{
    struct config *former = master->config;
    unsigned priority = master->session->options.priority;
    master->config = NULL;
    files_stop(master);
    master->config = config;
    master->priority = priority ? priority : config->settings.sm_priority & 0xf;
    warn_of_unsupported(master, former ? &former->settings : &(struct settings){0});
    if (!former)
        return;
    if (former->settings.subnet_prefix != config->settings.subnet_prefix)
        master->sweep_due = true;
    worker_wake(&master->worker);
    config_free(former);
}

static uint64_t text_hash(const struct config *config, enum config_file file)
{
    const struct document *document = &config->documents[file];
    return document->text ? hash_bytes(document->text, document->length) : 0;
}

static bool is_dropped(struct master *master, const struct config *config, enum config_file file)
{
    if (file == CONFIG_PARTITIONS)
        return config->partitions.failed_open;
    struct subnet *subnet = subnet_new(config, master->fabric, master_port(master));
    bool dropped = subnet_policy_state(subnet) == POLICY_DROPPED;
    subnet_free(subnet);
    return dropped;
}

static struct error first_error(const struct config *config, enum config_file file)
{
    struct error error;
    const struct finding *finding = config_first_error(config, file);
    if (finding)
        error_set(&error, "%s:%u: %s", config_path(config, file), finding->line, finding->message);
    else
        error_set(&error, "%s cannot be used on this fabric (`ibqos check --live` says why).",
                  config_path(config, file));
    return error;
}

/* A mistyped key is no error, and yet changes every port. */
static void warn_of_misreading(struct master *master, const struct config *config)
{
    vec_each (finding, &config->findings) {
        if (finding->severity == SEVERITY_WARNING && finding->rule != RULE_LINE_ENDS) {
            session_log(master->session, SEVERITY_WARNING, "%s: %s",
                        check_place(config, finding).text, finding->message);
            return;
        }
    }
}

/* With no last good file to keep, it does what OpenSM would, but says so. */
void files_start(struct master *master)
{
    adopt(master, session_starting_files(master->session));
    warn_of_misreading(master, master->config);
    struct error error;
    if (!check_settings_pass(master->config, &error))
        session_log(master->session, SEVERITY_ERROR,
                    "%s The ports get what OpenSM would give them.", error.text);
    for (enum config_file file = CONFIG_POLICY; file <= CONFIG_PARTITIONS; file++) {
        if (!is_dropped(master, master->config, file))
            continue;
        master->broken_texts[file] = text_hash(master->config, file);
        session_log(
            master->session, SEVERITY_ERROR, "%s %s", first_error(master->config, file).text,
            file == CONFIG_POLICY ? "No policy is in force."
                                  : "Every port is a full member of the default partition.");
    }
}

/* Faults that an earlier sweep left are no reason to call this change a failure. */
static bool put_in_force(struct master *master, struct config *config, bool tables_too,
                         struct error *error)
{
    size_t earlier = master->faults;
    struct error earlier_fault = master->fault;
    master->faults = 0;
    adopt(master, config);
    sweep_partitions(master);
    if (tables_too)
        qos_program(master, true);
    bool done = master_is_healthy(master, error);
    if (done)
        master->fault = earlier_fault;
    master->faults += earlier;
    master_reconnect_flows(master);
    return done;
}

bool master_apply(struct master *master, const struct config *config, struct error *error)
{
    if (!master_is_active(master))
        return master_is_healthy(master, error);
    /* An undo may go back to a broken file that the master started with. */
    for (enum config_file file = CONFIG_POLICY; file <= CONFIG_PARTITIONS; file++)
        if (is_dropped(master, config, file) &&
            text_hash(config, file) != master->broken_texts[file])
            return fail(error, "%s The last good one stays in force.",
                        first_error(config, file).text);
    return put_in_force(master, config_copy(config), false, error);
}

/* Without its file a policy would lapse, or every partition open, with no error to stop that. */
static bool check_none_gone(const struct config *in_force, const struct config *fresh,
                            struct error *error)
{
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (in_force->documents[file].stored && fresh->documents[file].path &&
            !fresh->documents[file].text)
            return fail(error, "%s is gone; to go on without it, start ibqos again",
                        config_path(fresh, file));
    return true;
}

static bool reload(struct master *master, struct error *error)
{
    struct config *shown = master->session->config;
    if (!master_is_active(master))
        return master_is_healthy(master, error);
    struct config *config = config_copy(shown);
    if (!config_reload(config, error) || !check_none_gone(master->config, config, error) ||
        !check_files_pass(config, master->fabric, error)) {
        config_free(config);
        return fail(error, "the last good files stay in force: %s", error->text);
    }
    warn_of_misreading(master, config);
    if (!config_is_dirty(shown) && !config_reload(shown, error))
        session_log(master->session, SEVERITY_WARNING, "%s", error->text);
    return put_in_force(master, config, true, error);
}

bool master_reload(struct master *master, struct error *error)
{
    session_begin_writing(master->session);
    bool reloaded = reload(master, error);
    session_end_writing(master->session);
    return reloaded;
}
