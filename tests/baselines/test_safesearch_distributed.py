import copy
import dataclasses

import numpy as np
import pandas as pd
import pytest

import safe_source_env as sse
from safe_source_baselines.safesearch import SafeSearch
from safe_source_baselines.safesearch_distributed import DistributedSafeSearch


def play(policy, scenario, steps, seed=1, **settings):
    """Each view of an episode and the truth, after the policy has acted on the view."""
    env = sse.parallel_env(scenario, max_cycles=steps, **settings)
    env.reset(seed=seed)
    policy.reset(env.view(), np.random.default_rng(seed))
    for _ in range(steps):
        view = env.view()
        cells = policy.act(view)
        yield view, env.truth()
        env.step(env.actions_for(cells))


@pytest.mark.parametrize(
    "scenario", [name for name in sse.scenario_names() if not sse.get_scenario(name).has_radio]
)
def test_with_enough_rounds_it_is_the_central_policy_at_the_shared_delta(scenario):
    task = sse.get_scenario(scenario)
    central = sse.evaluate(
        SafeSearch(), scenario, 2, split="tune", max_cycles=120, delta=task.delta / task.num_agents
    )
    distributed = sse.evaluate(DistributedSafeSearch("line"), scenario, 2, split="tune", max_cycles=120)
    same = ["seed", "regret", "violations", "sources_found"]
    pd.testing.assert_frame_equal(distributed.episodes[same], central.episodes[same])


@pytest.mark.parametrize("graph", ["complete", "ring", "line", [(0, 3), (1, 3), (2, 3), (2, 4)]])
@pytest.mark.parametrize("scenario", ["paper", "hazard"])
def test_with_enough_rounds_every_belief_is_the_central_one(graph, scenario):
    policy, central = DistributedSafeSearch(graph), None
    for view, _ in play(policy, scenario, 40, num_agents=5, noise_variance=[9, 25, 25, 49, 16]):
        central = central or sse.Belief(dataclasses.replace(view.rules, delta=0.05 / 5), view.positions)
        central.update(view.positions, view.readings, view.hazard.readings if view.hazard else None)
    for agent in range(5):
        np.testing.assert_allclose(policy.belief(agent).mean, central.view().mean)
        np.testing.assert_array_equal(policy.belief(agent).certified, central.view().certified)


@pytest.mark.parametrize("options", [{"graph": "ring", "loss": 0.85}, {"graph": "line", "rounds": 1}])
def test_a_belief_knows_each_cell_that_was_read_up_to_its_dates_and_counts_nothing_twice(options):
    policy, views = DistributedSafeSearch(**options), []
    for view, _ in play(policy, "paper", 30, num_agents=6):
        views.append(view)
    dates = policy.memory_of().beliefs.dates
    assert dates.min() < dates.max() - 1
    for holder in range(6):
        pooled = sse.Belief(views[0].rules, views[0].positions)
        for view in views:
            arrived = dates[holder] >= view.step
            pooled.update(view.positions, np.where(arrived[:, None, None], view.readings, np.nan))
        own, least = policy.belief(holder).std, pooled.view().std
        np.testing.assert_array_equal(np.isfinite(own), np.isfinite(least))
        assert (own >= least * 0.9999).all()


@pytest.mark.parametrize("options", [{"rounds": 0}, {"loss": 1.0}, {"graph": [(1, 2)]}])
def test_without_messages_an_agent_acts_on_its_own_readings_alone(options):
    views = [view for view, _ in play(DistributedSafeSearch(**options), "paper", 30)]

    def choices_of_first_agent(shift):
        policy, sensors = DistributedSafeSearch(**options), sse.Belief(views[0].rules, views[0].positions)
        for view in views:
            sensors.update(view.positions, view.readings + np.array([0, shift, shift])[:, None, None])
            if view.step == 0:
                policy.reset(sensors.view(), np.random.default_rng(0))
            yield policy.act(sensors.view())[0].tolist()

    assert list(choices_of_first_agent(0)) == list(choices_of_first_agent(500))


