import pytest

import safe_source_env as sse
from safe_source_agents.scout import Scout


def test_it_is_safe_and_far_ahead_of_hill_climbing():
    scout, climber = (
        sse.evaluate(policy, "peaks", 40, split="tune").episodes for policy in (Scout(), "climber")
    )
    assert scout["regret"].mean() < 0.75 * climber["regret"].mean()
    assert (scout["violations"] > 0).mean() <= 0.05


@pytest.mark.parametrize("settings", [{"moves": "jump", "observation": "local"}, {"observation": "window"}])
def test_other_layouts_are_refused(settings):
    with pytest.raises(ValueError, match="the scout needs"):
        sse.evaluate(Scout(), "peaks", 1, **settings)
