/* connect/keeper.h: the process that stands between lochan and a program that it starts.
 * It is lochan's own executable under another name. When the program ends, or lochan does, however
 * that comes, the keeper kills whatever the program started, also what has left its session. */
#pragma once

/* Its argv[0]. The folder to work in, the program and its arguments follow. */
#define KEEPER_NAME "lochan-keeper"

/* Its end of a socket to lochan. A byte on it is a signal to pass on, and its end is the order to
 * kill. The keeper answers with the program's wait status, an int. */
enum { KEEPER_LINE = 4 };

/* Must start with every signal blocked. */
int keeper_main(char **argv);
