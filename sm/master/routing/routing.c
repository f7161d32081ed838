/* The table of engines, and choosing among them as `routing_engine` says. */
#include "qos/config/side_files.h"
#include "torus.h"
#include "updn.h"

/* The first is the default and the fallback. It accepts any fabric, and cannot deadlock whatever
 * the SLs and SL2VL are. */
static const struct routing_engine engines[] = {
    {"updn", updn_route, updn_free, updn_tree},
    {"torus-2QoS", torus_route, torus_routes_free, torus_tree, ROUTING_TORUS, TORUS_LEVEL_BIT,
     torus_sl, torus_row, torus_sls_differ},
};

enum {
    ENGINES = COUNT_OF(engines)
};

struct router {
    void *routes[ENGINES];                 /* each engine's last */
    const struct routing_engine *in_use;   /* whose tables the switches have; NULL before any */
    const struct routing_engine *sl_owner; /* NULL while SLs and SL2VL are the files' */
    bool fallen_back, refused;
    bool has_new_links; /* between switches, since the tables were made */
    uint64_t files;     /* a digest of what the last attempt went by */
    uint64_t logged_refusal;
};

/* What `routing_engine` asks for. */
struct wish {
    const struct routing_engine *listed[ENGINES]; /* those that ibqos has, in their order */
    size_t count;
    bool no_fallback;
    struct label absent; /* the other names */
};

struct router *routing_new(void)
{
    return xcalloc(1, sizeof(struct router));
}

void routing_free(struct router *router)
{
    for (size_t i = 0; i < ENGINES; i++)
        if (router->routes[i])
            engines[i].free(router->routes[i]);
    free(router);
}

static void add_name(struct wish *wish, const char *name)
{
    for (size_t i = 0; i < wish->count; i++)
        if (!strcmp(name, wish->listed[i]->name))
            return;
    for (size_t i = 0; i < ENGINES; i++)
        if (!strcmp(name, engines[i].name)) {
            wish->listed[wish->count++] = &engines[i];
            return;
        }
    if (!strcmp(name, "no_fallback"))
        wish->no_fallback = true;
    else
        wish->absent =
            label_printf("%s%s%s", wish->absent.text, *wish->absent.text ? ", " : "", name);
}

static struct wish read_wish(const struct master *master)
{
    static const char separators[] = ", \t";
    const char *names = master->config->settings.routing_engine;
    struct wish wish = {0};
    while (names && *(names += strspn(names, separators))) {
        size_t length = strcspn(names, separators);
        add_name(&wish, label_printf("%.*s", (int)length, names).text);
        names += length;
    }
    if (!wish.count || !wish.no_fallback)
        add_name(&wish, engines->name);
    return wish;
}

void routing_warn_of_absent(struct master *master)
{
    struct wish wish = read_wish(master);
    if (*wish.absent.text)
        session_log(master->session, SEVERITY_WARNING,
                    "%s:%u: ibqos has no such engine and no adaptive routing, so it routes by %s; "
                    "for %s, run OpenSM",
                    config_path(master->config, CONFIG_OPENSM),
                    master->config->settings.line[SETTING_ROUTING_ENGINE], wish.listed[0]->name,
                    wish.absent.text);
}

static uint64_t digest_files(const struct master *master)
{
    struct wish wish = read_wish(master);
    const struct side_document *torus = config_side_file(master->config, SIDE_TORUS);
    const struct document *file = config_torus_document(master->config);
    uint64_t parts[] = {hash_bytes(wish.listed, sizeof wish.listed),
                        torus && master->config->settings.qos,
                        file ? hash_bytes(file->text, file->length) : 0};
    return hash_bytes(parts, sizeof parts);
}

bool routing_is_stale(const struct master *master)
{
    return master->router->files != digest_files(master);
}

static bool is_active_link(const struct port *port)
{
    return port->state == LINK_ACTIVE && port->peer->state == LINK_ACTIVE;
}

/* One that has stayed behind before is not counted on, or each sweep would move the routes. */
static bool will_be_active(struct master *master, const struct port *port)
{
    const struct managed_port *near = managed_port(master, port);
    const struct managed_port *far = managed_port(master, port->peer);
    return port_is_linked(port) && near->configured && far->configured && !near->stayed_inactive &&
           !far->stayed_inactive;
}

/* Marks the links that routes may use, and says whether they are others than before. */
static bool choose_links(struct master *master, bool activated)
{
    bool changed = false;
    fabric_each_port (port, master->fabric) {
        struct managed_port *managed = managed_port(master, port);
        bool joins = port_joins_switches(port) && port->peer->node != port->node;
        bool usable =
            joins && (is_active_link(port) || (!activated && will_be_active(master, port)));
        if (activated)
            managed->stayed_inactive = joins && !usable;
        master->router->has_new_links |= usable && !managed->routed;
        changed |= usable != managed->routed;
        managed->routed = usable;
    }
    return changed;
}

static const void *routes_of(const struct router *router, const struct routing_engine *engine)
{
    return router->routes[engine - engines];
}

