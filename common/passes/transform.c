#include "common/passes/transform.h"

#include "common/graph/call.h"
#include "common/ops/registry.h"

// How a kernel needs a tensor to be.
typedef struct {
    sc_device_kind device;
    sc_dtype dtype;
} form;

// A variable in another form, which later operators of the block can use as well.
typedef struct {
    sc_var_id original, id;
    form form;
} version;

// Images with their channels moved to where `layout` has them.
typedef struct {
    sc_var_id original, id;
    sc_layout_kind layout;
    bool first; // it is a result, and the original is written only when something needs it
} twin;

typedef struct {
    sc_program *plan;
    sc_device_kind device;
    bool *wanted; // by variable of the program: whether it is read from outside its block
    size_t block;
    sc_phase phase;
    sc_arena arena;
    SC_ARRAY(version) versions;
    SC_ARRAY(twin) twins;
} transform;

static void transform_free(transform *pass) {
    sc_arena_free(&pass->arena);
    sc_free(&pass->versions);
    sc_free(&pass->twins);
}

static form form_of(const transform *pass, sc_var_id id) {
    const sc_tensor *type = &pass->plan->types.at[id];
    return (form){type->device, type->dtype};
}

static bool same_form(form a, form b) {
    return a.device == b.device && a.dtype == b.dtype;
}

static bool is_float(sc_dtype dtype) {
    return dtype == SC_F32 || dtype == SC_F64 || dtype == SC_F16 || dtype == SC_BF16;
}

// Lower is better, and -1 will not do. Precision comes first, then the device, then the layout.
static int cost_of(const sc_kernel *kernel, const sc_call *call, sc_device_kind device) {
    if (!kernel->run || (kernel->device != SC_CPU && kernel->device != device) ||
        (kernel->suits && !kernel->suits(call)))
        return -1;
    const sc_op_def *def = call->op->def;
    sc_dtype dtype = sc_call_dtype(call);
    bool casts = kernel->dtype != SC_ANY_DTYPE && kernel->dtype != dtype;
    bool transposes =
        kernel->layout && sc_call_layout(call) && kernel->layout != sc_call_layout(call);
    if (casts &&
        (!is_float(dtype) || !is_float(kernel->dtype) || sc_is_update(def) || def == &sc_op_cast))
        return -1;
    return 4 * casts + 2 * (kernel->device != device) + transposes;
}

static sc_status pick_kernel(const sc_call *call, sc_device_kind device, const sc_kernel **best) {
    const sc_op_def *def = call->op->def;
    int lowest = -1;
    for (const sc_kernel *k = def->kernels; k < def->kernels + SC_MAX_KERNELS; k++) {
        int cost = cost_of(k, call, device);
        if (cost >= 0 && (lowest < 0 || cost < lowest)) {
            lowest = cost;
            *best = k;
        }
    }
    if (lowest < 0)
        return sc_fail(SC_INVALID, "%s has no kernel for %s on %s", def->name,
                       sc_dtype_names[sc_call_dtype(call)], sc_device_names[device]);
    return SC_OK;
}

sc_status sc_check_kernel(const sc_program *program, const sc_op *op) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    sc_call call;
    const sc_kernel *kernel = NULL;
    SC_TRY(sc_call_bind(&call, op, program->types.at, &arena));
    return pick_kernel(&call, SC_CPU, &kernel);
}

static sc_status place(transform *pass, const sc_op *original, sc_device_kind device);

// Appends an operator with one input and one output. That is `*out`, or if it is 0 a new variable.
static sc_status convert(transform *pass, const sc_op_def *def, sc_setting setting, sc_var_id in,
                         sc_device_kind device, sc_var_id *out) {
    if (!*out)
        SC_TRY(sc_add_var(pass->plan, (sc_var){0}, NULL, out));
    sc_op op = {def, pass->phase, {{1, &in}}, {{1, out}}};
    sc_attrs_reset(def->attrs, op.attrs);
    if (setting.name)
        SC_TRY(sc_attrs_set(def->attrs, op.attrs, &setting));
    return place(pass, &op, device);
}

static sc_status cast(transform *pass, sc_var_id in, form to, sc_var_id *out) {
    sc_setting dtype = SC_CHOICE("to", sc_dtype_names[to.dtype]);
    return convert(pass, &sc_op_cast, dtype, in, to.device, out);
}

