"""Where each fact stands in the "local" observation, by name."""

import itertools

import numpy as np

from safe_source_env.kernels import WALK_ACTIONS, Array
from safe_source_env.team.observations import PARTS, RADIUS, SIDE

KIND = "local"
SIZE = sum(PARTS.values())
# A checkpoint records these, and is refused where they differ.
LAYOUTS = {
    "observation": {"kind": KIND, "parts": PARTS},
    "actions": {"moves": "walk", "count": WALK_ACTIONS},
}

_PLACES = dict(
    zip(PARTS, np.split(np.arange(SIZE), list(itertools.accumulate(PARTS.values()))), strict=False)
)
RISE, UNCERTAINTY, SAFETY = _PLACES["window"].reshape(3, SIDE, SIDE).copy()
OWN_HEIGHT, THRESHOLD, MARGIN, SIGN, ROW, COL, TIME = _PLACES["own"].tolist()
UNSEEN, MASS = _PLACES["regions"].reshape(SIDE, SIDE, 2).transpose(2, 0, 1).copy()

# A way leads to a free peak or a teammate, and is a row of four places.
DOWN, ACROSS, DISTANCE, HEIGHT = range(4)
PEAKS, TEAMMATES = _PLACES["peaks"][2:].reshape(-1, 4), _PLACES["teammates"].reshape(-1, 4)
WAYS = np.concatenate([PEAKS, TEAMMATES])

_NEIGHBOURS = np.s_[RADIUS - 1 : RADIUS + 2, RADIUS - 1 : RADIUS + 2]
RISE_BY_ACTION = RISE[_NEIGHBOURS].ravel()
STEPS: Array = np.array([(action // 3 - 1, action % 3 - 1) for action in range(WALK_ACTIONS)])
