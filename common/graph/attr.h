// Operators' attributes: their schemas, their values, and setting one by name.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/status.h"

enum { SC_MAX_ATTRS = 8 };

typedef enum {
    SC_TYPE_BOOL,
    SC_TYPE_INT,
    SC_TYPE_NUMBER,
    SC_TYPE_CHOICE,
    SC_TYPE_INTS,
    SC_TYPE_TEXT,
} sc_attr_type;

typedef struct {
    int64_t integer; // an integer, a boolean, or the position of a choice
    double number;
    const int64_t *ints;
    size_t count;
    const char *text;
} sc_attr;

typedef struct {
    const char *name;
    sc_attr_type type;
    sc_attr initial;
    double least, below;        // numbers and integers lie in [least, below)
    const char *const *choices; // ending in NULL; the first is the default
} sc_attr_def;

// clang-format off
#define SC_ATTR_BOOL(name, initial) {name, SC_TYPE_BOOL, {.integer = (initial)}, 0, 2, NULL}
#define SC_ATTR_COUNT(name, initial) {name, SC_TYPE_INT, {.integer = (initial)}, 0, INFINITY, NULL}
#define SC_ATTR_NUMBER(name, initial, least, below) \
    {name, SC_TYPE_NUMBER, {.number = (initial)}, least, below, NULL}
#define SC_ATTR_AMOUNT(name, initial) SC_ATTR_NUMBER(name, initial, 0, INFINITY)
#define SC_ATTR_FRACTION(name, initial) SC_ATTR_NUMBER(name, initial, 0, 1)
#define SC_ATTR_INTS(name) {name, SC_TYPE_INTS, {0}, 0, 0, NULL}
#define SC_ATTR_TEXT(name) {name, SC_TYPE_TEXT, {.text = ""}, 0, 0, NULL}
#define SC_ATTR_CHOICE(name, ...) \
    {name, SC_TYPE_CHOICE, {0}, 0, 0, (const char *const[]){__VA_ARGS__, NULL}}
// clang-format on

// A value for the attribute of that name.
typedef struct {
    const char *name;
    sc_attr_type type;
    sc_attr value;
    const char *choice;
} sc_setting;

// clang-format off
#define SC_BOOL(name, on) {name, SC_TYPE_BOOL, {.integer = (on)}, NULL}
#define SC_INT(name, value) {name, SC_TYPE_INT, {.integer = (value)}, NULL}
#define SC_NUMBER(name, value) {name, SC_TYPE_NUMBER, {.number = (value)}, NULL}
#define SC_INTS(name, list, length) {name, SC_TYPE_INTS, {.ints = (list), .count = (length)}, NULL}
#define SC_TEXT(name, value) {name, SC_TYPE_TEXT, {.text = (value)}, NULL}
#define SC_CHOICE(name, text) {name, SC_TYPE_CHOICE, {0}, text}
// clang-format on

// A schema is SC_MAX_ATTRS definitions, of which the unused have no name.
size_t sc_attr_count(const sc_attr_def *schema);

// The attribute's position, or -1.
int sc_attr_find(const sc_attr_def *schema, const char *name);

void sc_attrs_reset(const sc_attr_def *schema, sc_attr *attrs);

// Checks name, type and range. Text and lists of integers are borrowed.
SC_MUST_USE sc_status sc_attrs_set(const sc_attr_def *schema, sc_attr *attrs,
                                   const sc_setting *setting);
