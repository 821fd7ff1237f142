/* The `tensoropt` command: picks a subcommand and runs it. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

static const struct command *const commands[] = {
    &report_command, &diff_command,     &calibrate_command, &tune_command,
    &archs_command,  &roofline_command, &occupancy_command, NULL,
};

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("tensoropt: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(EXIT_TROUBLE);
}

void fail_on(const char *error)
{
    if (error)
        fail("%s", error);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
    char silenced[32];
    snprintf(silenced, sizeof silenced, ":%s", letters);
    int option = getopt_long(argc, argv, silenced, options, NULL);
    if (option == ':')
        fail("'%s' needs a value", argv[optind - 1]);
    if (option == '?' && optopt)
        fail("unknown option '-%c'; see 'tensoropt %s --help'", optopt, argv[0]);
    if (option == '?')
        fail("unknown option '%s'; see 'tensoropt %s --help'", argv[optind - 1], argv[0]);
    return option;
}

double option_number(const char *option, const char *text, double least, double most)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= least && number <= most))
        fail("%s takes a number from %g to %g, not '%s'", option, least, most, text);
    return number;
}

double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double seconds_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

bool host_has_avx512(void)
{
    return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq");
}

static void print_overview(FILE *out)
{
    fputs("Usage: tensoropt COMMAND [OPTION]... [ARGUMENT]...\n\nCommands:\n", out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "  %-11s%s\n", (*command)->name, (*command)->summary);
    fputs("\nExample:\n"
          "  make CC='gcc -fplugin=tensoropt.so -fplugin-arg-tensoropt-report'\n"
          "  tensoropt report --html report.html .\n"
          "\nSee 'tensoropt COMMAND --help', or 'man tensoropt'.\n",
          out);
}

static bool asks_for_help(const char *argument)
{
    return !strcmp(argument, "--help") || !strcmp(argument, "-h");
}

static int run_command(int argc, char **argv)
{
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, argv[0]) != 0)
        command++;
    if (!*command)
        fail("unknown command '%s'; see 'tensoropt --help'", argv[0]);
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (asks_for_help(argv[i])) {
            fputs((*command)->help, stdout);
            return 0;
        }
    struct arena arena = {0};
    int status = (*command)->run(&arena, argc, argv);
    arena_free(&arena);
    return status;
}

int main(int argc, char **argv)
{
    int status = 0;
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_TROUBLE;
    }
    if (asks_for_help(argv[1]) || !strcmp(argv[1], "help"))
        print_overview(stdout);
    else if (!strcmp(argv[1], "--version"))
        puts("tensoropt " TENSOROPT_VERSION);
    else
        status = run_command(argc - 1, argv + 1);
    if (fflush(stdout) || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
    return status;
}
