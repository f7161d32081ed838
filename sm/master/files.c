/* The files in force, and following a change to them. */
#include "sm/session/files.h"
#include "core.h"
#include "qos/check.h"
#include "qos/config/side_files.h"
#include "routing/routing.h"

struct subnet *master_subnet(struct master *master)
{
    if (subnet_is_current(master->subnet))
        return master->subnet;
    subnet_free(master->subnet);
    return master->subnet = subnet_new(master->config, master->fabric, master_port(master));
}

static void warn_of_setting(struct master *master, enum setting setting, const char *instead)
{
    const struct settings *settings = &master->config->settings;
    session_log(master->session, SEVERITY_WARNING, "%s:%u: %s",
                config_path(master->config, CONFIG_OPENSM), settings->line[setting], instead);
}

static void warn_of_unsupported(struct master *master)
{
    const struct settings *settings = &master->config->settings;
    const char *engine = settings->routing_engine;
    uint64_t unsupported =
        (engine ? hash_bytes(engine, strlen(engine)) : 0) + !settings->lmc + 2 * !settings->m_key;
    if (unsupported == master->warned_settings)
        return;
    master->warned_settings = unsupported;
    routing_warn_of_absent(master);
    if (settings->lmc)
        warn_of_setting(master, SETTING_LMC, "ibqos gives each port one LID; for LMC, run OpenSM");
    if (settings->m_key)
        warn_of_setting(master, SETTING_M_KEY,
                        "ibqos uses M_Keys but sets none; to protect ports, run OpenSM");
}

static void follow_settings(struct master *master)
{
    const struct settings *settings = &master->config->settings;
    unsigned priority = master->session->options.priority;
    master->priority = priority ? priority : settings->sm_priority & 0xf;
    master->sweep_due |=
        master->serving && (master_port(master)->gid_prefix != settings->subnet_prefix ||
                            master_port(master)->sm_sl != port_sm_sl(master, master_port(master)));
    warn_of_unsupported(master);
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
    follow_settings(master);
    warn_of_misreading(master, master->config);
    struct error error;
    if (!check_settings_pass(master->config, &error))
        session_log(master->session, SEVERITY_ERROR,
                    "%s The ports get what OpenSM would give them.", error.text);
    for (enum config_file file = CONFIG_POLICY; file <= CONFIG_PARTITIONS; file++) {
        if (!is_dropped(master, master->config, file))
            continue;

        session_log(
            master->session, SEVERITY_ERROR, "%s %s", first_error(master->config, file).text,
            file == CONFIG_POLICY ? "No policy is in force."
                                  : "Every port is a full member of the default partition.");
    }
}

/* Faults that an earlier sweep left are no reason to call this change a failure. */
bool master_follow_files(struct master *master, bool tables_too, struct error *error)
{
    assert(session_has_turn(master->session));
    size_t earlier = master->faults;
    struct error earlier_fault = master->fault;
    master->faults = 0;
    follow_settings(master);
    worker_wake(&master->worker);
    if (routing_is_stale(master)) {
        earlier = 0;
        sweep_run(master, false);
    }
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

static bool fits(const struct master *master, const struct torus_config *file, struct error *cause)
{
    struct torus torus;
    bool placed = torus_place(file, master->fabric, &torus, cause);
    torus_free(&torus);
    return placed;
}

/* A slip in that file would otherwise reroute the whole fabric by the fallback. Damage that the old
 * one does not fit either is no reason to refuse the files. */
static bool keeps_torus(const struct master *master, const struct config *files,
                        struct error *error)
{
    const struct torus_config *old = config_torus(master->config), *new = config_torus(files);
    const struct side_document *file = config_side_file(files, SIDE_TORUS);
    struct error cause;
    if (!file || (old && old->refused))
        return true;
    if (!new || new->refused)
        return !old || fail(error, "%s %s", file->document.path,
                            new ? "has an error, which `ibqos check` shows" : "cannot be read");
    return (old && !fits(master, old, &cause)) || fits(master, new, &cause) ||
           fail(error, "the fabric does not fit %s: %s", file->document.path, cause.text);
}

bool master_accepts(struct master *master, const struct config *files, struct error *error)
{
    if (!master_is_active(master))
        return master_is_healthy(master, error);
    for (enum config_file file = CONFIG_POLICY; file <= CONFIG_PARTITIONS; file++)
        if (is_dropped(master, files, file) &&
            (config_differences(files, master->config) >> file & 1 ||
             !is_dropped(master, master->config, file)))
            return fail(error, "%s The last good one stays in force.",
                        first_error(files, file).text);
    return keeps_torus(master, files, error);
}

bool master_check_none_gone(const struct master *master, const struct config *disk,
                            struct error *error)
{
    const struct config *saved = workspace_saved(master->session->workspace);
    for (enum config_file file = 0; file < CONFIG_FILES; file++)
        if (saved->documents[file].text && !disk->documents[file].text)
            return fail(error, "%s is gone; to go on without it, start ibqos again",
                        config_path(disk, file));
    return true;
}

static bool reload(struct master *master, struct error *error)
{
    struct workspace *workspace = master->session->workspace;
    struct config *disk = session_read_files(master->session, error);
    bool usable = disk && master_check_none_gone(master, disk, error) &&
                  check_files_pass(disk, master->fabric, error) &&
                  keeps_torus(master, disk, error) &&
                  (workspace_rebase(workspace, disk) ||
                   fail(error, "lines with unsaved edits have changed on disk; \"reload --force\" "
                               "drops those edits"));
    if (usable)
        warn_of_misreading(master, disk);
    config_free(disk);
    if (!usable)
        return fail(error, "the last good files stay in force: %s", error->text);
    if (master_is_active(master))
        return master_follow_files(master, true, error);
    follow_settings(master);
    return true;
}

bool master_reload(struct master *master, struct error *error)
{
    session_begin_writing(master->session);
    bool reloaded = reload(master, error);
    session_end_writing(master->session);
    return reloaded;
}
