/* A pass over the ports. Alike ports are checked once, and alike findings fold into one. */
#include "checker.h"

/* The work of a step, counted in ports. */
enum {
    STEP_WORK = 1024,
    LOOK_UP_WORK = 3,
    CHECK_WORK = 100,
    SCOPES_WITHOUT_FABRIC = 256,
};

struct situation {
    struct profile held, files;
    struct surroundings surroundings;
};

struct port_class {
    struct situation situation;
    VEC(size_t) findings; /* places in the survey's */
};

struct survey {
    const struct checker *checker, *before;
    size_t next_port, unread;
    struct map classes;
    struct port_class *last_class;
    struct findings findings;
    struct map places; /* by a finding's identity: its place in `findings` */
};

struct survey *survey_new(const struct checker *checker, const struct checker *before)
{
    struct survey *survey = xcalloc(1, sizeof *survey);
    *survey = (struct survey){checker, before};
    return survey;
}

static uint64_t identity(const struct finding *finding)
{
    const struct fix *fix = &finding->fix;
    uint64_t parts[] = {hash_bytes(finding->message, strlen(finding->message)), finding->file,
                        finding->line, hash_bytes(&fix->value, sizeof fix->value)};
    return hash_bytes(parts, sizeof parts);
}

static size_t fold(struct survey *survey, const struct finding *finding)
{
    size_t *place = map_get(&survey->places, identity(finding));
    if (!place) {
        place = xcalloc(1, sizeof *place);
        *place = survey->findings.count;
        map_put(&survey->places, identity(finding), place);
        findings_add_copy(&survey->findings, finding);
    }
    return *place;
}

/* A fault that a port has from the files is told once, on the line that causes it. */
static bool repeats_earlier(const struct findings *findings, const struct finding *finding)
{
    for (const struct finding *earlier = findings->at; earlier < finding; earlier++)
        if (!strcmp(earlier->message, finding->message))
            return true;
    return false;
}

static bool stops_traffic(const struct finding *finding)
{
    return finding->severity == SEVERITY_ERROR && !check_is_about_classes(finding);
}

static void check_class(struct survey *survey, struct port_class *class)
{
    const struct situation *situation = &class->situation;
    const struct profile *files = situation->files.from_files ? &situation->files : NULL;
    struct findings found = {0};
    if (files)
        check_tables(survey->checker, files, &found);
    check_tables(survey->checker, &situation->held, &found);
    check_surroundings(&situation->surroundings, &situation->held, files, survey->checker, &found);
    vec_each (finding, &found)
        if ((!survey->before || stops_traffic(finding)) && !repeats_earlier(&found, finding))
            *vec_add(&class->findings) = fold(survey, finding);
    findings_free(&found);
}

static struct port_class *class_of(struct survey *survey, const struct situation *situation,
                                   size_t *work)
{
    struct port_class *class = survey->last_class;
    /* NOLINTBEGIN(bugprone-suspicious-memory-comparison): the padding is zeroed. */
    if (class && !memcmp(&class->situation, situation, sizeof *situation))
        return class;
    *work += LOOK_UP_WORK;
    uint64_t key = hash_bytes(situation, sizeof *situation);
    for (; (class = map_get(&survey->classes, key)); key++)
        if (!memcmp(&class->situation, situation, sizeof *situation))
            return class;
    /* NOLINTEND(bugprone-suspicious-memory-comparison) */
    *work += CHECK_WORK;
    class = xcalloc(1, sizeof *class);
    memcpy(&class->situation, situation, sizeof *situation);
    map_put(&survey->classes, key, class);
    check_class(survey, class);
    return class;
}

static bool files_speak(const struct config *config, const struct type_tables *written)
{
    bool speak = config->documents[CONFIG_OPENSM].text || config->settings.qos;
    for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
        speak |= written->origin[kind].file != CONFIG_FILES;
    return speak;
}

/* False, with an empty profile, if the files have nothing to say about the port. */
static bool find_file_tables(const struct checker *checker, const struct port *port,
                             struct file_tables *tables, struct profile *profile)
{
    subnet_port_tables(checker->subnet, port, tables);
    if (!files_speak(checker->config, &tables->written)) {
        memset(profile, 0, sizeof *profile);
        return false;
    }
    profile_of_files(checker, port, tables, profile);
    return true;
}

/* Narrows the SLs in use to those that did get through before. False if none of them is dead. */
static bool keep_new_errors(const struct survey *survey, const struct port *port,
                            struct situation *situation)
{
    struct file_tables tables;
    struct profile old;
    if (!profile_dead_sls(&situation->held) && !profile_dead_sls(&situation->files))
        return false;
    profile_of_port(survey->before, port, STAGE_LIVE, &old);
    situation->held.used_sls &= ~profile_dead_sls(&old);
    find_file_tables(survey->before, port, &tables, &old);
    situation->files.used_sls &= ~profile_dead_sls(&old);
    return true;
}

static bool is_unread(const struct port *port, const struct profile *held)
{
    return !profile_sls_on(held, ALL_SLS) ||
           (!held->has_arbitration && held->vls > 1 && port_has_table(port, TABLE_LIMIT));
}

