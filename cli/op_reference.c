#include "cli/op_reference.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/op_examples.h"

static const char *comma(size_t position) {
    return position > 0 ? ", " : "";
}

static void print_slots(const sc_slot_def *slots) {
    size_t count = 0;
    for (int s = 0; s < sc_slot_count(slots); s++) {
        if (slots[s].flags & SC_SLOT_INTERNAL)
            continue;
        bool optional = slots[s].flags & SC_SLOT_OPTIONAL;
        printf("%s%s%s%s%s", comma(count++), optional ? "[" : "", slots[s].name,
               slots[s].flags & SC_SLOT_LIST ? "..." : "", optional ? "]" : "");
    }
}

static void print_signature(const sc_op_def *def) {
    putchar('(');
    print_slots(def->inputs);
    putchar(')');
    for (int b = 0; b < sc_nested_count(def); b++)
        printf(" {%s}", def->nested[b]);
    fputs(def->outputs[0].name ? " -> " : "", stdout);
    print_slots(def->outputs);
}

static void print_default(const sc_attr_def *attr) {
    const sc_attr *value = &attr->initial;
    switch (attr->type) {
    case SC_TYPE_BOOL:
        fputs(value->integer ? "true" : "false", stdout);
        break;
    case SC_TYPE_INT:
        printf("%" PRId64, value->integer);
        break;
    case SC_TYPE_NUMBER:
        printf("%g", value->number);
        break;
    case SC_TYPE_CHOICE:
        fputs(attr->choices[value->integer], stdout);
        break;
    case SC_TYPE_TEXT:
        printf("\"%s\"", value->text);
        break;
    case SC_TYPE_INTS:
        putchar('[');
        for (size_t i = 0; i < value->count; i++)
            printf("%s%" PRId64, comma(i), value->ints[i]);
        putchar(']');
    }
}

// Each stands between two of `quote`.
static void print_attrs(const sc_op_def *def, const char *quote) {
    for (size_t a = 0; a < sc_attr_count(def->attrs); a++) {
        const sc_attr_def *attr = &def->attrs[a];
        printf("%s%s%s=", comma(a), quote, attr->name);
        print_default(attr);
        fputs(quote, stdout);
        size_t others = 0;
        for (int64_t c = 0; attr->choices && attr->choices[c]; c++)
            if (c != attr->initial.integer)
                printf("%s%s", others++ > 0 ? ", " : " (or ", attr->choices[c]);
        fputs(others > 0 ? ")" : "", stdout);
    }
}

// These two return how many they have printed.
static size_t print_learners(const sc_op_def *def) {
    size_t count = 0;
    for (int s = 0; def->make_grad && s < sc_slot_count(def->inputs); s++)
        if (!(def->inputs[s].flags & SC_SLOT_NO_GRAD))
            printf("%s%s", comma(count++), def->inputs[s].name);
    return count;
}

static size_t print_dtypes(const sc_op_def *def, sc_device_kind device) {
    size_t count = 0;
    for (sc_dtype dtype = 0; dtype <= SC_ANY_DTYPE; dtype++) {
        bool found = false;
        bool always = false;
        for (const sc_kernel *k = def->kernels; k < def->kernels + SC_MAX_KERNELS && k->run; k++) {
            found |= k->device == device && k->dtype == dtype;
            always |= k->device == device && k->dtype == dtype && !k->suits;
        }
        if (found)
            printf("%s%s%s", comma(count++), dtype == SC_ANY_DTYPE ? "any" : sc_dtype_names[dtype],
                   always ? "" : " (some cases)");
    }
    return count;
}

void sc_describe_op(const sc_op_def *def) {
    fputs(def->name, stdout);
    print_signature(def);
    printf("\n%s\n\nfamily      %s%s\nattributes  ", def->doc, sc_family_of(def),
           sc_is_internal_op(def) ? " (internal)" : "");
    print_attrs(def, "");
    printf("%s\ngradient    ", def->attrs[0].name ? "" : "none");
    puts(print_learners(def) > 0 ? "" : "none");
    for (sc_device_kind device = 0; device < SC_DEVICE_KINDS; device++) {
        printf("%-12s", sc_device_names[device]);
        puts(print_dtypes(def, device) > 0 ? "" : "none");
    }
    if (sc_op_example(def)[0])
        printf("example     %s\n", sc_op_example(def));
}

static void print_row(const sc_op_def *def) {
    printf("| **%s** `", def->name);
    print_signature(def);
    fputs(def->attrs[0].name ? "`<br>" : "`", stdout);
    print_attrs(def, "`");
    fputs(sc_is_internal_op(def) ? " | *Internal.* " : " | ", stdout);
    for (const char *c = def->doc; *c; c++)
        printf("%s%c", strchr("|*<", *c) ? "\\" : "", *c);
    fputs(" | ", stdout);
    print_learners(def);
    for (sc_device_kind device = 0; device < SC_DEVICE_KINDS; device++) {
        fputs(" | ", stdout);
        print_dtypes(def, device);
    }
    puts(" |");
}

static const char preface[] =
    "# Operators\n"
    "\n"
    "`scull ops --markdown` writes this page from the registry. `scull ops NAME` describes one\n"
    "operator, and [`scull ops --bench`](commands.md#timing-an-operator) times it. In\n"
    "[Python](builder.md) each is a function of `scull.layers`.\n"
    "[Adding one](adding-an-operator.md) takes four steps.\n"
    "\n"
    "- `[Bias]` is optional, `X...` is a list, and `{body}` is a nested block. Attributes are\n"
    "  shown with their defaults.\n"
    "- *Gradient* lists the inputs that get one. The operators that compute it, named `*_grad`,\n"
    "  are left out.\n"
    "- Those, and the ones marked *internal*, are for Scull's own passes and models. You will see\n"
    "  them in printed programs, as you will some outputs that only a gradient reads. A later\n"
    "  release may change them.\n"
    "- *CPU* and *CUDA* list the kernels' dtypes; *any* is every one for which the operator\n"
    "  is defined. Indexes are integers in any case, and a loss's labels may be.\n"
    "- What no CUDA kernel takes, such as float64 or most sparse rows, runs on the CPU beside\n"
    "  the GPU. The plan copies its operands.\n"
    "- A wrong shape, dtype or attribute is refused when the program is built, and an index out\n"
    "  of range when it runs.\n";

void sc_print_op_reference(void) {
    fputs(preface, stdout);
    const char *family = "";
    for (size_t i = 0; i < sc_op_count; i++) {
        if (strcmp(family, sc_family_of(sc_ops[i])) != 0) {
            family = sc_family_of(sc_ops[i]);
            printf("\n## %c%s\n\n", toupper((unsigned char)family[0]), family + 1);
            puts("| operator | does | gradient | CPU | CUDA |\n| --- | --- | --- | --- | --- |");
        }
        if (!sc_is_gradient_op(sc_ops[i]))
            print_row(sc_ops[i]);
    }
}
