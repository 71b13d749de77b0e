"""Times any two commands against each other, where the user stands and with no check of their output."""

from pathlib import Path

from hotloop.errors import ProgramError
from hotloop.lab.supervisor.process import Launch
from hotloop.lab.system.logs import failure_text
from hotloop.lab.system.native import cache_folder
from hotloop.lab.timing.budget import Budget
from hotloop.lab.timing.race import Method, RoundSettings, ending
from hotloop.lab.timing.statistics import Pair
from hotloop.lab.workspace.places import LOGS


class CommandComparison:
    """Opening it runs each command once, which also warms the file cache."""

    def __init__(self, commands: tuple[str, str], folder: Path, scratch: Path, budget: Budget) -> None:
        self._budget = budget
        self._launches = [
            Launch(command, folder, scratch / str(number)) for number, command in enumerate(commands)
        ]
        first = self.time_pair(0)
        self.pair_seconds = first.first + first.second

    def time_pair(self, number: int) -> Pair:
        seconds = [0.0, 0.0]
        for place, usage in ending(
            self._launches, RoundSettings(Method.PLAIN, first=number % 2), self._budget
        ):
            if usage.failure:
                raise ProgramError(failure_text(self._launches[place], usage.failure, cache_folder() / LOGS))
            seconds[place] = usage.seconds
        return Pair(*seconds)
