#include "trainer/data/csv/lists.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/base/status.h"

bool sc_is_bracketed(sc_text text) {
    if (text.length < 2)
        return false;
    char open = text.at[0];
    char close = text.at[text.length - 1];
    return (open == '[' && close == ']') || (open == '{' && close == '}') ||
           (open == '(' && close == ')');
}

sc_list sc_list_of(sc_text text, char separator, char *space) {
    sc_list list = {text.at, text.at + text.length, separator, .space = space};
    if (!separator && sc_is_bracketed(text)) {
        list.open = *list.at++;
        list.close = *--list.end;
    }
    return list;
}

// Brackets inside a list separate too, so a list of lists is flat.
static bool separates(const sc_list *list, char c) {
    if (list->separator)
        return c == list->separator;
    return c == ' ' || c == ',' || c == ';' || c == '|' || c == '\t' || c == '\n' || c == '\r' ||
           (list->open && (c == list->open || c == list->close));
}

static bool read_hex(const char *at, const char *end, size_t digits, uint32_t *code) {
    char copy[9] = {0};
    for (size_t i = 0; i < digits; i++) {
        if (at + i >= end || !isxdigit((unsigned char)at[i]))
            return false;
        copy[i] = at[i];
    }
    *code = (uint32_t)strtoul(copy, NULL, 16);
    return *code <= 0x10ffff;
}

static char *put_utf8(uint32_t code, char *out) {
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

// Writes what the escape after a backslash stands for, and returns where it ends.
static const char *unescape(const char *at, const char *end, char **out) {
    static const char letters[] = "bfnrt";
    size_t digits = *at == 'x' ? 2 : *at == 'u' ? 4 : *at == 'U' ? 8 : 0;
    uint32_t code = 0;
    if (digits == 0 || !read_hex(at + 1, end, digits, &code)) {
        const char *letter = memchr(letters, *at, sizeof letters - 1);
        *(*out)++ = *(letter ? &"\b\f\n\r\t"[letter - letters] : at);
        return at + 1;
    }
    at += 1 + digits;
    uint32_t low = 0; // JSON writes a character beyond 16 bits as two surrogates
    if (code >> 10 == 0x36 && end - at >= 6 && memcmp(at, "\\u", 2) == 0 &&
        read_hex(at + 2, end, 4, &low) && low >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        at += 6;
    }
    *out = put_utf8(code, *out);
    return at;
}

// False if the quote does not close. It is then text, and so are those after it.
static bool take_quoted(sc_list *list, sc_text *item) {
    char quote = *list->at;
    char *out = list->space;
    const char *at = list->at + 1;
    while (at < list->end && *at != quote) {
        if (*at == '\\' && at + 1 < list->end)
            at = unescape(at + 1, list->end, &out);
        else
            *out++ = *at++;
    }
    list->unpaired = at == list->end;
    if (list->unpaired)
        return false;
    list->at = at + 1;
    *item = (sc_text){list->space, (size_t)(out - list->space)};
    return true;
}

static sc_text take_bare(sc_list *list) {
    const char *start = list->at;
    while (list->at < list->end && !separates(list, *list->at))
        list->at++;
    return (sc_text){start, (size_t)(list->at - start)};
}

// NumPy 2 shows an item of a Python list as np.int64(7). Passes over what comes before the 7.
static bool skip_numpy_type(sc_list *list) {
    if (list->end - list->at < 4 || memcmp(list->at, "np.", 3) != 0)
        return false;
    const char *at = list->at + 3;
    while (at < list->end && (isalnum((unsigned char)*at) || *at == '_'))
        at++;
    if (list->end - at < 2 || *at != '(')
        return false;
    list->at = at + 1;
    return true;
}

static sc_text take_written(sc_list *list) {
    static const char *const nothing[] = {"None", "nan", "NaN", "NULL", "null", "<NA>"};
    bool wrapped = skip_numpy_type(list);
    sc_text item;
    if ((*list->at == '"' || *list->at == '\'') && !list->unpaired && take_quoted(list, &item)) {
        list->at += wrapped && list->at < list->end && *list->at == ')';
        return item;
    }
    item = take_bare(list);
    item.length -= wrapped && item.length > 0 && item.at[item.length - 1] == ')';
    list->abridged |= sc_text_equal(item, sc_text_of("..."));
    for (size_t i = 0; i < SC_COUNT(nothing); i++)
        if (sc_text_equal(item, sc_text_of(nothing[i])))
            return sc_text_of("");
    int64_t whole = 0; // NumPy writes 3.0 as "3."
    if (item.length > 0 && item.at[item.length - 1] == '.')
        item.length -= sc_parse_integer((sc_text){item.at, item.length - 1}, &whole);
    return item;
}

bool sc_list_next(sc_list *list, sc_text *item) {
    while (list->at < list->end) {
        if (separates(list, *list->at)) {
            list->at++;
            continue;
        }
        *item = sc_text_trim(list->open ? take_written(list) : take_bare(list));
        if (item->length > 0 || list->keeps_gaps)
            return true;
    }
    return false;
}
