"""What the words around a token say that it is. Words alone never mask a token that does not vary."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hotloop.lab.check.tokens import layout, unit


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(f"(?<![a-z])(?:{alternatives})(?![a-z])")


TIME = _words(
    r"(?:run|wall|cpu|exec|wall ?clock|w)?tim(?:es?|ers?|ings?)|elapsed|took|takes?|duration|wall|cpu|clock"
    r"|latency|real|user|sys(?:tem)?|eta|remaining|s|secs?|seconds?|[mnuµ]s|[mu]secs?|ticks|cycles"
    r"|(?:milli|micro|nano)seconds?|minutes?|hours?"
)
SPEED = re.compile(
    r"(?<![a-z])(?:[kmgt]?(?:fl)?ops?(?:/s)?|[mg]l?ups|fom|bandwidth|throughput|fps|[kmg]bps|performance)(?![a-z])"
    r"|(?:/|per )(?:[mnu]?s|sec|second|min|minute|hour|day)(?![a-z])"
)
RATE = _words("rate|rating|speed|perf|score")
SHARE = re.compile(r"%|(?<![a-z])(?:percent(?:age)?|pct|ratio|fraction|share|rank|thread)(?![a-z])")
GAIN = _words("speed ?-?up|slowdown|efficiency|imbalance|overhead|utili[sz]ation|faster|slower")
MEMORY = _words(
    r"mem(?:ory)?|(?:max)?rss|(?:max)?resident|vm ?(?:hwm|peak|size|rss|data)|hwm|heap|page ?faults?"
)
PEAK_MEMORY = re.compile(
    r"vm ?(?:hwm|peak|size|rss)|(?<![a-z])(?:max ?)?rss(?= *[(\[:=]* *[kmg]i?b)|resident set"
    r"|(?:peak|high.?water(?: ?mark)?) (?:\w+ )?mem|mem\w* (?:\w+ )?(?:peak|high.?water|hwm)"
)
PROCESS = _words("p?pid|tid|(?:process|job) ?id")
RESULT = _words(
    r"(?:check)?sum|residual|resid|errors?|err|energy|norm|result|answer|hash|estimate|accuracy|loss|simulat\w+"
    r"|sim|physical|waiting|arrival|lifetime|velocity|dt|accept\w*"
)
LEFTOVER = _words(r"resid\w*|res|err\w*|\w*diff\w*|depart\w*|norm|rnorm|drift|defect|deviation|mismatch")
_EXTREME_RANK = _words(r"(?:min|max|slowest|fastest) ?(?:rank|thread)|rank:(?: ?min| ?max|$)")
WORKER = _words("thread|rank|proc|process|processor|task|worker|pe|tid|image")
_UNITS = (
    (_words("ticks|cycles|clocks"), 1e-10),
    (_words("ns|nanoseconds?"), 1e-9),
    (_words("[uµ]s|usecs?|microseconds?"), 1e-6),
    (_words("ms|msecs?|milliseconds?"), 1e-3),
)
_HEADER_REACH = 200


def spoken(text: bytes) -> str:
    """Text as lower-case words: `wallTime_ms` is `wall time ms`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", text.decode(errors="replace"))
    return words.lower()


@dataclass(frozen=True)
class Label:
    own: str
    """The words before the token, and its unit."""
    is_bare: bool = False
    """No word stands between it and the token before."""
    column: str = ""
    in_profile: bool = False
    """It stands in a table of timers, which are often named after results: `residual  0.52 (12%)`."""

    def says(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.column) or pattern.search(self.own))

    @property
    def is_result(self) -> bool:
        """By the last word that tells: `residual time` is a time, `time-averaged energy` is not."""
        words = self.column or self.own
        results = [found.end() for found in RESULT.finditer(words)]
        if re.search(r"(simulat\w+|sim|physical|waiting|arrival)\W+time", words):
            return True
        return bool(results) and not any(kind.search(words, results[-1]) for kind in (TIME, SPEED))

    @property
    def names_extreme_rank(self) -> bool:
        return self.says(_EXTREME_RANK) and not self.is_result

    @property
    def seconds_per_unit(self) -> float:
        return next((scale for pattern, scale in _UNITS if self.says(pattern)), 1.0)


def own_label(line: bytes, slot: int) -> Label:
    spans = layout(line).spans
    start, end = spans[slot]
    gaps = (line[spans[at - 1][1] if at else 0 : spans[at][0]] for at in range(slot, max(slot - 20, -1), -1))
    worded = ((back, gap) for back, gap in enumerate(gaps) if re.search(rb"[A-Za-z]", gap))
    back, before = next(worded, (1, b""))
    # What comes before a comma is the unit of the token before.
    before = re.sub(rb"^.*[,;|](?=.*[A-Za-z])|^ *%", b"", before[-200:])
    following = line[end : spans[slot + 1][0] if slot + 1 < len(spans) else None][:200]
    after = re.match(rb" *[(\[]?(%|[^\s,;:=|]+(?: per \w+)?(?=[,;|]|\s*$|\s+[^\s:=]))", following)
    is_next_label = slot + 1 < len(spans) and after and following.strip() == after[1] != b"%"
    suffix = after[1] if after and not is_next_label else b""
    in_profile = re.search(rb"\d *s? *\( *[\d.]+ ?%\)", line[:400]) is not None
    return Label(spoken(b" ".join((before, unit(line[start:end]), suffix))), back > 0, in_profile=in_profile)


def label(lines: Sequence[bytes], index: int, slot: int) -> Label:
    """A token's label, with the heading of its column if it stands in a table."""
    line, own = lines[index], own_label(lines[index], slot)
    spans = layout(line).spans
    if not own.is_bare and re.search(rb"[:=]\s*$", line[: spans[slot][0]]):
        return own
    for header in reversed(lines[max(0, index - _HEADER_REACH) : index]):
        if not header.strip():
            break
        if re.search(rb"[A-Za-z]", header) and not layout(header).spans:
            column = spoken(_heading(header, line, slot))
            is_timed = TIME.search(spoken(header)) is not None and not RESULT.search(column)
            return Label(own.own, own.is_bare, column, own.in_profile or is_timed)
    return own


def _heading(header: bytes, line: bytes, slot: int) -> bytes:
    start, end = layout(line).spans[slot]
    for separator in (b",", b"\t", b"|", b";"):
        if 0 < header.count(separator) == line.count(separator):
            return header.split(separator)[line.count(separator, 0, start)]
    if len(words := header.lstrip(b"# ").split()) == len(line.split()):
        return words[len(line[: start + 1].split()) - 1]
    cells = list(re.finditer(rb"\S+(?: \S+)*", header))
    return b" ".join(
        cell[0] for cell in cells if cell.start() < end and cell.end() > start and len(cells) > 1
    )
