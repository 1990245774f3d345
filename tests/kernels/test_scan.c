// The cell scanner at every level, against a plain one.
#include "tests/support/fixture.h"

enum { LONGEST_LINE = 300, GUARDS = 16 };

typedef struct {
    const char *text; // with SC_SCAN_SLACK bytes after it, which hold separators and quotes
    uint32_t length;
    char separator;
} line;

static size_t plain_scan(line l, uint32_t *ends, bool *plain) {
    size_t cells = 0;
    *plain = true;
    for (uint32_t i = 0; i < l.length; i++) {
        if (l.text[i] == l.separator)
            ends[cells++] = i;
        else if (l.text[i] && strchr("\". \t", l.text[i]))
            *plain = false;
    }
    ends[cells++] = l.length;
    return cells;
}

static void check_line(fixture *f, line l, size_t limit) {
    uint32_t expected[LONGEST_LINE + 1];
    bool expected_plain = false;
    size_t cells = plain_scan(l, expected, &expected_plain);
    size_t room = SC_MIN(cells, limit) + SC_SCAN_SLACK;
    FOR_EACH_LEVEL (level) {
        uint32_t *ends = take(f, room + GUARDS, sizeof *ends);
        memset(ends, 0xff, (room + GUARDS) * sizeof *ends);
        bool plain = !expected_plain;
        size_t found = sc_cpu_open(level).scan(l.text, l.length, l.separator, limit, ends, &plain);
        bool right = cells > limit ? found > limit
                                   : found == cells && plain == expected_plain &&
                                         memcmp(ends, expected, cells * sizeof *ends) == 0;
        for (size_t i = room; i < room + GUARDS; i++)
            right &= ends[i] == UINT32_MAX;
        require(right, "%s: %zu cells of %zu, with a limit of %zu, in %s",
                sc_cpu_level_names[level], found, cells, limit,
                sc_quote((sc_text){l.text, l.length}).text);
    }
}

static char *blank_line(fixture *f, size_t length, char separator) {
    char *text = memset(take(f, length + SC_SCAN_SLACK, 1), 'x', length);
    for (size_t i = 0; i < SC_SCAN_SLACK; i++)
        text[length + i] = (char)(i % 2 ? '"' : separator);
    return text;
}

START_TEST(random_lines_are_cut_alike) {
    for (uint64_t seed = 0; seed < 6000; seed++) {
        FIXTURE(f, seed);
        line l = {.length = seed % LONGEST_LINE, .separator = ",\t |\x01\xfe"[draw_below(&f, 6)]};
        char *text = blank_line(&f, l.length, l.separator);
        size_t spacing = (size_t[]){1, 2, 9, 100}[draw_below(&f, 4)];
        for (size_t i = 0; i < l.length; i++) {
            if (draw_below(&f, spacing) == 0)
                text[i] = l.separator;
            else if (draw_below(&f, 8) == 0)
                text[i] = (char)draw_bits(&f);
        }
        l.text = text;
        uint32_t ends[LONGEST_LINE + 1];
        size_t cells = plain_scan(l, ends, &(bool){0});
        size_t limits[] = {cells - 1, cells, cells + 1, draw_below(&f, cells), LONGEST_LINE};
        for (size_t i = 0; i < SC_COUNT(limits); i++)
            check_line(&f, l, limits[i]);
    }
}
END_TEST

START_TEST(every_byte_is_judged_in_every_place) {
    enum { LENGTH = 70 };
    for (int byte = 0; byte < 256; byte++) {
        FIXTURE(f, 0);
        for (size_t place = 0; place < LENGTH; place++) {
            char *text = blank_line(&f, LENGTH, ',');
            text[place] = (char)byte;
            check_line(&f, (line){text, LENGTH, ','}, 2);
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, random_lines_are_cut_alike);
    tcase_add_test(tests, every_byte_is_judged_in_every_place);
}
