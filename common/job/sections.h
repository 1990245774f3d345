// The readers and printers of a job's sections, for job.c, print.c and each other.
#pragma once

#include "common/job/field.h"

// In the order in which they are read. Each may rely on those before.
void sc_read_data(sc_field data, sc_job *job);
void sc_read_optimizers(sc_field field, sc_optimizers *optimizers);
void sc_read_model(sc_field model, sc_job *job);
void sc_read_features(sc_field features, sc_job *job);
void sc_bind_program(sc_field model, sc_field features, sc_job *job);
void sc_assign_tables(sc_field features, sc_job *job);
void sc_check_attention(sc_field model, sc_field features, const sc_job *job);
void sc_read_row_rules(sc_field tables, sc_job *job);

// The keys of `data` that say where rows are, when they are from, and where their cache is.
void sc_read_sources(sc_field data, sc_job *job);

// A local path, made absolute. It leaves `path` alone if the field is absent.
void sc_read_path(sc_field field, const sc_job *job, const char **path);

// A share of the negative rows, which is 1 if the field is absent.
void sc_read_negative_share(sc_field field, const sc_job *job, double *share);

void sc_read_sparse_optimizer(sc_field field, sc_optimizer *optimizer);

// Leaves `optimizer` alone if the field is absent.
void sc_read_group_optimizer(sc_field field, const sc_job *job, const sc_optimizer **optimizer);
bool sc_same_optimizer(const sc_optimizer *a, const sc_optimizer *b);

void sc_print_model(FILE *out, const sc_job *job);
void sc_print_optimizer(FILE *out, int indent, const char *key, const sc_optimizer *optimizer);
void sc_print_row_rules(FILE *out, const sc_row_rules *rules);
