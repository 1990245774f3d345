#include "common/ops/images/windows.h"

#include <inttypes.h>

enum {
    LARGEST = 1 << 20,      // side, stride and so on; a product of three then fits in 63 bits
    TASK_ELEMENTS = 1 << 15 // of the input, below which a task does not pay
};

static int first_space_axis(const sc_call *call) {
    return sc_call_layout(call) == SC_NHWC ? 1 : 2;
}

sc_status sc_start_windows(const sc_call *call, int rank, sc_windows *windows) {
    SC_TRY(sc_expect_rank(call, 0, rank + 2, rank + 2));
    const sc_shape *shape = &sc_in(call, 0)->shape;
    int64_t channels = shape->dims[sc_channel_axis(call)];
    if (channels < 1)
        return sc_fail(SC_INVALID, "X has shape %s; expected a known number of channels, from 1",
                       sc_shape_text(shape).text);
    *windows = (sc_windows){(size_t)shape->dims[0], (size_t)channels, rank};
    for (int i = 0, axis = rank - SC_SPACE_AXES; i < SC_SPACE_AXES; i++, axis++) {
        int64_t side = axis < 0 ? 1 : shape->dims[first_space_axis(call) + axis];
        if (side == 0 || side > LARGEST)
            return sc_fail(SC_INVALID, "X has shape %s; expected sides from 1 to %d",
                           sc_shape_text(shape).text, LARGEST);
        windows->axes[i] = (sc_sweep){side, side, .taps = 1, .stride = 1, .dilation = 1};
    }
    return SC_OK;
}

sc_status sc_read_axes(const sc_call *call, int attr, int64_t least, sc_windows *windows,
                       size_t field) {
    const char *name = call->op->def->attrs[attr].name;
    const sc_attr *list = sc_attr_of(call, attr);
    if (list->count > 1 && list->count != (size_t)windows->rank)
        return sc_fail(SC_INVALID, "%s has %zu values; expected 1 or %d", name, list->count,
                       windows->rank);
    for (int i = 0; i < windows->rank && list->count > 0; i++) {
        int64_t value = list->ints[list->count > 1 ? i : 0];
        if (value < least || value > LARGEST)
            return sc_fail(SC_INVALID, "%s has %" PRId64 "; expected from %" PRId64 " to %d", name,
                           value, least, LARGEST);
        memcpy((char *)&windows->axes[SC_SPACE_AXES - windows->rank + i] + field, &value,
               sizeof value);
    }
    return SC_OK;
}

sc_status sc_count_windows(const sc_call *call, bool overhang, sc_windows *windows) {
    for (sc_sweep *a = windows->axes; a < windows->axes + SC_SPACE_AXES; a++) {
        if (a->in == SC_ANY)
            continue;
        int64_t span = (a->taps - 1) * a->dilation + 1;
        int64_t room = a->in + 2 * a->padding - span + (overhang ? a->stride - 1 : 0);
        if (room < 0)
            return sc_fail(SC_INVALID,
                           "X has shape %s; expected a side of at least %" PRId64
                           " for a window of %" PRId64 " with a padding of %" PRId64,
                           sc_shape_text(&sc_in(call, 0)->shape).text, a->in - room, span,
                           a->padding);
        a->out = room / a->stride + 1;
        if (overhang && (a->out - 1) * a->stride >= a->in + a->padding)
            a->out--; // it would see nothing but padding
    }
    return SC_OK;
}

void sc_type_images(const sc_call *call, const sc_windows *windows, int64_t channels) {
    sc_tensor *out = sc_out(call, 0);
    sc_type_like(out, sc_in(call, 0));
    out->shape.dims[sc_channel_axis(call)] = channels;
    for (int i = 0; i < windows->rank; i++)
        out->shape.dims[first_space_axis(call) + i] =
            windows->axes[SC_SPACE_AXES - windows->rank + i].out;
}

typedef struct {
    const sc_call *call;
    sc_images_task task;
    const void *context;
    size_t images, share;
} sharing;

static sc_status run_share(void *context, size_t index, const sc_worker *worker) {
    const sharing *s = context;
    s->task(s->call, s->context, index * s->share, SC_MIN(s->share, s->images - index * s->share));
    return SC_OK;
}

sc_status sc_share_images(const sc_call *call, sc_images_task task, const void *context) {
    const sc_tensor *x = sc_in(call, 0);
    sharing s = {call, task, context, sc_height(x), TASK_ELEMENTS / SC_MAX(sc_width(x), 1) + 1};
    if (!sc_call_gpu(call))
        return sc_parallel_for(call->context->worker, (s.images + s.share - 1) / s.share, run_share,
                               &s);
    if (s.images > 0)
        task(call, context, 0, s.images);
    return SC_OK;
}
