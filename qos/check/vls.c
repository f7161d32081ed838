/* Whether each SL gets through a port: its VL must exist, run and have weight. */
#include "checker.h"
#include "qos/check/rewrite.h"
#include "qos/workspace/draft.h"

enum {
    USUAL_WEIGHT = 64
};

struct finding *table_report(const struct table_check *check, enum rule rule, enum table_kind kind,
                             const char *format, ...)
{
    struct origin origin = {CONFIG_FILES};
    if (check->profile->from_files) {
        const struct origin *origins = check->profile->written.origin;
        origin = origins[kind];
        for (enum table_kind other = 0; other < TABLE_KINDS && origin.file == CONFIG_FILES; other++)
            origin = origins[other];
        if (origin.file == CONFIG_FILES)
            origin = (struct origin){CONFIG_OPENSM};
    }
    va_list args;
    va_start(args, format);
    char *message = xvasprintf(format, args);
    va_end(args);
    struct finding *finding =
        findings_add(check->findings, rule, origin.file, origin.line, "%s", message);
    free(message);
    return finding;
}

static int compare_line_with_scope(const void *line, const void *scope)
{
    struct span lines = ((const struct scope *)scope)->block.lines;
    return (*(const unsigned *)line > lines.last) - (*(const unsigned *)line < lines.first);
}

void table_offer(const struct table_check *check, struct finding *finding, enum table_kind kind,
                 const struct type_tables *tables, const char *description)
{

    const struct config *config = check->checker->config;
    struct edits *edits = finding_fix(finding, "%s", description);
    if (!check->profile->from_files) {
        finding->fix.has_table = true;
        finding->fix.kind = kind;
        finding->fix.value = table_value_of(kind, table_get(tables, kind));
        return;
    }
    struct origin origin = check->profile->written.origin[kind];
    struct table_text value = slot_format(kind, table_get(tables, kind));
    if (origin.file == CONFIG_POLICY) {
        const struct scope *scope =
            bsearch(&origin.line, config->policy.scopes.at, config->policy.scopes.count,
                    sizeof *scope, compare_line_with_scope);
        if (scope)
            rewrite_field(config, &scope->block, port_attributes[kind].scope_field, value.text,
                          edits);
        return;
    }
    enum port_type type = origin.file == CONFIG_OPENSM ? origin.type : PORT_ANY;
    config_edit_key(config, settings_key_name(type, kind).text, value.text, edits);
}

static void check_length(const struct table_check *check, enum table_kind kind)
{
    struct type_tables tables = check->profile->written;
    struct vlarb *table = table_get(&tables, kind), packed = {0}, lost = {0};
    unsigned room = check->profile->room[kind], count = table->count;
    for (unsigned i = 0; i < count; i++) {
        if (table->entry[i].weight)
            packed.entry[packed.count++] = table->entry[i];
        if (table->entry[i].weight && i >= room)
            lost.entry[lost.count++] = table->entry[i];
    }
    if (!lost.count || profile_is_built_in(check->profile, kind))
        return;
    struct finding *finding =
        table_report(check, RULE_TABLE_TOO_LONG, kind,
                     "The %s table has %u entries and the port has room for %u, so %s %s cut off.",
                     table_kind_name(kind), count, room, vlarb_format(&lost).text,
                     lost.count > 1 ? "are" : "is");
    *table = packed;
    if (packed.count <= room)
        table_offer(check, finding, kind, &tables, "take out the entries with weight 0");
}

static struct label folding_text(uint16_t folded, unsigned vls)
{
    uint16_t onto = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (folded >> vl & 1)
            onto |= 1U << vl_fold(vl, vls);
    return label_printf("%s onto %s", vls_text(folded).text, vls_text(onto).text);
}

