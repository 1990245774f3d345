#include "common/job/table_spec.h"

#include <inttypes.h>

#include "common/job/print.h"
#include "common/job/sections.h"

void sc_read_table_spec(sc_field settings, sc_table_spec *spec) {
    sc_field name = sc_field_at(settings, "name");
    sc_field dim = sc_field_at(settings, "dim");
    *spec = (sc_table_spec){.seed = 1, .std = 0.01};
    sc_field_require(name, "a table needs one, as in 'name: users'");
    sc_field_text(name, &spec->name);
    sc_field_require(dim, "give the width of a row, as in 'dim: 16'");
    sc_field_integer(dim, 1, SC_MAX_WIDTH, &spec->dim);
    sc_field_integer(sc_field_at(settings, "seed"), 0, INT64_MAX, &spec->seed);
    sc_field_number(sc_field_at(settings, "std"), 0, 1e30, &spec->std);
    sc_read_sparse_optimizer(sc_field_at(settings, "optimizer"), &spec->optimizer);
}

sc_status sc_table_spec_print(const sc_table_spec *spec, sc_arena *arena, const char **text) {
    SC_DEFER(sc_free) char *printed = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&printed, &size);
    if (!out)
        return sc_out_of_memory();
    fputs("name: ", out);
    sc_print_yaml_text(out, spec->name);
    fprintf(out, "\ndim: %" PRId64 "\nseed: %" PRId64 "\nstd: %s\n", spec->dim, spec->seed,
            sc_shortest(spec->std).text);
    sc_print_optimizer(out, 0, "optimizer", &spec->optimizer);
    bool failed = ferror(out);
    if (fclose(out) != 0 || failed || !printed)
        return sc_out_of_memory();
    return sc_arena_print(arena, text, "%s", printed);
}

sc_status sc_table_spec_parse(const char *text, sc_arena *arena, sc_table_spec *spec) {
    sc_yaml root;
    SC_TRY(sc_yaml_parse(arena, "settings", text, strlen(text), &root));
    sc_fields fields = {arena};
    sc_field settings = {&fields, &root, root.where, ""};
    sc_field_keys(settings, SC_WORDS("name", "dim", "seed", "std", "optimizer"));
    sc_read_table_spec(settings, spec);
    return fields.error;
}
