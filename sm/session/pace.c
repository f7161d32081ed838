#include "pace.h"

struct knob {
    enum setting key;
    const char *flag;
    unsigned usual, most;
    unsigned for_zero;
    const char *zero_means;
};

static const struct knob window = {SETTING_WIRE_SMPS, "--smps",        ENGINE_DEFAULT_SMPS,
                                   ENGINE_MAX_SMPS,   ENGINE_MAX_SMPS, "sets no limit"};
static const struct knob timeout = {SETTING_TRANSACTION_TIMEOUT, "--timeout",
                                    ENGINE_DEFAULT_TIMEOUT_MS,   ENGINE_MAX_TIMEOUT_MS,
                                    ENGINE_DEFAULT_TIMEOUT_MS,   "waits for no answer"};
static const struct knob retries = {
    SETTING_TRANSACTION_RETRIES, "--retries", ENGINE_DEFAULT_RETRIES,
    ENGINE_MAX_RETRIES,          1,           "gives up at the first lost packet"};

static unsigned choose(struct session *session, const struct knob *knob, unsigned flag,
                       unsigned written)
{
    unsigned line = session->config->settings.line[knob->key];
    if (flag || !line)
        return flag ? flag : knob->usual;
    if (written && written <= knob->most)
        return written;
    /* OpenSM itself takes such a window for a mistake. */
    bool invalid = knob == &window && written > INT32_MAX;
    unsigned used = invalid ? knob->usual : written ? knob->most : knob->for_zero;
    session_log(session, SEVERITY_WARNING, "%s:%u: %s %u %s, so ibqos uses %u; %s overrides it",
                config_path(session->config, CONFIG_OPENSM), line, settings_name(knob->key),
                written,
                invalid   ? "is out of OpenSM's range"
                : written ? "is more than ibqos allows"
                          : knob->zero_means,
                used, knob->flag);
    return used;
}

struct engine_settings pace_choose(struct session *session)
{
    const struct session_options *options = &session->options;
    const struct settings *file = &session->config->settings;
    struct engine_settings pace = {.read_only = options->read_only};
    pace.smps = choose(session, &window, options->smps, file->wire_smps);
    pace.timeout_ms =
        (int)choose(session, &timeout, options->timeout_ms, file->transaction_timeout_ms);
    pace.retries = choose(session, &retries, options->retries, file->transaction_retries);
    return pace;
}
