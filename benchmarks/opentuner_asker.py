"""Runs OpenTuner's default search in its own Python, for peers.py.

Reads the dimensions as one line of JSON. Then it writes a configuration and reads its seconds, over and over.
"""

import json
import random
import sys

import opentuner
from opentuner.api import TuningRunManager
from opentuner.measurement.interface import DefaultMeasurementInterface


def main() -> None:
    channel, sys.stdout = sys.stdout, sys.stderr
    dimensions = json.loads(input())
    random.seed(0)
    manipulator = opentuner.ConfigurationManipulator()
    # OpenTuner reads a / in a name as a path into nested settings.
    names = {f"p{number}": name for number, name in enumerate(dimensions)}
    for key, name in names.items():
        manipulator.add_parameter(opentuner.EnumParameter(key, ["", *dimensions[name]]))
    arguments = opentuner.default_argparser().parse_args(["--no-dups", "--database", "sqlite://", "--quiet"])
    interface = DefaultMeasurementInterface(
        args=arguments, manipulator=manipulator, project_name="peer", program_name="peer", program_version="1"
    )
    manager = TuningRunManager(interface, arguments)
    idle = 0
    while idle < 200:  # it has nothing new to ask once a small space is used up
        wanted = manager.get_next_desired_result()
        idle = 0 if wanted else idle + 1
        if wanted:
            chosen = {names[key]: option for key, option in wanted.configuration.data.items()}
            print(json.dumps(chosen), file=channel, flush=True)
            answer = sys.stdin.readline()
            if not answer:
                return
            seconds = float(answer)
            manager.report_result(
                wanted, opentuner.Result(time=seconds, state="OK" if seconds < 1e9 else "ERROR")
            )


if __name__ == "__main__":
    main()
