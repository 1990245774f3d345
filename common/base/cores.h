// How much of the machine is ours.
#pragma once

// The cores that this process may use, by its affinity and its cgroup's quota.
int sc_available_cores(void);
