#include "worker/control/health.h"

#include <glib.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/io/console.h"

#define READING_INTERVAL (900 * MILLISECOND)

/* Readings are counted, not time, so a process that was suspended is not taken for stuck. */
enum { MAX_STUCK_READINGS = 30 };

/* Both keep the last value when no descriptor is left to read /proc with. */
static void read_memory(int64_t *bytes)
{
    g_autofree char *statm = NULL;
    if (g_file_get_contents("/proc/self/statm", &statm, NULL, NULL) && strchr(statm, ' '))
        *bytes = g_ascii_strtoll(strchr(statm, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static void count_descriptors(int64_t *count)
{
    /* Since Linux 6.2 the folder's size is the count, which saves listing it. */
    struct stat status;
    if (stat("/proc/self/fd", &status) == 0 && status.st_size > 0) {
        *count = status.st_size;
        return;
    }
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    if (!folder)
        return;
    for (*count = -1; g_dir_read_name(folder);)
        ++*count;
}

static void end_if_stuck(health_reader_t *self, const loop_t *loop)
{
    self->stuck_readings = loop_busy_time(loop) > READING_INTERVAL ? self->stuck_readings + 1 : 0;
    if (self->stuck_readings < MAX_STUCK_READINGS)
        return;
    log_warning("a script has been inside one library call for %d seconds; ending this worker",
                MAX_STUCK_READINGS);
    console_stop(SECOND);
    _exit(EXIT_FAILURE);
}

static void take_reading(health_reader_t *self, loop_t *loop, usec_t now)
{
    usec_t cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    if (self->read_at > 0 && now > self->read_at)
        self->health.cpu_percent =
            100.0 * (double)(cpu_time - self->cpu_time) / (double)(now - self->read_at);
    self->cpu_time = cpu_time;
    self->read_at = now;

    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        self->health.descriptor_limit = (int64_t)MIN(limit.rlim_cur, INT32_MAX);
    self->health.loop_lag = loop_take_lag(loop);
    read_memory(&self->health.memory_bytes);
    count_descriptors(&self->health.descriptors);
}

const health_t *health_read(health_reader_t *self, const threads_t *threads)
{
    usec_t now = clock_now();
    if (threads->prepared_at > self->read_at) {
        take_reading(self, threads->loop, now);
        self->health.cpu_percent = 0;
        self->health.loop_lag = 0;
        self->stuck_readings = 0;
    } else if (now - self->read_at >= READING_INTERVAL) {
        take_reading(self, threads->loop, now);
        end_if_stuck(self, threads->loop);
    }
    return &self->health;
}
