"""The keys of hotloop.yaml. Editors show a key's docstring."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator
from pydantic_core import PydanticCustomError

from hotloop.errors import InputError
from hotloop.project.document import Tree
from hotloop.project.durations import parse_duration
from hotloop.project.slurm import parse_time_limit

_Item = TypeVar("_Item")
_OWN_OPTIONS = "array job-name output error requeue signal wait wrap parsable quiet test-only"


def spelled(key: str | int) -> str:
    """A key as the schema spells it: `Also-Check` is `also_check`."""
    return re.sub(r"[-\s]", "_", str(key).strip().lower())


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return text


def _duration(text: object, parse: Callable[[str], float] = parse_duration) -> float:
    try:
        return parse(str(text))
    except InputError as error:
        raise ValueError(f"is wrong: {error}") from None


def _commands(given: object) -> object:
    if isinstance(given, list) and all(isinstance(step, str) for step in given):
        return given[0] if len(given) == 1 else " && ".join(f"{{ {step}\n}}" for step in given)
    return given


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError("is not a name: use letters, digits and _")
    return text


def _one_line(text: str) -> str:
    if len(text.strip().splitlines()) > 1:
        raise ValueError("must be on one line")
    return text.strip()


def _sbatch_option(text: str) -> str:
    name = text.strip().removeprefix("--").replace("_", "-")
    if not re.fullmatch(r"[a-z][a-z-]+", name):
        raise ValueError("is not a long option of sbatch, such as gres or mail-user")
    if "clusters".startswith(name):
        raise ValueError("cannot be given, or the jobs could not be followed: set SLURM_CLUSTERS instead")
    if any(own.startswith(name) for own in _OWN_OPTIONS.split()):  # sbatch takes any start of a name
        raise ValueError("cannot be given: hotloop needs that option for itself")
    return name


Text = Annotated[str, AfterValidator(_filled)]
Command = Annotated[Text, BeforeValidator(_commands)]
Regex = Annotated[Text, AfterValidator(_regex)]
Several = Annotated[list[_Item], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
_Name = Annotated[str, AfterValidator(_name)]
_MaybeEmpty = Annotated[str, BeforeValidator(lambda given: "" if given is None else given)]
_Line = Annotated[Text, AfterValidator(_one_line)]
_Count = Annotated[int, Field(gt=0)]
_Tolerance = Annotated[
    float,
    Field(ge=0, allow_inf_nan=False),
    BeforeValidator(lambda given: re.sub(r"(?<=[\d.])[dD]", "e", given) if isinstance(given, str) else given),
]


class Section(BaseModel):
    """A mapping whose keys are known, in any letter case. A key with no value counts as absent."""

    model_config = {"use_attribute_docstrings": True}

    @classmethod
    def expanded(cls, given: Tree) -> Tree:
        """The mapping that a short form stands for."""
        return given

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Tree) -> Any:
        given = cls.expanded(given)
        if not isinstance(given, dict):
            return given
        entries: dict[str, Tree] = {}
        for key, value in given.items():
            if spelled(key) not in cls.model_fields:
                raise _misplaced(key, _unknown(key, list(cls.model_fields)))
            if spelled(key) in entries:
                raise _misplaced(key, f"'{key}' is given twice")
            entries[spelled(key)] = value
        return {key: value for key, value in entries.items() if value is not None}


def _misplaced(key: str, problem: str) -> PydanticCustomError:
    return PydanticCustomError("key", "{problem}", {"key": key, "problem": problem})


def _unknown(key: str, known: list[str]) -> str:
    if spelled(key) in CheckSection.model_fields and "check" in known:
        return f"'{key}' belongs under 'check': indent it there."
    if spelled(key) in ProjectFile.model_fields and "expect" in known:
        return f"'{key}' does not belong under 'check': remove its indentation."
    close = get_close_matches(spelled(key), known, n=1)
    advice = f"Did you mean '{close[0]}'?" if close else f"The keys here are: {', '.join(known)}."
    return f"unknown key '{key}'. {advice}"


class PatternSection(Section):
    match: Regex
    """A regular expression, with parentheses around the number."""
    file: Text | None = None
    """A glob of written files to search, in place of the program's output."""

    @classmethod
    def expanded(cls, given: Tree) -> Tree:
        return {"match": given} if isinstance(given, str) else given


