// The file is read, not mapped: a mapping of a file that is cut short, or of a disk that fails,
// ends the process, and its bytes could change after their checksum was taken.
#include "trainer/data/parsed/cache_file.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/tape.h"

// The library can pick AVX2 or AVX-512 at run time, which the inlined hash cannot. The sums are the
// same.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

static const char magic[8] = SC_CACHE_MAGIC;

typedef struct {
    char magic[sizeof magic];
    uint64_t version;
    sc_cache_contents contents;
    uint64_t zero; // so that frames start on a cache line
    uint64_t checksum;
} header;

// It ends each frame. Records run on from one frame into the next.
typedef struct {
    uint64_t rows_before; // that start in earlier frames
    uint64_t first;       // where the first of its own starts, or PAYLOAD if none does
    uint64_t checksum;
} trailer;

enum {
    FRAME = 64 << 10, // little enough to stay in a core's cache while it is checked and listed
    PAYLOAD = FRAME - sizeof(trailer),
};

static uint64_t header_checksum(const header *h) {
    return XXH3_64bits_withSeed(h, offsetof(header, checksum), 0);
}

// The seed tells a frame from one that belongs in another place or another file.
static uint64_t frame_checksum(const char *frame, size_t payload, uint64_t stamp, uint64_t number) {
    return XXH3_64bits_withSeed(frame, payload + offsetof(trailer, checksum), stamp + number);
}

static uint64_t frame_count(uint64_t bytes) {
    return bytes / PAYLOAD + (bytes % PAYLOAD > 0);
}

// ---- Writing

sc_status sc_cache_writer_init(sc_draft *draft, uint64_t stamp, sc_cache_writer *writer) {
    *writer = (sc_cache_writer){draft, {stamp}, .first = PAYLOAD};
    SC_TRY(SC_NEW(writer->frame, FRAME));
    return sc_draft_write(draft, &(header){0}, sizeof(header));
}

static sc_status write_frame(sc_cache_writer *writer, size_t payload) {
    trailer t = {writer->rows_before, writer->first};
    memcpy(writer->frame + payload, &t, sizeof t);
    t.checksum = frame_checksum(writer->frame, payload, writer->contents.stamp,
                                frame_count(writer->contents.bytes) - 1);
    memcpy(writer->frame + payload, &t, sizeof t);
    writer->contents.hash =
        XXH3_64bits_withSeed(&t.checksum, sizeof t.checksum, writer->contents.hash);
    writer->rows_before = writer->contents.rows;
    writer->first = PAYLOAD;
    return sc_draft_write(writer->draft, writer->frame, payload + sizeof t);
}

static sc_status write_record(sc_cache_writer *writer, const char *record, size_t size) {
    sc_cache_contents *contents = &writer->contents;
    writer->first = SC_MIN(writer->first, contents->bytes % PAYLOAD);
    contents->rows++;
    for (size_t done = 0; done < size;) {
        size_t used = contents->bytes % PAYLOAD;
        size_t part = SC_MIN(size - done, PAYLOAD - used);
        memcpy(writer->frame + used, record + done, part);
        done += part;
        contents->bytes += part;
        if (used + part == PAYLOAD)
            SC_TRY(write_frame(writer, PAYLOAD));
    }
    return SC_OK;
}

sc_status sc_cache_writer_add(sc_cache_writer *writer, sc_text records) {
    for (const char *at = records.at; at < records.at + records.length; at += sc_record_size(at))
        SC_TRY(write_record(writer, at, sc_record_size(at)));
    return SC_OK;
}

sc_status sc_cache_writer_finish(sc_cache_writer *writer) {
    if (writer->contents.bytes % PAYLOAD > 0)
        SC_TRY(write_frame(writer, writer->contents.bytes % PAYLOAD));
    header h = {.version = SC_CACHE_VERSION, .contents = writer->contents};
    memcpy(h.magic, magic, sizeof magic);
    h.checksum = header_checksum(&h);
    if (lseek(writer->draft->descriptor, 0, SEEK_SET) < 0)
        return sc_fail_errno("cannot write %s", writer->draft->path.text);
    return sc_draft_write(writer->draft, &h, sizeof h);
}

void sc_cache_writer_free(sc_cache_writer *writer) {
    sc_free(&writer->frame);
}

// ---- Reading

static sc_status blame(sc_cache_file *file, sc_status error) {
    file->damaged = error;
    return error;
}

// The cache names the file when it tells of the damage.
static sc_status read_at(const sc_cache_file *file, uint64_t offset, void *into, size_t size) {
    return sc_read_at((sc_file){file->descriptor, "it"}, offset, into, size);
}

