"""Notices when whole H.264 frames are lost. A decoder hides that, and smears the frames that follow."""

import re
from contextlib import suppress

_SLICE, _IDR_SLICE, _SPS = 1, 5, 7
_UNIT_START = re.compile(b"\0\0\1")
_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}  # profiles


class _Bits:
    """Raises ValueError past the end."""

    def __init__(self, data: bytes) -> None:
        self._rest = "".join(f"{byte:08b}" for byte in data.replace(b"\0\0\3", b"\0\0"))

    def read(self, count: int) -> int:
        taken, self._rest = self._rest[:count], self._rest[count:]
        return int(taken, 2)

    def golomb(self) -> int:
        return self.read(2 * self._rest.index("1") + 1) - 1


class FrameNumbers:
    """Follows frame_num, which rises by one after each frame that others refer to (H.264, 7.4.3)."""

    def __init__(self, parameter_sets: bytes) -> None:
        self._bits = 0  # of frame_num; 0 while it cannot be followed
        self._allowed: tuple[int, ...] = ()
        self.follows(parameter_sets)

    def follows(self, frame: bytes) -> bool:
        """False if a frame that this one may need has not come. Takes Annex B."""
        with suppress(ValueError, IndexError):
            for start in _UNIT_START.finditer(frame):
                header, body = frame[start.end()], start.end() + 1
                if header & 31 == _SPS:
                    self._bits = 0
                    self._bits = _number_bits(_Bits(frame[body : body + 512]))
                elif header & 31 in (_SLICE, _IDR_SLICE):
                    return not self._bits or self._next(header, _Bits(frame[body : body + 12]))
        return True

    def _next(self, header: int, bits: _Bits) -> bool:
        for _ in range(3):  # first macroblock, slice type, parameter set
            bits.golomb()
        number, allowed = bits.read(self._bits), self._allowed
        is_reference = bool(header >> 5)
        # The same number again is a second field.
        self._allowed = (number, (number + is_reference) % (1 << self._bits))
        return header & 31 == _IDR_SLICE or not allowed or number in allowed


def _number_bits(sps: _Bits) -> int:
    """7.3.2.1.1. Gives 0 for the rare streams whose numbers may have gaps or lie elsewhere."""
    profile = sps.read(24) >> 16
    sps.golomb()
    if profile in _WITH_CHROMA_FORMAT:
        full_chroma = sps.golomb() == 3
        if full_chroma and sps.read(1):
            return 0
        sps.golomb(), sps.golomb(), sps.read(1)  # bit depths, lossless
        for index in range((12 if full_chroma else 8) * sps.read(1)):
            if sps.read(1):
                _skip_scaling_list(sps, 16 if index < 6 else 64)
    bits, order_type = sps.golomb() + 4, sps.golomb()
    if order_type == 0:
        sps.golomb()
    elif order_type == 1:
        sps.read(1), sps.golomb(), sps.golomb()
        for _ in range(sps.golomb()):
            sps.golomb()
    sps.golomb()  # reference frames
    return 0 if sps.read(1) or bits > 16 else bits


def _skip_scaling_list(sps: _Bits, length: int) -> None:
    scale = 8
    for _ in range(length):
        code = sps.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if scale == 0:
            return