class ValueSection(PatternSection):
    rtol: _Tolerance = 0.0
    """The relative tolerance. It admits changes that alter rounding."""
    atol: _Tolerance = 0.0
    """The absolute tolerance. It admits changes that alter rounding."""


class CheckSection(Section):
    expect: Several[PatternSection] = []
    """Patterns that a right run prints."""
    values: Several[ValueSection] = []
    """Numbers that may differ from the original's within a tolerance."""
    rtol: _Tolerance = 0.0
    """The relative tolerance for every floating-point number of the output. It admits changes that alter rounding."""
    files: Several[Text] = []
    """Files that the run must write."""
    command: Command | None = None
    """Judges a run in place of the default comparison; status 0 means right."""
    ignore: Several[Regex] = []
    """Patterns of lines that are not compared."""
    ignore_files: Several[Text] = []
    """Globs of written files that are not compared."""
    accept_spread: bool = False
    """Let last digits vary as they do between runs of the original."""


class ChoicesSection(Section):
    values: Annotated[Several[str], Field(min_length=1)]
    """The values to choose from."""
    default: str | None = None
    """The usual value; the first if this is left out."""

    @classmethod
    def expanded(cls, given: Tree) -> Tree:
        return {"values": given} if isinstance(given, list) else given


class SlurmSection(Section):
    partition: _Line | None = None
    """sbatch's --partition."""
    account: _Line | None = None
    """sbatch's --account."""
    qos: _Line | None = None
    """sbatch's --qos."""
    constraint: _Line | None = None
    """The kind of node: sbatch's --constraint."""
    time: Annotated[float, BeforeValidator(lambda text: _duration(text, parse_time_limit))] | None = None
    """One job's time limit, such as 2h or 01:30:00. A bare number is minutes."""
    nodes: _Count = 1
    """Nodes for each job."""
    tasks_per_node: _Count | None = None
    """sbatch's --ntasks-per-node."""
    cpus_per_task: _Count | None = None
    """sbatch's --cpus-per-task."""
    memory: _Line | None = None
    """Memory for each node, such as 32G."""
    exclusive: bool = True
    """Whether a job has its nodes to itself."""
    jobs: _Count = 1
    """The most jobs at once."""
    setup: Several[Text] = []
    """Shell lines that each job runs first, such as module load."""
    options: dict[
        Annotated[str, AfterValidator(_sbatch_option)], Annotated[_MaybeEmpty, AfterValidator(_one_line)]
    ] = {}
    """Any other long options of sbatch."""


class ProjectFile(Section):
    version: str = "1"
    """The version of this file's format."""
    configure: Command | None = None
    """Runs once before all builds, as cmake or ./configure does."""
    build: Command | None = None
    """Builds the program. It runs in a private copy, once for each variant."""
    run: Command | None = None
    """Runs the program, best for one to five seconds."""
    env: dict[_Name, _MaybeEmpty] = {}
    """Variables for the commands."""
    time: PatternSection | None = None
    """The program's own timer. Default: the wall time of the whole run."""
    rate: PatternSection | None = None
    """The program's own measure of speed, where higher is better."""
    timeout: Annotated[float, BeforeValidator(_duration)] | None = None
    """The limit for one run, such as 90, 5m or 1h30m."""
    check: CheckSection = CheckSection()
    """What counts as right. Default: all output matches the original's, timings aside."""
    also_check: Several[Command] = []
    """Further runs that the result must get right."""
    confirm_run: Command | None = None
    """The full-size run, when `run` is a short stand-in."""
    root: Text | None = None
    """The folder to copy, when the build reaches outside this one."""
    link: Several[Text] = []
    """Large inputs to link instead of copying."""
    writable: Several[Text] = []
    """Places outside the private copy that the commands may write."""
    parameters: dict[_Name, ChoicesSection] = {}
    """Input sizes, written as {name} in commands and input files."""
    knobs: dict[_Name, ChoicesSection] = {}
    """Your own choices for `tune`, written as {name} in commands."""
    templates: Several[Text] | None = None
    """The files in which {name} is filled in. Default: text files that are neither source code nor scripts."""
    constraints: Several[Text] = []
    """Conditions that knobs and parameters must meet."""
    workdir: Text | None = None
    """Where the private copies go, such as a node's own disk."""
    slurm: SlurmSection = SlurmSection()
    """What each job asks of Slurm."""