static sc_status bring(transform *pass, form to, sc_var_id *id) {
    form from = form_of(pass, *id);
    if (same_form(from, to))
        return SC_OK;
    for (size_t i = 0; i < pass->versions.count; i++) {
        if (pass->versions.at[i].original == *id && same_form(pass->versions.at[i].form, to)) {
            *id = pass->versions.at[i].id;
            return SC_OK;
        }
    }
    version made = {*id, 0, to};
    if (from.dtype != to.dtype) {
        SC_TRY(cast(pass, *id, to, &made.id));
        SC_TRY(bring(pass, to, &made.id));
    } else {
        const sc_op_def *copy = to.device == SC_CPU ? &sc_op_copy_to_host : &sc_op_copy_to_device;
        SC_TRY(convert(pass, copy, (sc_setting){0}, *id, SC_CUDA, &made.id));
    }
    *id = made.id;
    return SC_APPEND(pass->versions, made);
}

static form needed_form(const transform *pass, const sc_op *op, const sc_kernel *kernel,
                        const sc_slot_def *slot, sc_var_id id) {
    form needed = form_of(pass, id);
    if (!(slot->flags & SC_SLOT_TYPE_ONLY))
        needed.device = sc_slot_device(op, slot);
    if (!(slot->flags & SC_SLOT_OWN_DTYPE) && kernel->dtype != SC_ANY_DTYPE)
        needed.dtype = kernel->dtype;
    return needed;
}

// Gives the slots lists of their own, to be changed.
static sc_status copy_args(transform *pass, sc_args *slots, sc_var_id **lists) {
    for (int s = 0; s < SC_MAX_SLOTS; s++) {
        SC_TRY(SC_ARENA_NEW(&pass->arena, lists[s], slots[s].count));
        for (size_t i = 0; i < slots[s].count; i++)
            lists[s][i] = slots[s].ids[i];
        slots[s].ids = lists[s];
    }
    return SC_OK;
}

// An input that was changed in a copy goes back, and its other versions are out of date.
static sc_status write_back(transform *pass, sc_var_id changed, sc_var_id original) {
    for (size_t i = 0; i < pass->versions.count; i++)
        if (pass->versions.at[i].original == original)
            pass->versions.at[i].original = 0;
    for (size_t i = 0; i < pass->twins.count; i++)
        if (pass->twins.at[i].original == original)
            pass->twins.at[i].original = 0;
    if (changed == original)
        return SC_OK;
    if (form_of(pass, original).device != SC_CUDA)
        return sc_fail(SC_INVALID, "%s is updated on the GPU, so it cannot stay on the host",
                       pass->plan->vars.at[original].name);
    sc_op copy = {
        &sc_op_copy_back, pass->phase, {{1, &changed}, {1, &original}}, .device = SC_CUDA};
    return sc_append_op(pass->plan, pass->block, &copy);
}

// The form that a result has before it is turned back into the one that the program knows.
static form written_form(const transform *pass, const sc_op *op, const sc_op *original,
                         sc_var_id id) {
    form written = form_of(pass, id);
    for (sc_arg_walk arg = {op->inputs}; sc_next_arg(&arg);) {
        form given = form_of(pass, original->inputs[arg.slot].ids[arg.next - 1]);
        form taken = form_of(pass, arg.id);
        if (given.dtype != taken.dtype && written.dtype == given.dtype)
            written.dtype = taken.dtype;
    }
    return written;
}

