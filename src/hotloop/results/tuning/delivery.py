"""What makes a result's compiler and run-time settings part of the project."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Delivery:
    """Files are named from the project's folder, except in `edited`."""

    patch: str | None = None
    """The edits to the build files."""
    patch_folder: str = "."
    edited: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each build file before the patch, by path from `patch_folder`."""
    added: tuple[str, ...] = ()
    """New files. The result's folder holds each under the same name."""
    proof: str | None = None
    """What a build in a clean copy showed. None if there are no compiler settings, or no edit was proven."""
    failure: str | None = None
    """Why none was."""
    changed: tuple[str, ...] = ()
    """Files of the build that were changed between the tuning and the proof."""
    command: str = ""
    """The user's own, with which the edits were proven."""
    build: str | None = None
    """A script to run in place of the usual build, where no build file could take the settings."""
    train: str | None = None
    """The script that trains the profile again."""
    native: str | None = None
    """The file with the line that ties the program to this processor."""
    env_file: str | None = None
    sources: tuple[str, ...] = ()
    """Those that the next build must compile again."""
