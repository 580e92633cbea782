"""`safe-source list`."""

import dataclasses

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..policies.lookup import policy_names
from ..task.catalog import scenario_names
from ..task.scenario import Scenario


def list_names() -> None:
    """Show the scenarios, the policies and the settings."""
    scenarios = Table.grid(padding=(0, 2))
    for name, summary in scenario_names().items():
        scenarios.add_row(Text(name), Text(summary))
    sections = {
        "Scenarios (--scenario)": scenarios,
        "Policies (--policy)": Text(", ".join(policy_names())),
        "Settings (--set)": Text(", ".join(field.name for field in dataclasses.fields(Scenario))),
    }
    console = Console()
    for index, (heading, body) in enumerate(sections.items()):
        console.print(Text("\n" * bool(index) + heading, "bold"), body)
