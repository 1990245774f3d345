// The values of an Arrow array, whatever its type and layout. Any thread may read a bound column.
#pragma once

#include "common/base/arena.h"
#include "common/base/text.h"
#include "trainer/data/arrow/abi.h"

typedef enum {
    SC_ARROW_NULLS,
    SC_ARROW_BITS,
    SC_ARROW_SIGNED,
    SC_ARROW_UNSIGNED,
    SC_ARROW_FLOATS,
    SC_ARROW_STRINGS,
    SC_ARROW_VIEWS,
    SC_ARROW_LISTS,
    SC_ARROW_FIXED_LISTS,
} sc_arrow_layout;

typedef struct sc_column {
    sc_arrow_layout layout;
    size_t size;                  // the bytes of a number or an offset, or a fixed list's items
    struct sc_column *items;      // of lists
    struct sc_column *dictionary; // that its integers pick from, or NULL
    const struct ArrowArray *array;
} sc_column;

typedef struct {
    enum {
        SC_NO_VALUE, // null or NaN, which data frames do not tell apart
        SC_TRUTH,
        SC_INTEGER,
        SC_NATURAL,
        SC_SINGLE, // of 32 bits or fewer
        SC_DOUBLE,
        SC_STRING,
        SC_ITEMS,
    } kind;
    union {
        int64_t integer; // or a truth
        uint64_t natural;
        double real;
        sc_text string;
        struct {
            const sc_column *column;
            size_t first, end;
        } items;
    };
} sc_value;

// Refuses a type that has no such values. What the column points at lives in the arena.
SC_MUST_USE sc_status sc_column_init(const struct ArrowSchema *type, sc_arena *arena,
                                     sc_column *column);

bool sc_column_has_lists(const sc_column *column);

// Whether its values, or the items of its lists, are booleans.
bool sc_column_has_truths(const sc_column *column);

// Borrows an array of that type, which must have `rows` values or more. Every index into another
// array is checked now; the interface does not tell how long a buffer is.
SC_MUST_USE sc_status sc_column_bind(sc_column *column, const struct ArrowArray *array,
                                     size_t rows);

sc_value sc_column_at(const sc_column *column, size_t row);

// `row` counts from the array's offset.
bool sc_arrow_is_null(const struct ArrowArray *array, size_t row);
