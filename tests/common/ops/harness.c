#include "tests/common/ops/harness.h"

#include <stdio.h>

#include "tests/common/ops/problem.h"
#include "tests/support/gpu.h"
#include "tests/support/guard.h"

enum {
    LARGEST_VOLUME = 5000,
    PROBED_ELEMENTS = 24,
    PROBED_DIRECTIONS = 2,
};

// Around the vector's width, the widths that kernels unroll, and batch norm's strip.
static const size_t sizes[] = {0, 1, 2, 3, 7, 8, 9, 16, 17, 35, 67};

static const double tolerances[SC_DTYPES] = {[SC_F32] = 2e-5, [SC_F64] = 1e-12};

// The outputs, then the inputs' gradients.
typedef struct {
    double *values[2 * MAX_OPERANDS];
    size_t counts[2 * MAX_OPERANDS];
} results;

// Returns the fetches: the outputs, then the gradients.
static sc_args load(const problem *p, const case_program *built, sc_dtype dtype, runner *r) {
    sc_var_id *fetches = take(p->f, 2 * MAX_OPERANDS, sizeof *fetches);
    size_t count = 0;
    for (size_t i = 0; i < built->outputs; i++)
        fetches[count++] = (sc_var_id)(1 + built->inputs + i);
    for (size_t i = 0; i < built->grads.count; i++)
        fetches[count++] = built->grads.at[i].grad;
    runner_open(r, &built->program, 0, (sc_args){count, fetches});
    r->context.random = p->t.random;
    for (size_t i = 0; i < built->inputs; i++)
        runner_feed(r, (sc_var_id)(1 + i), input_in(p, i, dtype));
    for (size_t i = 0; i < built->outputs; i++)
        if (built->weights[i])
            runner_feed(
                r, built->weights[i],
                converted(p->f, &p->weights[i], built->program.types.at[built->weights[i]].dtype));
    return (sc_args){count, fetches};
}

static sc_phrase describe(const problem *p, const char *what, size_t position) {
    sc_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s, a=%zu b=%zu c=%zu, %s %zu: %s",
             p->t.of->def->name, p->t.a, p->t.b, p->t.c,
             position < MAX_OPERANDS ? "output" : "gradient", position % MAX_OPERANDS, what);
    return phrase;
}

static void collect(const problem *p, const sc_tensor *tensor, const char *shape, size_t position,
                    results *found) {
    sc_tensor whole = {.shape = shape_of(&p->t, shape)};
    sc_shape expected = whole.shape;
    if (tensor->kind == SC_SPARSE_ROWS)
        expected.dims[0] = SC_ANY;
    require(sc_shapes_agree(&tensor->shape, &expected) && sc_lod_valid(tensor), "%s %s",
            describe(p, "wrong offsets or shape", position).text,
            sc_shape_text(&tensor->shape).text);
    if (tensor->kind == SC_DENSE)
        whole.shape = tensor->shape;
    found->values[position] = dense_values(p->f, tensor, sc_height(&whole));
    found->counts[position] = sc_elements(&whole);
}

// With a GPU, the CPU fills its gaps. Its memory has guards of its own, or compute-sanitizer's.
static results compute(const problem *p, sc_dtype dtype, sc_cpu_level level, const sc_device *gpu) {
    const op_case *c = p->t.of;
    CASE_PROGRAM(built);
    RUNNER(r);
    ck_assert_ok(append_forward(p, dtype, &built));
    append_backward(p, &built);
    r.gpu = gpu;
    if (!gpu)
        guard_kernels(&built.program);
    ck_assert_ok(sc_engine_start(1, level, &r.engine));
    sc_args fetches = load(p, &built, dtype, &r);
    ck_assert_ok(runner_run(&r));

    results found = {0};
    for (size_t i = 0; i < built.outputs; i++) {
        sc_tensor out = runner_fetch(&r, p->f, fetches.ids[i]);
        require(out.dtype == dtype_of(c->outputs[i], dtype) &&
                    out.lod.levels == levels_of(c->outputs[i].holds) &&
                    (out.kind == SC_SPARSE_ROWS) == (c->outputs[i].holds == SPARSE),
                "%s", describe(p, "wrong dtype, kind or levels of LoD", i).text);
        collect(p, &out, c->outputs[i].shape, i, &found);
    }
    for (size_t i = 0; i < built.grads.count; i++) {
        size_t input = built.grads.at[i].param - 1;
        sc_tensor grad = runner_fetch(&r, p->f, built.grads.at[i].grad);
        collect(p, &grad, c->inputs[input].shape, MAX_OPERANDS + input, &found);
    }
    return found;
}

