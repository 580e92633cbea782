"""To get past each other, two neighbours walk in file to the nearest place with room, and change ends."""

from typing import NamedTuple

from .crowd import Cell, Crowd, steps_apart


class Pass(NamedTuple):
    agents: tuple[int, int]
    first_step: int
    places: list[tuple[Cell, Cell]]  # where the two stand at that step, and at each later one

    def is_on_course(self, crowd: Crowd) -> bool:
        """Has it a move left, and are those of the two that are in touch where they should be?"""
        done = crowd.step - self.first_step
        return done + 1 < len(self.places) and all(
            crowd.places[agent] == cell for agent, cell in self._stage(crowd, done).items()
        )

    def advance(self, crowd: Crowd) -> bool:
        """Settle its next move. False if that can no longer be made."""
        done = crowd.step - self.first_step
        moves, ahead = self._stage(crowd, done + 1), {cell for pair in self.places[done:] for cell in pair}
        allowed = all(crowd.may_take(agent, cell) for agent, cell in moves.items())
        return allowed and crowd.settle(moves, keep_clear=ahead)

    def _stage(self, crowd: Crowd, index: int) -> dict[int, Cell]:
        pairs = zip(self.agents, self.places[index], strict=True)
        return {agent: cell for agent, cell in pairs if agent in crowd.places}


def passes_for(crowd: Crowd, mover: int, blocker: int) -> list[Pass]:
    """The ways to do it, best first: those that disturb no third agent, and of these the shorter."""
    passes = [
        Pass(agents, crowd.step, places)
        for agents in ((blocker, mover), (mover, blocker))
        if (places := _change_ends(crowd, *agents))
    ]
    others = crowd.standing.keys() - {crowd.places[mover], crowd.places[blocker]}
    return sorted(passes, key=lambda way: (any(others & {*pair} for pair in way.places), len(way.places)))


def _change_ends(crowd: Crowd, leader: int, follower: int) -> list[tuple[Cell, Cell]]:
    """Their places if the leader backs away along the corridor; none if that has no room anywhere."""
    front, back = crowd.places[leader], crowd.places[follower]
    places = [(front, back)]
    while crowd.may_take(follower, front):
        onward = [cell for cell in crowd.around(front) if cell != back and crowd.may_take(leader, cell)]
        onward.sort(key=lambda cell: cell in crowd.standing)
        bays = [cell for cell in onward if steps_apart(cell, back) == 1]
        forks = [cell for cell in onward[1:] if crowd.may_take(follower, cell)]
        if bays:
            return [*places, (bays[0], front), (back, front)]
        if forks:
            return [*places, (onward[0], front), (onward[0], forks[0]), (front, forks[0]), (back, front)]
        if not onward or (onward[0], front) in places:  # a dead end, or a ring
            break
        front, back = onward[0], front
        places.append((front, back))
    return []
