// What a warm start has taken over, and a model's lineage, for people and as JSON.
#pragma once

#include <jansson.h>

#include "api/ancestry.h"

void sc_print_warm_start(const Scull__WarmStart *warm);
void sc_print_lineage(sc_lineage lineage);

// NULL when memory runs out.
json_t *sc_lineage_json(sc_lineage lineage);