static void check_forward(const problem *p, const results *found) {
    trial t = p->t;
    for (t.output = 0; t.output < MAX_OPERANDS && found->values[t.output]; t.output++) {
        double *expected = take(p->f, found->counts[t.output], sizeof *expected);
        for (size_t i = 0; i < found->counts[t.output]; i++)
            expected[i] = t.of->reference(&t, i);
        assert_close(describe(p, "float64 against the reference", t.output).text,
                     found->values[t.output], expected, found->counts[t.output],
                     tolerances[SC_F64]);
    }
}

// The loss, with one input moved by `distance` times `direction`.
static double projection_of(const problem *p, runner *r, sc_args outputs, size_t input,
                            const double *direction, double distance) {
    size_t count = sc_elements(&p->inputs[input]);
    double *x = p->inputs[input].data;
    for (size_t i = 0; i < count; i++)
        x[i] += distance * direction[i];
    ck_assert_ok(runner_run(r));
    memcpy(x, p->t.in[input], count * sizeof *x);
    long double loss = 0;
    for (size_t s = 0; s < outputs.count; s++) {
        const double *out = sc_executor_fetch(r->executor, outputs.ids[s])->data;
        const double *weights = p->weights[s].data;
        for (size_t i = 0, n = is_projected(p, s) ? sc_elements(&p->weights[s]) : 0; i < n; i++)
            loss += out[i] * weights[i];
    }
    return (double)loss;
}

// Central differences along single elements, and along random directions that involve them all.
static void check_gradient(const problem *p, runner *r, sc_args outputs, size_t input,
                           const double *grad) {
    const double h = 1e-6;
    size_t count = sc_elements(&p->inputs[input]);
    size_t singles = SC_MIN(count, p->t.of->fixed[0] ? 2 : PROBED_ELEMENTS);
    const uint32_t *order = draw_order(p->f, count);
    double *direction = take(p->f, count, sizeof *direction);
    for (size_t probe = 0; probe < singles + PROBED_DIRECTIONS; probe++) {
        double slope = 0;
        for (size_t i = 0; i < count; i++) {
            direction[i] = probe < singles ? i == order[probe] : draw_between(p->f, -1, 1);
            slope += grad[i] * direction[i];
        }
        double rise = projection_of(p, r, outputs, input, direction, h) -
                      projection_of(p, r, outputs, input, direction, -h);
        assert_close(describe(p, "against finite differences", MAX_OPERANDS + input).text, &slope,
                     &(double){rise / (2 * h)}, 1, 2e-6);
    }
}

static void check_gradients(const problem *p, const results *found) {
    CASE_PROGRAM(built);
    RUNNER(r);
    ck_assert_ok(append_forward(p, SC_F64, &built));
    sc_args outputs = load(p, &built, SC_F64, &r);
    for (size_t i = 0; i < built.inputs; i++) {
        const double *grad = found->values[MAX_OPERANDS + i];
        require((grad != NULL) == (learns(p, i) && (int)i != p->frozen), "%s",
                describe(p, "missing or not wanted", MAX_OPERANDS + i).text);
        if (grad)
            check_gradient(p, &r, outputs, i, grad);
    }
}

