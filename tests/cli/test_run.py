import pytest
from PIL import Image

from safe_source_env.cli import main


def test_run_records_a_team_under_radio_and_counts_blocked_moves(tmp_path, capsys):
    settings = ["--set", "radio_range=8", "--set", "collisions=block", "--set", "max_cycles=2"]
    with pytest.raises(SystemExit, match="0"):
        main(["run", "--policy", "random", "--gif", str(tmp_path / "radio.gif"), *settings])
    assert "interventions" in capsys.readouterr().out
    with Image.open(tmp_path / "radio.gif") as gif:
        assert gif.n_frames == 3
