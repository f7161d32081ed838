/* No message here may quote the file: any word of it may be a key. */
#include "sm/mad/mkeys.h"

#include "qos/base/file.h"

#include <errno.h>

#define BLANKS " \t\r"

static bool parse_number(const char *word, uint64_t *number)
{
    struct error ignored;
    return word && text_to_uint(word, UINT64_MAX, "number", number, &ignored);
}

bool mkeys_parse(char *text, size_t length, struct fabric *fabric, const char *name,
                 struct error *error)
{
    if (strlen(text) != length)
        return fail(error, "%s: not a text file", name);
    text += text_bom_length(text);

    for (unsigned number = 1; text; number++) {
        char *rest = strsep(&text, "\n");
        rest[strcspn(rest, "#")] = '\0';
        const char *first = strtok_r(rest, BLANKS, &rest);
        if (!first)
            continue;
        uint64_t guid, key;
        if (!parse_number(first, &guid) || !parse_number(strtok_r(NULL, BLANKS, &rest), &key) ||
            strtok_r(NULL, BLANKS, &rest))
            return fail(error, "%s:%u: expected a port GUID and its key, as 0xGUID 0xKEY", name,
                        number);
        struct port *port = fabric_port_by_guid(fabric, guid);
        /* OpenSM lists unprotected ports with key 0, and those take any key. */
        if (port && key)
            port->m_key = key;
    }
    return true;
}

uint64_t mkeys_default(const struct session *session)
{
    return session->options.m_key ? session->options.m_key : session->config->settings.m_key;
}

static char *opensm_key_file(void)
{
    const char *folder = getenv("OSM_CACHE_DIR");
    return xasprintf("%s/guid2mkey", folder && *folder ? folder : "/var/cache/opensm");
}

struct key_file mkeys_read(const struct session *session)
{
    const struct session_options *options = &session->options;
    struct key_file keys = {0};
    if (!options->guid2mkey && (options->m_key || session->sim))
        return keys;
    keys.path = options->guid2mkey ? xstrdup(options->guid2mkey) : opensm_key_file();
    keys.text = file_read(keys.path, FILE_SIZE_LIMIT, &keys.length, &keys.error);
    return keys;
}

bool mkeys_assign(struct session *session, struct key_file *keys, struct error *error)
{
    fabric_each_port (port, session->fabric)
        port->m_key = port == port_agent(port) ? mkeys_default(session) : 0;
    bool good = !keys->path || (keys->text && mkeys_parse(keys->text, keys->length, session->fabric,
                                                          keys->path, &keys->error));
    if (keys->text)
        explicit_bzero(keys->text, keys->length);
    free(keys->text);
    free(keys->path);
    if (good)
        return true;
    if (session->options.guid2mkey)
        return fail(error, "%s", keys->error.text);
    /* A file that nobody named does not stand in the way of reading the fabric. */
    if (keys->error.code != ENOENT && keys->error.code != EACCES)
        session_log(session, SEVERITY_WARNING, "%s", keys->error.text);
    return true;
}
