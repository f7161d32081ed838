#include "sm/push/identity.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static bool preloads_ibsim(const char *preload)
{
    return preload && strstr(preload, "umad2sim");
}

bool identity_is_hardware(const struct session *session)
{
    return !session->sim && !preloads_ibsim(getenv("LD_PRELOAD"));
}

struct label identity_realm(const char *preload, const char *socket_name)
{
    if (!preloads_ibsim(preload))
        return (struct label){"hardware"};
    struct label realm = label_printf("ibsim:%s", socket_name ? socket_name : "sim");
    text_sanitize(realm.text);
    return realm;
}

struct label identity_realm_of(const struct session *session)
{
    if (session->sim)
        return (struct label){"simulated"};
    return identity_realm(getenv("LD_PRELOAD"), getenv("IBSIM_SOCKNAME"));
}

static void offer_anchor(struct identity *identity, uint64_t guid)
{
    for (unsigned i = 0; i < identity->anchor_count; i++) {
        uint64_t held = identity->anchors[i];
        if (guid < held) {
            identity->anchors[i] = guid;
            guid = held;
        }
    }
    if (identity->anchor_count < IDENTITY_ANCHORS)
        identity->anchors[identity->anchor_count++] = guid;
}

struct identity identity_of(const struct session *session)
{
    struct identity identity = {identity_realm_of(session)};
    fabric_each_node (node, session->fabric)
        if (node->type == NODE_SWITCH)
            offer_anchor(&identity, node->ports[0].guid);
    const struct port *local = session->fabric->local;
    if (!identity.anchor_count) {
        offer_anchor(&identity, local->guid);
        if (local->peer)
            offer_anchor(&identity, local->peer->guid);
    }
    return identity;
}

bool identity_matches(const struct identity *identity, const struct session *session)
{
    if (strcmp(identity->realm.text, identity_realm_of(session).text) != 0)
        return false;
    for (unsigned i = 0; i < identity->anchor_count; i++)
        if (fabric_port_by_guid(session->fabric, identity->anchors[i]))
            return true;
    return false;
}

struct label user_name(struct session *session, uid_t uid)
{
    char strings[4096];
    struct passwd entry, *found = NULL;
    without_lock (&session->lock)
        getpwuid_r(uid, &entry, strings, sizeof strings, &found);
    struct label name = found ? label_printf("%s", found->pw_name) : label_printf("uid %u", uid);
    text_sanitize(name.text);
    return name;
}

/* An abstract socket for each anchor: it needs no folder that every user can write to. */
static struct sockaddr_un lock_address(const struct session *session,
                                       const struct identity *identity, unsigned anchor)
{
    struct label realm = identity->realm;
    if (session->sim)
        realm = label_printf("%d:%p", getpid(), (void *)session->sim);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
             "ibqos/writer/%016" PRIx64 "/%016" PRIx64, hash_bytes(realm.text, strlen(realm.text)),
             identity->anchors[anchor]);
    return address;
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* `holder` is left alone if it cannot be told. */
static bool find_holder(const struct sockaddr_un *address, struct ucred *holder)
{
    int fd = new_socket();
    if (fd < 0)
        return false;
    socklen_t size = sizeof *holder;
    bool connected = !connect(fd, (const struct sockaddr *)address, sizeof *address);
    bool held = connected || errno == EAGAIN;
    if (connected)
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, holder, &size);
    close(fd);
    return held;
}

static bool refuse_lock(struct session *session, const struct sockaddr_un *address,
                        struct error *error)
{
    if (errno != EADDRINUSE)
        return fail(error, "cannot take the fabric's writer lock: %m");
    struct ucred holder = {0};
    struct label who = {""};
    if (find_holder(address, &holder) && holder.pid)
        who = label_printf(" (process %d, %s)", holder.pid, user_name(session, holder.uid).text);
    return fail(error,
                "another ibqos%s holds this fabric's writer lock: it is writing, or its push "
                "waits to be confirmed",
                who.text);
}

bool writer_lock_take(struct writer_lock *lock, struct session *session, struct error *error)
{
    if (lock->count)
        return true;
    struct identity identity = identity_of(session);
    for (unsigned i = 0; i < identity.anchor_count; i++) {
        struct sockaddr_un address = lock_address(session, &identity, i);
        int fd = new_socket();
        if (fd >= 0)
            lock->sockets[lock->count++] = fd;
        if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) ||
            listen(fd, SOMAXCONN)) {
            refuse_lock(session, &address, error);
            writer_lock_release(lock);
            return false;
        }
    }
    return true;
}

void writer_lock_release(struct writer_lock *lock)
{
    while (lock->count)
        close(lock->sockets[--lock->count]);
}

bool writer_lock_is_taken(const struct session *session)
{
    struct identity identity = identity_of(session);
    for (unsigned i = 0; i < identity.anchor_count; i++) {
        struct sockaddr_un address = lock_address(session, &identity, i);
        if (find_holder(&address, &(struct ucred){0}))
            return true;
    }
    return false;
}
