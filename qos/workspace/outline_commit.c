/* Trying an edit on a copy of the files, and making it. */

#include "qos/config/outline.h"

/* A rule may be typed before its level or its group, so these wait as findings. */
static bool is_misreading(const struct finding *finding)
{
    return finding->severity == SEVERITY_ERROR && finding->rule != RULE_NO_DEFAULT_LEVEL &&
           finding->rule != RULE_UNKNOWN_GROUP && finding->rule != RULE_UNKNOWN_LEVEL;
}

static uint64_t message_hash(const struct finding *finding)
{
    return hash_bytes(finding->message, strlen(finding->message));
}

static int gravity(const struct finding *finding)
{
    return finding ? (int)finding->severity + is_misreading(finding) : 0;
}

/* The worst finding of reading that only `after` has, or NULL. A message can change with its line
 * number alone, so its rule must have more findings too. */
static const struct finding *brought_in(const struct config *before, const struct config *after)
{
    int growth[RULE_COUNT] = {0};
    struct map old = {0};
    vec_each (finding, &before->findings) {
        growth[finding->rule]--;
        map_put(&old, message_hash(finding), finding);
    }
    vec_each (finding, &after->findings)
        growth[finding->rule]++;
    const struct finding *worst = NULL;
    vec_each (finding, &after->findings)
        if (growth[finding->rule] > 0 && gravity(finding) > gravity(worst) &&
            !map_get(&old, message_hash(finding)))
            worst = finding;
    map_clear(&old, NULL);
    return worst;
}

struct config *outline_try(const struct config *config, const struct outline_edit *edit,
                           struct error *error)
{
    struct config *trial = config_copy(config);
    config_edit(trial, &edit->edits);
    const struct finding *finding = brought_in(config, trial);
    if (finding && is_misreading(finding))
        error_set(error, "%s%s%s", finding->message, finding->fix.description ? " Fix: " : "",
                  finding->fix.description ? finding->fix.description : "");
    else if (edit->kind != ITEM_KEY && outline_count(trial, edit->kind) != edit->count)
        error_set(error, "that would leave %s and not %zu; does one share its line, or repeat?",
                  text_count(outline_count(trial, edit->kind), item_kind_name(edit->kind)).text,
                  edit->count);
    else
        return trial;
    config_free(trial);
    return NULL;
}

bool outline_add_alone(const struct config *config, enum item_kind kind, const char *text,
                       struct outline_edit *edit)
{
    struct config *empty = config_from_texts((const char *[CONFIG_FILES]){NULL}), *trial = NULL;
    struct outline_edit alone = {0};
    struct error error;
    if (kind != ITEM_KEY && outline_count(config, kind) &&
        outline_add(empty, kind, text, &alone, &error))
        trial = outline_try(empty, &alone, &error);
    bool sound = trial != NULL;
    for (size_t i = 0; sound && i < trial->findings.count; i++)
        sound = trial->findings.at[i].severity == SEVERITY_ERROR &&
                !is_misreading(&trial->findings.at[i]);
    edits_free(&alone.edits);
    config_free(trial);
    config_free(empty);
    return sound && outline_add(config, kind, text, edit, &error);
}

bool outline_commit(struct workspace *workspace, const struct outline_edit *edit,
                    struct error *result)
{
    if (!edit->edits.count) {
        workspace_edit(workspace, item_kind_file(edit->kind), &edit->edits);
        error_set(result, "nothing changed");
        return true;
    }
    struct config *trial = outline_try(workspace_edited(workspace), edit, result);
    if (!trial)
        return false;
    const struct finding *finding = brought_in(workspace_edited(workspace), trial);
    struct restaged counts = workspace_edit(workspace, item_kind_file(edit->kind), &edit->edits);
    error_set(result, "%s edited%s", config_file_name(item_kind_file(edit->kind)),
              restaged_text(counts).text);
    if (finding)
        error_set(result, "%s; %s: %s", result->text, severity_name(finding->severity),
                  finding->message);
    config_free(trial);
    return true;
}
