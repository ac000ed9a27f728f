/* Preloaded into the archives that the tests start, so that "every interface" means loopback alone. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int descriptor, const struct sockaddr *address, socklen_t length)
{
    struct sockaddr_in own;
    if (address->sa_family == AF_INET) {
        own = *(const struct sockaddr_in *)address;
        own.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address = (const struct sockaddr *)&own;
    }
    return syscall(SYS_bind, descriptor, address, length);
}
