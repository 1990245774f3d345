// Hands some fields of a batch's lists to a program that takes them one by one.
//
// Lengths [rows, fields] cuts up all the lists of a batch, as it does for lookup_lists.
#include "common/ops/op.h"

enum { X, LENGTHS, OUT_GRAD };

enum { OUT, OFFSETS };

enum { FIELD, FIELDS, SEQUENCES };

static bool is_taken(const sc_call *call, size_t field) {
    return field - (size_t)sc_attr_of(call, FIELD)->integer <
           (size_t)sc_attr_of(call, FIELDS)->integer;
}

static sc_status count_items(const sc_call *call, int64_t *items) {
    const sc_tensor *lengths = sc_in(call, LENGTHS);
    const int32_t *length = lengths->data;
    bool single = !sc_attr_of(call, SEQUENCES)->integer;
    int64_t all = *items = 0;
    for (size_t row = 0, fields = sc_width(lengths); row < sc_height(lengths); row++) {
        for (size_t f = 0; f < fields; f++, all += *length++) {
            if (*length < 0 || (single && *length != 1 && is_taken(call, f)))
                return sc_fail(SC_INVALID, "Lengths has %d in row %zu of field %zu; expected %s",
                               *length, row, f, *length < 0 ? "0 or more" : "1");
            *items += is_taken(call, f) ? *length : 0;
        }
    }
    sc_shape expected = sc_in(call, X)->shape;
    expected.dims[0] = all;
    return sc_expect_shape(call, X, sc_in(call, X), expected);
}

static sc_status type_taken(const sc_call *call, sc_tensor *out) {
    SC_TRY(sc_expect_rank(call, X, 1, SC_MAX_RANK - 1));
    SC_TRY(sc_expect_rank(call, LENGTHS, 2, 2));
    const sc_tensor *x = sc_in(call, X);
    const sc_tensor *lengths = sc_in(call, LENGTHS);
    bool sequences = sc_attr_of(call, SEQUENCES)->integer;
    int64_t fields = sc_attr_of(call, FIELDS)->integer;
    if (fields < 1 || (sequences && fields > 1))
        return sc_fail(SC_INVALID, "fields must be at least 1, and for sequences just 1");
    if (lengths->dtype != SC_I32 || fields > lengths->shape.dims[1] ||
        sc_attr_of(call, FIELD)->integer > lengths->shape.dims[1] - fields)
        return sc_fail(SC_INVALID, "Lengths %s must be int32, with a column for each field taken",
                       sc_shape_text(&lengths->shape).text);
    int64_t rows = lengths->shape.dims[0];
    int64_t items = SC_ANY;
    if (call->context)
        SC_TRY(count_items(call, &items));
    *out = sc_dense(x->dtype, sequences ? SC_SHAPE(items) : SC_SHAPE(rows, fields), NULL);
    for (int i = 1; i < x->shape.rank; i++)
        out->shape.dims[out->shape.rank++] = x->shape.dims[i];
    out->lod = (sc_lod){sequences, {sequences ? rows : 0}};
    return SC_OK;
}

static sc_status infer(const sc_call *call) {
    SC_TRY(type_taken(call, sc_out(call, OUT)));
    int64_t rows = sc_in(call, LENGTHS)->shape.dims[0];
    *sc_out(call, OFFSETS) = sc_dense(SC_I64, SC_SHAPE(rows == SC_ANY ? SC_ANY : rows + 1), NULL);
    return SC_OK;
}

static sc_status infer_grad(const sc_call *call) {
    sc_tensor out;
    SC_TRY(type_taken(call, &out));
    SC_TRY(sc_expect_shape(call, OUT_GRAD, sc_in(call, OUT_GRAD), out.shape));
    sc_type_like(sc_out(call, 0), sc_in(call, X));
    return SC_OK;
}

