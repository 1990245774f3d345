// Shows a program to people: as text, and as a graph for Graphviz.
#pragma once

#include <stdio.h>

#include "common/graph/program.h"

void sc_print_program(FILE *out, const sc_program *program);

// What running its start-up program does.
void sc_print_startup(FILE *out, const sc_program *program);

void sc_draw_program(FILE *out, const sc_program *program);