/* The default row folds on every real port, so there only the SLs in use count. */
static void check_folding(const struct table_check *check)
{
    const struct profile *profile = check->profile;
    uint16_t missing = ((1U << DATA_VLS) - 1) & ~profile_running_vls(profile), vls = 0, sls = 0;
    uint16_t chosen = profile_is_built_in(profile, TABLE_SL2VL) ? profile->used_sls : ALL_SLS;
    for (unsigned sl = 0; profile->has_row && sl < SL_COUNT; sl++) {
        if (chosen >> sl & 1 && missing >> profile->written.row.vl[sl] & 1) {
            vls |= 1U << profile->written.row.vl[sl];
            sls |= 1U << sl;
        }
    }
    enum table_kind cause = TABLE_SL2VL;
    for (enum table_kind kind = TABLE_LOW; profile->has_arbitration && kind <= TABLE_HIGH; kind++) {
        struct vlarb kept = vlarb_fit(arbitration_table(&profile->written.arbitration, kind),
                                      DATA_VLS, profile->room[kind]);
        uint16_t folded =
            profile_is_built_in(profile, kind) ? 0 : vlarb_weighted_vls(&kept) & missing;
        cause = !vls && folded ? kind : cause;
        vls |= folded;
    }
    if (!vls || !profile->has_row)
        return;
    struct label merged = {""};
    if (sls)
        merged = label_printf(", so %s %s a VL with other SLs", sls_text(sls).text,
                              by_number(sls, "shares", "share"));
    struct arbitration fitted = profile->arbitration;
    vlarb_trim(&fitted.high);
    vlarb_trim(&fitted.low);
    table_report(check, RULE_VL_FOLDED, cause,
                 "With %s running, OpenSM folds %s%s. The port gets sl2vl %s, high %s and low %s.",
                 text_count(profile->vls, "VL").text, folding_text(vls, profile->vls).text,
                 merged.text, sl2vl_format(&profile->row).text, vlarb_format(&fitted.high).text,
                 vlarb_format(&fitted.low).text);
}

static void check_not_running(const struct table_check *check)
{
    const struct profile *profile = check->profile;
    uint16_t vls = profile_mapped_vls(profile) & ~profile_running_vls(profile);
    uint16_t sls = profile_sls_on(profile, vls), used = sls & profile->used_sls;
    if (!sls)
        return;
    sls = used ? used : sls;
    struct finding *finding = table_report(
        check, RULE_VL_NOT_RUNNING, TABLE_SL2VL, "%s %s beyond the %s that the link runs: %s.",
        sls_text(sls).text, by_number(sls, "maps", "map"), text_count(profile->vls, "VL").text,
        used ? "that traffic is lost" : "traffic there would be lost");
    if (used)
        finding->severity = SEVERITY_ERROR;
    struct type_tables tables = {.row = sl2vl_fit(&profile->row, profile->vls)};
    if (profile->has_row)
        table_offer(check, finding, TABLE_SL2VL, &tables, "fold them onto the running VLs");
}

static void check_dropped(const struct table_check *check)
{
    const struct profile *profile = check->profile;
    uint16_t used = profile->sls_on_vl[VL_DROP] & profile->used_sls;
    uint16_t unused = profile->sls_on_vl[VL_DROP] & ~used;
    if (unused)
        table_report(check, RULE_SL_DROPPED, TABLE_SL2VL,
                     "%s %s to VL15: traffic there would be dropped.", sls_text(unused).text,
                     by_number(unused, "maps", "map"));
    if (!used)
        return;
    struct finding *finding = table_report(
        check, RULE_SL_DROPPED, TABLE_SL2VL,
        "%s %s in use and %s to VL15: that traffic is dropped, and the SA gives it no path.",
        sls_text(used).text, by_number(used, "is", "are"), by_number(used, "maps", "map"));
    finding->severity = SEVERITY_ERROR;
    struct type_tables tables = profile->written;
    for (unsigned sl = 0; sl < SL_COUNT; sl++)
        if (used >> sl & 1)
            tables.row.vl[sl] = 0;
    if (profile->has_row)
        table_offer(check, finding, TABLE_SL2VL, &tables,
                    label_printf("map %s to VL0", sls_text(used).text).text);
}

static unsigned least_weight(const struct vlarb *table)
{
    unsigned least = 0;
    for (unsigned i = 0; i < table->count; i++)
        if (table->entry[i].weight && (!least || table->entry[i].weight < least))
            least = table->entry[i].weight;
    return least ? least : USUAL_WEIGHT;
}

