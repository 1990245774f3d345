// Reads the rows of an Arrow stream, a chunk at a time, into batches. Errors name the stream, and
// the row by its number from 0.
#pragma once

#include "trainer/data/arrow/column.h"
#include "trainer/data/batch.h"

// A zeroed one is closed.
typedef struct {
    const sc_schema *schema;
    const char *name;
    struct ArrowArrayStream *source;
    struct ArrowSchema type;
    struct ArrowArray chunk;
    uint64_t rows_before; // that chunk
    size_t rows;          // that it has
    sc_arena arena;
    sc_column **columns; // by place in the stream; NULL for those that the job does not use
    const sc_column **features, **labels, *weight;
} sc_arrow_stream;

// Finds the schema's columns. It borrows all its arguments, and does not release the source.
SC_MUST_USE sc_status sc_arrow_open(const sc_schema *schema, const char *name,
                                    struct ArrowArrayStream *source, sc_arrow_stream *stream);
void sc_arrow_close(sc_arrow_stream *stream);

// Goes to the next chunk that has rows. At the end there are none.
SC_MUST_USE sc_status sc_arrow_next(sc_arrow_stream *stream);

// Parses some of the chunk's rows. Calls may run at once. Bad rows are no error: the batch lists
// them.
SC_MUST_USE sc_status sc_arrow_parse(const sc_arrow_stream *stream, size_t first, size_t count,
                                     sc_batch *batch);
