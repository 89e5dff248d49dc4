/* base/machine.h: what this process may use: the machine's all, or less in a container. */
#pragma once
#include "base/arena.h"

typedef struct Machine {
    int processors;
    int64_t memory; /* in bytes */
} Machine;

/* `root` is where /proc and /sys are: "/". */
Machine machine_find(const char *root);
/* The same for this process, as it was when first asked. */
Machine machine_own(void);
