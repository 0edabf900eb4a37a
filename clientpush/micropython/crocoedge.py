"""Writes crocoedge blocks: many readings in one MQTT message, with a summary of each column.

Values are kept as integers or as the bits of a float, and summaries are worked out in
integers, so they are true on ports with single-precision floats too. The port must have
long integers. A call that refuses its input has changed nothing.
"""

import struct
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    # An encoding, its parameters, and a code for each row that is not null.
    Packing = tuple[int, bytes, list[int]]

TIME, INT, DECIMAL, FLOAT, DOUBLE, BOOL, TEXT = range(1, 8)
MAX_ROWS, MAX_FIELDS, MAX_TEXT, MAX_SCALE = 65535, 64, 255, 9

_UINT, _NEGATIVE, _BYTES, _TEXT, _ARRAY, _MAP, _TAG, _SIMPLE = range(0, 256, 32)
_NULL = b"\xf6"
_PLAIN, _DICTIONARY = 0, 8
# A delta encoding is one more than the encoding that it varies.
_ENCODINGS = {TIME: 1, INT: 1, DECIMAL: 3, FLOAT: 5, DOUBLE: 6, BOOL: 7}
# A compact column is worth a few bytes, as the gateway checks it from its header alone.
_COMPACT_WORTH = 8
_SIGN = 1 << 63
_INFINITE = 0x7FF << 52
# The bits of exponent and of fraction in a float of so many bytes.
_LAYOUTS = {2: (5, 10), 4: (8, 23), 8: (11, 52)}


class Full(Exception):
    """There is no room for a reading until a block has been sent."""


def now() -> int:
    """Returns the seconds since 1970, also on ports that count from 2000."""
    return int(time.time()) + (946684800 if time.gmtime(0)[0] == 2000 else 0)


# Numbers. A double is an int that holds its bits.


def _bit_length(n: int) -> int:
    return len(bin(n)) - 2 if n else 0


def _signed(n: int) -> int:
    return ((n + _SIGN) & (2 * _SIGN - 1)) - _SIGN


def _double(n: int, exponent: int = 0, divisor: int = 1) -> int:
    """Returns the double nearest to n * 2**exponent / divisor, or an infinity."""
    if n == 0:
        return 0
    sign = _SIGN if n < 0 else 0
    n, rest = divmod(abs(n) << 96, divisor)
    exponent -= 96
    spare = max(_bit_length(n) - 53, -1074 - exponent)
    dropped, half = n & ((1 << spare) - 1), 1 << (spare - 1)
    n >>= spare
    if dropped > half or (dropped == half and (rest or n & 1)):
        n += 1
    # The leading bit, and any carry from rounding, add to the exponent.
    return sign | min(((exponent + spare + 1074) << 52) + n, _INFINITE)


def _split(bits: int, size: int) -> tuple[int, int]:
    """Returns n and e such that a float of size bytes is n * 2**e."""
    exponent_bits, fraction_bits = _LAYOUTS[size]
    top = (1 << exponent_bits) - 1
    biased, n = (bits >> fraction_bits) & top, bits & ((1 << fraction_bits) - 1)
    if biased == top and n:
        raise ValueError("NaN is not a number")
    if biased:
        n += 1 << fraction_bits
    exponent = 1024 if biased == top else max(biased, 1) - top // 2 - fraction_bits
    return -n if (bits >> (8 * size - 1)) & 1 else n, exponent


def _rank(bits: int, size: int = 8) -> int:
    """Returns an integer that sorts as a float of size bytes does."""
    sign = 1 << (8 * size - 1)
    return -(bits & (sign - 1)) if bits & sign else bits


# CBOR


def _head(major: int, n: int) -> bytes:
    if n < 24:
        return bytes((major | n,))
    size = (n > 0xFF) + (n > 0xFFFF) + (n > 0xFFFFFFFF)
    return bytes((major | (24 + size),)) + n.to_bytes(1 << size, "big")


def _int(n: int) -> bytes:
    return _head(_NEGATIVE, -1 - n) if n < 0 else _head(_UINT, n)


def _string(major: int, data: bytes) -> bytes:
    return _head(major, len(data)) + data


def _float(bits: int, size: int = 8) -> bytes:
    return (b"\xfb" if size == 8 else b"\xfa") + (bits & (2 * _SIGN - 1)).to_bytes(size, "big")


def _pack(codes: Sequence[int], width: int) -> bytes:
    packed, waiting, filled = bytearray(), 0, 0
    for code in codes:
        waiting |= code << filled
        filled += width
        while filled >= 8:
            packed.append(waiting & 0xFF)
            waiting >>= 8
            filled -= 8
    if filled:
        packed.append(waiting)
    return bytes(packed)


