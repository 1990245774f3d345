#include "common/graph/program_file.h"

#include <inttypes.h>

#include "common/base/file.h"
#include "common/base/hash.h"
#include "common/base/protobuf.h"
#include "common/graph/serialize.h"

typedef struct {
    char magic[8];
    uint64_t version;
    uint64_t size, checksum; // of the message that follows
} file_header;

static const file_header current = {"SCULLPRG", 1};

sc_status sc_program_encode(const sc_program *program, sc_bytes *bytes) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    Scull__Program *message = NULL;
    ProtobufCBinaryData packed;
    SC_TRY(sc_program_to_proto(program, &arena, &message));
    SC_TRY(sc_proto_pack(&arena, &message->base, &packed));
    file_header header = current;
    header.size = packed.len;
    header.checksum = sc_hash_bytes(packed.data, packed.len, 0);
    size_t size = sizeof header + packed.len;
    if (size > SC_MAX_PROGRAM_BYTES)
        return sc_fail(SC_INVALID, "the program takes %zu bytes; a file may have %d", size,
                       SC_MAX_PROGRAM_BYTES);
    SC_TRY(SC_RESERVE(*bytes, size));
    memcpy(bytes->at, &header, sizeof header);
    memcpy(bytes->at + sizeof header, packed.data, packed.len);
    bytes->count = size;
    return SC_OK;
}

static sc_status check_frame(const char *bytes, size_t size) {
    file_header header;
    if (size < sizeof header.magic || memcmp(bytes, current.magic, sizeof header.magic) != 0)
        return sc_fail(SC_INVALID, "not a program file; Program.save writes one");
    if (size < sizeof header)
        return sc_fail(SC_INVALID, "the program is damaged: it is cut short");
    memcpy(&header, bytes, sizeof header);
    if (header.version != current.version)
        return sc_fail(SC_INVALID,
                       "the program file has format version %" PRIu64
                       ", and this Scull reads %" PRIu64 "; upgrade it",
                       header.version, current.version);
    if (header.size != size - sizeof header)
        return sc_fail(SC_INVALID, "the program is damaged: %s",
                       header.size > size - sizeof header ? "it is cut short"
                                                          : "there are bytes after its end");
    if (sc_hash_bytes(bytes + sizeof header, header.size, 0) != header.checksum)
        return sc_fail(SC_INVALID, "the program is damaged: its checksum does not match");
    return SC_OK;
}

sc_status sc_program_decode(const void *bytes, size_t size,
                            const sc_op_def *(*find_op)(const char *name), sc_program *program) {
    SC_DEFER(sc_arena_free) sc_arena arena = {0};
    Scull__Program *message = NULL;
    SC_TRY(check_frame(bytes, size));
    SC_TRY(sc_proto_unpack(&arena, &scull__program__descriptor,
                           (const char *)bytes + sizeof(file_header), size - sizeof(file_header),
                           &message));
    return sc_program_from_proto(message, find_op, program);
}

sc_status sc_program_write(const sc_program *program, const char *path) {
    SC_DEFER(sc_free) sc_bytes bytes = {0};
    SC_TRY(sc_program_encode(program, &bytes));
    return sc_write_file(path, bytes.at, bytes.count);
}

sc_status sc_program_read(const char *path, const sc_op_def *(*find_op)(const char *name),
                          sc_program *program) {
    SC_DEFER(sc_free) sc_bytes bytes = {0};
    SC_TRY(sc_read_file(path, SC_MAX_PROGRAM_BYTES, &bytes));
    SC_TRY_IN(sc_program_decode(bytes.at, bytes.count, find_op, program), "%s", path);
    return SC_OK;
}
