// The patches of images as the rows of a matrix, which makes a convolution a product.

// Part of a line of y, for which each tap sees a stretch of one line of x, or padding.
typedef struct {
    size_t image;
    int64_t depth, height, left, count;
} stretch;

static stretch stretch_at(const sc_windows *w, size_t pixel, size_t end) {
    const sc_sweep *a = w->axes;
    int64_t line = (int64_t)pixel / a[2].out;
    int64_t left = (int64_t)pixel % a[2].out;
    return (stretch){(size_t)(line / (a[1].out * a[0].out)), line / a[1].out % a[0].out,
                     line % a[1].out, left, SC_MIN(a[2].out - left, (int64_t)(end - pixel))};
}

// A tap sees x at positions `first` to `end` - 1 of a stretch, starting from `pixel`.
typedef struct {
    size_t first, end, pixel;
} sight;

INLINE sight sight_of(const sc_windows *w, stretch s, const int64_t tap[SC_SPACE_AXES]) {
    const sc_sweep *a = w->axes;
    int64_t depth = tapped(&a[0], s.depth, tap[0]);
    int64_t height = tapped(&a[1], s.height, tap[1]);
    int64_t left = tapped(&a[2], s.left, tap[2]);
    if (depth < 0 || depth >= a[0].in || height < 0 || height >= a[1].in)
        return (sight){0};
    int64_t first = 0;
    int64_t end = s.count;
    while (first < end && left + first * a[2].stride < 0)
        first++;
    while (first < end && left + (end - 1) * a[2].stride >= a[2].in)
        end--;
    if (first == end)
        return (sight){0};
    int64_t line = ((int64_t)s.image * a[0].in + depth) * a[1].in + height;
    return (sight){(size_t)first, (size_t)end,
                   (size_t)(line * a[2].in + left + first * a[2].stride)};
}

INLINE bool next_tap(const sc_windows *w, int64_t tap[SC_SPACE_AXES]) {
    for (int axis = SC_SPACE_AXES - 1; axis >= 0; axis--) {
        if (++tap[axis] < w->axes[axis].taps)
            return true;
        tap[axis] = 0;
    }
    return false;
}

INLINE void gather_patches_of(size_t channels, const sc_windows *w, sc_patches patches,
                              const real *x, real *rows) {
    size_t width = SC_VOLUME(w, taps) * channels;
    size_t step = (size_t)w->axes[2].stride * w->channels;
    for (size_t done = 0; done < patches.count;) {
        stretch s = stretch_at(w, patches.first + done, patches.first + patches.count);
        real *to = rows + done * width;
        int64_t tap[SC_SPACE_AXES] = {0};
        do {
            sight seen = sight_of(w, s, tap);
            const real *from = x + seen.pixel * w->channels + patches.first_channel;
            for (size_t i = 0; i < seen.first; i++)
                zero_row(channels, to + i * width);
            for (size_t i = seen.first; i < seen.end; i++)
                copy_row(channels, from + (i - seen.first) * step, to + i * width);
            for (size_t i = seen.end; i < (size_t)s.count; i++)
                zero_row(channels, to + i * width);
            to += channels;
        } while (next_tap(w, tap));
        done += (size_t)s.count;
    }
}

static void gather_patches(const sc_windows *windows, sc_patches patches, const void *x,
                           void *rows) {
    if (patches.channels == 1)
        gather_patches_of(1, windows, patches, x, rows);
    else if (patches.channels == 16)
        gather_patches_of(16, windows, patches, x, rows);
    else if (patches.channels == 32)
        gather_patches_of(32, windows, patches, x, rows);
    else
        gather_patches_of(patches.channels, windows, patches, x, rows);
}

static void add_patches(const sc_windows *w, sc_patches patches, const void *rows, void *x) {
    size_t width = SC_VOLUME(w, taps) * patches.channels;
    size_t step = (size_t)w->axes[2].stride * w->channels;
    for (size_t done = 0; done < patches.count;) {
        stretch s = stretch_at(w, patches.first + done, patches.first + patches.count);
        const real *from = (const real *)rows + done * width;
        int64_t tap[SC_SPACE_AXES] = {0};
        do {
            sight seen = sight_of(w, s, tap);
            real *start = (real *)x + seen.pixel * w->channels + patches.first_channel;
            for (size_t i = seen.first; i < seen.end; i++) {
                real *to = start + (i - seen.first) * step;
                add_row(patches.channels, to, from + i * width, to);
            }
            from += patches.channels;
        } while (next_tap(w, tap));
        done += (size_t)s.count;
    }
}
