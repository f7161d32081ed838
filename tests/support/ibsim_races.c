/* Linked into sanitized builds of the programs that discover. ibsim's preload has two races that
 * libibnetdisc does not survive, and the sanitizers' slowness makes both likely. */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/umad.h>

enum {
    SHORT_WAIT_MS = 10,
    MOST_WAITS = 3000,
};

/* It frees a port's queue while its own thread may still be signalling it. The discovery process
 * ends a moment later anyway. */
int umad_close_port(int portid)
{
    (void)portid;
    return 0;
}

/* It can sleep through a packet's arrival, or wake for one that is gone, so a long wait is made of
 * short ones. */
int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
    __typeof__(umad_recv) *receive = (__typeof__(umad_recv) *)dlsym(RTLD_NEXT, "umad_recv");
    if (timeout_ms >= 0 && timeout_ms <= SHORT_WAIT_MS)
        return receive(portid, umad, length, timeout_ms);
    int result = -ETIMEDOUT, room = *length;
    for (int waits = 0; waits < MOST_WAITS && (result == -ETIMEDOUT || result == -EAGAIN);
         waits++) {
        *length = room;
        result = receive(portid, umad, length, SHORT_WAIT_MS);
    }
    return result;
}
