#include "common/base/cores.h"

#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/status.h"

// A container's share of the machine, or INT32_MAX.
static long quota_cores(void) {
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return INT32_MAX;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    long quota = rest ? strtol(line, &rest, 10) : 0;
    long period = quota > 0 ? strtol(rest, NULL, 10) : 0;
    return period > 0 ? (quota + period - 1) / period : INT32_MAX;
}

int sc_available_cores(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    long quota = quota_cores();
    return (int)SC_MIN(cores, quota);
}
