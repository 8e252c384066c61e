/* How many threads a call gets by default. */
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime.h"

static int start_limit = EQV_MAX_WORKERS; /* from the environment and the CPU quota */
static atomic_int host_limit;

static int tighter(int limit, long other)
{
    return other > 0 && other < limit ? (int)other : limit;
}

static void read_numbers(const char *folder, const char *name, long *first, long *second)
{
    char path[1100];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "r");
    if (file) {
        if (fscanf(file, "%ld %ld", first, second) < 1)
            *first = 0;
        fclose(file);
    }
}

/* The cores that one control group allows, in either version of the interface; 0: any. */
static long group_quota(const char *folder)
{
    long quota = 0, period = 0, unused;
    read_numbers(folder, "cpu.max", &quota, &period);
    read_numbers(folder, "cpu.cfs_quota_us", &quota, &unused);
    read_numbers(folder, "cpu.cfs_period_us", &period, &unused);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

__attribute__((constructor)) static void read_limits(void)
{
    const char *threads = getenv("OMP_NUM_THREADS");
    if (threads)
        start_limit = tighter(start_limit, strtol(threads, NULL, 10));
    start_limit = tighter(start_limit, group_quota("/sys/fs/cgroup/cpu"));

    /* A quota may sit on the process's own group or on any group above it. */
    char line[1000], folder[1024] = "/sys/fs/cgroup";
    size_t root = strlen(folder);
    FILE *groups = fopen("/proc/self/cgroup", "r");
    if (groups) {
        while (fgets(line, sizeof line, groups))
            sscanf(line, "0::%999[^\n]", folder + root);
        fclose(groups);
    }
    for (; strlen(folder) >= root; *strrchr(folder, '/') = '\0')
        start_limit = tighter(start_limit, group_quota(folder));
}

static long usable_cores(void)
{
#ifdef __linux__
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        return CPU_COUNT(&cores);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? online : 1;
}

int eqv_default_workers(void)
{
    return tighter(tighter(start_limit, usable_cores()), atomic_load(&host_limit));
}

void eqv_limit_workers(int workers)
{
    atomic_store(&host_limit, workers);
}