static sc_status place(transform *pass, const sc_op *original, sc_device_kind device) {
    sc_call call;
    const sc_kernel *kernel = NULL;
    SC_TRY(sc_call_bind(&call, original, pass->plan->types.at, &pass->arena));
    SC_TRY(pick_kernel(&call, device, &kernel));
    sc_op op = *original;
    op.device = kernel->device;
    sc_var_id *inputs[SC_MAX_SLOTS];
    sc_var_id *outputs[SC_MAX_SLOTS];
    SC_TRY(copy_args(pass, op.inputs, inputs));
    SC_TRY(copy_args(pass, op.outputs, outputs));
    for (sc_arg_walk arg = {original->inputs}; sc_next_arg(&arg);)
        SC_TRY(bring(pass, needed_form(pass, &op, kernel, &op.def->inputs[arg.slot], arg.id),
                     &inputs[arg.slot][arg.next - 1]));
    for (sc_arg_walk arg = {original->outputs}; sc_next_arg(&arg);)
        if (!same_form(written_form(pass, &op, original, arg.id), form_of(pass, arg.id)))
            SC_TRY(sc_add_var(pass->plan, (sc_var){0}, NULL, &outputs[arg.slot][arg.next - 1]));
    SC_TRY(sc_append_op(pass->plan, pass->block, &op));

    for (sc_arg_walk arg = {original->outputs}; sc_next_arg(&arg);) {
        sc_var_id written = outputs[arg.slot][arg.next - 1];
        form known = form_of(pass, arg.id);
        known.device = op.device;
        if (written != arg.id)
            SC_TRY(cast(pass, written, known, &arg.id));
    }
    for (sc_arg_walk arg = {original->inputs}; sc_next_arg(&arg);)
        if (op.def->inputs[arg.slot].flags & SC_SLOT_UPDATED)
            SC_TRY(write_back(pass, inputs[arg.slot][arg.next - 1], arg.id));
    return SC_OK;
}

static sc_status transpose(transform *pass, sc_var_id in, sc_layout_kind to, sc_var_id *out) {
    int rank = pass->plan->types.at[in].shape.rank;
    int64_t axes[SC_MAX_RANK] = {0};
    for (int i = 0; i < rank - 1; i++)
        axes[1 + i] = 1 + (i + (to == SC_NHWC ? 1 : rank - 2)) % (rank - 1);
    sc_setting order = SC_INTS("axes", axes, (size_t)rank);
    return convert(pass, &sc_op_transpose, order, in, pass->device, out);
}

// The twin that an operator has written in the variable's place, if there is one.
static twin first_twin(const transform *pass, sc_var_id id) {
    for (size_t i = 0; i < pass->twins.count; i++)
        if (pass->twins.at[i].original == id && pass->twins.at[i].first)
            return pass->twins.at[i];
    return (twin){0};
}

static sc_status write_original(transform *pass, sc_var_id id) {
    twin t = first_twin(pass, id);
    if (!t.id || pass->plan->vars.at[id].written)
        return SC_OK;
    return transpose(pass, t.id, t.layout == SC_NHWC ? SC_NCHW : SC_NHWC, &id);
}

static sc_status take_twin(transform *pass, sc_layout_kind layout, sc_var_id *id) {
    for (size_t i = 0; i < pass->twins.count; i++) {
        if (pass->twins.at[i].original == *id && pass->twins.at[i].layout == layout) {
            *id = pass->twins.at[i].id;
            return SC_OK;
        }
    }
    twin made = {*id, 0, layout};
    SC_TRY(write_original(pass, *id));
    SC_TRY(transpose(pass, *id, layout, &made.id));
    *id = made.id;
    return SC_APPEND(pass->twins, made);
}

// Whether it is one of the operators that usually stand between two convolutions, and gives the
// same whatever the order of its inputs' axes.
static bool ignores_layout(const transform *pass, const sc_op *op) {
    static const char *const names[] = {"add",  "multiply",  "scale",   "sum",
                                        "relu", "relu_grad", "sigmoid", "sigmoid_grad",
                                        "tanh", "tanh_grad"};
    bool listed = false;
    for (size_t i = 0; i < SC_COUNT(names); i++)
        listed |= strcmp(op->def->name, names[i]) == 0;
    const sc_tensor *types = pass->plan->types.at;
    for (sc_arg_walk arg = {op->inputs}; listed && sc_next_arg(&arg);)
        listed = types[arg.id].kind == SC_DENSE &&
                 sc_shapes_agree(&types[arg.id].shape, &types[sc_arg(op->inputs[0])].shape);
    return listed;
}

// The layout into which the operator's images are to be turned, if any: its kernel's, or where
// either will do, the one that they have been left in.
static sc_status pick_layout(transform *pass, const sc_op *op, sc_layout_kind *layout) {
    sc_call call;
    const sc_kernel *kernel = NULL;
    SC_TRY(sc_call_bind(&call, op, pass->plan->types.at, &pass->arena));
    SC_TRY(pick_kernel(&call, pass->device, &kernel));
    sc_layout_kind given = sc_call_layout(&call);
    *layout = given ? kernel->layout : SC_NO_LAYOUT;
    if (given || ignores_layout(pass, op))
        for (sc_arg_walk arg = {op->inputs}; !*layout && sc_next_arg(&arg);)
            *layout = first_twin(pass, arg.id).layout;
    if (*layout == given)
        *layout = SC_NO_LAYOUT;
    return SC_OK;
}

