/* `path`: the running SA's answer beside that of the files. */
#include "path.h"

/* The bits of the SL that the routing engine leaves to the files. */
static unsigned sl_bits(const struct path_report *report)
{
    static const unsigned bits[] = {
        [ROUTING_PLAIN] = 0xf, [ROUTING_TORUS] = 0x8, [ROUTING_LAYERED] = 0};
    return bits[report->config->settings.routing];
}

static void add_part(struct label *text, bool differs, struct label part)
{
    if (differs)
        *text = label_printf("%s%s%s", text->text, *text->text ? ", " : "", part.text);
}

/* What the SA gives that the files do not; empty if they agree. */
static struct label difference(const struct path_report *report)
{
    const struct sa_path *sa = &report->sa;
    const struct path_answer *files = &report->answer;
    struct label text = {""};
    if (sa->outcome != SA_PATH)
        return label_printf("%s", sa->outcome == SA_NO_PATH && !files->refusal ? "no path" : "");
    if (files->refusal)
        return label_printf("a path, with SL %u and pkey 0x%04x", sa->sl, sa->pkey);
    add_part(&text, (sa->sl ^ files->sl) & sl_bits(report), label_printf("SL %u", sa->sl));
    add_part(&text, (sa->pkey ^ files->pkey) & PKEY_MASK, label_printf("pkey 0x%04x", sa->pkey));
    add_part(&text, files->mtu && sa->mtu != files->mtu,
             label_printf("MTU %u", mtu_from_code(sa->mtu)));
    add_part(&text, files->rate && rate_code_gbps(sa->rate) != rate_code_gbps(files->rate),
             label_printf("rate %g Gb/s", rate_code_gbps(sa->rate)));
    add_part(&text, sa->packet_life != files->packet_life,
             label_printf("packet life %u", sa->packet_life));
    return text;
}

static const char *likely_cause(const struct path_report *report)
{
    if (report->unsaved)
        return "The edits may not be pushed yet";
    if (!config_has_files(report->config))
        return "None of the master's files was found: name them with -F, -Y and --partitions";
    if (report->sa.outcome == SA_NO_PATH)
        return "The master may go by other files, or hide ports that share no partition with ours";
    return "The master goes by other files, or has not read these again";
}

void path_print_sa(FILE *out, const struct path_report *report)
{
    struct label other = difference(report);
    if (*other.text)
        fprintf(out, "The running SA disagrees: it gives %s, and hosts get that.\n%s.\n",
                other.text, likely_cause(report));
    else if (report->sa.outcome == SA_SILENT)
        fputs("No SA answers, so this is by the files alone.\n", out);
}

json_t *path_sa_json(const struct path_report *report, json_t *notes)
{
    const struct sa_path *sa = &report->sa;
    struct label other = difference(report);
    if (sa->outcome != SA_PATH && sa->outcome != SA_NO_PATH)
        return json_null();
    if (*other.text)
        json_array_append_new(notes,
                              json_sprintf("the running SA disagrees: it gives %s", other.text));
    json_t *object = json_pack("{sb sb}", "agrees", !*other.text, "path", sa->outcome == SA_PATH);
    if (sa->outcome == SA_PATH)
        json_object_update_new(object,
                               json_pack("{si so si sf si}", "sl", sa->sl, "pkey",
                                         json_sprintf("0x%04x", sa->pkey), "mtu",
                                         mtu_from_code(sa->mtu), "rate_gbps",
                                         rate_code_gbps(sa->rate), "packet_life", sa->packet_life));
    return object;
}
