"""What the pilot is told, and when. Times are seconds on any one clock."""

import math
import re
import unicodedata
from collections import deque
from dataclasses import dataclass

LONGEST = 50  # bytes in a STATUSTEXT; Mission Planner joins no chunks
_BURST, _ALERT_S = 3, 1.0  # so many alerts go at once, and then one in this time
_WARNING_S, _REPEAT_S = 1.0, 30.0
_MOST_WAITING = 20  # by the time that more were read out, the aircraft would be elsewhere


def plain(text: str) -> str:
    """Printable ASCII, which is all that Mission Planner reads. Accents go, and other scripts become "?"."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    dashed = "".join("-" if unicodedata.category(c) == "Pd" else c for c in letters)
    return re.sub(r"[^ -~]+", "?", " ".join(dashed.split()))


def alert_text(fault: str, asset: int, tower: str | None) -> str:
    text = f"{plain(fault.replace('_', ' ')).capitalize()[:20]}: asset {asset}"
    if tower:
        text += ", tower "
        name, room = plain(tower), LONGEST - len(text)
        # Neighbouring towers differ at the end of their names.
        text += name if len(name) <= room else f"..{name[len(name) - room + 2 :]}"
    return text[:LONGEST]


@dataclass(frozen=True)
class _Text:
    words: str
    defects: int  # that it stands for; none for a warning


class Outbox:
    def __init__(self) -> None:
        self._alerts: deque[_Text] = deque()
        self._warnings: deque[_Text] = deque(maxlen=_MOST_WAITING)
        self._sent: list[tuple[float, _Text]] = []  # since the far end last showed that it is there
        self._alert_due = self._warning_due = self._repeat_due = -math.inf
        self._last_warning = ""

    def __len__(self) -> int:
        return len(self._alerts) + len(self._warnings)

    def alert(self, words: str) -> None:
        self._alerts.append(_Text(words, 1))

    def warn(self, words: str, now: float) -> None:
        """A warning that follows itself is repeated only now and then. The latest is always sent last."""
        text = _Text(plain(words)[:LONGEST], 0)
        if text.words == self._last_warning and now < self._repeat_due:
            return
        self._last_warning, self._repeat_due = text.words, now + _REPEAT_S
        if text in self._warnings:
            self._warnings.remove(text)
        self._warnings.append(text)

    def take(self, now: float, hurry: bool = False) -> str | None:
        """The next text that is due; in a `hurry`, the next."""
        if self._warnings and (hurry or now >= self._warning_due):
            text, self._warning_due = self._warnings.popleft(), now + _WARNING_S
        elif self._alerts and (hurry or now >= self._alert_due):
            text = self._alerts.popleft() if len(self._alerts) <= _MOST_WAITING else self._count_oldest()
            self._alert_due = max(self._alert_due, now - (_BURST - 1) * _ALERT_S) + _ALERT_S
        else:
            return None
        self._sent.append((now, text))
        return text.words

    def _count_oldest(self) -> _Text:
        defects = sum(self._alerts.popleft().defects for _ in range(len(self._alerts) - _BURST))
        return _Text(f"{defects} more defects: see the report", defects)

    def settle(self) -> None:
        """What was sent has arrived, as far as can be known."""
        self._sent.clear()

    def recall(self, since: float) -> None:
        """What was sent from then on may be lost, so it goes again."""
        while self._sent and self._sent[-1][0] >= since:
            text = self._sent.pop()[1]
            if text.defects:
                self._alerts.appendleft(text)
            elif text not in self._warnings and len(self._warnings) < _MOST_WAITING:
                self._warnings.appendleft(text)
