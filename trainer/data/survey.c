#include "trainer/data/survey.h"

#include <inttypes.h>

#include "kernels/cpu/levels.h"
#include "trainer/data/lines.h"
#include "trainer/data/parsed/converted.h"
#include "trainer/data/slots/census.h"
#include "trainer/data/slots/detect.h"

enum {
    FORMAT_BYTES = 32 << 10, // little, as every job without data.format waits for this
    SLOT_BYTES = 4 << 20,
    MOST_FILES = 64, // that are opened to fill a sample
};

typedef struct {
    sc_arena text;
    SC_ARRAY(sc_text) rows;
    size_t bytes;
    bool whole;
    const char *path; // of the first row
    uint64_t line;
} sample;

static void sample_free(sample *s) {
    sc_arena_free(&s->text);
    sc_free(&s->rows);
}

static sc_status add_file(const sc_data_file *file, size_t bytes, sample *s) {
    SC_DEFER(sc_lines_close) sc_lines lines = {0};
    sc_text text;
    SC_TRY(sc_lines_open(file, &s->text, &lines));
    SC_TRY(sc_lines_peek(&lines, bytes - s->bytes, &text));
    s->whole = lines.at_end && text.at + text.length == lines.end;
    s->bytes += text.length;
    sc_lines rows = sc_lines_of(file->path, text, 1);
    rows.comments = true;
    for (sc_line row;;) {
        SC_TRY(sc_lines_next(&rows, &row));
        if (!row.text.at)
            return SC_OK;
        if (s->rows.count == 0) {
            s->path = file->path;
            s->line = row.line;
        }
        SC_TRY(SC_APPEND(s->rows, row.text));
    }
}

static sc_status take_sample(const sc_file_list *files, size_t bytes, sample *s) {
    size_t taken = 0;
    for (s->whole = true; s->whole && s->bytes < bytes && taken < files->files.count &&
                          (taken < MOST_FILES || s->rows.count == 0);)
        SC_TRY(add_file(&files->files.at[taken++], bytes, s));
    s->whole &= taken == files->files.count;
    return SC_OK;
}

// PaddlePaddle's logs lead with "logid show click", or with the end of that.
static sc_status make_up_names(sc_format format, size_t count, sc_arena *arena, sc_names *names) {
    static const char *const leading[] = {"logid", "show", "click"};
    if (format == SC_SLOTS && count <= SC_COUNT(leading)) {
        *names = (sc_names){count, leading + SC_COUNT(leading) - count};
        return SC_OK;
    }
    const char **numbered = NULL;
    SC_TRY(SC_ARENA_NEW(arena, numbered, count));
    for (size_t i = 0; i < count; i++)
        SC_TRY(
            sc_arena_print(arena, &numbered[i], format == SC_SLOTS ? "word%zu" : "slot%zu", i + 1));
    *names = (sc_names){count, numbered};
    return SC_OK;
}

// With no good row there is nothing to propose, and the first one tells why.
static sc_status explain(const sc_syntax *syntax, const sample *s) {
    SC_DEFER(sc_example_free) sc_example example = {0};
    if (s->rows.count > 0)
        SC_TRY_IN(sc_example_read(syntax, s->rows.at[0], &example), "%s:%" PRIu64, s->path,
                  s->line);
    return SC_OK;
}

sc_status sc_survey(const sc_job *job, const sc_file_list *files, sc_arena *arena,
                    sc_findings *findings) {
    *findings = (sc_findings){job->data.format};
    if (job->data.format == SC_CSV)
        return SC_OK;
    if (job->data.format == SC_UNDETECTED && job->features.count > 0 && sc_is_converted(files)) {
        findings->format = SC_CSV; // whose cells the columns stood for
        return SC_OK;
    }
    SC_DEFER(sample_free) sample first = {0};
    SC_TRY(take_sample(files, FORMAT_BYTES, &first));
    sc_looks looks = sc_detect(first.rows.at, first.rows.count, job->data.format);
    // Cells such as 17:30 look like libsvm's words, but that format has no columns to name.
    if (job->data.format == SC_UNDETECTED && sc_has_values(looks.format) &&
        job->data.columns.count > 0)
        looks.format = SC_CSV;
    findings->format = looks.format;
    findings->rows = first.rows.count;
    if (looks.format == SC_CSV)
        return SC_OK;

    SC_DEFER(sample_free) sample s = {0};
    SC_TRY(take_sample(files, SLOT_BYTES, &s));
    *findings = (sc_findings){looks.format,    s.rows.count,     .columns = job->data.columns,
                              job->data.label, job->data.weight, .bytes = s.bytes,
                              s.whole};
    findings->doubtful = looks.doubtful;
    if (looks.format == SC_SLOTS)
        findings->id_first = job->data.slot_order == SC_ORDER_AUTO
                                 ? looks.id_first
                                 : job->data.slot_order == SC_ID_FIRST;
    if (looks.format == SC_LIBSVM && looks.weighted && s.rows.count > 0 && !findings->weight)
        findings->weight = "weight";
    if (findings->columns.count == 0)
        SC_TRY(make_up_names(looks.format, SC_MIN(looks.placed, SC_MAX_COLUMNS), arena,
                             &findings->columns));
    SC_DEFER(sc_syntax_free)
    sc_syntax syntax = {&sc_input_portable, looks.format, findings->id_first, findings->weight,
                        .optional = -1};
    SC_TRY(sc_syntax_place(findings->columns, &syntax));
    SC_TRY(sc_take_census(&syntax, s.rows.at, s.rows.count, arena, findings));
    return findings->slots.count == 0 ? explain(&syntax, &s) : SC_OK;
}
