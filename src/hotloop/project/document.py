"""Reads YAML as text, lists and mappings that remember their lines. No scalar is reinterpreted."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from hotloop.errors import InputError
from hotloop.project.text_files import as_text

Tree: TypeAlias = "str | list[Tree] | dict[str, Tree] | None"
Key: TypeAlias = tuple[str | int, ...]

_MOST_BYTES = 1 << 20
_MOST_NODES = 100_000
_DEEPEST = 20
_ADVICE = {
    "escape": "Write regular expressions in 'single quotes', where a backslash is itself.",
    "mapping values": "Put quotes around a value that holds ': ', and check the indentation.",
    "alias": "Put quotes around a value that starts with *.",
    "block end": "Check the indentation, and put quotes around a whole value that starts with a quote, { or [.",
}


@dataclass(frozen=True)
class Document:
    name: str
    tree: Tree
    lines: dict[Key, int]

    def place(self, *key: str | int) -> str:
        while key not in self.lines and key:
            key = key[:-1]
        return f"{self.name}:{self.lines.get(key, 1)}"


def _text(path: Path, name: str) -> str:
    try:
        with path.open("rb") as stream:
            raw = stream.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(raw) > _MOST_BYTES:
        raise InputError(f"{name}: larger than 1 MiB, which is too large for a project file")
    text = as_text(raw).removesuffix("\x1a")
    if "\0" in text:
        raise InputError(f"{name}: not a text file; save it as UTF-8")
    # Text pasted from a web page brings no-break spaces and code fences.
    return re.sub(r"(?m)^```\w*$", "", text.replace("\xa0", " "))


def _without_tabs(text: str) -> str:
    """YAML forbids tabs in indentation and around values. Those inside a value are kept."""
    text = re.sub(r"(?m)^[ \t]+", lambda found: found[0].expandtabs(8), text)
    text = re.sub(r"(?m)^( *(?:[\w.-]+ *:|-))[ \t]+", r"\1 ", text)
    return re.sub(r"(?m)(?<![ \t])[ \t]+(#|$)", r" \1", text)


def _require_few_entries(text: str, name: str) -> None:
    """The parser reads some ten thousand entries a second, so they are first counted by their separators."""
    plain = re.sub(r"""'[^'\n]*'|"[^"\n]*"|(?<!\S)#.*""", "", text)
    if len(re.findall(r",|:\s|(?<!\S)-\s", plain)) > _MOST_NODES:
        raise InputError(f"{name}: more than the limit of {_MOST_NODES:,} entries. List fewer values.")


def _compose(text: str) -> Node | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        node: Node | None = YAML(typ="safe", pure=True).compose(text)
    return node


def _root(text: str, name: str) -> Node | None:
    # The parser would take seconds to reach the same answer.
    if deep := re.search(rf"[\[{{](?:[ ,]{{0,4}}[\[{{]){{{2 * _DEEPEST}}}", text):
        line = text.count("\n", 0, deep.start()) + 1
        raise InputError(f"{name}:{line}: nested more than {_DEEPEST} levels deep")
    _require_few_entries(text, name)
    try:
        try:
            return _compose(text)
        except MarkedYAMLError:
            return _compose(_without_tabs(text))
    except MarkedYAMLError as error:
        problem = f"{error.context or ''} {error.problem or ''}".strip()
        # An unclosed quote or bracket is only noticed lines later, so name the line that opened it.
        is_unclosed = error.context_mark and re.search("quoted|flow|simple key", error.context or "")
        mark = error.context_mark if is_unclosed else error.problem_mark
        advice = next((advice for sign, advice in _ADVICE.items() if sign in problem), "")
        if "block" in problem and (tab := re.search(r"(?m)^ *\t", text)):
            line = text.count("\n", 0, tab.start()) + 1
            advice = f"Line {line} is indented with a tab: use spaces throughout, or tabs throughout."
        raise InputError(f"{name}:{mark.line + 1}: not valid YAML: {problem}. {advice}".strip()) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{name}:{line}: a control character; is this a text file?") from None
    except RecursionError:
        raise InputError(f"{name}: nested more than {_DEEPEST} levels deep") from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        raise InputError(f"{name}: not valid YAML: {error}") from None


class _Walk:
    """Turns nodes into a tree, counting them because aliases can multiply a small file."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines: dict[Key, int] = {}
        self.visited = 0
        self.distinct: set[int] = set()

    def error(self, node: Node, problem: str) -> InputError:
        return InputError(f"{self.name}:{node.start_mark.line + 1}: {problem}")

    def tree(self, node: Node, key: Key, depth: int = 0) -> Tree:
        self.visited += 1
        if depth > _DEEPEST:
            raise self.error(node, f"nested more than {_DEEPEST} levels deep")
        if self.visited > _MOST_NODES:
            cause = " once its aliases are expanded" if self.visited > len(self.distinct) + 1 else ""
            raise self.error(node, f"more than the limit of {_MOST_NODES:,} entries{cause}")
        self.distinct.add(id(node))
        if not re.fullmatch(r"tag:yaml\.org,2002:\w+", str(node.tag)):
            raise self.error(
                node, f"'{node.tag}' is read as a YAML tag. Put quotes around a value that starts with !."
            )
        self.lines.setdefault(key, node.start_mark.line + 1)
        if isinstance(node, MappingNode):
            return self.mapping(node, key, depth + 1)
        if not isinstance(node, ScalarNode):
            return [self.tree(item, (*key, index), depth + 1) for index, item in enumerate(node.value)]
        if re.search("[\0\ud800-\udfff]", node.value):
            raise self.error(node, "this value holds a character that no command can be given")
        return None if node.value in ("", "~") and not node.style else str(node.value)

    def mapping(self, node: MappingNode, key: Key, depth: int) -> dict[str, Tree]:
        entries: dict[str, Tree] = {}
        merged: dict[str, Tree] = {}
        for label, value in node.value:
            if not isinstance(label, ScalarNode):
                raise self.error(label, "a key must be a name. Put quotes around a value that starts with {.")
            name = str(label.value)
            if name == "<<":
                for source in [value] if isinstance(value, MappingNode | ScalarNode) else value.value:
                    if not isinstance(inherited := self.tree(source, key, depth), dict):
                        raise self.error(label, "'<<' merges mappings only")
                    merged = inherited | merged
                continue
            if name in entries:
                raise self.error(label, f"'{name}' is given twice, first on line {self.lines[*key, name]}")
            self.lines[*key, name] = label.start_mark.line + 1
            entries[name] = self.tree(value, (*key, name), depth)
        return merged | entries


def read_document(path: Path) -> Document:
    root = _root(_text(path, path.name), path.name)
    walk = _Walk(path.name)
    return Document(path.name, None if root is None else walk.tree(root, ()), walk.lines)
