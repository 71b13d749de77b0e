"""The numbered folder of a result that improves while its command runs."""

import shutil
from collections.abc import Callable
from pathlib import Path

from hotloop.results.tuning.result import Tuning, new_result_folder, save_tuning


class ResultFolder:
    """Whatever stops the command, the latest folder that has a record holds one whole result, never parts of two."""

    def __init__(self, project_folder: Path) -> None:
        self._project_folder = project_folder
        self.path: Path | None = None
        self._draft: Path | None = None

    def store(self, assemble: Callable[[Path, Path], Tuning]) -> Tuning:
        """`assemble` writes its files to the first folder, and names them as lying in the second."""
        self._draft = draft = new_result_folder(self._project_folder)
        self.path = self.path or draft
        save_tuning(draft, tuning := assemble(draft, self.path))
        self.finish()
        return tuning

    def finish(self) -> None:
        """Completes a `store` that was interrupted after it saved the record, or else takes it back."""
        draft, path = self._draft, self.path
        if draft and path and draft.exists():
            if not (draft / "tuning.json").exists():
                shutil.rmtree(draft)
            elif draft != path:
                (path / "tuning.json").unlink(missing_ok=True)
                if path.exists():
                    shutil.rmtree(path)
                draft.rename(path)
        self._draft = None
