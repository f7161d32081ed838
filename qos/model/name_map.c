#include "qos/model/name_map.h"

#include "qos/model/names.h"

#define BLANKS " \t\r"

static bool parse_line(char *line, struct map *names, struct error *error)
{
    line += strspn(line, BLANKS);
    if (!*line || *line == '#')
        return true;
    size_t digits = strcspn(line, BLANKS "\"");
    uint64_t guid;
    if (!text_to_uint(label_printf("%.*s", (int)digits, line).text, UINT64_MAX, "the GUID", &guid,
                      error))
        return false;

    char *name = line + digits + strspn(line + digits, BLANKS);
    bool quoted = *name == '"';
    name += quoted;
    size_t length = strcspn(name, quoted ? "\"" : "#");
    if (quoted && !name[length])
        return fail(error, "the name has no closing quote");
    while (!quoted && length && strchr(BLANKS, name[length - 1]))
        length--;
    if (!length)
        return fail(error, "no name follows the GUID");
    /* The first of two lines for one GUID counts, as in infiniband-diags. */
    if (!map_get(names, guid))
        map_put(names, guid, xstrndup(name, length));
    return true;
}

bool name_map_parse(const char *text, size_t length, const char *path, struct map *names,
                    struct error *error)
{
    if (memchr(text, '\0', length))
        return fail(error, "%s: not plain text (UTF-16?); save it as UTF-8", path);
    char *copy = xstrndup(text, length), *rest = copy + text_bom_length(copy);
    bool sound = true;
    for (size_t number = 1; sound && rest; number++)
        sound = parse_line(strsep(&rest, "\n"), names, error) ||
                fail(error, "%s:%zu: %s; a line reads 0xGUID \"name\"", path, number, error->text);
    free(copy);
    return sound;
}

void name_map_apply(const struct map *names, struct fabric *fabric)
{
    fabric_each_node (node, fabric) {
        const char *name = map_get(names, node->guid);
        if (name)
            node_rename(node, name);
    }
    if (names->count)
        fabric_index_names(fabric);
}
