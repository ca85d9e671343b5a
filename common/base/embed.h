/* Builds a file of the source tree into the program, as a terminated string. */
#pragma once

/* Write it on one line at the left margin: the Makefile reads the path from there. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char name[] __attribute__((visibility("hidden")))
