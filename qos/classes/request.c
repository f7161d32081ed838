/* The words of `class set`. */
#include "internal.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

enum {
    LONGEST_NAME = 64,
    LAST_TOS = 255, /* rdma_cm's QoS class is the type of service */
};

static bool parse_share(const char *text, struct class_request *request, struct error *error)
{
    struct label number = label_printf("%s", text);
    size_t length = strlen(number.text);
    if (length && number.text[length - 1] == '%')
        number.text[length - 1] = '\0';
    double percent;
    if (!strcmp(text, "priority"))
        request->share = number;
    else if (text_to_double(number.text, 0.1, 100, "the share", &percent, error))
        request->share = label_printf("%g%%", percent);
    return *request->share.text ||
           fail(error, "a share is a percentage from 0.1 to 100, or priority, not \"%s\"", text);
}

static void add_service(struct class_request *request, struct range ids)
{
    struct label *text = &request->numbers;
    if (!*text->text)
        request->query.service_id = ids.low;
    *text = label_printf("%s%s0x%" PRIx64, text->text, *text->text ? "," : "", ids.low);
    if (ids.high > ids.low)
        *text = label_printf("%s-0x%" PRIx64, text->text, ids.high);
    request->match = MATCH_SERVICE;
}

static bool parse_ports(const char *text, struct class_request *request, struct error *error)
{
    char *copy = xstrdup(text), *rest = copy, *last;
    bool ok = true;
    while (ok && (last = strsep(&rest, ","))) {
        const char *first = strsep(&last, "-");
        uint64_t low, high;
        ok = text_to_uint(first, UINT16_MAX, "the port", &low, error) &&
             text_to_uint(last ? last : first, UINT16_MAX, "the port", &high, error) &&
             (low <= high || fail(error, "the range of ports runs backwards")) &&
             (strlen(request->numbers.text) < sizeof request->numbers.text * 3 / 4 ||
              fail(error, "that is too many ports: give ranges, such as 7000-7010"));
        if (ok)
            add_service(request, (struct range){RDMA_CM_TCP + low, RDMA_CM_TCP + high});
    }
    free(copy);
    return ok;
}

static bool parse_qos_class(const char *text, struct class_request *request, struct error *error)
{
    uint64_t number;
    if (!text_to_uint(text, LAST_TOS, "the QoS class", &number, error))
        return false;
    request->match = MATCH_QOS_CLASS;
    request->query.qos_class = number;
    request->numbers = label_printf("%" PRIu64, number);
    return number || fail(error, "QoS class 0 is that of every rdma_cm program that sets none");
}

static bool parse_partition(const struct config *config, const char *text,
                            struct class_request *request, struct error *error)
{
    const struct partition *partition = partitions_find_name(&config->partitions, text);
    uint64_t pkey;
    if (!partition && text_to_uint(text, UINT16_MAX, "the pkey", &pkey, error))
        partition = partitions_find(&config->partitions, pkey & PKEY_MASK);
    if (!partition)
        return fail(error, "%s has no partition %s", config_path(config, CONFIG_PARTITIONS), text);
    request->match = MATCH_PARTITION;
    request->query.pkey = partition->pkey;
    return true;
}

/* What follows the key, or NULL. */
static const char *after(const char *text, const char *key)
{
    return strncmp(text, key, strlen(key)) ? NULL : text + strlen(key);
}

static bool parse_match(const struct config *config, const char *text,
                        struct class_request *request, struct error *error)
{
    if (!strcasecmp(request->name.text, "default"))
        return fail(error, "the default class is whatever no rule matches, so it takes no match");
    if (after(text, "port:"))
        return parse_ports(after(text, "port:"), request, error);
    if (after(text, "qos-class:"))
        return parse_qos_class(after(text, "qos-class:"), request, error);
    if (after(text, "partition:"))
        return parse_partition(config, after(text, "partition:"), request, error);
    request->hosts = after(text, "hosts:");
    request->match = request->hosts ? MATCH_HOSTS : MATCH_NONE;
    return request->hosts || !strcmp(text, "none") ||
           fail(error, "\"%s\" is no match: write %s", text, CLASS_SYNTAX);
}

static bool check_name(const struct classes *classes, const struct class_request *request,
                       struct error *error)
{
    const char *name = request->name.text;
    if (classes_find(classes, name) || known_class_named(name))
        return true;
    bool plain = isalpha((unsigned char)*name) && strlen(name) <= LONGEST_NAME;
    for (const char *c = name; *c; c++)
        plain &= isalnum((unsigned char)*c) || *c == '-' || *c == '_';
    if (!plain)
        return fail(error, "a name is a letter, and then up to %d letters, digits, - and _",
                    LONGEST_NAME - 1);
    if (request->match != MATCH_AS_IT_IS)
        return true;
    struct suggestion suggestion = {name};
    struct label names = {""};
    const struct known_class *known;
    for (size_t i = 0; (known = known_class_at(i)); i++) {
        suggestion_offer(&suggestion, known->name);
        names = label_printf("%s%s%s", names.text, i ? ", " : "", known->name);
    }
    vec_each (class, classes)
        suggestion_offer(&suggestion, class->name.text);
    return fail(error,
                "unknown class %s needs a match: add @port:N, @qos-class:N, @partition:P, "
                "@hosts:TARGET or @none (built in: %s)%s",
                name, names.text, suggestion_text(&suggestion).text);
}

bool request_parse(const struct config *config, const char *word, struct class_request *request,
                   struct error *error)
{
    const char *equals = strchr(word, '=');
    if (!equals)
        return fail(error, "write %s, such as lustre=30", CLASS_SYNTAX);
    const char *match = strchrnul(equals, '@');
    *request = (struct class_request){label_printf("%.*s", (int)(equals - word), word),
                                      .match = MATCH_AS_IT_IS, .query.pkey = PKEY_DEFAULT};
    struct classes classes;
    classes_list(config, &classes);
    bool ok = parse_share(label_printf("%.*s", (int)(match - equals - 1), equals + 1).text, request,
                          error) &&
              (!*match || parse_match(config, match + 1, request, error)) &&
              check_name(&classes, request, error);
    vec_free(&classes);
    return ok;
}

void request_take_built_in(struct class_request *request)
{
    const struct known_class *known = known_class_named(request->name.text);
    if (known && !strcmp(known->name, "ipoib"))
        request->match = MATCH_IPOIB;
    for (size_t i = 0; known && i < COUNT_OF(known->services) && known->services[i].low; i++)
        add_service(request, known->services[i]);
}
