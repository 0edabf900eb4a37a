"""Tests Device and the example on a board's clock, with a link that can fail."""

import sys

import crocoedge as ce

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

FIELDS = ce.Field("ts", ce.TIME), ce.Field("temp", ce.DECIMAL, 2)
HINTS = b"crocoedge/hints/s", b"\xa1\x66ranges\xa1\x64temp\x82\xf6\x18\x1e"  # At most 30.


class Clock:
    """Counts from 2000, and its ticks wrap round within a second."""

    ms = (1 << 30) - 500

    def time(self) -> int:
        return 825681600

    def gmtime(self, _seconds: int) -> tuple[int, ...]:
        return (2000, 1, 1)

    def ticks_ms(self) -> int:
        return self.ms % (1 << 30)

    def ticks_diff(self, a: int, b: int) -> int:
        return (a - b + (1 << 29)) % (1 << 30) - (1 << 29)


class Rig:
    def __init__(self, **options: int) -> None:
        self.clock = ce.time = Clock()  # type: ignore[attr-defined, assignment]
        self.sent: list[bytes] = []
        self.down = False
        self.device = ce.Device(self.publish, "t", "s", ce.Encoder(9, FIELDS), **options)

    def publish(self, topic: bytes, payload: bytes, retain: bool, qos: int) -> None:
        assert (topic, retain, qos) == (b"t", False, 1)
        if self.down:
            raise OSError("the link is down")
        self.sent.append(payload)

    def add(self, *temps: float) -> None:
        for temp in temps:
            self.device.add(1, temp)

    def wait(self, ms: int) -> None:
        self.clock.ms += ms
        self.device.poll()

    def expect(self, *messages: bytes) -> None:
        assert self.sent == list(messages), self.sent
        self.sent.clear()


def block(seq: int, *temps: float, hold: int = 0) -> bytes:
    """Returns a block, or with hold its summary."""
    encoder = ce.Encoder(9, FIELDS)
    encoder.seq = seq
    for temp in temps:
        encoder.add(1, temp)
    return encoder.encode(hold)[hold > 0]


def raises(kind: type[BaseException], call: Callable[..., object], *arguments: object) -> None:
    try:
        call(*arguments)
    except kind:
        return
    raise AssertionError(arguments)


def test_size_age_and_hints() -> None:
    rig = Rig(max_rows=3, max_age=60)
    assert ce.now() == 1772366400
    rig.add(1, 40, 3, 4)
    rig.wait(59999)
    rig.expect(block(0, 1, 40, 3))
    rig.wait(1)
    rig.expect(block(1, 4))
    rig.wait(99999)
    assert rig.device.on_message(*HINTS)
    assert not rig.device.on_message(HINTS[0], b"\xa1")
    assert not rig.device.on_message(b"other", b"")
    rig.add(30, 30.01, 5)
    rig.expect(block(2, 30, 30.01))


def test_held_blocks() -> None:
    rig = Rig(max_rows=1, hold=100, max_blocks=2)
    rig.add(1, 2)
    rig.expect(block(0, 1, hold=100), block(1, 2, hold=100))
    for pull in b"\x82\x08\x00", b"\x82\x09\x07", b"\x82\x09\x01":
        assert rig.device.on_message(b"crocoedge/pull/t", pull)
    rig.expect()
    rig.wait(1000)
    rig.expect(block(1, 2))
    rig.add(3, 4)  # The oldest makes room.
    rig.expect(block(2, 3, hold=100), block(0, 1), block(3, 4, hold=100))
    rig.wait(99999)
    rig.expect()
    rig.wait(1)
    rig.expect(block(2, 3), block(3, 4))
    rig.device.on_message(*HINTS)
    rig.add(31, 5)
    rig.device.flush()
    rig.expect(block(4, 31), block(5, 5, hold=100), block(5, 5))


def test_link_down() -> None:
    rig = Rig(max_rows=1, max_blocks=2)
    rig.down = True
    for temp in 1, 2, 3:
        raises(OSError, rig.add, temp)
    raises(ce.Full, rig.add, 4)
    rig.down = False
    rig.wait(0)
    rig.expect(block(0, 1), block(1, 2), block(2, 3))


def test_refusals() -> None:
    rig = Rig()
    for values in (1.0, 2), (1 << 63, 2), (1, 1e300), (1, 1e308), (1, 21474837), (1, "2"), (1,):
        raises(ValueError, rig.device.add, *values)
    raises(ValueError, ce.Encoder(1, [ce.Field("f", ce.FLOAT)]).add, 1e39)
    raises(ValueError, ce.Encoder, -1, FIELDS)
    rig.device.flush()
    rig.expect()


class Board:
    """Stands in for umqtt.simple, its client, and esp32. Its link fails after one block."""

    def __init__(self) -> None:
        self.simple, self.sent = self, b""

    def __getattr__(self, name: str) -> Any:
        return lambda *_: self if name == "MQTTClient" else 70

    def publish(self, _topic: bytes, payload: bytes, _retain: bool, _qos: int) -> None:
        self.sent = payload
        raise KeyboardInterrupt


def test_example() -> None:
    board: Any = Board()
    Rig()
    for name in "umqtt", "umqtt.simple", "esp32":
        sys.modules[name] = board
    import example

    example.time = board  # type: ignore[attr-defined]
    raises(KeyboardInterrupt, example.main)
    assert board.sent.startswith(b"\xd9\xd9\xf7\x87\x62cb")


test_size_age_and_hints()
test_held_blocks()
test_link_down()
test_refusals()
test_example()
print("passed")