static sc_status read_header(sc_cache_file *file) {
    header h;
    struct stat info;
    SC_TRY(read_at(file, 0, &h, sizeof h));
    if (memcmp(h.magic, magic, sizeof magic) == 0 && h.version != SC_CACHE_VERSION)
        return SC_OK;
    if (h.checksum != header_checksum(&h))
        return sc_fail(SC_FAILED, "its header fails its checksum");
    if (fstat(file->descriptor, &info) != 0)
        return sc_fail_errno("cannot read");
    uint64_t bytes = h.contents.bytes;
    if (bytes > (uint64_t)info.st_size ||
        sizeof h + bytes + frame_count(bytes) * sizeof(trailer) != (uint64_t)info.st_size)
        return sc_fail(SC_FAILED, "it is cut short, or has grown");
    file->contents = h.contents;
    return SC_OK;
}

sc_status sc_cache_file_open(int *descriptor, const sc_schema *schema, sc_arena *home,
                             sc_cache_file *file) {
    sc_cache_file_close(file);
    *file = (sc_cache_file){schema, home, *descriptor, .open = true, .next = ""};
    file->end = file->next;
    *descriptor = -1;
    return blame(file, read_header(file));
}

static size_t payload_of(const sc_cache_file *file, uint64_t frame) {
    return SC_MIN(file->contents.bytes - frame * PAYLOAD, PAYLOAD);
}

// `into` needs room for the trailer too.
static sc_status read_frame(sc_cache_file *file, uint64_t number, char *into, trailer *t) {
    size_t payload = payload_of(file, number);
    SC_TRY(blame(file, read_at(file, sizeof(header) + number * FRAME, into, payload + sizeof *t)));
    memcpy(t, into + payload, sizeof *t);
    if (t->checksum != frame_checksum(into, payload, file->contents.stamp, number))
        return blame(file, sc_fail(SC_FAILED, "frame %" PRIu64 " fails its checksum", number));
    return SC_OK;
}

static size_t unread(const sc_cache_file *file) {
    return (size_t)(file->end - file->next);
}

static sc_status refuse_row(sc_cache_file *file) {
    return blame(file, sc_fail(SC_FAILED, "row %" PRIu64 " is malformed", file->row + 1));
}

// Copies what is left to a new block, and reads whole frames behind it until it has `wanted` bytes.
static sc_status renew(sc_cache_file *file, size_t wanted) {
    size_t left = unread(file);
    uint64_t ahead = file->contents.bytes - SC_MIN(file->frame * PAYLOAD, file->contents.bytes);
    if (wanted > left + ahead)
        return refuse_row(file);
    size_t more = SC_MIN(frame_count(wanted - left) * PAYLOAD, ahead);
    size_t padded = sc_round_up(left, SC_CACHE_LINE); // the kernel copies whole lines fastest
    char *block = sc_arena_take(file->home, padded + more + sizeof(trailer));
    if (!block)
        return sc_out_of_memory();
    block += padded - left;
    memcpy(block, file->next, left);
    for (size_t done = 0; done < more; done += PAYLOAD)
        SC_TRY(read_frame(file, file->frame++, block + left + done, &(trailer){0}));
    file->next = block;
    file->end = block + left + more;
    return SC_OK;
}

sc_status sc_cache_file_move(sc_cache_file *file, sc_arena *home) {
    file->home = home;
    return file->open ? renew(file, unread(file)) : SC_OK;
}

sc_status sc_cache_file_fill(sc_cache_file *file) {
    if (file->sound > 0 || file->row >= file->contents.rows)
        return SC_OK;
    if (unread(file) < SC_RECORD_HEAD)
        SC_TRY(renew(file, SC_RECORD_HEAD));
    if (unread(file) < sc_record_size(file->next))
        SC_TRY(renew(file, sc_record_size(file->next)));
    file->sound = sc_sound_bytes(file->schema, (sc_text){file->next, unread(file)});
    return file->sound > 0 ? SC_OK : refuse_row(file);
}

// Goes to the first record of the frame in which that row starts.
static sc_status find_frame(sc_cache_file *file, uint64_t row) {
    SC_DEFER(sc_free) char *frame = NULL;
    SC_TRY(SC_NEW(frame, FRAME));
    trailer found = {0};
    uint64_t low = 0;
    for (uint64_t high = frame_count(file->contents.bytes); low + 1 < high;) {
        uint64_t middle = low + (high - low) / 2;
        trailer t = {0};
        SC_TRY(read_frame(file, middle, frame, &t));
        *(t.rows_before <= row ? &low : &high) = middle;
        found = low == middle ? t : found;
    }
    file->frame = low;
    file->row = found.rows_before;
    file->next = file->end;
    SC_TRY(renew(file, 1));
    if (found.first >= unread(file))
        return refuse_row(file);
    file->next += found.first;
    return SC_OK;
}

sc_status sc_cache_file_seek(sc_cache_file *file, uint64_t row) {
    file->sound = 0;
    if (row >= file->contents.rows) {
        file->row = row;
        return SC_OK;
    }
    SC_TRY(find_frame(file, row));
    for (; file->row < row; sc_cache_file_take(file))
        SC_TRY(sc_cache_file_fill(file));
    return SC_OK;
}

void sc_cache_file_close(sc_cache_file *file) {
    if (file->open)
        sc_close(&file->descriptor);
    file->open = false;
}
