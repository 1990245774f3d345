// Only the state's product has to wait for the step before. The input's, and those that give the
// gradients of the weights and of X, are each taken over all rows at once.
#include "common/ops/recurrent/sweep.h"

#include "common/ops/linear/product.h"
#include "common/ops/recurrent/schedule.h"

const sc_cell_parts sc_parts_of[SC_CELLS] = {
    [SC_GRU] = {SC_GRU_GATES, SC_GRU_SAVED, SC_GRU_SLOPES},
    [SC_LSTM] = {SC_LSTM_GATES, SC_LSTM_SAVED, SC_LSTM_SLOPES},
};

typedef struct {
    const sc_call *call;
    const sc_layer_operands *layer;
    sc_cell_parts widths; // in elements
    size_t element_size;
    sc_schedule schedule;
    sc_cell_step whole; // of all sequences, by rank
    void *zeros;        // enough for any one row
} sweep;

static void *element(const sweep *s, const void *array, size_t index) {
    return (char *)array + index * s->element_size;
}

static sc_status take(const sweep *s, size_t rows, size_t width, void **array) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(rows, width * s->element_size, &bytes))
        return sc_out_of_memory();
    return sc_call_scratch(s->call, bytes, array);
}

static const void *input_or_zeros(const sweep *s, int input) {
    return s->layer->inputs[input] ? s->layer->inputs[input] : s->zeros;
}

// Takes a state with a row for each sequence, and sets it in the order of their ranks.
static sc_status load_state(const sweep *s, const void *given, void **state) {
    size_t count = s->layer->count;
    size_t hidden = s->layer->hidden;
    SC_TRY(take(s, count, hidden, state));
    if (given)
        s->call->math->gather(count, hidden, s->schedule.sequences, given, hidden, *state);
    else
        s->call->math->fill(count * hidden, 0, *state);
    return SC_OK;
}

static void store_state(const sweep *s, const void *state, void *wanted) {
    size_t hidden = s->layer->hidden;
    if (wanted)
        s->call->math->gather(s->layer->count, hidden, s->schedule.ranks, state, hidden, wanted);
}

static sc_status begin(const sc_call *call, const sc_layer_operands *layer, const void *h,
                       const void *c, sweep *s) {
    sc_cell_parts parts = sc_parts_of[layer->cell];
    size_t n = layer->hidden;
    *s = (sweep){call,
                 layer,
                 {parts.gates * n, parts.saved * n, parts.slopes * n},
                 sc_dtype_size(sc_call_dtype(call))};
    sc_schedule *order = &s->schedule;
    SC_TRY(sc_schedule_sequences(call, layer->count, layer->offsets, layer->reverse, order));
    SC_TRY(sc_call_stage(call, order->count * sizeof *order->starts, &order->starts));
    SC_TRY(sc_call_stage(call, order->count * sizeof *order->ranks, &order->ranks));
    SC_TRY(sc_call_stage(call, order->count * sizeof *order->sequences, &order->sequences));
    SC_TRY(take(s, 1, s->widths.gates, &s->zeros));
    call->math->fill(s->widths.gates, 0, s->zeros);
    void *out = layer->results[SC_CELL_OUT];
    s->whole = (sc_cell_step){
        .hidden = n,
        .starts = order->starts,
        .clip = layer->clip,
        .bias_ih = input_or_zeros(s, SC_CELL_BIAS_IH),
        .bias_hh = input_or_zeros(s, SC_CELL_BIAS_HH),
        .peephole = input_or_zeros(s, SC_CELL_PEEPHOLE),
        .saved = layer->results[SC_CELL_SAVED],
        .out = out ? out : s->zeros,
        .out_stride = out ? n : 0,
    };
    SC_TRY(load_state(s, h, &s->whole.h));
    SC_TRY(load_state(s, c, &s->whole.c));
    return take(s, layer->count, s->widths.gates, &s->whole.mixed);
}

static size_t steps_of(const sweep *s, size_t band) {
    return s->schedule.lengths[s->schedule.bands[band]];
}

static sc_cell_step step_of(const sweep *s, size_t band, size_t time) {
    size_t first = s->schedule.bands[band];
    sc_cell_step step = s->whole;
    step.count = SC_MIN(s->schedule.running[time], s->schedule.bands[band + 1]) - first;
    step.shift = s->layer->reverse ? -(int64_t)time : (int64_t)time;
    step.starts += first;
    step.h = element(s, step.h, first * step.hidden);
    step.c = element(s, step.c, first * step.hidden);
    step.mixed = element(s, step.mixed, first * s->widths.gates);
    return step;
}

// A GPU's work must be queued by the thread that uses it.
static sc_status run_bands(sweep *s, sc_task task) {
    const sc_worker *worker = s->call->context->worker;
    if (s->schedule.band_count == 1)
        return task(s, 0, worker);
    return sc_parallel_for(worker, s->schedule.band_count, task, s);
}

static sc_status forward_band(void *context, size_t band, const sc_worker *worker) {
    const sweep *s = context;
    const sc_math *math = s->call->math;
    size_t gates = s->widths.gates;
    for (size_t time = 0; time < steps_of(s, band); time++) {
        sc_cell_step step = step_of(s, band, time);
        math->gemm(&(sc_gemm){step.count, gates, step.hidden, .transpose_b = true, .a = step.h,
                              .b = s->layer->inputs[SC_CELL_WEIGHT_HH], .c = step.mixed,
                              .a_stride = step.hidden, .b_stride = step.hidden, .c_stride = gates});
        math->recurrent->forward[s->layer->cell](&step);
    }
    return SC_OK;
}

