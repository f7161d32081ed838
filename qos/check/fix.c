/* Mending the files until no fix is left. */
#include "checker.h"

enum {
    MOST_ROUNDS = 200 /* each parses the files again */
};

struct mending {
    struct config *config;
    struct findings *mended;
    unsigned writable;
    struct map tried; /* a fix that did not remove its finding is not made twice */
};

static uint64_t identity(const struct finding *finding)
{
    uint64_t hash = hash_bytes(finding->message, strlen(finding->message)) + finding->file;
    vec_each (edit, &finding->fix.edits)
        hash = hash * 31 + (edit->text ? hash_bytes(edit->text, strlen(edit->text)) : edit->line);
    return hash * 31 + finding->line;
}

bool check_fix_needs_operator(const struct finding *finding)
{
    if (!finding->fix.edits.count)
        return false;
    bool overrules = finding->rule == RULE_QOS_OFF && finding->fix.edits.at->remove;
    return overrules || finding->rule == RULE_MAX_VLS_INERT || finding->rule == RULE_CANNOT_TALK ||
           finding->rule == RULE_NO_IB0 || finding->rule == RULE_PKEY_INDEX;
}

const struct finding *check_fix_blocker(const struct config *config, const struct finding *finding)
{
    const struct finding *blocker = NULL;
    vec_each (edit, &finding->fix.edits)
        if (!blocker && (int)finding->rule >= READING_RULES)
            blocker = config_first_error(config, edit->file);
    return blocker;
}

static bool is_open(const struct mending *mending, const struct finding *finding)
{
    vec_each (edit, &finding->fix.edits)
        if (!(mending->writable >> edit->file & 1))
            return false;
    return finding->fix.edits.count && !check_fix_needs_operator(finding) &&
           !map_get(&mending->tried, identity(finding)) &&
           !check_fix_blocker(mending->config, finding);
}

static void take(struct mending *mending, const struct finding *finding, struct edits *edits)
{
    map_put(&mending->tried, identity(finding), mending);
    edits_extend(edits, &finding->fix.edits);
    findings_add_copy(mending->mended, finding);
}

/* Misread lines come first, as all else follows from them. Those whose fix only rewrites the
 * finding's own line cannot get in each other's way, so they go together. */
static void take_misread_lines(struct mending *mending, struct edits *edits)
{
    const struct finding *previous = NULL;
    vec_each (finding, &mending->config->findings) {
        const struct line_edit *edit = finding->fix.edits.at;
        if (!is_open(mending, finding) || finding->fix.edits.count > 1 || edit->remove != 1 ||
            edit->file != finding->file || edit->line != finding->line)
            continue;
        if (!previous || previous->file != finding->file || previous->line < finding->line) {
            take(mending, finding, edits);
            previous = finding;
        }
    }
}

static void take_first_cause(struct mending *mending, const struct findings *findings,
                             struct edits *edits)
{
    const struct finding *first = NULL;
    vec_each (finding, findings)
        if ((!first || finding->rule < first->rule) && is_open(mending, finding))
            first = finding;
    if (first)
        take(mending, first, edits);
}

static void mend(struct config *config, unsigned writable, const struct fabric *fabric,
                 enum low_turn low_turn, struct findings *mended)
{
    struct mending mending = {config, mended, writable};
    for (unsigned round = 0; round < MOST_ROUNDS; round++) {
        struct edits edits = {0};
        take_misread_lines(&mending, &edits);
        if (!edits.count) {
            struct findings findings = {0};
            check_all(config, fabric, low_turn, &findings);
            take_first_cause(&mending, &findings, &edits);
            findings_free(&findings);
        }
        if (!edits.count)
            break;
        config_edit(config, &edits);
        edits_free(&edits);
    }
    map_clear(&mending.tried, NULL);
}

static size_t count_errors(const struct config *config, const struct fabric *fabric,
                           enum low_turn low_turn)
{
    struct findings findings = {0};
    check_all(config, fabric, low_turn, &findings);
    size_t errors = 0;
    /* What the ports hold is not the files' doing. */
    vec_each (finding, &findings)
        errors += finding->severity == SEVERITY_ERROR && finding->file != CONFIG_FILES;
    findings_free(&findings);
    return errors;
}

/* Of the files that were changed: those that OpenSM would still drop, or else all if there are
 * more errors than before. A file that it has stopped dropping may well show new ones. */
static unsigned no_better(const struct config *before, const struct config *after,
                          const struct fabric *fabric, enum low_turn low_turn)
{
    unsigned changed = config_differences(before, after), dropped = 0;
    bool revived = false;
    for (enum config_file file = 0; file < CONFIG_FILES; file++) {
        dropped |= (config_fatal_error(after, file) != NULL) << file;
        revived |= config_fatal_error(before, file) && !config_fatal_error(after, file);
    }
    if (!changed || changed & dropped || revived)
        return changed & dropped;
    return count_errors(after, fabric, low_turn) > count_errors(before, fabric, low_turn) ? changed
                                                                                          : 0;
}

unsigned check_fix_files(struct config *config, unsigned writable, const struct fabric *fabric,
                         enum low_turn low_turn, struct findings *mended)
{
    struct config *before = config_copy(config);
    unsigned spared = 0;
    for (;;) {
        mend(config, writable & ~spared, fabric, low_turn, mended);
        unsigned useless = no_better(before, config, fabric, low_turn) & ~spared;
        if (useless || !config_differences(before, config))
            findings_free(mended);
        if (!useless)
            break;
        spared |= useless;
        config_assign(config, before, ALL_FILES);
    }
    config_free(before);
    return spared;
}
