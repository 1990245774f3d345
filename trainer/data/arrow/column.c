#include "trainer/data/arrow/column.h"

#include <math.h>

enum {
    MOST_DEPTH = 16,
    VIEW_BYTES = 16,
    INLINE_BYTES = 12, // of a string that lies in its view
};

// ---- Types

static const struct {
    const char *format;
    sc_arrow_layout layout;
    size_t size;
} formats[] = {
    {"n", SC_ARROW_NULLS},       {"b", SC_ARROW_BITS},        {"c", SC_ARROW_SIGNED, 1},
    {"s", SC_ARROW_SIGNED, 2},   {"i", SC_ARROW_SIGNED, 4},   {"l", SC_ARROW_SIGNED, 8},
    {"C", SC_ARROW_UNSIGNED, 1}, {"S", SC_ARROW_UNSIGNED, 2}, {"I", SC_ARROW_UNSIGNED, 4},
    {"L", SC_ARROW_UNSIGNED, 8}, {"e", SC_ARROW_FLOATS, 2},   {"f", SC_ARROW_FLOATS, 4},
    {"g", SC_ARROW_FLOATS, 8},   {"u", SC_ARROW_STRINGS, 4},  {"U", SC_ARROW_STRINGS, 8},
    {"vu", SC_ARROW_VIEWS},      {"+l", SC_ARROW_LISTS, 4},   {"+L", SC_ARROW_LISTS, 8},
};

static sc_status refuse_type(const char *format) {
    static const struct {
        const char *start, *what;
    } others[] = {
        {"td", "dates"}, {"tD", "durations"},     {"t", "times"},   {"d:", "decimals"},
        {"z", "bytes"},  {"Z", "bytes"},          {"vz", "bytes"},  {"w:", "bytes"},
        {"+m", "maps"},  {"+s", "structs"},       {"+u", "unions"}, {"+v", "list views"},
        {"+r", "runs"},  {"", "an unknown type"},
    };
    size_t i = 0;
    while (strncmp(format, others[i].start, strlen(others[i].start)) != 0)
        i++;
    return sc_fail(SC_INVALID,
                   "found %s (Arrow's format %s); cast it to numbers, booleans or strings, or to "
                   "lists of them",
                   others[i].what, sc_quote(sc_text_of(format)).text);
}

static sc_status read_format(const char *format, sc_column *column) {
    int64_t items = 0;
    if (strncmp(format, "+w:", 3) == 0 && sc_parse_integer(sc_text_of(format + 3), &items) &&
        items >= 0) {
        *column = (sc_column){SC_ARROW_FIXED_LISTS, (size_t)items};
        return SC_OK;
    }
    for (size_t i = 0; i < SC_COUNT(formats); i++) {
        *column = (sc_column){formats[i].layout, formats[i].size};
        if (strcmp(format, formats[i].format) == 0)
            return SC_OK;
    }
    return refuse_type(format);
}

static sc_status read_type(const struct ArrowSchema *type, int depth, sc_arena *arena,
                           sc_column *column) {
    if (depth > MOST_DEPTH)
        return sc_fail(SC_INVALID, "its type is nested more than %d deep", MOST_DEPTH);
    SC_TRY(read_format(type->format, column));
    bool lists = column->layout >= SC_ARROW_LISTS;
    bool integers = column->layout == SC_ARROW_SIGNED || column->layout == SC_ARROW_UNSIGNED;
    if (type->n_children != lists || (type->dictionary && !integers))
        return sc_fail(SC_INVALID, "its type breaks Arrow's specification");
    if (!lists && !type->dictionary)
        return SC_OK;
    sc_column **inner = lists ? &column->items : &column->dictionary;
    SC_TRY(SC_ARENA_NEW(arena, *inner, 1));
    return read_type(lists ? type->children[0] : type->dictionary, depth + 1, arena, *inner);
}

sc_status sc_column_init(const struct ArrowSchema *type, sc_arena *arena, sc_column *column) {
    return read_type(type, 0, arena, column);
}

bool sc_column_has_lists(const sc_column *column) {
    return column->dictionary ? sc_column_has_lists(column->dictionary) : column->items != NULL;
}

bool sc_column_has_truths(const sc_column *column) {
    const sc_column *inner = column->dictionary ?: column->items;
    return inner ? sc_column_has_truths(inner) : column->layout == SC_ARROW_BITS;
}

// ---- Values

static bool bit_at(const void *bits, size_t place) {
    return ((const uint8_t *)bits)[place / 8] >> place % 8 & 1;
}

bool sc_arrow_is_null(const struct ArrowArray *array, size_t row) {
    return array->null_count != 0 && array->buffers[0] &&
           !bit_at(array->buffers[0], (size_t)array->offset + row);
}

// A buffer need not be aligned.
#define LOAD(type, at) (*(type *)memcpy(&(type){0}, (at), sizeof(type)))

static const char *word_at(const sc_column *column, size_t row) {
    const struct ArrowArray *array = column->array;
    return (const char *)array->buffers[1] + ((size_t)array->offset + row) * column->size;
}

static uint64_t unsigned_at(const sc_column *column, size_t row) {
    const char *at = word_at(column, row);
    return column->size == 1   ? LOAD(uint8_t, at)
           : column->size == 2 ? LOAD(uint16_t, at)
           : column->size == 4 ? LOAD(uint32_t, at)
                               : LOAD(uint64_t, at);
}

