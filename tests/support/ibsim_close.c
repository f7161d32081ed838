/* Linked into sanitized builds of the program. ibsim's preload frees a port's queue while its own
 * thread may still be signalling it, and the sanitizers' slowness makes that crash likely when
 * libibnetdisc closes its ports. The discovery process ends a moment later anyway. */
#include <infiniband/umad.h>

int umad_close_port(int portid)
{
    (void)portid;
    return 0;
}
