/* The whole plan as one draft: made on a copy of the files, checked, and then staged. */
#include "internal.h"

#include "qos/check.h"
#include "qos/workspace/draft.h"

#include <strings.h>

static bool check_start(const struct config *config, const struct fabric *fabric,
                        struct error *error)
{
    for (enum config_file file = CONFIG_POLICY; file < CONFIG_FILES; file++) {
        const struct finding *fatal = config_fatal_error(config, file);
        if (fatal && fatal->rule != RULE_NO_DEFAULT_LEVEL)
            return fail(error, "mend %s first: %s", check_place(config, fatal).text,
                        fatal->message);
    }
    enum routing routing = fabric ? draft_routing(fabric, config) : config->settings.routing;
    if (routing == ROUTING_LAYERED)
        return fail(error, "%s picks each path's SL itself, so there can be no classes",
                    config->settings.routing_engine);
    return routing == config->settings.routing ||
           fail(error, "the switches are routed by torus-2QoS, and the files do not say so: open "
                       "OpenSM's own with -F");
}

static bool plan_word(struct config *config, const struct fabric *fabric,
                      const struct class_change *change, size_t index, struct error *error)
{
    const char *word = change->words[index];
    if (change->removes)
        return plan_removal(config, word, error);
    struct class_request request;
    for (size_t i = 0; i < index; i++)
        if (!strncasecmp(change->words[i], word, strcspn(word, "=") + 1))
            return fail(error, "the class is given a share twice");
    return request_parse(config, word, &request, error) &&
           plan_class(config, fabric, &request, error);
}

static bool plan_words(struct config *config, const struct fabric *fabric,
                       const struct class_change *change, struct error *error)
{
    for (size_t i = 0; i < change->count; i++)
        if (!plan_word(config, fabric, change, i, error))
            return fail(error, "%.80s: %s", change->words[i], error->text);
    const struct finding *fatal = config_fatal_error(config, CONFIG_POLICY);
    return !fatal || fail(error, "OpenSM would drop that policy: %s", fatal->message);
}

static void commit(struct workspace *workspace, const struct config *config,
                   const struct alike *alike, struct error *result)
{
    const struct fabric *fabric = workspace_fabric(workspace);
    unsigned files = config_differences(config, workspace_edited(workspace));
    struct restaged counts = workspace_enforce(workspace, config, alike);
    counts.staged = fabric ? draft_count_ports(fabric) : 0;
    if (files || counts.staged)
        error_set(result, "classes planned%s", restaged_text(counts).text);
    else
        error_set(result, "nothing changed: the classes are planned so already");
}

bool classes_stage(struct workspace *workspace, const struct class_change *change,
                   struct error *result)
{
    const struct fabric *fabric = workspace_fabric(workspace);
    struct config *config = config_copy(workspace_edited(workspace));
    bool planned =
        check_start(config, fabric, result) && plan_words(config, fabric, change, result);
    struct alike alike = workspace_alike(workspace, config);
    planned = planned && plan_tables(config, &alike.firsts, change, result) &&
              check_classes_pass(config, fabric, &alike.firsts, change->low_turn, result);
    if (planned)
        commit(workspace, config, &alike, result);
    else
        error_set(result, "nothing staged: %s", result->text);
    text_sanitize(result->text);
    alike_free(&alike);
    config_free(config);
    return planned;
}
