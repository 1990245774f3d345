#include "common/base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "common/base/encoding.h"
#include "common/base/listener.h"

enum { LONGEST_TEXT = 4096 };

const char *const sc_log_level_names[SC_LOG_LEVELS] = {"debug", "info", "warning", "error"};

static sc_log_style style = {SC_INFO, .source = {"scull"}};

static _Thread_local const sc_listener *listening;

const sc_listener *sc_listener_in_use(void) {
    return listening;
}

const sc_listener *sc_listen(const sc_listener *listener) {
    const sc_listener *before = listening;
    listening = listener;
    return before;
}

sc_log_style *sc_log_style_in_use(void) {
    return &style;
}

bool sc_log_has_audience(void) {
    return !style.json && style.least <= SC_INFO && isatty(STDERR_FILENO);
}

// Jansson would allocate, and would refuse a file's name that is not UTF-8.
static char *put_escaped(char *out, sc_text text) {
    for (size_t i = 0, valid = 0; i < text.length; i++) {
        if (i >= valid)
            valid = i + sc_utf8_prefix((sc_text){text.at + i, text.length - i});
        unsigned char byte = (unsigned char)text.at[i];
        if (i == valid || byte < ' ' || byte == '"' || byte == '\\')
            out += sprintf(out, "\\u%04x", i == valid ? 0xfffd : byte);
        else
            *out++ = (char)byte;
    }
    return out;
}

static void write_json(sc_log_level level, sc_text text) {
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    char line[LONGEST_TEXT * sizeof "\\u0000"];
    char *end =
        line + strftime(line, sizeof line, "{\"time\":\"%FT%T", gmtime_r(&now.tv_sec, &utc));
    end += sprintf(end, ".%03ldZ\",\"level\":\"%s\",\"source\":\"%s\",\"message\":\"",
                   now.tv_nsec / 1000000, sc_log_level_names[level], style.source.text);
    end = stpcpy(put_escaped(end, text), "\"}\n");
    fwrite(line, 1, (size_t)(end - line), stderr);
}

void sc_log(sc_log_level level, const char *format, ...) {
    if (level < (listening ? SC_INFO : style.least))
        return;
    char text[LONGEST_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (listening)
        listening->hear(listening->context, level, text);
    else if (style.json)
        write_json(level, sc_text_of(text));
    else
        fprintf(stderr, "%sscull: %s%s\n", sc_log_has_audience() ? "\r\033[K" : "",
                level == SC_WARNING ? "warning: " : "", text);
}
