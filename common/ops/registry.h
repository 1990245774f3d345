// Every operator, under its family's heading. docs/adding-an-operator.md says how to add one.
#pragma once

#include "common/graph/op_def.h"

// clang-format off
#define SC_OPS(FAMILY, X) \
    FAMILY("sparse") \
    X(lookup_table) X(lookup_table_grad) X(pooled_lookup) X(pooled_lookup_grad) \
    X(lookup_lists) X(lookup_lists_grad) X(sum) X(fm_interaction) X(fm_interaction_grad) \
    X(dot_interaction) X(dot_interaction_grad) X(gather) X(gather_nd) X(gather_nd_grad) \
    X(scatter_add) X(one_hot) X(sparse_to_dense) X(sparse_to_dense_grad) \
    X(sparse_matmul) X(sparse_matmul_grad) X(segment_reduce) X(segment_reduce_grad) \
    FAMILY("optimizers") \
    X(sgd) X(momentum) X(adagrad) X(rowwise_adagrad) X(decayed_adagrad) X(adadelta) X(rmsprop) \
    X(adam) X(adamax) X(ftrl) X(moving_average) X(lr_schedule) X(grad_scale) \
    FAMILY("linear") \
    X(matmul) X(matmul_grad) X(mul) X(mul_grad) X(cos_sim) X(cos_sim_grad) \
    X(row_norm) X(row_norm_grad) X(circular_conv) X(circular_conv_grad) \
    X(inverse) X(inverse_grad) X(set_diag) X(set_diag_grad) \
    FAMILY("elementwise") \
    X(add) X(subtract) X(multiply) X(divide) X(divide_grad) X(maximum) X(maximum_grad) \
    X(minimum) X(minimum_grad) X(pow) X(pow_grad) X(scale) X(less_than) X(equal) X(where) \
    X(clip) X(clip_grad) X(cast) \
    FAMILY("shape") \
    X(reshape) X(reshape_grad) X(squeeze) X(squeeze_grad) X(transpose) X(concat) X(split) X(stack) \
    X(tile) X(tile_grad) X(slice) X(slice_grad) X(crop) X(crop_grad) X(pad) X(pad_grad) \
    X(multiplex) X(multiplex_grad) \
    FAMILY("activations") \
    X(relu) X(relu_grad) X(prelu) X(prelu_grad) X(softrelu) X(softrelu_grad) \
    X(sigmoid) X(sigmoid_grad) X(tanh) X(tanh_grad) X(scaled_tanh) X(scaled_tanh_grad) \
    X(exp) X(exp_grad) X(log) X(log_grad) X(sqrt) X(sqrt_grad) X(square) X(square_grad) \
    X(abs) X(abs_grad) X(softmax) X(softmax_grad) X(log_softmax) X(log_softmax_grad) \
    X(maxout) X(maxout_grad) X(dropout) X(prior_correction) \
    FAMILY("reductions") \
    X(reduce_sum) X(reduce_sum_grad) X(reduce_mean) X(reduce_mean_grad) \
    X(reduce_max) X(reduce_max_grad) X(reduce_min) X(reduce_min_grad) \
    X(reduce_stddev) X(reduce_stddev_grad) X(cumsum) X(top_k) X(top_k_grad) X(argsort) \
    FAMILY("losses") \
    X(sigmoid_cross_entropy) X(sigmoid_cross_entropy_grad) \
    X(softmax_cross_entropy) X(softmax_cross_entropy_grad) X(square_error) X(square_error_grad) \
    X(cross_entropy) X(cross_entropy_grad) X(log_loss) X(log_loss_grad) \
    X(squared_l2_distance) X(squared_l2_distance_grad) X(smooth_l1) X(smooth_l1_grad) \
    X(modified_huber) X(modified_huber_grad) X(ctc) X(ctc_grad) \
    FAMILY("metrics") \
    X(accuracy) X(auc) X(ctc_decode) X(edit_distance) \
    FAMILY("normalisation") \
    X(batch_norm) X(batch_norm_grad) X(layer_norm) X(layer_norm_grad) \
    X(lrn) X(lrn_grad) \
    FAMILY("images") \
    X(conv2d) X(conv2d_grad) X(conv2d_transpose) X(conv2d_transpose_grad) X(conv3d) X(conv3d_grad) \
    X(pool2d) X(pool2d_grad) X(pool3d) X(pool3d_grad) X(im2col) X(im2col_grad) \
    X(bilinear_interp) X(bilinear_interp_grad) \
    FAMILY("sequences") \
    X(sequence_pool) X(sequence_pool_grad) X(sequence_softmax) X(sequence_softmax_grad) \
    X(sequence_expand) X(sequence_expand_grad) X(context_projection) X(context_projection_grad) \
    X(list_select) X(list_select_grad) X(list_expand) X(list_pool) X(list_pool_grad) \
    X(list_take) X(list_take_grad) \
    FAMILY("recurrent") \
    X(lstm) X(lstm_grad) X(lstm_unit) X(lstm_unit_grad) \
    X(gru) X(gru_grad) X(gru_unit) X(gru_unit_grad) \
    FAMILY("control flow") \
    X(cond) X(cond_grad) X(while) X(while_grad) X(recurrent) X(recurrent_grad) \
    X(drift) X(times_rows) \
    FAMILY("state") \
    X(fill_constant) X(uniform_random) X(gaussian_random) X(assign) X(save) X(restore) \
    FAMILY("distribution") \
    X(prefetch) X(recv) X(send) X(allreduce) X(broadcast) \
    X(copy_to_device) X(copy_to_host) X(copy_back)
// clang-format on

#define SC_LEFT_OUT(name)
#define SC_DECLARE_OP(name) extern const sc_op_def sc_op_##name;
SC_OPS(SC_LEFT_OUT, SC_DECLARE_OP)
#undef SC_DECLARE_OP

extern const sc_op_def *const sc_ops[];
extern const size_t sc_op_count;

// NULL if there is none of that name.
const sc_op_def *sc_find_op(const char *name);

// The heading of a listed operator, such as "losses".
const char *sc_family_of(const sc_op_def *def);

// Whether only a backward pass would use it.
bool sc_is_gradient_op(const sc_op_def *def);

// Whether it is for Scull's own passes and models. Stored programs name it, but users should not.
bool sc_is_internal_op(const sc_op_def *def);

// Whether a job may name it as its optimizer.
bool sc_is_optimizer(const sc_op_def *def);

// The input slots of every operator that updates a parameter. Its state follows.
enum {
    SC_UPDATE_PARAM,
    SC_UPDATE_GRAD,
    SC_UPDATE_STEP,
    SC_UPDATE_LR_FACTOR,
    SC_UPDATE_GRAD_SCALE,
    SC_UPDATE_STATES,
};

static inline bool sc_is_update(const sc_op_def *def) {
    return (def->inputs[SC_UPDATE_PARAM].flags & SC_SLOT_UPDATED) &&
           def->inputs[SC_UPDATE_STEP].name;
}