// Where each taken item lies in `all`. `offsets`, if given, gets where each row's items start.
static sc_status locate(const sc_call *call, const sc_tensor *all, int64_t *offsets, size_t *count,
                        void ***found) {
    const sc_tensor *lengths = sc_in(call, LENGTHS);
    const uint32_t *length = lengths->data;
    size_t fields = sc_width(lengths);
    size_t width = sc_width(all);
    SC_TRY(SC_ARENA_NEW(&call->scratch->arena, *found, sc_height(all)));
    *count = 0;
    for (size_t row = 0, start = 0; row < sc_height(lengths); row++) {
        for (size_t f = 0; f < fields; f++, start += *length++)
            for (size_t i = 0; is_taken(call, f) && i < *length; i++)
                (*found)[(*count)++] = sc_element_at(all, (start + i) * width);
        if (offsets)
            offsets[row + 1] = (int64_t)*count;
    }
    return sc_call_stage(call, *count * sizeof **found, found);
}

static sc_status run(const sc_call *call) {
    const sc_tensor *x = sc_in(call, X);
    sc_tensor *out = sc_out(call, OUT);
    int64_t *offsets = sc_out(call, OFFSETS)->data;
    size_t count = 0;
    void **addresses = NULL;
    offsets[0] = 0;
    SC_TRY(locate(call, x, offsets, &count, &addresses));
    out->lod.offsets[0] = offsets;
    if (x->dtype != SC_U64)
        call->math->load_rows(count, sc_width(x), addresses, 0, out->data);
    for (size_t i = 0; x->dtype == SC_U64 && i < count; i++)
        memcpy(sc_element_at(out, i * sc_width(x)), addresses[i], sc_width(x) * sizeof(uint64_t));
    return SC_OK;
}

static sc_status run_grad(const sc_call *call) {
    const sc_tensor *dx = sc_out(call, 0);
    size_t count = 0;
    void **addresses = NULL;
    SC_TRY(locate(call, dx, NULL, &count, &addresses));
    call->math->fill(sc_elements(dx), 0, dx->data);
    call->math->store_rows(count, sc_width(dx), sc_in(call, OUT_GRAD)->data, addresses, 0);
    return SC_OK;
}

// clang-format off
#define LENGTHS_FLAGS (SC_SLOT_OWN_DTYPE | SC_SLOT_NO_GRAD | SC_SLOT_ON_HOST)
#define ATTRS {SC_ATTR_COUNT("field", 0), SC_ATTR_COUNT("fields", 1), SC_ATTR_BOOL("sequences", true)}
// clang-format on

const sc_op_def sc_op_list_take = {
    .name = "list_take",
    .doc =
        "Of X, which has a row for each item of the lists that Lengths cuts, those of `field` as "
        "`sequences`; or else the one item of each of so many `fields`, as [rows, fields, ...].",
    .inputs = {{"X"}, {"Lengths", LENGTHS_FLAGS}},
    .outputs = {{"Out"}, {"Offsets", SC_SLOT_NO_GRAD | SC_SLOT_ON_HOST | SC_SLOT_KEPT}},
    .attrs = ATTRS,
    .infer = infer,
    .make_grad = sc_emit_grad_op,
    .grad_op = &sc_op_list_take_grad,
    .kernels = {{SC_CPU, SC_F32, run},
                {SC_CPU, SC_F64, run},
                {SC_CPU, SC_U64, run},
                {SC_CUDA, SC_F32, run}},
};

const sc_op_def sc_op_list_take_grad = {
    .name = "list_take_grad",
    .doc = "The gradient of list_take.",
    .inputs = {SC_INPUT("X", X, SC_SLOT_TYPE_ONLY), SC_INPUT("Lengths", LENGTHS, LENGTHS_FLAGS),
               SC_OUTPUT_GRAD("OutGrad", OUT)},
    .outputs = {SC_INPUT_GRAD("XGrad", X, 0)},
    .attrs = ATTRS,
    .infer = infer_grad,
    .kernels = SC_FLOAT_KERNELS(run_grad),
};
