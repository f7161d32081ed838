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

static bool read_keys(struct session *session, const char *path, bool named, struct error *error)
{
    size_t length;
    char *text = file_read(path, FILE_SIZE_LIMIT, &length, error);
    if (!text)
        return !named && (error->code == ENOENT || error->code == EACCES);
    bool parsed = mkeys_parse(text, length, session->fabric, path, error);
    explicit_bzero(text, length);
    free(text);
    return parsed;
}

bool mkeys_assign(struct session *session, struct error *error)
{
    const struct session_options *options = &session->options;
    fabric_each_port (port, session->fabric)
        port->m_key = port == port_agent(port) ? mkeys_default(session) : 0;
    if (options->guid2mkey)
        return read_keys(session, options->guid2mkey, true, error);
    if (options->m_key || session->sim)
        return true;

    /* A file that nobody named does not stand in the way of reading the fabric. */
    char *path = opensm_key_file();
    if (!read_keys(session, path, false, error))
        session_log(session, SEVERITY_WARNING, "%s", error->text);
    free(path);
    return true;
}