/* The VL's own empty entry, else a new one, else any that is empty; `room` if there is none. */
static unsigned free_entry(const struct vlarb *table, unsigned vl, unsigned room)
{
    unsigned spare = room;
    for (unsigned i = 0; i < table->count && i < room; i++) {
        if (!table->entry[i].weight && table->entry[i].vl == vl)
            return i;
        if (!table->entry[i].weight)
            spare = i;
    }
    return table->count < room ? table->count : spare;
}

static void offer_weight(const struct table_check *check, struct finding *finding, uint16_t vls)
{
    const struct profile *profile = check->profile;
    struct type_tables tables = profile->written;
    struct vlarb *low = &tables.arbitration.low, added = {0};
    if (profile_is_built_in(profile, TABLE_LOW))
        *low = profile->arbitration.low;
    unsigned weight = least_weight(low), room = profile->room[TABLE_LOW];
    for (unsigned vl = 0; vl < DATA_VLS; vl++) {
        if (!(vls >> vl & 1))
            continue;
        unsigned at = free_entry(low, vl, room);
        if (at == room)
            return;
        low->entry[at] = added.entry[added.count++] = (struct vlarb_entry){vl, weight};
        low->count += at == low->count;
    }
    table_offer(check, finding, TABLE_LOW, &tables,
                label_printf("add %s", vlarb_format(&added).text).text);
}

static void report_stalled(const struct table_check *check, uint16_t vls, bool in_use)
{
    uint16_t sls = profile_sls_on(check->profile, vls);
    if (in_use)
        sls &= check->profile->used_sls;
    if (!sls)
        return;
    struct finding *finding = table_report(
        check, RULE_NO_WEIGHT, TABLE_LOW, "%s %s to %s, which %s no weight: %s traffic %s.",
        sls_text(sls).text, by_number(sls, "maps", "map"), vls_text(vls).text,
        by_number(vls, "has", "have"), by_number(sls, "its", "their"),
        in_use ? "stalls" : "would stall");
    if (in_use)
        finding->severity = SEVERITY_ERROR;
    offer_weight(check, finding, vls);
}

static void check_stalled(const struct table_check *check)
{
    const struct profile *profile = check->profile;
    uint16_t stalled = profile_stalled_vls(profile), in_use = 0;
    for (unsigned vl = 0; vl < DATA_VLS; vl++)
        if (stalled >> vl & 1 && profile->sls_on_vl[vl] & profile->used_sls)
            in_use |= 1U << vl;
    report_stalled(check, in_use, true);
    report_stalled(check, stalled & ~in_use, false);
}

/* There a port's rows show only the turns that it takes, and all ports share one table. */
static bool is_on_torus(const struct checker *checker)
{
    return checker->fabric && checker->config->settings.routing == ROUTING_PLAIN &&
           draft_routing(checker->fabric, checker->config) == ROUTING_TORUS;
}

static void check_unreached(const struct table_check *check, enum table_kind kind)
{
    const struct profile *profile = check->profile;
    uint16_t vls = vlarb_weighted_vls(arbitration_table(&profile->arbitration, kind)) &
                   ~profile_mapped_vls(profile);
    if (vls && profile->has_row && !profile_is_built_in(profile, kind) &&
        !is_on_torus(check->checker))
        table_report(check, RULE_UNREACHED_VL, kind,
                     "No SL maps to %s, so %s weight in the %s table does nothing.",
                     vls_text(vls).text, by_number(vls, "its", "their"), table_kind_name(kind));
}

void check_tables(const struct checker *checker, const struct profile *profile,
                  struct findings *findings)
{
    struct table_check check = {checker, profile, findings};
    if (profile->from_files)
        check_folding(&check);
    check_not_running(&check);
    check_dropped(&check);
    check_class_tables(&check);
    if (!profile->has_arbitration)
        return;
    for (enum table_kind kind = TABLE_LOW; kind <= TABLE_HIGH; kind++) {
        if (profile->torus != TORUS_FACING_HOST)
            check_length(&check, kind);
        if (!profile->torus)
            check_unreached(&check, kind);
    }
    if (profile->torus)
        check_torus_tables(&check);
    else
        check_stalled(&check);
    /* In the files, a torus's host-facing ports would repeat the findings of swe's own tables. */
    if (profile->torus != TORUS_FACING_HOST || !profile->from_files)
        check_shares(&check);
}