static int64_t signed_at(const sc_column *column, size_t row) {
    size_t spare_bits = 64 - 8 * column->size;
    return (int64_t)(unsigned_at(column, row) << spare_bits) >> spare_bits;
}

// An offset or a dictionary's code. A negative one is too large.
static uint64_t index_at(const sc_column *column, size_t row) {
    return column->layout == SC_ARROW_UNSIGNED ? unsigned_at(column, row)
                                               : (uint64_t)signed_at(column, row);
}

static double of_half(uint16_t bits) {
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -size : size;
}

static sc_value float_at(const sc_column *column, size_t row) {
    const char *at = word_at(column, row);
    double real = column->size == 8   ? LOAD(double, at)
                  : column->size == 4 ? LOAD(float, at)
                                      : of_half(LOAD(uint16_t, at));
    return (sc_value){isnan(real)         ? SC_NO_VALUE
                      : column->size == 8 ? SC_DOUBLE
                                          : SC_SINGLE,
                      .real = real};
}

static sc_text string_at(const sc_column *column, size_t row) {
    uint64_t first = index_at(column, row);
    uint64_t end = index_at(column, row + 1);
    return end > first ? (sc_text){(const char *)column->array->buffers[2] + first, end - first}
                       : sc_text_of("");
}

// A view is a length, and then the string itself, or else its start, its buffer and its place.
static sc_text view_at(const struct ArrowArray *array, size_t row) {
    const char *view = (const char *)array->buffers[1] + ((size_t)array->offset + row) * VIEW_BYTES;
    uint32_t length = LOAD(uint32_t, view);
    if (length <= INLINE_BYTES)
        return (sc_text){view + 4, length};
    const char *buffer = array->buffers[2 + LOAD(uint32_t, view + 8)];
    return (sc_text){buffer + LOAD(uint32_t, view + 12), length};
}

sc_value sc_column_at(const sc_column *column, size_t row) {
    const struct ArrowArray *array = column->array;
    if (column->layout == SC_ARROW_NULLS || sc_arrow_is_null(array, row))
        return (sc_value){SC_NO_VALUE};
    if (column->dictionary)
        return sc_column_at(column->dictionary, index_at(column, row));
    size_t place = (size_t)array->offset + row;
    switch (column->layout) {
    case SC_ARROW_BITS:
        return (sc_value){SC_TRUTH, .integer = bit_at(array->buffers[1], place)};
    case SC_ARROW_SIGNED:
        return (sc_value){SC_INTEGER, .integer = signed_at(column, row)};
    case SC_ARROW_UNSIGNED:
        return (sc_value){SC_NATURAL, .natural = unsigned_at(column, row)};
    case SC_ARROW_FLOATS:
        return float_at(column, row);
    case SC_ARROW_STRINGS:
        return (sc_value){SC_STRING, .string = string_at(column, row)};
    case SC_ARROW_VIEWS:
        return (sc_value){SC_STRING, .string = view_at(array, row)};
    case SC_ARROW_LISTS:
        return (sc_value){
            SC_ITEMS, .items = {column->items, index_at(column, row), index_at(column, row + 1)}};
    default:
        return (sc_value){
            SC_ITEMS, .items = {column->items, place * column->size, (place + 1) * column->size}};
    }
}

// ---- Binding

static sc_status malformed(const char *why) {
    return sc_fail(SC_INVALID, "its array breaks Arrow's specification: %s", why);
}

static sc_status bind_dictionary(sc_column *column, size_t rows) {
    const struct ArrowArray *array = column->array;
    SC_TRY(sc_column_bind(column->dictionary, array->dictionary, 0));
    for (size_t row = 0; row < rows; row++)
        if (!sc_arrow_is_null(array, row) &&
            index_at(column, row) >= (uint64_t)array->dictionary->length)
            return malformed("a code is not in the dictionary");
    return SC_OK;
}

static sc_status bind_items(sc_column *column, size_t rows) {
    const struct ArrowArray *array = column->array;
    size_t items = 0;
    if (column->layout == SC_ARROW_FIXED_LISTS &&
        __builtin_mul_overflow((size_t)array->offset + rows, column->size, &items))
        return malformed("it has too many items");
    for (size_t row = 0; column->layout == SC_ARROW_LISTS && row < rows; row++) {
        items = index_at(column, row + 1);
        if (items < index_at(column, row))
            return malformed("its offsets fall");
    }
    return sc_column_bind(column->items, array->children[0], items);
}

sc_status sc_column_bind(sc_column *column, const struct ArrowArray *array, size_t rows) {
    static const int buffers[] = {
        [SC_ARROW_BITS] = 2,   [SC_ARROW_SIGNED] = 2,      [SC_ARROW_UNSIGNED] = 2,
        [SC_ARROW_FLOATS] = 2, [SC_ARROW_STRINGS] = 3,     [SC_ARROW_VIEWS] = 2,
        [SC_ARROW_LISTS] = 2,  [SC_ARROW_FIXED_LISTS] = 1,
    };
    if (!array || array->n_buffers < buffers[column->layout] ||
        array->n_children != (column->items != NULL))
        return malformed("it is not of the stream's type");
    if (array->offset < 0 || array->length < 0 || (size_t)array->length < rows)
        return malformed("it is too short");
    column->array = array;
    if (column->dictionary)
        return bind_dictionary(column, (size_t)array->length);
    return column->items ? bind_items(column, (size_t)array->length) : SC_OK;
}