/* Told to register again, IPoIB asks for its paths anew. Other connections keep theirs. */
static void announce_new_sls(struct master *master, const struct routing_engine *engine)
{
    fabric_each_port (port, master->fabric)
        managed_port(master, port)->reregister = true;
    session_log(master->session, SEVERITY_WARNING,
                "%s gives paths other SLs than they had; connections that keep their old SL can "
                "deadlock the fabric, so restart them",
                engine->name);
}

static bool try_engine(struct master *master, const struct routing_engine *engine,
                       struct error *error)
{
    struct router *router = master->router;
    void **kept = &router->routes[engine - engines];
    void *routes =
        engine->route(master, *kept, router->in_use == engine && !router->has_new_links, error);
    if (!routes)
        return false;
    if (master->serving && engine->path_sl &&
        (router->sl_owner != engine || !*kept || engine->sls_differ(routes, *kept)))
        announce_new_sls(master, engine);
    if (router->in_use && router->in_use != engine)
        session_log(master->session, SEVERITY_NOTE, "the routes are now by %s", engine->name);
    if (*kept)
        engine->free(*kept);
    *kept = routes;
    router->in_use = engine;
    router->has_new_links = false;
    return true;
}

/* The SLs stay the first engine's under a fallback, so that the files' weights still mean what
 * they did, and connections made meanwhile are safe when that engine returns. */
static void choose_sl_owner(struct master *master, const struct routing_engine *first)
{
    const struct settings *settings = &master->config->settings;
    const struct routing_engine *owner = first->row && settings->qos ? first : NULL;
    if (owner != master->router->sl_owner)
        fabric_each_port (port, master->fabric)
            managed_port(master, port)->qos_programmed = false;
    master->router->sl_owner = owner;
    enum routing otherwise = settings->routing == ROUTING_LAYERED ? ROUTING_LAYERED : ROUTING_PLAIN;
    workspace_set_routing(master->session->workspace, owner ? owner->kind : otherwise);
}

static void log_fallback(struct master *master, const struct error *refusal)
{
    struct router *router = master->router;
    uint64_t news = router->fallen_back ? hash_bytes(refusal->text, strlen(refusal->text)) : 0;
    if (news && news != router->logged_refusal)
        session_log(master->session, SEVERITY_WARNING, "%s; falling back to %s", refusal->text,
                    router->in_use->name);
    router->logged_refusal = news;
}

static void route(struct master *master)
{
    struct router *router = master->router;
    struct wish wish = read_wish(master);
    struct error refusal = {""}, cause;
    router->files = digest_files(master);
    for (size_t i = 0; i < wish.count; i++) {
        if (try_engine(master, wish.listed[i], &cause)) {
            router->fallen_back = i > 0;
            router->refused = false;
            choose_sl_owner(master, wish.listed[0]);
            log_fallback(master, &refusal);
            return;
        }
        if (!i)
            error_set(&refusal, "%s refuses to route: %s", wish.listed[i]->name, cause.text);
    }
    router->refused = true;
    master_fault(master, NULL, "%s; %s", refusal.text,
                 router->in_use ? "the old routes stay" : "no route was written");
}

bool routing_update(struct master *master)
{
    choose_links(master, false);
    route(master);
    return master->router->in_use;
}

bool routing_confirm(struct master *master)
{
    bool changed = !master->router->refused && choose_links(master, true);
    if (changed)
        route(master);
    return changed;
}

struct label master_routing(const struct master *master)
{
    const struct router *router = master->router;
    return label_printf("%s%s", router->in_use ? router->in_use->name : "",
                        router->fallen_back ? " as fallback" : "");
}

bool routing_has_fallen_back(const struct master *master)
{
    return master->router->fallen_back;
}

bool routing_is_refused(const struct master *master)
{
    return master->router->refused;
}

void routing_update_tree(struct master *master, unsigned mlid, const struct tree_member *members,
                         size_t count)
{
    const struct routing_engine *engine = master->router->in_use;
    if (engine)
        engine->tree(master, routes_of(master->router, engine), mlid, members, count);
}

unsigned routing_path_sl(const struct master *master, const struct port *source,
                         const struct port *destination, unsigned sl)
{
    const struct routing_engine *owner = master->router->sl_owner;
    return owner ? owner->path_sl(routes_of(master->router, owner), source, destination, sl) : sl;
}

unsigned routing_group_sl(const struct master *master, unsigned sl)
{
    const struct routing_engine *owner = master->router->sl_owner;
    return owner ? sl & owner->group_sl_bits : sl;
}

bool routing_owns_rows(const struct master *master)
{
    return master->router->sl_owner;
}

const struct sl2vl *routing_row(const struct master *master, const struct port *out, unsigned input)
{
    const struct routing_engine *owner = master->router->sl_owner;
    if (!port_has_table(out, TABLE_SL2VL))
        return NULL;
    struct sl2vl row = owner->row(routes_of(master->router, owner), out, input);
    row = sl2vl_fit(&row, out->vls);
    return fabric_sl2vl(master->fabric, &row);
}
