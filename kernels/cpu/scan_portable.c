#include "kernels/cpu/levels.h"

size_t sc_scan_portable(const char *line, uint32_t length, char separator, size_t limit,
                        uint32_t *ends, bool *plain) {
    size_t cells = 0;
    bool unusual = false;
    for (uint32_t i = 0; i < length && cells <= limit; i++) {
        char c = line[i];
        ends[cells] = i;
        cells += c == separator;
        unusual |= c != separator && (c == '"' || c == '.' || c == ' ' || c == '\t');
    }
    ends[cells] = length;
    *plain = !unusual;
    return cells + 1;
}