class _Reader:
    """Reads CBOR of definite lengths, without recursion. Anything else is a ValueError."""

    def __init__(self, payload: bytes) -> None:
        self.payload, self.at = payload, 0

    def take(self, count: int) -> bytes:
        if count > len(self.payload) - self.at:
            raise ValueError("the message is cut short")
        self.at += count
        return bytes(self.payload[self.at - count : self.at])

    def head(self) -> tuple[int, int, int]:
        """Returns the major type, the argument, and how many bytes that took."""
        first = self.take(1)[0]
        low = first & 31
        if low > 27:
            raise ValueError("the message has an indefinite or reserved length")
        if low < 24:
            return first - low, low, 0
        size = 1 << (low - 24)
        return first - low, int.from_bytes(self.take(size), "big"), size

    def expect(self, wanted: int) -> int:
        major, n, _ = self.head()
        if major != wanted:
            raise ValueError(f"the message has the wrong type before byte {self.at}")
        return n

    def text(self) -> bytes:
        return self.take(self.expect(_TEXT))

    def pair(self) -> None:
        if self.expect(_ARRAY) != 2:
            raise ValueError(f"the message lacks a pair before byte {self.at}")

    def key(self) -> bytes:
        """Reads any item, and returns it if it is text."""
        if self.at < len(self.payload) and self.payload[self.at] & 0xE0 == _TEXT:
            return self.text()
        self.skip()
        return b""

    def skip(self) -> None:
        owed = 1
        while owed:
            major, n, _ = self.head()
            if major in (_BYTES, _TEXT):
                self.take(n)
            owed += {_ARRAY: n, _MAP: 2 * n, _TAG: 1}.get(major, 0) - 1

    def limit(self) -> int | None:
        """Reads one end of a range as the rank of a double."""
        major, n, size = self.head()
        if major <= _NEGATIVE:
            return _rank(_double(-1 - n if major else n))
        if major == _SIMPLE and size > 1:
            return _rank(_double(*_split(n, size)))
        if (major, n, size) != (_SIMPLE, 22, 0):
            raise ValueError("a limit must be a number or null")
        return None

    def end(self) -> None:
        if self.at < len(self.payload):
            raise ValueError("the message has bytes after its end")


# Columns


