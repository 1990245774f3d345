#include "tests/fuzz/target.h"

// One value of a field, or the length of a repeated one.
typedef struct {
    const ProtobufCFieldDescriptor *field;
    void *value;
    size_t *count; // set for a length; `value` is then the list
} spot;

typedef SC_ARRAY(spot) spots;

static size_t value_size(const ProtobufCFieldDescriptor *field) {
    switch (field->type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

// A list offers one of its elements, so that a long one does not crowd out the other fields.
static sc_status list_spots(dice *d, ProtobufCMessage *message, spots *found) {
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        void *quantifier = (char *)message + field->quantifier_offset;
        void *value = (char *)message + field->offset;
        if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(uint32_t *)quantifier != field->id)
            continue;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            SC_TRY(SC_APPEND(*found, (spot){field, value, quantifier}));
            if (*(size_t *)quantifier == 0)
                continue;
            value = *(char **)value + roll(d, *(size_t *)quantifier) * value_size(field);
        }
        SC_TRY(SC_APPEND(*found, (spot){field, value}));
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && *(void **)value)
            SC_TRY(list_spots(d, *(void **)value, found));
    }
    return SC_OK;
}

static void mutate_number(dice *d, void *number, size_t size) {
    uint64_t was = 0;
    memcpy(&was, number, size);
    uint64_t bit = (uint64_t)1 << roll(d, 8 * size);
    uint64_t choices[] = {0, was + 1, was - 1, was ^ bit, bit, bit - 1, roll(d, 9), UINT64_MAX};
    memcpy(number, &choices[roll(d, SC_COUNT(choices))], size);
}

// Makes the array a little shorter or longer. It grows by repeating itself, or else by blanks.
static sc_status resize(dice *d, sc_arena *arena, size_t size, void *array_address, size_t *count) {
    size_t was = *count;
    size_t step = (size_t)1 << roll(d, 4);
    size_t choices[] = {0, was - SC_MIN(was, step), was + step, 2 * was};
    *count = choices[roll(d, SC_COUNT(choices))];
    const char *old = *(char **)array_address;
    char *fresh = NULL;
    SC_TRY(SC_ARENA_NEW(arena, fresh, *count * size + 1));
    for (size_t i = 0; i < *count && was > 0; i++)
        memcpy(fresh + i * size, old + i % was * size, size);
    *(char **)array_address = fresh;
    return SC_OK;
}

static sc_status mutate_bytes(dice *d, sc_arena *arena, ProtobufCBinaryData *bytes) {
    size_t size = (size_t)1 << roll(d, 4);
    if (bytes->len < size || one_in(d, 2))
        return resize(d, arena, 1, &bytes->data, &bytes->len);
    mutate_number(d, bytes->data + roll(d, bytes->len / size) * size, size);
    return SC_OK;
}

static sc_status mutate_list(dice *d, sc_arena *arena, spot s) {
    bool was_empty = *s.count == 0;
    SC_TRY(resize(d, arena, value_size(s.field), s.value, s.count));
    for (size_t i = 0; was_empty && i < *s.count && s.field->type == PROTOBUF_C_TYPE_MESSAGE; i++)
        SC_TRY(sc_proto_new(arena, s.field->descriptor, *(void ***)s.value + i));
    for (size_t i = 0; was_empty && i < *s.count && s.field->type == PROTOBUF_C_TYPE_STRING; i++)
        (*(const char ***)s.value)[i] = "";
    return SC_OK;
}

static sc_status mutate_spot(dice *d, sc_arena *arena, spot s) {
    if (s.count)
        return mutate_list(d, arena, s);
    if (s.field->type == PROTOBUF_C_TYPE_BYTES)
        return mutate_bytes(d, arena, s.value);
    if (s.field->type == PROTOBUF_C_TYPE_STRING) {
        ProtobufCBinaryData text = {strlen(*(char **)s.value), *(uint8_t **)s.value};
        SC_TRY(mutate_bytes(d, arena, &text));
        *(uint8_t **)s.value = text.data;
    } else if (s.field->type != PROTOBUF_C_TYPE_MESSAGE) {
        mutate_number(d, s.value, value_size(s.field));
    } else if (!*(void **)s.value || s.field->label == PROTOBUF_C_LABEL_REPEATED || one_in(d, 2)) {
        return sc_proto_new(arena, s.field->descriptor, s.value);
    } else {
        *(void **)s.value = NULL;
    }
    return SC_OK;
}

// Names refer to each other, so another of the message's is far more likely to be valid than new
// bytes are. Returns whether it found one, in a field of the same name.
static bool borrow_text(dice *d, const spots *found, spot s) {
    for (size_t i = 0, first = roll(d, found->count); i < found->count; i++) {
        spot other = found->at[(first + i) % found->count];
        if (other.field == s.field && !other.count && other.value != s.value) {
            *(char **)s.value = *(char **)other.value;
            return true;
        }
    }
    return false;
}

// A program is mostly names, and its sizes and attributes, which are signed, would seldom be hit.
static spot choose_spot(dice *d, const spots *found) {
    spot first = found->at[roll(d, found->count)];
    for (int tries = one_in(d, 2) ? 64 : 0; tries > 0; tries--) {
        spot s = found->at[roll(d, found->count)];
        if (s.field->type == PROTOBUF_C_TYPE_SINT64)
            return s;
    }
    return first;
}

sc_status mutate(dice *d, const ProtobufCMessageDescriptor *descriptor, sc_arena *arena,
                 ProtobufCBinaryData *body) {
    ProtobufCMessage *message = NULL;
    SC_DEFER(sc_free) spots found = {0};
    SC_TRY(sc_proto_unpack(arena, descriptor, body->data, body->len, &message));
    SC_TRY(list_spots(d, message, &found));
    if (found.count > 0) {
        spot s = choose_spot(d, &found);
        bool text = !s.count && s.field->type == PROTOBUF_C_TYPE_STRING;
        if (!text || one_in(d, 3) || !borrow_text(d, &found, s))
            SC_TRY(mutate_spot(d, arena, s));
    }
    return sc_proto_pack(arena, message, body);
}
