#include "common/base/protobuf.h"

#include <stdbool.h>
#include <string.h>

sc_status sc_proto_new(sc_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                       void *pointer_address) {
    void *message = sc_arena_take(arena, descriptor->sizeof_message);
    if (!message)
        return sc_out_of_memory();
    protobuf_c_message_init(descriptor, message);
    memcpy(pointer_address, &message, sizeof message);
    return SC_OK;
}

sc_status sc_proto_new_list(sc_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                            size_t count, void *list_address) {
    void **list = NULL;
    SC_TRY(SC_ARENA_NEW(arena, list, count));
    for (size_t i = 0; i < count; i++)
        SC_TRY(sc_proto_new(arena, descriptor, &list[i]));
    memcpy(list_address, &list, sizeof list);
    return SC_OK;
}

typedef struct {
    sc_arena *arena;
    bool exhausted;
} source;

static void *take(void *context, size_t size) {
    source *from = context;
    void *block = sc_arena_take(from->arena, size);
    from->exhausted |= !block;
    return block;
}

static void leave(void *context, void *block) {
}

sc_status sc_proto_unpack(sc_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                          const void *data, size_t size, void *pointer_address) {
    source from = {arena, false};
    ProtobufCAllocator allocator = {take, leave, &from};
    void *message = protobuf_c_message_unpack(descriptor, &allocator, size, data);
    if (from.exhausted)
        return sc_out_of_memory();
    if (!message)
        return sc_fail(SC_INVALID, "the bytes are not a valid %s", descriptor->name);
    memcpy(pointer_address, &message, sizeof message);
    return SC_OK;
}

sc_status sc_proto_pack(sc_arena *arena, const ProtobufCMessage *message,
                        ProtobufCBinaryData *packed) {
    packed->len = protobuf_c_message_get_packed_size(message);
    packed->data = sc_arena_take(arena, packed->len);
    if (!packed->data)
        return sc_out_of_memory();
    protobuf_c_message_pack(message, packed->data);
    return SC_OK;
}

sc_status sc_proto_copy(sc_arena *arena, const ProtobufCMessage *message, void *pointer_address) {
    ProtobufCBinaryData packed;
    SC_TRY(sc_proto_pack(arena, message, &packed));
    return sc_proto_unpack(arena, message->descriptor, packed.data, packed.len, pointer_address);
}
