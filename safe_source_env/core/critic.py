"""The state that a centralised critic sees: float32 in [-1, 1]. It holds truth."""

from ..support.arrays import Array
from .belief.cells import cell_of, grid_of, safety_layer
from .jit.compiling import inline, phase
from .jit.lanes import LANES, clip, packed, store
from .jit.scalars import item, set_item
from .state import FIELD, Knowledge, World

PER_AGENT = LANES - 1  # so each agent's strip spills over the start of the next
FOR_TEAM = 2


@phase
def fill_states(knowledge: Knowledge, worlds: World, states: Array, first: int) -> None:
    """A row of `states` for each environment from `first` on."""
    for row in range(len(states)):
        _fill_state(knowledge[first + row], worlds[first + row], states[row])


@inline
def _fill_state(known: Knowledge, world: World, out: Array) -> None:
    """For each agent its cell, value and margin, then its best cell and value; last, the time and F*."""
    team, (height, width), layer = known.team, grid_of(known), safety_layer(known)
    per_row, per_col, per_value, count = 1 / height, 1 / width, team.per_scale[FIELD] / 2, len(world.best)
    for index in range(count):
        agent, best = item(known.agents, index), item(world.best, index)
        cell, best_cell = cell_of(known, agent), max(best.cell, 0)
        guard = item(world.fields, layer * height * width + cell)
        best_row = int((best_cell + 0.5) * per_col)  # quicker than dividing integers
        facts = (
            agent.row * per_row,
            agent.col * per_col,
            (item(world.fields, cell) - team.background) * per_value,
            (agent.sign * guard - agent.limit) * team.per_scale[layer],
            best_row * per_row,
            (best_cell - best_row * width) * per_col,
            best.value * per_value,
        )
        store(out, index * PER_AGENT, clip(packed(facts), -1.0, 1.0))
    set_item(out, count * PER_AGENT, clip(team.step / team.horizon, -1.0, 1.0))
    set_item(out, count * PER_AGENT + 1, clip(world.game.best_value * per_value / count, -1.0, 1.0))
