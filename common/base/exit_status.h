/* How the program ends. */
#pragma once

enum { EXIT_PASS = 0, EXIT_FAIL = 1, EXIT_USAGE = 2, EXIT_INVALID = 3, EXIT_SIGNAL_BASE = 128 };
