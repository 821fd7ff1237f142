/* Data files compiled into the program. */
#ifndef TENSOROPT_EMBED_H
#define TENSOROPT_EMBED_H

/* Defines `name` as the text of the file at `path`, from the top of the tree, ended by a null.
   Write it on one line, from the first column: that is how the Makefile finds the dependency. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata." #name ", \"a\"\n" #name ":\n"                                  \
            ".incbin \"" path "\"\n"                                                               \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT: a declarator */

#endif