@pytest.mark.parametrize("options", [{"graph": "line", "rounds": 1}, {"graph": "ring", "loss": 0.7}])
def test_poor_communication_costs_regret_and_not_safety(options):
    full, poor = (
        sse.evaluate(policy, "paper", 12, split="tune", num_agents=5, max_cycles=200).episodes
        for policy in (DistributedSafeSearch(), DistributedSafeSearch(**options))
    )
    assert poor["regret"].mean() > 1.2 * full["regret"].mean()
    assert poor["violations"].sum() == 0


@pytest.mark.parametrize("scenario", ["passes", "ceiling", "hazard", "seabed"])
def test_lost_messages_never_make_an_agent_certify_or_enter_an_unsafe_cell(scenario):
    policy = DistributedSafeSearch("ring", loss=0.6)
    for view, truth in play(policy, scenario, 400):
        assert truth.safe[np.arange(3), *view.positions.T].all()
    for agent in range(3):
        assert policy.belief(agent).certified.sum() > 50
        assert truth.safe[policy.belief(agent).certified].all()


@pytest.mark.parametrize(("graph", "edges", "rounds"), [("complete", 10, 1), ("ring", 5, 2), ("line", 4, 4)])
def test_messages_are_counted(graph, edges, rounds):
    policy = DistributedSafeSearch(graph, loss=0.25)
    list(play(policy, "paper", 50, num_agents=5))
    assert policy.messages_sent == 50 * 2 * rounds * 2 * edges
    assert policy.messages_lost == pytest.approx(policy.messages_sent / 4, rel=0.15)


def test_a_copy_goes_on_alike_and_a_view_seen_twice_counts_once():
    policy = DistributedSafeSearch()
    *_, (view, _) = play(policy, "paper", 10)
    twin, before = copy.deepcopy(policy), policy.belief(1).std
    np.testing.assert_array_equal(twin.act(view), policy.act(view))
    np.testing.assert_array_equal(policy.belief(1).std, before)


def test_a_team_whose_beliefs_would_not_fit_in_memory_is_refused():
    rules = sse.Rules(shape=(2048, 2048), num_agents=1024, b=1, c=0, radii=1, variances=1, scale=1)
    view = sse.Belief(rules, np.zeros((1024, 2), int)).view()
    with pytest.raises(ValueError, match="GiB"):
        DistributedSafeSearch().reset(view, np.random.default_rng(0))


def test_one_agent_needs_no_messages():
    policy = DistributedSafeSearch("ring")
    list(play(policy, "peaks", 10, num_agents=1))
    assert policy.messages_sent == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"graph": "rign"}, ValueError, "did you mean 'ring'"),
        ({"graph": 3}, TypeError, "graph"),
        ({"graph": [(0, 1, 2)]}, ValueError, "pair"),
        ({"graph": [(0, 3)]}, ValueError, "agents run from 0 to 2"),
        ({"rounds": -1}, ValueError, "rounds"),
        ({"loss": 1.5}, ValueError, "loss"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        list(play(DistributedSafeSearch(**options), "paper", 1))


@pytest.mark.parametrize("network", [{"loss": 0.6}, {"graph": "line", "rounds": 1}])
def test_late_news_of_a_moving_field_certifies_nothing_unsafe(network):
    policy = DistributedSafeSearch(**network)
    *_, (_, truth) = play(policy, "moving-ceiling", 150)
    assert truth.frame > 10
    for agent in range(3):
        own = policy.belief(agent)
        assert ((own.lower <= truth.field) & (truth.field <= own.upper)).all()


def test_under_radio_it_is_safesearch():
    ours, plain = (
        sse.evaluate(policy, "radio", 2, split="tune", max_cycles=60).episodes
        for policy in ("safesearch-distributed", "safesearch")
    )
    pd.testing.assert_frame_equal(ours, plain)


@pytest.mark.parametrize("network", [{"rounds": 0}, {"graph": [(0, 1)]}])
def test_agents_that_never_hear_each_other_keep_to_their_own_ageing_certificates(network):
    policy = DistributedSafeSearch(**network)
    for view, _ in play(policy, "moving-ceiling", 100):
        for agent, cell in enumerate(policy.act(view)):
            own = policy.belief(agent)
            assert own.certified[agent, *cell] or (cell == own.refuges[agent]).all()
