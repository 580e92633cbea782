"""A results folder as a web page, Markdown and LaTeX tables, figures and terminal tables."""

from .comparison import Comparison, read_leaderboard
from .markdown import overview_table
from .terminal import terminal_tables
from .writing import write_comparison, write_report

__all__ = [
    "Comparison",
    "overview_table",
    "read_leaderboard",
    "terminal_tables",
    "write_comparison",
    "write_report",
]
