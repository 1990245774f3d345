// Frames: what is packed comes back, and damage is refused without a stray access.
#include "common/rpc/wire.h"
#include "tests/support/fixture.h"

static void draw_arrays(fixture *f, ProtobufCBinaryData **arrays, size_t *count) {
    *count = draw_below(f, 5);
    *arrays = take(f, *count, sizeof **arrays);
    for (ProtobufCBinaryData *array = *arrays; array < *arrays + *count; array++) {
        array->len = draw_below(f, 30);
        array->data = take(f, array->len, 1);
        for (size_t i = 0; i < array->len; i++)
            array->data[i] = (uint8_t)draw_bits(f);
    }
}

static Scull__Message *draw_message(fixture *f) {
    Scull__Message *message = NULL;
    ck_assert_ok(sc_proto_new(&f->arena, &scull__message__descriptor, &message));
    ck_assert_ok(sc_proto_new(&f->arena, &scull__values__descriptor, &message->values));
    Scull__Values *values = message->values;
    message->body_case = SCULL__MESSAGE__BODY_VALUES;
    message->sequence = draw_bits(f);
    ck_assert_ok(SC_PROTO_LIST(&f->arena, values, shares, share, draw_below(f, 4)));
    for (size_t s = 0; s < values->n_shares; s++)
        draw_arrays(f, &values->shares[s]->pieces, &values->shares[s]->n_pieces);
    draw_arrays(f, &values->dense, &values->n_dense);
    return message;
}

static ProtobufCBinaryData packed(fixture *f, const Scull__Message *message) {
    ProtobufCBinaryData bytes;
    require(!sc_proto_pack(&f->arena, &message->base, &bytes), "cannot pack");
    return bytes;
}

START_TEST(frames_come_back_whole_or_are_refused) {
    FIXTURE(f, _i);
    SC_DEFER(sc_mailbag_free) sc_mailbag bag = {0};
    SC_DEFER(sc_mail_release) sc_mail *mail = NULL;
    SC_DEFER(sc_free) sc_spans spans = {0};
    ck_assert_ok(sc_mail_new(&bag, &mail));
    mail->message = draw_message(&f);
    ProtobufCBinaryData expected = packed(&f, mail->message);
    ck_assert_ok(sc_frame_pack(mail, &spans));
    size_t size = ((const sc_frame_header *)spans.at[0].data)->size;
    uint8_t *frame = take(&f, size, 1);
    for (size_t s = 0, at = 0; s < spans.count; at += spans.at[s++].len)
        memcpy(frame + at, spans.at[s].data, spans.at[s].len);
    ck_assert_ok(sc_frame_unpack(mail, frame, size));
    ck_assert_uint_eq(packed(&f, mail->message).len, expected.len);
    ck_assert(memcmp(packed(&f, mail->message).data, expected.data, expected.len) == 0);

    size_t refused = 0;
    for (int round = 0; round < 400; round++) {
        size_t kept = round % 4 ? size : draw_below(&f, size) + 1;
        uint8_t *damaged = memcpy(take(&f, kept, 1), frame, kept);
        damaged[draw_below(&f, kept)] ^= (uint8_t)(1 << draw_below(&f, 8));
        SC_DEFER(sc_status_free) sc_status error = sc_frame_unpack(mail, damaged, kept);
        refused += error != SC_OK;
        require(error || packed(&f, mail->message).len < 2 * kept, "an array lies outside");
    }
    ck_assert_uint_gt(refused, 100);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, frames_come_back_whole_or_are_refused, 0, 40);
}
