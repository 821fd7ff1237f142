/* The subcommands of `tensoropt`, and what they share. */
#ifndef TENSOROPT_CLI_H
#define TENSOROPT_CLI_H

#include <getopt.h>
#include <time.h>

#include "passes/ir/arena.h"

enum { EXIT_REGRESSION = 1, EXIT_TROUBLE = 2 };

struct command {
    const char *name, *summary;
    const char *help; /* usage, options and examples */
    /* argv[0] is the command's name.  Returns the exit status. */
    int (*run)(struct arena *arena, int argc, char **argv);
};

/* Prints "tensoropt: ..." on standard error and exits with EXIT_TROUBLE. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void fail_on(const char *error); /* unless it is null */

/* getopt_long, but an unknown option or a missing value fails.  `main` has handled --help. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);
/* The value of an option: a finite number from `least` to `most`, or the command fails. */
double option_number(const char *option, const char *text, double least, double most);

double seconds_on(clockid_t clock);
double seconds_now(void);
uint64_t next_random(uint64_t *state); /* 31 bits */
bool host_has_avx512(void);

extern const struct command report_command, diff_command, calibrate_command, tune_command;
extern const struct command archs_command, roofline_command, occupancy_command;

#endif
