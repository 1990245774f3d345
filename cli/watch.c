#include "cli/watch.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/profile.h"
#include "cli/results.h"
#include "common/base/log.h"

enum { WIDEST_BAR = 30, NARROWEST_BAR = 5 };

static const double line_seconds = 10;

static sc_phrase progress_text(const Scull__Progress *progress, double seconds) {
    sc_phrase phrase;
    double done = progress->fraction_done;
    const sc_metric_list list = sc_list_metrics(progress->so_far);
    snprintf(phrase.text, sizeof phrase.text, "%3d%%  %.30s rows/s  %s %.30s  %s %.30s  %.20s left",
             (int)(100 * done), sc_thousands((uint64_t)((double)progress->rows / seconds)).text,
             list.at[0].short_name, sc_metric_text(list.at[0], "-").text, list.at[1].short_name,
             sc_metric_text(list.at[1], "-").text,
             done > 0 ? sc_duration(seconds * (1 - done) / done).text : "?");
    return phrase;
}

// The line stays narrower than the terminal: one that wraps cannot be drawn over.
static void draw_bar(double done, const char *text) {
    struct winsize size = {0};
    int columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    int width = SC_MIN(columns - (int)strlen(text) - 4, WIDEST_BAR);
    char bar[WIDEST_BAR + sizeof "[] "] = "";
    if (width >= NARROWEST_BAR) {
        snprintf(bar, sizeof bar, "[%*s] ", width, "");
        memset(bar + 1, '#', (size_t)(done * width));
    }
    fprintf(stderr, "\r%s%.*s\033[K", bar, columns - 1 - (int)strlen(bar), text);
}

static void on_progress(void *context, const Scull__Progress *progress, double seconds) {
    sc_watch *watch = context;
    if (!(seconds > 0 && progress->fraction_done >= 0 && progress->fraction_done <= 1))
        return;
    sc_phrase text = progress_text(progress, seconds);
    if (sc_log_has_audience()) {
        draw_bar(progress->fraction_done, text.text);
    } else if (seconds >= watch->last_line + line_seconds) {
        watch->last_line = seconds;
        sc_log(SC_INFO, "epoch %" PRIu64 ": %s", progress->epoch, text.text);
    }
}

static sc_status on_finish(void *context, const sc_result *result) {
    const sc_watch *watch = context;
    if (watch->quiet)
        return SC_OK;
    const Scull__Profile *profile = watch->profile ? result->profile : NULL;
    if (watch->json) {
        json_t *summary = sc_summary_json(result->summary, result->saved);
        return sc_print_json(profile ? sc_json_with(summary, "profile", sc_profile_json(profile))
                                     : summary);
    }
    sc_print_summary(result->summary, result->saved);
    if (result->saved)
        sc_print_line("model", "%s", watch->out);
    return profile ? sc_print_profile(profile, result->summary->rows) : SC_OK;
}

sc_observer sc_watch_observer(sc_watch *watch) {
    watch->observer = (sc_observer){watch, on_progress, .finish = on_finish};
    return sc_narrator(watch->out, &watch->observer);
}