// A tolerance of 0 asks for the same bits.
static void compare(const problem *p, const char *what, const results *found,
                    const results *expected, double tolerance) {
    for (size_t i = 0; i < SC_COUNT(found->values); i++) {
        if (!expected->values[i])
            continue;
        size_t count = expected->counts[i];
        require(found->counts[i] == count, "%s", describe(p, "the sizes differ", i).text);
        assert_close(describe(p, what, i).text, found->values[i], expected->values[i], count,
                     tolerance);
        require(tolerance > 0 ||
                    memcmp(found->values[i], expected->values[i], count * sizeof(double)) == 0,
                "%s", describe(p, "the signs of zeros differ", i).text);
    }
}

// Float64 falls to the CPU's kernels, by way of copies.
static void check_on_gpu(const problem *p, const sc_device *gpu) {
    results precise = compute(p, SC_F64, SC_CPU_PORTABLE, NULL);
    results copied = compute(p, SC_F64, SC_CPU_PORTABLE, gpu);
    compare(p, "float64 beside a GPU", &copied, &precise, 0);
    if (!has_kernel(p->t.of->def, SC_F32))
        return;
    results first = compute(p, SC_F32, SC_CPU_PORTABLE, gpu);
    results again = compute(p, SC_F32, SC_CPU_PORTABLE, gpu);
    compare(p, "the GPU against float64", &first, &precise, tolerances[SC_F32]);
    compare(p, "the GPU against itself", &again, &first, 0);
}

static void check_problem(const problem *p, const sc_device *gpu) {
    if (gpu) {
        check_on_gpu(p, gpu);
        return;
    }
    results precise = compute(p, SC_F64, SC_CPU_PORTABLE, NULL);
    if (p->t.of->reference)
        check_forward(p, &precise);
    check_gradients(p, &precise);
    if (!has_kernel(p->t.of->def, SC_F32))
        return;
    results portable = compute(p, SC_F32, SC_CPU_PORTABLE, NULL);
    compare(p, "portable against float64", &portable, &precise, tolerances[SC_F32]);
    results before = portable;
    for (sc_cpu_level level = SC_CPU_PORTABLE + 1; level < SC_CPU_LEVELS; level++) {
        if (!sc_cpu_supports(level))
            continue;
        results vector = compute(p, SC_F32, level, NULL);
        compare(p, sc_cpu_level_names[level], &vector, &before,
                p->t.of->product && level == SC_CPU_PORTABLE + 1 ? tolerances[SC_F32] : 0);
        before = vector;
    }
}

// Over the rounds, each of a, b and c takes each of the sizes.
static void draw_sizes(fixture *f, const op_case *c, size_t round, size_t size[3]) {
    do {
        for (size_t i = 0; i < 3; i++) {
            size[i] = sizes[i == round % 3 ? round / 3 : 1 + draw_below(f, SC_COUNT(sizes) - 1)];
            size[i] += size[i] == 0 && c->nonzero && strchr(c->nonzero, 'a' + (int)i);
        }
    } while (size[0] * size[1] * size[2] > LARGEST_VOLUME);
}

void check_case(const op_case *c, uint64_t seed, const sc_device *gpu) {
    size_t stride = (size_t)rounds_of(1, 8);
    for (size_t round = 0; round < (c->fixed[0] ? 1 : 3 * SC_COUNT(sizes)); round += stride) {
        FIXTURE(f, sc_random(seed, round));
        size_t size[3];
        draw_sizes(&f, c, round, size);
        problem p = draw_problem(&f, c, c->fixed[0] ? c->fixed : size);
        check_problem(&p, gpu);

        // Again with a gradient that is not wanted, or one that does not arrive.
        size_t projected = 0;
        for (size_t i = 0; i < operand_count(c->outputs); i++)
            projected += is_projected(&p, i);
        if (projected > 1)
            p.ignored = (int)draw_below(&f, operand_count(c->outputs));
        else if (c->inputs[1].shape && learns(&p, 1))
            p.frozen = (int)draw_below(&f, operand_count(c->inputs));
        if (p.ignored >= 0 || p.frozen >= 0)
            check_problem(&p, gpu);
    }
}
