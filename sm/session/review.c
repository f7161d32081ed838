#include "sm/session/review.h"

#include "qos/workspace/draft.h"
#include "routes.h"

enum {
    PORTS_AT_ONCE = 4096 /* a fabric of this size is surveyed whole in one call */
};

struct revisions {
    uint64_t live, draft;
};

struct review {
    const struct fabric *fabric;
    uint64_t config_revision;
    struct checker *checker;

    bool has_files; /* `findings` are of the files as they are now */
    struct findings findings;
    size_t errors;
    uint64_t revision;
    struct survey *survey; /* the pass under way */
    bool surveyed;
    size_t unread;
    struct revisions survey_began;

    struct port *port;
    struct revisions port_checked;
    struct findings port_findings;

    struct route_tables *tables; /* what the last check of routes, or of an edit, has read */
    enum route_standing routes;
    struct findings route_findings;
    uint64_t routes_digest; /* of what those were made from */
};

static struct revisions revisions_of(const struct fabric *fabric)
{
    return fabric ? (struct revisions){fabric->live_revision, fabric->draft_revision}
                  : (struct revisions){0};
}

static bool is_now(struct revisions then, const struct fabric *fabric)
{
    struct revisions now = revisions_of(fabric);
    return then.live == now.live && then.draft == now.draft;
}

static bool has_current_checker(const struct session *session)
{
    const struct review *review = session->review;
    return review && review->fabric == session->fabric && checker_is_current(review->checker);
}

static void end_checker(struct review *review)
{
    if (review->survey)
        survey_end(review->survey, NULL);
    checker_free(review->checker);
    review->survey = NULL;
    review->port = NULL;
    review->surveyed = false;
}

static struct review *current_review(struct session *session)
{
    if (has_current_checker(session))
        return session->review;
    if (!session->review)
        session->review = xcalloc(1, sizeof *session->review);
    struct review *review = session->review;
    end_checker(review);
    review->fabric = session->fabric;
    review->checker = checker_new(session->config, session->fabric, session->options.low_turn);
    review->has_files &= review->config_revision == session->config->revision;
    review->config_revision = session->config->revision;
    return review;
}

static void add_route_findings(const struct session *session, struct review *review)
{
    if (review->routes >= ROUTES_INCOMPLETE && review->routes_digest != routes_digest(session)) {
        review->routes = ROUTES_OUT_OF_DATE;
        findings_free(&review->route_findings);
    }
    vec_each (finding, &review->route_findings)
        findings_add_copy(&review->findings, finding);
}

static void publish(const struct session *session, struct survey *finished)
{
    struct review *review = session->review;
    findings_free(&review->findings);
    add_route_findings(session, review);
    check_files(review->checker, &review->findings);
    if (finished)
        survey_end(finished, &review->findings);
    check_sort(&review->findings);
    review->errors = findings_count(&review->findings, SEVERITY_ERROR);
    review->has_files = true;
    review->port = NULL;
    review->revision++;
}

static bool is_small(const struct fabric *fabric)
{
    return !fabric || fabric->ports.count <= PORTS_AT_ONCE;
}

const struct findings *review_findings(struct session *session)
{
    if (review_is_current(session))
        return &session->review->findings;
    struct review *review = current_review(session);
    if (!review->survey) {
        review->survey = survey_new(review->checker, NULL);
        review->survey_began = revisions_of(session->fabric);
    }
    bool more = survey_step(review->survey);
    while (more && is_small(session->fabric))
        more = survey_step(review->survey);
    if (!more) {
        review->unread = survey_unread(review->survey);
        publish(session, review->survey);
        review->survey = NULL;
        review->surveyed = true;
    } else if (!review->has_files) {
        /* The old findings' lines and fixes are those of another text. */
        publish(session, NULL);
    }
    return &review->findings;
}

const struct findings *review_latest(struct session *session)
{
    if (is_small(session->fabric))
        return review_findings(session);
    struct review *review = current_review(session);
    if (!review->has_files && review->findings.count) {
        findings_free(&review->findings);
        review->revision++;
    }
    return &review->findings;
}

bool review_is_current(const struct session *session)
{
    const struct review *review = session->review;
    return has_current_checker(session) && review->surveyed && !review->survey &&
           is_now(review->survey_began, session->fabric);
}

uint64_t review_revision(const struct session *session)
{
    return session->review ? session->review->revision : 0;
}

size_t review_error_count(const struct session *session)
{
    return session->review ? session->review->errors : 0;
}

struct label review_status(const struct session *session)
{
    const struct review *review = session->review;
    if (!review || !review->surveyed)
        return label_printf("checking the ports");
    if (review->unread)
        return label_printf("%s not read yet", text_count(review->unread, "port").text);
    return (struct label){""};
}

