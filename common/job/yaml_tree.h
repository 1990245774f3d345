// A YAML document as a tree in which each value knows where it was written.
#pragma once

#include <stdbool.h>

#include "common/base/arena.h"

typedef enum { SC_YAML_NULL, SC_YAML_SCALAR, SC_YAML_LIST, SC_YAML_MAP } sc_yaml_kind;

typedef struct sc_yaml {
    sc_yaml_kind kind;
    const char *where; // "job.yaml:12", or "--set"
    bool overridden;   // whether it came from the command line
    const char *key;   // of an entry in a map
    const char *text;  // of a scalar
    struct sc_yaml *children;
    size_t count;
} sc_yaml;

// `name` is the file's, for messages. The tree lives in the arena.
SC_MUST_USE sc_status sc_yaml_parse(sc_arena *arena, const char *name, const char *text,
                                    size_t size, sc_yaml *root);

// Applies "a.b.c=VALUE", where VALUE is YAML and a number in the key is a position in a list.
SC_MUST_USE sc_status sc_yaml_override(sc_arena *arena, const char *assignment, sc_yaml *root);

// NULL if the map has no such key.
sc_yaml *sc_yaml_find(const sc_yaml *map, const char *key);