static sc_status lay_out(transform *pass, const sc_op *original) {
    sc_layout_kind layout = SC_NO_LAYOUT;
    SC_TRY(pick_layout(pass, original, &layout));
    sc_op op = *original;
    int attr = sc_attr_find(op.def->attrs, "layout");
    if (layout && attr >= 0)
        op.attrs[attr].integer = layout - SC_NCHW;
    sc_var_id *inputs[SC_MAX_SLOTS];
    sc_var_id *outputs[SC_MAX_SLOTS];
    SC_TRY(copy_args(pass, op.inputs, inputs));
    SC_TRY(copy_args(pass, op.outputs, outputs));
    for (sc_arg_walk arg = {original->inputs}; sc_next_arg(&arg);) {
        if (layout && (attr < 0 || (op.def->inputs[arg.slot].flags & SC_SLOT_IMAGE)))
            SC_TRY(take_twin(pass, layout, &inputs[arg.slot][arg.next - 1]));
        else
            SC_TRY(write_original(pass, arg.id));
    }
    for (sc_arg_walk arg = {original->outputs}; layout && sc_next_arg(&arg);) {
        if (attr >= 0 && !(op.def->outputs[arg.slot].flags & SC_SLOT_IMAGE))
            continue;
        sc_var_id *id = &outputs[arg.slot][arg.next - 1];
        sc_tensor type = pass->plan->types.at[arg.id]; // for its dtype, which `place` keeps
        SC_TRY(sc_add_var(pass->plan, (sc_var){0}, &type, id));
        SC_TRY(SC_APPEND(pass->twins, (twin){arg.id, *id, layout, true}));
    }
    SC_TRY(place(pass, &op, pass->device));
    for (sc_arg_walk arg = {original->outputs}; sc_next_arg(&arg);)
        if (pass->wanted[arg.id])
            SC_TRY(write_original(pass, arg.id));
    return SC_OK;
}

sc_status sc_transform(const sc_program *program, sc_device_kind device, sc_args on_host,
                       sc_args fetches, sc_program *plan) {
    SC_DEFER(transform_free) transform pass = {plan, device};
    SC_TRY(sc_copy_vars(program, plan));
    SC_TRY(SC_ARENA_NEW(&pass.arena, pass.wanted, plan->vars.count + 1)); // a fetch may be 0
    for (sc_var_id id = 1; id < plan->vars.count; id++) {
        plan->types.at[id].device = device;
        pass.wanted[id] = program->blocks.count > 1;
    }
    for (size_t i = 0; i < fetches.count; i++)
        pass.wanted[fetches.ids[i]] = true;
    for (size_t i = 0; i < on_host.count; i++)
        if (on_host.ids[i])
            plan->types.at[on_host.ids[i]].device = SC_CPU;
    for (; pass.block < program->blocks.count; pass.block++) {
        sc_block block = program->blocks.at[pass.block];
        pass.versions.count = pass.twins.count = 0;
        for (size_t i = 0; i < block.count; i++) {
            pass.phase = block.at[i]->phase;
            SC_TRY(lay_out(&pass, block.at[i]));
        }
    }
    return SC_OK;
}

static bool has_kernel(const sc_call *call) {
    const sc_op *op = call->op;
    for (const sc_kernel *k = op->def->kernels; k < op->def->kernels + SC_MAX_KERNELS; k++)
        if (k->device == op->device && sc_kernel_fits(k, call))
            return true;
    return false;
}

sc_status sc_transform_if_needed(const sc_program **program, sc_args fetches, sc_program *plan) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    const sc_program *given = *program;
    for (size_t b = 0; b < given->blocks.count; b++) {
        for (size_t i = 0; i < given->blocks.at[b].count; i++) {
            sc_call call;
            sc_arena_reset(&arena);
            SC_TRY(sc_call_bind(&call, given->blocks.at[b].at[i], given->types.at, &arena));
            if (call.op->device == SC_CPU && !has_kernel(&call)) {
                *program = plan;
                return sc_transform(given, SC_CPU, (sc_args){0}, fetches, plan);
            }
        }
    }
    return SC_OK;
}
