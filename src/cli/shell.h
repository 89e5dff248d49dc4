/* cli/shell.h: reads statements from a terminal, with line editing and history. */
#pragma once
#include "bind/session.h"

/* Calls `execute` with each complete entry, until the user leaves. */
void shell_run(Session *session, void (*execute)(void *data, const char *text), void *data);
