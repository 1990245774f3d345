// protobuf-c messages that live in an arena, and so need no freeing.
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/base/arena.h"

// Points a pointer at a message with default values.
SC_MUST_USE sc_status sc_proto_new(sc_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                                   void *pointer_address);

// Fills a repeated field with `count` messages of a type, named as in scull__<type>__descriptor.
#define SC_PROTO_LIST(arena, message, field, type, count)                                    \
    sc_proto_new_list((arena), &scull__##type##__descriptor, (message)->n_##field = (count), \
                      &(message)->field)
SC_MUST_USE sc_status sc_proto_new_list(sc_arena *arena,
                                        const ProtobufCMessageDescriptor *descriptor, size_t count,
                                        void *list_address);

// Byte fields of the result are aligned for any array.
SC_MUST_USE sc_status sc_proto_unpack(sc_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                                      const void *data, size_t size, void *pointer_address);

SC_MUST_USE sc_status sc_proto_pack(sc_arena *arena, const ProtobufCMessage *message,
                                    ProtobufCBinaryData *packed);

// Makes a deep copy.
SC_MUST_USE sc_status sc_proto_copy(sc_arena *arena, const ProtobufCMessage *message,
                                    void *pointer_address);
