"""Values as people type them in a shell: Python's literals, with bare words for text. Nothing is run."""

import ast
from typing import Any

_WORDS = {"true": True, "false": False, "none": None, "null": None}


class _BareWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))


def _value(node: ast.expr) -> Any:
    return ast.literal_eval(_BareWords().visit(node))


def parse_values(text: str) -> list[Any]:
    """`3,5` is two values, and `[3,5]` is one."""
    try:
        return list(_value(ast.parse(f"[{text}]", mode="eval").body))
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise ValueError(
            f'cannot read {text!r:.80}: write values like 5, jump, true, [1, 2, 3] or {{"uniform": [2, 19]}}'
        ) from error


def parse_keywords(text: str) -> dict[str, Any]:
    """`rho=3, near=2` as a dict."""
    try:
        match ast.parse(f"call({text})", mode="eval").body:
            case ast.Call(ast.Name(), [], keywords):
                values = {keyword.arg: _value(keyword.value) for keyword in keywords if keyword.arg}
                if len(values) == len(keywords):
                    return values
    except (SyntaxError, ValueError, TypeError, RecursionError):
        pass
    raise ValueError(
        f'cannot read the parameters {text!r:.80}: name each once and quote paths, as in (rho=3, file="a.pt")'
    )
