"""Reads checkpoints by docs/formats.md alone, with none of Scull's code."""

import struct
from collections import defaultdict

import numpy as np
import xxhash


def key_of(namespace, text):
    seed = xxhash.xxh3_64_intdigest(namespace.encode())
    return xxhash.xxh3_64_intdigest(text.encode(), seed)


def records(path):
    data = path.read_bytes()
    assert data[:16] == b"SCULLREC" + struct.pack("<Q", 1)
    at, checksum = 16, 0
    while at < len(data):
        size, stored = struct.unpack_from("<QQ", data, at)
        record = data[at + 16 : at + 16 + size]
        checksum = xxhash.xxh3_64_intdigest(record, checksum)
        assert checksum == stored
        yield record
        at += 16 + size


def varint(data, at):
    value = shift = 0
    while data[at] & 128:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def fields(message):
    """The values of a protobuf message of integers and bytes, by field number."""
    found, at = defaultdict(list), 0
    while at < len(message):
        tag, at = varint(message, at)
        value, at = varint(message, at)
        if tag & 7 == 2:
            value, at = message[at : at + value], at + value
        found[tag >> 3].append(value)
    return found


def parts(run):
    return sorted(run.glob("checkpoints/step-*/part-*"))


def load(run):
    """Each variable's rows, by key or by row number."""
    variables = defaultdict(dict)
    for section in (fields(record) for part in parts(run) for record in records(part)):
        columns = [(f[1][0].decode(), "<f4", (f[2][0],)) for f in map(fields, section[1])]
        keyed = bool(section[2])
        rows = np.frombuffer(section[4][0], [("", "<u8")] * keyed + columns)
        first = sum(section[3])
        keys = rows["f0"].tolist() if keyed else range(first, first + len(rows))
        for name, *_ in columns:
            variables[name].update(zip(keys, rows[name], strict=True))
    return variables


def matrix(rows, keys=None):
    return np.stack([rows[key] for key in keys or sorted(rows)])
