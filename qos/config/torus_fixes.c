#include "torus_fixes.h"

#include "qos/torus.h"
#include "reader.h"

enum {
    GUID_DIGITS = 16,
    MOST_FIXES = 200, /* each parses the file again */
};

bool torus_is_bare_guid(const char *word)
{
    return strlen(word) == GUID_DIGITS && !word[strspn(word, "0123456789abcdefABCDEF")] &&
           (*word == '0' || word[strspn(word, "0123456789")]);
}

void torus_offer_deleting_repeat(const struct document *document, struct finding *finding,
                                 unsigned first_line)
{
    if (slice_equal(slice_trim(document_line(document, first_line)),
                    slice_trim(document_line(document, finding->line))))
        edits_delete(finding_fix(finding, "delete it"), CONFIG_FILES,
                     (struct span){finding->line, finding->line});
}

void torus_offer_moving_size(const struct document *document, struct finding *finding,
                             unsigned size_line)
{
    struct slice size = document_line(document, size_line);
    struct edits *edits = finding_fix(finding, "move line %u above it", size_line);
    edits_insert(edits, CONFIG_FILES, finding->line, "%.*s", (int)size.length, size.at);
    edits_delete(edits, CONFIG_FILES, (struct span){size_line, size_line});
}

void torus_offer_plain_ports(const struct document *document, struct finding *finding)
{
    struct slice line = document_line(document, finding->line);
    const char *comment = memchr(line.at, '#', line.length), *end = line.at + line.length;
    struct slice code = slice_trim(slice_between(line.at, comment ? comment : end));
    struct span own = {finding->line, finding->line};
    char *ports = xstrndup(code.at, code.length);
    if (comment) {
        edits_replace(finding_fix(finding, "move the comment to a line of its own"), CONFIG_FILES,
                      own, "%.*s\n%s", (int)(end - comment), comment, ports);
    } else if (strchr(ports, ',')) {
        for (char *comma = ports; (comma = strchr(comma, ','));)
            *comma = ' ';
        edits_replace(finding_fix(finding, "write blanks for the commas"), CONFIG_FILES, own, "%s",
                      ports);
    }
    free(ports);
}

static const struct finding *first_fixable(const struct torus_config *config)
{
    vec_each (finding, &config->findings)
        if (finding->fix.edits.count)
            return finding;
    return NULL;
}

bool torus_config_mend(struct document *document, struct findings *mended)
{
    for (unsigned fixes = 0;; fixes++) {
        struct torus_config config;
        torus_config_parse(document, &config);
        const struct finding *finding = fixes < MOST_FIXES ? first_fixable(&config) : NULL;
        bool accepted = !config.refused, done = !finding;
        if (finding)
            document_edit(document, CONFIG_FILES, &findings_add_copy(mended, finding)->fix.edits);
        torus_config_free(&config);
        if (done)
            return accepted;
    }
}