/* Those that take the whole fabric to find. Their fixes are not the port's to make. */
static void add_link_findings(struct review *review, const struct port *port)
{
    vec_each (finding, &review->findings) {
        bool of_host = finding->rule == RULE_CANNOT_JOIN || finding->rule == RULE_PKEY_INDEX;
        bool of_link = finding->rule == RULE_SLOW_LINK;
        if (((of_host || of_link) && port_list_has(&finding->ports, port)) ||
            (of_link && port_list_has(&finding->ports, port->peer)))
            findings_add(&review->port_findings, finding->rule, finding->file, finding->line, "%s",
                         finding->message)
                ->severity = finding->severity;
    }
}

const struct findings *review_port(struct session *session, struct port *port)
{
    struct review *review = current_review(session);
    if (!review->port || review->port != port || !is_now(review->port_checked, session->fabric)) {
        findings_free(&review->port_findings);
        check_port(review->checker, port, &review->port_findings);
        add_link_findings(review, port);
        check_sort(&review->port_findings);
        review->port = port;
        review->port_checked = revisions_of(session->fabric);
    }
    return &review->port_findings;
}

/* With `before`, only the new errors. False if the files or the fabric changed while it yielded. */
static bool try_whole_pass(struct session *session, const struct config *before,
                           struct findings *findings)
{
    enum low_turn low_turn = session->options.low_turn;
    struct checker *now = checker_new(session->config, session->fabric, low_turn);
    struct checker *then = before ? checker_new(before, session->fabric, low_turn) : NULL;
    struct survey *survey = survey_new(now, then);
    while (checker_is_current(now) && survey_step(survey))
        lock_yield(&session->lock);
    bool whole = checker_is_current(now);
    if (whole && then)
        check_new_file_errors(now, then, findings);
    else if (whole)
        check_files(now, findings);
    survey_end(survey, whole ? findings : NULL);
    checker_free(now);
    checker_free(then);
    check_sort(findings);
    return whole;
}

void review_all(struct session *session, struct findings *findings)
{
    while (!try_whole_pass(session, NULL, findings))
        continue;
}

void review_new_errors(struct session *session, struct findings *errors)
{
    struct config *before = config_copy(workspace_saved(session->workspace));
    config_assign(before, workspace_applied(session->workspace), RULE_FILES);
    while (!try_whole_pass(session, before, errors))
        continue;
    config_free(before);
}

void review_routes(struct session *session, struct progress *progress, struct route_report *report)
{
    struct review *review = current_review(session);
    uint64_t digest = routes_judge(session, &review->tables, progress, report);
    if (progress->cancelled)
        return;
    findings_free(&review->route_findings);
    vec_each (finding, &report->findings)
        findings_add_copy(&review->route_findings, finding);
    review->routes = *report->gap.text ? ROUTES_INCOMPLETE : ROUTES_CHECKED;
    review->routes_digest = digest;
    review->surveyed = false;
}

enum route_standing review_route_standing(const struct session *session)
{
    return session->review ? session->review->routes : ROUTES_UNCHECKED;
}

void review_new_loops(struct session *session, struct progress *progress, struct findings *errors)
{
    routes_judge_edit(session, &current_review(session)->tables, progress, errors);
}

void review_close(struct review *review)
{
    if (!review)
        return;
    end_checker(review);
    findings_free(&review->findings);
    findings_free(&review->port_findings);
    findings_free(&review->route_findings);
    route_tables_free(review->tables);
    free(review);
}

bool review_apply_fix(struct session *session, const struct finding *finding,
                      const struct port_list *ports, struct error *result)
{
    const struct fix *fix = &finding->fix;
    if (!fix->description)
        return fail(result, "this finding has no fix that ibqos can choose for you");
    if (finding->in_torus_file)
        return fail(result, "torus_config has no draft: \"check --fix\" mends it on disk");
    const struct finding *misread = check_fix_blocker(session->config, finding);
    if (misread)
        return fail(result, "mend %s first, since this fix builds on what OpenSM misreads there",
                    check_place(session->config, misread).text);
    if (fix->has_table) {
        struct edit edit = {fix->kind, fix->value};
        struct staging staging;
        if (!draft_stage(session->workspace, ports ? ports : &finding->ports, &edit, &staging,
                         result))
            return false;
        error_set(result, "%s: %s", fix->description, staging_text(&staging).text);
        return true;
    }
    enum config_file file = fix->edits.count ? fix->edits.at->file : finding->file;
    struct restaged counts = workspace_edit(session->workspace, file, &fix->edits);
    error_set(result, "%s: done in %s%s, not saved yet", fix->description, config_file_name(file),
              restaged_text(counts).text);
    return true;
}
