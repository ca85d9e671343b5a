/* Preloaded, it steps the wall clock by STEP_SECONDS from the moment STEP_FILE is made: for the
 * process's own readings and for the kernel's receive timestamps, as a real step would. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void step(struct timespec *time)
{
    int saved = errno;
    struct stat file;
    const char *path = getenv("STEP_FILE"), *seconds = getenv("STEP_SECONDS");
    if (path && seconds && stat(path, &file) == 0 &&
        (time->tv_sec > file.st_mtim.tv_sec ||
         (time->tv_sec == file.st_mtim.tv_sec && time->tv_nsec >= file.st_mtim.tv_nsec)))
        time->tv_sec += strtol(seconds, NULL, 10);
    errno = saved;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        step(time);
    return result;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    ssize_t count = syscall(SYS_recvmsg, fd, message, flags);
    struct cmsghdr *control = count > 0 ? CMSG_FIRSTHDR(message) : NULL;
    if (control && control->cmsg_type == SCM_TIMESTAMPNS) {
        struct timespec stamp;
        memcpy(&stamp, CMSG_DATA(control), sizeof stamp);
        step(&stamp);
        memcpy(CMSG_DATA(control), &stamp, sizeof stamp);
    }
    return count;
}
