#include "trainer/data/bytes/contents.h"

#include "trainer/data/bytes/unpacker.h"

struct sc_contents {
    sc_origin origin;
    sc_unpacker *unpacker; // NULL unless it is compressed
    sc_encoding encoding;
    bool begun;
    char cut[SC_LONGEST_CHARACTER]; // what the last piece had of the next one's first character
    size_t cut_length;
    uint64_t verbatim;        // how many of the last bytes that were given needed no decoding
    size_t piece_length;      // of the last one
    uint64_t progress_before; // it
};

static const char *path_of(const sc_contents *contents) {
    return contents->origin.file->path;
}

sc_status sc_contents_open(const sc_data_file *file, sc_contents **contents) {
    SC_TRY(SC_NEW(*contents, 1));
    SC_TRY_IN(sc_origin_open(file, &(*contents)->origin), "%s", file->path);
    return SC_OK;
}

static sc_status refuse_other_formats(const char *path, sc_text head) {
#define THROUGH(command) "; unpack it, or set data.command to '" command "'"
#define AS_CSV "; save it as CSV, or set data.command to a program that prints it as such"
    static const struct {
        size_t offset;
        const char *magic, *what;
    } others[] = {
        {0, "\x1f\x8b", "compressed twice" THROUGH("gzip -dc")},
        {0, "\xfd\x37\x7a\x58\x5a", "compressed with xz" THROUGH("xz -dc")},
        {4, "1AY&SY", "compressed with bzip2" THROUGH("bzip2 -dc")},
        {0, "\x04\x22\x4d\x18", "compressed with lz4" THROUGH("lz4 -dc")},
        {0, "PK\x03\x04",
         "a zip archive or a spreadsheet; save a spreadsheet as CSV, and for an "
         "archive set data.command to 'unzip -p'"},
        {0, "PAR1\x15",
         "in Parquet; give it to the Python package, or make files for this command with "
         "'python -m scull convert JOB.yaml --out DIR'"},
        {0, "SCULLROW",
         "converted rows; read them with the job that they were converted for, from a folder of "
         "this machine, and among no other kind of file"},
        {0, "Obj\x01", "in Avro" AS_CSV},
        {0, "\xd0\xcf\x11\xe0", "a spreadsheet" AS_CSV},
        {257, "ustar", "a tar archive" THROUGH("tar -xOf")},
    };
    for (size_t i = 0; i < SC_COUNT(others); i++) {
        size_t offset = others[i].offset;
        size_t length = strlen(others[i].magic);
        if (head.length >= offset + length && !memcmp(head.at + offset, others[i].magic, length) &&
            (offset < 257 || memchr(head.at, '\0', offset))) // "mustard" is no archive
            return sc_fail(SC_INVALID, "%s is %s", path, others[i].what);
    }
    return SC_OK;
}

static sc_status read_bytes(sc_contents *contents, char *into, size_t wanted, size_t *got) {
    SC_TRY_IN(contents->unpacker ? sc_unpacker_read(contents->unpacker, into, wanted, got)
                                 : sc_origin_read(&contents->origin, into, wanted, got),
              "%s", path_of(contents));
    return SC_OK;
}

static bool is_named_as_packed(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && (strcmp(dot, ".gz") == 0 || strcmp(dot, ".zst") == 0);
}

// Tells from the first bytes what the file is, and unpacks them if need be.
static sc_status recognise(sc_contents *contents, char *head, size_t *length) {
    if (*length == 0 && !contents->origin.file->command && is_named_as_packed(path_of(contents)))
        return sc_fail(SC_INVALID, "%s is cut short: it has no bytes; copy it again, or remove it",
                       path_of(contents));
    SC_TRY(sc_unpacker_create(&contents->origin, (sc_text){head, *length}, &contents->unpacker));
    if (contents->unpacker)
        SC_TRY(read_bytes(contents, head, SC_PIECE_BYTES, length));
    contents->encoding = sc_guess_encoding((sc_text){head, *length});
    return refuse_other_formats(path_of(contents), (sc_text){head, *length});
}

// Decodes in place, by way of the far end of the room. Returns the new length.
static size_t decode(sc_contents *contents, char *piece, size_t length, bool last) {
    size_t kept = contents->encoding == SC_UTF8 ? sc_utf8_prefix((sc_text){piece, length}) : 0;
    size_t moved = length - kept;
    sc_text rest = {memmove(piece + SC_PIECE_ROOM - moved, piece + kept, moved), moved};
    size_t decoded = sc_decode(&contents->encoding, &rest, last, piece + kept);
    memcpy(contents->cut, rest.at, rest.length);
    contents->cut_length = rest.length;
    contents->verbatim = rest.length == moved ? contents->verbatim + kept : 0;
    return kept + decoded;
}

static uint64_t progress_of(const sc_contents *contents) {
    return sc_origin_progress(&contents->origin,
                              contents->unpacker ? sc_unpacker_backlog(contents->unpacker) : 0);
}

sc_status sc_contents_read(sc_contents *contents, char *into, size_t *got, bool *last) {
    enum { TELLING_BYTES = 256 };
    bool first = !contents->begun;
    size_t length = 0;
    contents->begun = true;
    contents->progress_before = progress_of(contents);
    memcpy(into, contents->cut, contents->cut_length);
    SC_TRY(read_bytes(contents, into + contents->cut_length, SC_PIECE_BYTES - contents->cut_length,
                      &length));
    length += contents->cut_length;
    if (first)
        SC_TRY(recognise(contents, into, &length));
    *last = length < SC_PIECE_BYTES;
    *got = contents->piece_length = decode(contents, into, length, *last);
    if (first && memchr(into, '\0', SC_MIN(*got, TELLING_BYTES)))
        return sc_fail(SC_INVALID, "%s is not text in UTF-8 or UTF-16: it has zero bytes",
                       path_of(contents));
    if (*last && contents->cut_length > 0)
        return sc_fail(SC_INVALID, "%s is cut short: it ends within a character of UTF-16",
                       path_of(contents));
    return SC_OK;
}

static bool can_seek(const sc_contents *contents) {
    return sc_origin_can_seek(&contents->origin) && !contents->unpacker &&
           contents->encoding == SC_UTF8;
}

uint64_t sc_contents_offset(const sc_contents *contents, size_t unread) {
    if (!can_seek(contents) || unread > contents->verbatim)
        return 0;
    return contents->origin.offset - contents->cut_length - unread;
}

uint64_t sc_contents_progress(const sc_contents *contents, size_t unread) {
    uint64_t read = progress_of(contents);
    size_t length = contents->piece_length;
    return read - (read - contents->progress_before) * SC_MIN(unread, length) / SC_MAX(length, 1);
}

sc_status sc_contents_seek(sc_contents *contents, uint64_t offset) {
    if (!can_seek(contents))
        return sc_fail(SC_INVALID, "%s: the saved place does not fit the file", path_of(contents));
    SC_TRY_IN(sc_origin_seek(&contents->origin, offset), "%s", path_of(contents));
    contents->cut_length = contents->verbatim = contents->piece_length = 0;
    return SC_OK;
}

void sc_contents_close(sc_contents **contents) {
    if (!*contents)
        return;
    sc_unpacker_destroy(&(*contents)->unpacker);
    sc_origin_close(&(*contents)->origin);
    sc_free(contents);
}
