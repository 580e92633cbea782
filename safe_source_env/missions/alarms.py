"""What went wrong in a mission."""

import logging
from typing import NamedTuple

CONTRADICTION, STRANDED = "contradiction", "stranded"
_MEANINGS = {
    CONTRADICTION: "its readings cannot all be right under the declared rules, so they are dropped",
    STRANDED: "the robot is not on certified ground",
}


class Alarm(NamedTuple):
    step: int  # the view's
    kind: str
    agent: int
    cell: tuple[int, int]

    def log(self) -> None:
        logging.getLogger("safe_source_env").warning(
            "step %d, agent_%d, cell %s: %s: %s. mission.alarms lists this and any later ones.",
            *(self.step, self.agent, self.cell, self.kind, _MEANINGS[self.kind]),
        )