static void survey_port(struct survey *survey, struct port *port, size_t *work)
{
    const struct checker *checker = survey->checker;
    struct situation situation;
    struct file_tables tables;
    memset(&situation, 0, sizeof situation);
    profile_of_port(checker, port, STAGE_DRAFT, &situation.held);
    survey->unread += is_unread(port, &situation.held);
    bool has_files = find_file_tables(checker, port, &tables, &situation.files);
    if (!survey->before)
        surroundings_of(checker, port, has_files ? &tables : NULL, &situation.surroundings);
    else if (!keep_new_errors(survey, port, &situation))
        return;
    survey->last_class = class_of(survey, &situation, work);
    vec_each (place, &survey->last_class->findings)
        *vec_add(&survey->findings.at[*place].ports) = port;
}

/* Which ports a scope covers is not known without a fabric, and another scope may complete it,
 * so its tables are laid over the plain keys' and none of its faults counts as an error. */
static void check_scopes_alone(const struct checker *checker, struct findings *findings)
{
    const struct policy *policy = &checker->config->policy;
    for (size_t i = 0; i < policy->scopes.count && i < SCOPES_WITHOUT_FABRIC; i++) {
        const struct scope *scope = &policy->scopes.at[i];
        if (!scope->line[TABLE_LOW] || checker->config->settings.routing == ROUTING_TORUS)
            continue;
        struct type_tables written = settings_tables(&checker->config->settings, PORT_ANY);
        written.arbitration.low = scope->arbitration.low;
        if (scope->line[TABLE_HIGH])
            written.arbitration.high = scope->arbitration.high;
        if (scope->line[TABLE_LIMIT])
            written.arbitration.limit = scope->arbitration.limit;
        for (enum table_kind kind = 0; kind < TABLE_SL2VL; kind++)
            if (scope->line[kind])
                written.origin[kind] = (struct origin){CONFIG_POLICY, scope->line[kind]};
        struct profile profile;
        struct findings found = {0};
        profile_of_type(checker, PORT_SWE, &written, &profile);
        profile.used_sls = 0;
        check_tables(checker, &profile, &found);
        vec_each (finding, &found)
            if (finding->file == CONFIG_POLICY && !check_is_about_classes(finding))
                findings_add_copy(findings, finding);
        findings_free(&found);
    }
}

static void survey_types(struct survey *survey)
{
    const struct checker *checker = survey->checker;
    struct profile profiles[PORT_TYPES], old;
    struct findings found = {0};
    for (enum port_type type = 0; type < PORT_TYPES; type++) {
        struct type_tables written = settings_tables(&checker->config->settings, type);
        profile_of_type(checker, type, &written, &profiles[type]);
        if (survey->before) {
            written = settings_tables(&survey->before->config->settings, type);
            profile_of_type(survey->before, type, &written, &old);
            profiles[type].used_sls &= ~profile_dead_sls(&old);
        }
    }
    /* Port 0 and routers are seldom thought of, so only keys of their own bring them in. */
    for (enum port_type type = 0; type < PORT_TYPES; type++) {
        bool wanted = type == PORT_CA || type == PORT_SWE ||
                      (type == PORT_SW2SW && settings_tell_sw2sw_apart(&checker->config->settings));
        for (enum table_kind kind = 0; kind < TABLE_KINDS; kind++)
            wanted |= checker->config->settings.keys[type].key[kind].set;
        if (wanted && files_speak(checker->config, &profiles[type].written))
            check_tables(checker, &profiles[type], &found);
    }
    check_type_rows(checker, &profiles[PORT_CA], &profiles[PORT_SWE], &found);
    check_scopes_alone(checker, &found);
    vec_each (finding, &found)
        if (!survey->before || stops_traffic(finding))
            fold(survey, finding);
    findings_free(&found);
}

bool survey_step(struct survey *survey)
{
    const struct fabric *fabric = survey->checker->fabric;
    if (!fabric) {
        survey_types(survey);
        return false;
    }
    for (size_t work = 0; work < STEP_WORK; work++) {
        struct port *port = fabric_next_port(fabric, survey->next_port);
        if (!port)
            return false;
        survey->next_port = port->index + 1;
        if (port_carries_traffic(port))
            survey_port(survey, port, &work);
    }
    return true;
}

size_t survey_unread(const struct survey *survey)
{
    return survey->unread;
}

static void free_class(void *class)
{
    vec_free(&((struct port_class *)class)->findings);
    free(class);
}

void survey_end(struct survey *survey, struct findings *findings)
{
    if (findings) {
        vec_each (finding, &survey->findings)
            *vec_add(findings) = *finding;
        survey->findings.count = 0;
    }
    findings_free(&survey->findings);
    map_clear(&survey->classes, free_class);
    map_clear(&survey->places, free);
    free(survey);
}

void check_port(const struct checker *checker, struct port *port, struct findings *findings)
{
    struct profile held;
    struct surroundings surroundings;
    size_t first = findings->count;
    if (!port->known)
        return;
    profile_of_port(checker, port, STAGE_DRAFT, &held);
    surroundings_of(checker, port, NULL, &surroundings);
    check_tables(checker, &held, findings);
    check_surroundings(&surroundings, &held, NULL, checker, findings);
    for (size_t i = first; i < findings->count; i++)
        *vec_add(&findings->at[i].ports) = port;
}
