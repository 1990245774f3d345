// Data files that hold records: an Arrow stream's rows, parsed for one job's columns. They have the
// cache's layout, but no source to be rebuilt from. Any thread may call.
#pragma once

#include "trainer/data/arrow/abi.h"
#include "trainer/data/parsed/cache_file.h"

typedef struct {
    const sc_schema *schema; // labelled
    const char *name;        // of the stream, for messages
    struct ArrowArrayStream *source;
    const sc_stop_request *stop; // may be NULL
} sc_conversion;

// Fills an empty draft, with all idle workers. The caller commits it, and releases the source.
SC_MUST_USE sc_status sc_convert(const sc_conversion *conversion, const sc_worker *worker,
                                 sc_draft *draft, uint64_t *rows);

// Whether the first of the files is such a one. The others must then be so too.
bool sc_is_converted(const sc_file_list *files);

// Refuses a file that is none, or was made for other columns.
SC_MUST_USE sc_status sc_converted_open(const sc_data_file *source, const sc_schema *schema,
                                        sc_arena *home, sc_cache_file *file);

// Takes the error of a read from the file, and says what to do if the file was at fault.
SC_MUST_USE sc_status sc_converted_failed(const sc_data_file *source, const sc_cache_file *file,
                                          sc_status error);
