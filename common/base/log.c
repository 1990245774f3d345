#include "common/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void sc_log(const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%sscull: %s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", text);
}
