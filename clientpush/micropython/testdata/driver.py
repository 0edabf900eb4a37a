"""Runs the commands of package conformance."""

import binascii
import struct
import sys

import crocoedge as ce

encoder = ce.Encoder(0, [ce.Field("unset", ce.INT)])
hints = ce.Hints()


def unhex(word: str) -> bytes:
    return binascii.unhexlify(word[1:])


def value(field: ce.Field, word: str) -> object:
    if word == "-":
        return None
    if word[0] == "x":
        return unhex(word).decode()
    raw = int(word, 16).to_bytes(8, "big")
    if field.kind == ce.FLOAT:
        return struct.unpack(">f", raw[4:])[0]
    if field.kind == ce.DOUBLE:
        return struct.unpack(">d", raw)[0]
    n = struct.unpack(">q", raw)[0]
    if field.kind == ce.BOOL:
        return n != 0
    return n / 10**field.scale if field.scale else n


def run(command: str, words: list[str]) -> str:
    global encoder, hints
    if command == "F":
        fields = [
            ce.Field(unhex(words[i + 2]).decode(), int(words[i], 16), int(words[i + 1], 16))
            for i in range(3, len(words), 3)
        ]
        encoder, hints = ce.Encoder(int(words[0], 16), fields), ce.Hints()
    elif command in "AU":
        values = [value(field, words[i]) for i, field in enumerate(encoder.fields)]
        if command == "U":
            return str(int(hints.is_urgent(encoder.fields, values)))
        encoder.add(*values)
    elif command in "BS":
        block, summary = encoder.encode(int(words[0], 16) if words else 0)
        return binascii.hexlify(block if command == "B" else summary).decode()
    elif command == "N":
        encoder.next()
    elif command == "H":
        hints = ce.Hints(unhex(words[0]))
        return "".join(str(int(hints.reads(field))) for field in encoder.fields)
    else:
        return "".join(f"{n:016x}" for n in ce.parse_pull(unhex(words[0])))
    return ""


for line in sys.stdin:
    try:
        print(run(line[0], line.split()[1:]) + ";")
    except (ValueError, ce.Full) as cause:
        print(f"!{cause};".replace("; ", ", "))
