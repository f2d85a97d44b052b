/* For LD_PRELOAD: the wall clock is an hour ahead while the file that CLOCK_STEP names exists. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int status = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && access(getenv("CLOCK_STEP"), F_OK) == 0) time->tv_sec += 3600;
    return status;
}
