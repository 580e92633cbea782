"""What went wrong in a mission."""

import logging
from typing import NamedTuple

CONTRADICTION, STRANDED, STUCK = "contradiction", "stranded", "stuck"


class Alarm(NamedTuple):
    step: int  # the view's
    kind: str
    agent: int
    cell: tuple[int, int]
    cause: str

    def log(self) -> None:
        logging.getLogger("safe_source_env").warning(
            "step %d, agent_%d, cell %s: %s: %s. mission.alarms lists this and any later ones.",
            *(self.step, self.agent, self.cell, self.kind, self.cause),
        )