sc_status sc_sweep_forward(const sc_call *call, const sc_layer_operands *layer) {
    sweep s;
    SC_TRY(begin(call, layer, layer->inputs[SC_CELL_H0], layer->inputs[SC_CELL_C0], &s));
    SC_TRY(sc_multiply(call, (sc_gemm){layer->rows, s.widths.gates, layer->width,
                                       .transpose_b = true, .a = layer->inputs[SC_CELL_X],
                                       .b = layer->inputs[SC_CELL_WEIGHT_IH], .c = s.whole.saved,
                                       .c_stride = s.widths.saved}));
    SC_TRY(run_bands(&s, forward_band));
    store_state(&s, s.whole.h, layer->results[SC_CELL_LAST_H]);
    store_state(&s, s.whole.c, layer->results[SC_CELL_LAST_C]);
    return SC_OK;
}

static sc_status backward_band(void *context, size_t band, const sc_worker *worker) {
    const sweep *s = context;
    const sc_math *math = s->call->math;
    size_t gates = s->widths.gates;
    for (size_t time = steps_of(s, band); time-- > 0;) {
        sc_cell_step step = step_of(s, band, time);
        math->recurrent->backward[s->layer->cell](&step);
        if (time > 0 || s->layer->grads[SC_CELL_H0])
            math->gemm(&(sc_gemm){step.count, step.hidden, gates, .a = step.mixed,
                                  .b = s->layer->inputs[SC_CELL_WEIGHT_HH], .c = step.h,
                                  .a_stride = gates, .b_stride = step.hidden,
                                  .c_stride = step.hidden});
    }
    return SC_OK;
}

// The slopes from column `first` on, transposed, times what the weight multiplied. Each gate's rows
// of it are a product of their own, which gives the threads equal shares.
static sc_status weight_grad(const sweep *s, int weight, size_t first, const void *operand,
                             size_t width, size_t stride) {
    const sc_layer_operands *layer = s->layer;
    if (!layer->grads[weight])
        return SC_OK;
    sc_gemm gate = {layer->hidden,
                    width,
                    layer->rows,
                    .transpose_a = true,
                    .a = element(s, s->whole.slopes, first),
                    .b = operand,
                    .c = layer->grads[weight],
                    .a_stride = s->widths.slopes,
                    .b_stride = stride};
    size_t gates = sc_parts_of[layer->cell].gates;
    return sc_multiply_batch(s->call, (sc_gemm_batch){gate, gates, .a_step = layer->hidden});
}

static void vector_grad(const sweep *s, int input, const void *sums, size_t first, size_t length) {
    if (s->layer->grads[input])
        s->call->math->scale(length, 1, element(s, sums, first), s->layer->grads[input]);
}

static sc_status parameter_grads(const sweep *s) {
    const sc_layer_operands *layer = s->layer;
    size_t gates = s->widths.gates;
    size_t state_share = layer->cell == SC_GRU ? gates : 0;
    const void *old_h = element(s, s->whole.saved, gates);
    SC_TRY(
        weight_grad(s, SC_CELL_WEIGHT_IH, 0, layer->inputs[SC_CELL_X], layer->width, layer->width));
    SC_TRY(weight_grad(s, SC_CELL_WEIGHT_HH, state_share, old_h, layer->hidden, s->widths.saved));
    void *sums = NULL;
    SC_TRY(take(s, 1, s->widths.slopes, &sums));
    s->call->math->sum_axis((sc_axis){1, layer->rows, s->widths.slopes}, s->whole.slopes, sums);
    vector_grad(s, SC_CELL_BIAS_IH, sums, 0, gates);
    vector_grad(s, SC_CELL_BIAS_HH, sums, state_share, gates);
    vector_grad(s, SC_CELL_PEEPHOLE, sums, gates, SC_PEEPHOLES * layer->hidden);
    return SC_OK;
}

sc_status sc_sweep_backward(const sc_call *call, const sc_layer_operands *layer) {
    sweep s;
    SC_TRY(begin(call, layer, layer->results[SC_CELL_LAST_H], layer->results[SC_CELL_LAST_C], &s));
    SC_TRY(take(&s, layer->rows, s.widths.slopes, &s.whole.slopes));
    SC_TRY(run_bands(&s, backward_band));
    if (layer->cell == SC_GRU)
        call->math->add(layer->count * layer->hidden, s.whole.h, s.whole.c, s.whole.h);
    store_state(&s, s.whole.h, layer->grads[SC_CELL_H0]);
    store_state(&s, s.whole.c, layer->grads[SC_CELL_C0]);
    if (layer->grads[SC_CELL_X])
        SC_TRY(sc_multiply(call,
                           (sc_gemm){layer->rows, layer->width, s.widths.gates, .a = s.whole.slopes,
                                     .b = layer->inputs[SC_CELL_WEIGHT_IH],
                                     .c = layer->grads[SC_CELL_X], .a_stride = s.widths.slopes}));
    return parameter_grads(&s);
}
