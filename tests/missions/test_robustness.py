"""A step happens or it does not, a saved file always loads, and the defaults suit real fields."""

import copy
import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import safe_source_env as sse

RULES = sse.Rules(shape=(6, 8), num_agents=1, b=1, c=10, radii=1, variances=0.04, scale=100)
READING = [([(0, 1)], [50.0])]


class Counting:
    """Goes east at every third step. It fails on request, after its count has moved."""

    failure = None

    def reset(self, view, rng):
        self.count = 0

    def act(self, view):
        self.count += 1
        if self.failure and view.step == self.at:
            failure, self.failure = self.failure, None
            raise failure
        return view.positions + np.array([0, self.count % 3 == 0])


@pytest.mark.parametrize("failure", [KeyboardInterrupt, RuntimeError])
@pytest.mark.parametrize("at", [0, 1])
def test_a_step_that_fails_has_not_happened(failure, at, tmp_path):
    policy = Counting()
    policy.at, policy.failure = at, failure
    mission = sse.Mission(RULES, policy)
    for _ in range(at):
        mission.step([(0, 0)], READING)
    with pytest.raises(failure):
        mission.step([(0, 0)], READING)
    mission.save(tmp_path / "mission")
    for resumed in (mission, sse.Mission.load(tmp_path / "mission", copy.copy(policy))):
        orders = [resumed.step([(0, 0)], READING).tolist() for _ in range(3 - at)]
        assert orders[-2:] == [[[0, 0]], [[0, 1]]]
        assert (resumed.view.step, resumed.view.std[0, 1]) == (2, pytest.approx(0.2 / 3**0.5))


@pytest.mark.parametrize("answer", [[9], [-1], [4, 4]])
def test_a_policys_bad_action_is_named(answer):
    with pytest.raises(ValueError, match="1 actions from 0 to 8"):
        sse.Mission(RULES, lambda observations, masks: answer).step([(0, 0)], READING)


def test_saving_from_other_threads_always_leaves_a_whole_mission(tmp_path):
    mission, path, done, failures = sse.Mission(RULES, "climber"), tmp_path / "m.npz", threading.Event(), []
    mission.step([(0, 0)], READING)

    def save_and_load():
        try:
            for _ in range(15):
                mission.save(path)
                view = sse.Mission.load(path).view
                assert view.std[0, 1] == pytest.approx(0.2 / (view.step + 1) ** 0.5)
        except Exception as error:
            failures.append(error)
        done.set()

    savers = [threading.Thread(target=save_and_load) for _ in range(2)]
    for saver in savers:
        saver.start()
    for _ in range(300):
        mission.step([(0, 0)], READING)
        done.wait(0.001)
    for saver in savers:
        saver.join()
    assert failures == []


def test_a_mission_can_be_copied_and_its_settings_cannot_be_assigned():
    mission = sse.Mission(RULES, "climber")
    mission.step([(0, 0)], READING)
    assert pickle.loads(pickle.dumps(mission)).step([(0, 0)], READING).tolist() == [[0, 1]]
    for name in ("rules", "seed", "shield"):
        with pytest.raises(AttributeError):
            setattr(mission, name, getattr(mission, name))


def test_damage_anywhere_in_a_file_is_named_or_harmless(tmp_path):
    mission, path = sse.Mission(RULES, "climber"), tmp_path / "m.npz"
    mission.step([(0, 0)], READING)
    mission.save(path)
    whole, messages = path.read_bytes(), []
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        try:
            assert sse.Mission.load(path).view.mean[0, 1] == 50
        except ValueError as error:
            messages.append(str(error))
    assert all("m.npz is not a saved mission, or is damaged" in message for message in messages)
    assert len(messages) > 100


def test_a_file_with_a_cell_off_the_grid_is_refused(tmp_path):
    mission, path = sse.Mission(RULES, "climber"), tmp_path / "m.npz"
    mission.step([(0, 0)], READING)
    mission.save(path)
    arrays = dict(np.load(path))
    arrays["readings"]["cell"] = 3000
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match=r"damaged: .* outside"):
        sse.Mission.load(path)


def test_read_only_and_writable_answers_both_work_in_any_order():
    class Still:
        def __init__(self, convert):
            self.convert = convert

        def reset(self, view, rng):
            pass

        def act(self, view):
            return self.convert(view.positions)

    for convert in (np.asarray, np.array, np.asfortranarray, np.int32, np.asarray):
        assert sse.Mission(RULES, Still(convert)).step([(2, 3)], [None]).tolist() == [[2, 3]]
        assert len(sse.evaluate(Still(convert), episodes=1, max_cycles=2).episodes) == 1


@pytest.mark.parametrize(
    "hidden",
    [
        np.ma.array([[2, 3]], mask=[[0, 1]]),
        [np.ma.array([2, 3], mask=[1, 0])],
        pd.DataFrame([[2, None]], dtype="Int64"),
    ],
)
def test_a_masked_position_is_refused(hidden):
    calls = [
        lambda: sse.Mission(RULES, "climber").step(hidden, [None]),
        lambda: sse.Mission(RULES, "climber").step([(0, 0)], [(hidden, [50])]),
        lambda: sse.Belief(RULES, hidden),
        lambda: sse.Scenario(num_agents=1, starts=hidden),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="masked or missing"):
            call()


def test_readings_may_be_tensors_nullable_columns_or_masked_integers():
    torch = pytest.importorskip("torch")
    cells = [(0, 1), (1, 1)]
    for positions, readings in [
        (torch.tensor([[0, 0]]), (torch.tensor(cells), torch.tensor([50, np.nan], requires_grad=True))),
        (np.array([[0, 0]], object), (pd.DataFrame(cells, dtype="Int64"), pd.array([50, None], "Int64"))),
        ([(0, 0)], (cells, np.ma.array([50, 70], mask=[0, 1]))),
    ]:
        mission = sse.Mission(RULES, "climber", seed=np.array(3))
        assert mission.step(positions, [readings]).tolist() == [[0, 1]]
        assert np.isfinite(mission.view.std).sum() == 1


@pytest.mark.parametrize("decibels", [False, True])
def test_the_defaults_hide_no_source(decibels):
    cells, sources = np.argwhere(np.ones((40, 40))), {(8, 8): 20_000, (30, 12): 2_000, (15, 32): 500}
    field = sum(top / (1 + ((cells - at) ** 2).sum(axis=1) / 4) for at, top in sources.items())
    field, deviation, scale = (10 * np.log10(field) - 90, 0.3, 30) if decibels else (field, 10, 2e4)
    rules = sse.Rules(shape=(40, 40), num_agents=3, b=1, c=-100, radii=2, variances=deviation**2, scale=scale)
    mission, rng = sse.Mission(rules), np.random.default_rng(0)
    mission.step([(20, 20)] * 3, [None] * 3)
    mission.step([(20, 20)] * 3, [(cells, field + rng.normal(0, deviation, len(cells))), None, None])
    found = [source.cell for source in mission.sources]
    assert len(found) == 3
    assert np.abs(np.subtract(found, list(sources))).max() <= 1