def _utf8(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError("needs a str")
    data = text.encode()
    if len(data) > MAX_TEXT:
        raise ValueError(f"text is longer than {MAX_TEXT} bytes")
    # MicroPython lets a str hold surrogates, long forms and code points past U+10FFFF.
    if len(data) != len(text) and (
        any(0xD800 <= ord(c) < 0xE000 or ord(c) > 0x10FFFF for c in text)
        or data != "".join(chr(ord(c)) for c in text).encode()
    ):
        raise ValueError("text is not UTF-8")
    return data


class Field:
    """A name as JSON would have it, a kind, and for DECIMAL the digits kept after the point."""

    def __init__(self, name: str, kind: int, scale: int = 0) -> None:
        if kind not in range(TIME, TEXT + 1):
            raise ValueError(f"field {name}: no such kind")
        if not isinstance(scale, int) or not 0 <= scale <= (MAX_SCALE if kind == DECIMAL else 0):
            raise ValueError(f"field {name}: only DECIMAL has a scale, from 0 to {MAX_SCALE}")
        self.name, self.kind, self.scale = name, kind, scale
        self._name = _utf8(name)
        self._float_size = {FLOAT: 4, DOUBLE: 8}.get(kind, 0)

    def _cell(self, value: Any) -> Any:
        """Returns a value as it is kept: None, UTF-8, a scaled integer, or a float's bits."""
        try:
            if value is None or (isinstance(value, float) and value - value != 0):
                return None
            return _utf8(value) if self.kind == TEXT else self._number(value)
        except (TypeError, ValueError, OverflowError) as cause:
            raise ValueError(f"field {self.name}: {cause}")

    def _number(self, value: Any) -> int:
        if not isinstance(value, (int, float, bool)):
            raise TypeError("needs a number")
        if self.kind == BOOL:
            return 1 if value else 0
        if self._float_size:
            packed = struct.pack(">f" if self.kind == FLOAT else ">d", value)
            bits = int.from_bytes(packed, "big")
            if _split(bits, self._float_size)[1] == 1024:
                raise ValueError("is out of range")
            return _signed(bits)
        if not isinstance(value, float):
            n: int = value * 10**self.scale
        elif self.kind == DECIMAL:
            n = round(value * 10**self.scale)
        else:
            raise TypeError("needs an int, as a float may have lost digits")
        limit = 1 << 31 if self.kind == DECIMAL else _SIGN
        if not -limit <= n < limit:
            raise ValueError("is out of range")
        return n

    def _as_double(self, cell: int) -> int:
        if self._float_size:
            return _double(*_split(cell, self._float_size))
        return _double(cell, 0, 10**self.scale)

    def _order(self, cell: Any) -> Any:
        return _rank(cell, self._float_size) if self._float_size else cell

    def _item(self, cell: Any) -> bytes:
        if cell is None:
            return _NULL
        if self.kind == TEXT:
            return _string(_TEXT, cell)
        if self.kind == BOOL:
            return b"\xf5" if cell else b"\xf4"
        if self._float_size:
            return _float(cell, self._float_size)
        return _float(self._as_double(cell)) if self.kind == DECIMAL else _int(cell)

    def _sum(self, present: list[Any]) -> bytes:
        """Returns the exact sum rounded once, or null if there is none or it overflows."""
        if not present or self.kind in (TIME, BOOL, TEXT):
            return _NULL
        if not self._float_size:
            total = sum(present)
            return self._item(total) if -_SIGN <= total < _SIGN else _NULL
        total, unit = 0, 1024
        for cell in present:
            n, exponent = _split(cell, self._float_size)
            if n and exponent < unit:
                total, unit = total << (unit - exponent), exponent
            total += n << max(exponent - unit, 0)
        bits = _double(total, unit)
        return _NULL if bits & _INFINITE == _INFINITE else _float(bits)

    def _packings(self, present: list[Any], rows: int, text_room: int) -> Iterator[Packing]:
        if self.kind == TEXT:
            numbers: dict[bytes, int] = {}
            codes = [numbers.setdefault(cell, len(numbers)) for cell in present]
            ordered = sorted(numbers, key=lambda cell: numbers[cell])
            entries = b"".join(bytes((len(cell),)) + cell for cell in ordered)
            if rows * min(255, len(entries)) <= text_room:
                yield _DICTIONARY, _string(_BYTES, entries), codes
            return
        encoding, base = _ENCODINGS[self.kind], min(present)
        scale = _int(self.scale) if self.kind == DECIMAL else b""
        yield encoding, _int(base) + scale, [n - base for n in present]
        if self.kind in (TIME, INT, DECIMAL) and len(present) > 1:
            steps = [_signed(present[i] - present[i - 1]) for i in range(1, len(present))]
            step = min(steps)
            parameters = _int(_signed(present[0] - step)) + _int(step) + scale
            yield encoding + 1, parameters, [0] + [n - step for n in steps]

    def _column(self, cells: list[Any], text_room: int) -> tuple[bytes, bytes]:
        """Returns a column up to its data, and its data."""
        present = [cell for cell in cells if cell is not None]
        encoding, data = _PLAIN, _head(_ARRAY, len(cells)) + b"".join(map(self._item, cells))
        bounds, limit = _NULL * 2, len(data) + _COMPACT_WORTH
        if present:
            bounds = self._item(min(present, key=self._order))
            bounds += self._item(max(present, key=self._order))
            for other, parameters, codes in self._packings(present, len(cells), text_room):
                packed = _compact(cells, parameters, codes)
                if len(packed) <= limit:
                    encoding, data, limit = other, packed, len(packed)
        summary = bounds + _int(len(cells) - len(present)) + self._sum(present)
        return b"\x87" + _string(_TEXT, self._name) + summary + _int(encoding), data


def _compact(cells: list[Any], parameters: bytes, codes: list[int]) -> bytes:
    width, null_map = _bit_length(max(codes)), b""
    if len(codes) < len(cells):
        null_map = _pack([int(cell is None) for cell in cells], 1)
        rest = iter(codes)
        codes = [0 if cell is None else next(rest) for cell in cells]
    header = _int(len(cells)) + _int(width) + parameters + _string(_BYTES, null_map)
    return header + _pack(codes, width)


class Encoder:
    """Gathers readings into blocks.

    The gateway drops a block whose topic, boot and seq it has seen, so boot must change
    whenever seq starts again. Set seq to resume after a restart.
    """

    def __init__(self, boot: int, fields: Sequence[Field]) -> None:
        if not isinstance(boot, int) or not 0 <= boot < 2 * _SIGN:
            raise ValueError("boot must be an int from 0 to 2**64 - 1")
        if not 0 < len(fields) <= MAX_FIELDS or len({f.name for f in fields}) < len(fields):
            raise ValueError(f"a block needs 1 to {MAX_FIELDS} fields, with different names")
        self.boot, self.seq, self.fields = boot, 0, tuple(fields)
        self._columns: list[list[Any]] = [[] for _ in fields]

    def __len__(self) -> int:
        return len(self._columns[0])

    def add(self, *values: Any) -> None:
        """Adds a reading, with a value or None for each field. NaN and infinities are null."""
        if len(values) != len(self.fields):
            raise ValueError(f"got {len(values)} values for {len(self.fields)} fields")
        if len(self) == MAX_ROWS:
            raise Full("the block is full")
        cells = [f._cell(values[i]) for i, f in enumerate(self.fields)]
        rows = len(self)
        try:
            for i, column in enumerate(self._columns):
                column.append(cells[i])
        except MemoryError:
            for column in self._columns:
                del column[rows:]
            raise

    def encode(self, hold: int = 0) -> tuple[bytes, bytes]:
        """Returns the block, and the block without its data. It keeps the readings.

        Sending the second promises to send the first if it is pulled within hold seconds.
        With 0 the gateway assumes one day.
        """
        if not len(self):
            raise ValueError("the block is empty")
        start = b"\x62cb\x01" + _int(self.boot) + _int(self.seq) + _int(len(self))
        start += _head(_ARRAY, len(self.fields))
        block = [b"\xd9\xd9\xf7\x86", start]
        summary = [b"\xd9\xd9\xf7", _head(_ARRAY, 7 if hold else 6), start]
        # The gateway limits what the dictionaries of a block expand to.
        text_room = (16 << 20) // len(self.fields)
        for i, field in enumerate(self.fields):
            front, data = field._column(self._columns[i], text_room)
            block.extend((front, _head(_BYTES, len(data)), data))
            summary.extend((front, _NULL))
        if hold:
            summary.append(b"\xa1\x64hold" + _int(hold))
        return b"".join(block), b"".join(summary)

    def next(self) -> None:
        """Drops the readings and starts the next block. With no readings it does nothing."""
        if len(self):
            self._columns = [[] for _ in self.fields]
            self.seq += 1


# Pulls and hints


def parse_pull(payload: bytes) -> tuple[int, int]:
    """Returns the boot and seq in a message from crocoedge/pull/<topic>, or raises ValueError."""
    reader = _Reader(payload)
    reader.pair()
    wanted = reader.expect(_UINT), reader.expect(_UINT)
    reader.end()
    return wanted


class Hints:
    """A message from crocoedge/hints/<stream>. An empty one has none; a bad one is a ValueError."""

    def __init__(self, payload: bytes = b"") -> None:
        # A stream reads a field in any case, so names are kept in lower case.
        self._columns: list[bytes] | None = None
        self._ranges: list[tuple[bytes, int | None, int | None]] = []
        reader = _Reader(payload)
        for _ in _times(reader.expect(_MAP) if payload else 0, payload):
            key = reader.key()
            if key == b"columns":
                names = _times(reader.expect(_ARRAY), payload)
                self._columns = [reader.text().lower() for _ in names]
            elif key == b"ranges":
                for _ in _times(reader.expect(_MAP), payload):
                    name = reader.text().lower()
                    reader.pair()
                    self._ranges.append((name, reader.limit(), reader.limit()))
            else:
                reader.skip()
        reader.end()

    def reads(self, field: Field) -> bool:
        """Reports whether the stream may read a field. If not, None will do for it."""
        return self._columns is None or field._name.lower() in self._columns

    def is_urgent(self, fields: Sequence[Field], values: Sequence[Any]) -> bool:
        """Reports whether a reading is outside the ranges, and so must be sent at once, whole."""
        for name, low, high in self._ranges:
            for i, field in enumerate(fields):
                if field.kind in (TIME, BOOL, TEXT) or field._name.lower() != name:
                    continue
                cell = field._cell(values[i])
                if cell is None:
                    continue
                x = _rank(field._as_double(cell))
                # A large integer that rounds to a limit may be past it.
                doubt = field.kind == INT and abs(cell) > 1 << 53
                if (low is not None and x - doubt < low) or (high is not None and x + doubt > high):
                    return True
        return False


def _times(count: int, payload: bytes) -> range:
    if count > len(payload):
        raise ValueError("the message is cut short")
    return range(count)


# The device


class Device:
    """Sends an encoder's readings when there are max_rows, after max_age seconds, or on a hint.

    publish is called as umqtt's is: publish(topic, payload, retain, qos). If it raises, the block
    is kept, and sent again by the next call. With hold, in seconds, only summaries are sent. A
    block follows when it is pulled, when its hold ends, or to keep within max_blocks.
    """

    def __init__(
        self,
        publish: Callable[[bytes, bytes, bool, int], object],
        topic: str,
        stream: str,
        encoder: Encoder,
        *,
        max_rows: int = 100,
        max_age: int = 60,
        hold: int = 0,
        max_blocks: int = 8,
    ) -> None:
        if not 0 < max_rows <= MAX_ROWS or max_blocks < 1 or max_age < 0:
            raise ValueError("max_rows, max_age or max_blocks is out of range")
        if not isinstance(hold, int) or hold < 0:
            raise ValueError("hold must be a whole number of seconds")
        self.encoder, self.hints = encoder, Hints()
        self._publish, self._topic = publish, topic.encode()
        self.subscriptions = b"crocoedge/pull/" + self._topic, b"crocoedge/hints/" + stream.encode()
        self._max_rows, self._max_age, self._hold = max_rows, max_age, hold
        self._max_blocks = max_blocks
        self._blocks: list[_Kept] = []
        self._ticks, self._elapsed_ms = time.ticks_ms(), 0  # type: ignore[attr-defined]
        self._due_ms, self._urgent = 0, False

    def add(self, *values: Any) -> None:
        """Adds a reading and sends what is due. The reading is kept even if publish raises.

        While max_blocks are waiting to be sent and the next is full, it raises Full.
        """
        if len(self.encoder) >= self._max_rows and not self._close():
            raise Full("blocks are waiting to be sent; call poll")
        self.encoder.add(*values)
        if len(self.encoder) == 1:
            self._due_ms = self._clock() + 1000 * self._max_age
        self._urgent = self._urgent or self.hints.is_urgent(self.encoder.fields, values)
        self.poll()

    def on_message(self, topic: bytes, payload: bytes) -> bool:
        """Takes a pull or hints, and reports whether it was one. Call poll afterwards.

        It never publishes, since umqtt calls back from inside publish.
        """
        try:
            if topic == self.subscriptions[0]:
                wanted = parse_pull(payload)
                for kept in self._blocks:
                    if (self.encoder.boot, kept.seq) == wanted:
                        kept.due_ms = 0
            elif topic == self.subscriptions[1]:
                self.hints = Hints(payload)
        except ValueError:
            return False
        return topic in self.subscriptions

    def poll(self) -> None:
        """Sends whatever is due."""
        if self._urgent or len(self.encoder) >= self._max_rows or self._clock() >= self._due_ms:
            self._close_and_send()
        else:
            self._send()

    def flush(self) -> None:
        """Sends every reading with its data, as before a deep sleep."""
        self._urgent = len(self.encoder) > 0
        for kept in self._blocks:
            kept.due_ms = 0
        self._close_and_send()

    def _clock(self) -> int:
        """Returns milliseconds that neither wrap round nor jump when the clock is set."""
        ticks = time.ticks_ms()  # type: ignore[attr-defined]
        self._elapsed_ms += max(0, time.ticks_diff(ticks, self._ticks))  # type: ignore[attr-defined]
        self._ticks = ticks
        return self._elapsed_ms

    def _close_and_send(self) -> None:
        while not self._close():
            self._send()
        self._send()

    def _close(self) -> bool:
        """Turns the readings into a block. If there is no room, it makes the oldest due instead."""
        if not len(self.encoder):
            return True
        if len(self._blocks) >= self._max_blocks:
            self._blocks[0].due_ms = 0
            return False
        block, summary = self.encoder.encode(self._hold)
        due_ms = 0 if self._urgent else self._clock() + 1000 * self._hold
        self._blocks.append(_Kept(self.encoder.seq, block, summary, due_ms))
        self.encoder.next()
        self._urgent = False
        return True

    def _send(self) -> None:
        for kept in self._blocks[:]:
            if kept.due_ms <= self._clock():
                self._publish(self._topic, kept.block, False, 1)
                self._blocks.remove(kept)
            elif kept.summary:
                self._publish(self._topic, kept.summary, False, 1)
                kept.summary = b""


class _Kept:
    """A block to send whole at due_ms. summary is emptied once it has been sent."""

    def __init__(self, seq: int, block: bytes, summary: bytes, due_ms: int) -> None:
        self.seq, self.block, self.summary, self.due_ms = seq, block, summary, due_ms
