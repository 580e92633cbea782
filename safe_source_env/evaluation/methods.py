"""Methods. A method is a row of a report: a display name, and a policy for each of its training seeds."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence

GivenMethods = Mapping[str, str | Sequence[str]]
Methods = dict[str, list[str]]


def checked_methods(methods: GivenMethods, matching: Callable[[str], Iterable[str]]) -> Methods:
    """With a list for each method, and in place of a pattern with `*` the policies that `matching` finds."""
    if not isinstance(methods, Mapping):
        raise TypeError(f"methods must give each name its policies, not {methods!r:.60}")
    checked: Methods = {}
    for name, given in methods.items():
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"a method needs a name, not {name!r}")
        policies = [given] if isinstance(given, str) else given
        if not (
            isinstance(policies, list | tuple) and policies and all(isinstance(p, str) for p in policies)
        ):
            raise TypeError(f"the method {name!r} needs a policy or a list of policies, not {given!r:.60}")
        checked[name] = [policy for pattern in policies for policy in _expanded(pattern, matching)]
    return checked


def _expanded(pattern: str, matching: Callable[[str], Iterable[str]]) -> list[str]:
    if "*" not in pattern or pattern.endswith(")"):
        return [pattern]
    if not (found := sorted(matching(pattern))):
        raise ValueError(f"no policy matches {pattern!r}")
    return found


def joined_methods(old: Mapping[str, Sequence[str]], new: Mapping[str, Sequence[str]]) -> Methods:
    """A known name gains seeds, and a known policy takes its new name."""
    placed = {policy for policies in new.values() for policy in policies}
    kept = {name: [policy for policy in policies if policy not in placed] for name, policies in old.items()}
    joined = {name: [*kept.get(name, ()), *new.get(name, ())] for name in {**old, **new}}
    return {name: policies for name, policies in joined.items() if policies}


def every_method(policies: Sequence[str], named: Mapping[str, Sequence[str]]) -> Methods:
    """The named methods, and each other policy under its own name, in the order of `policies`."""
    names: dict[str, str] = {}
    for name, seeds in named.items():
        if len(set(map(os.path.normpath, seeds))) < len(seeds):
            raise ValueError(f"the method {name!r} holds one policy twice, among {', '.join(seeds)}")
        for policy in seeds:
            if policy not in policies:
                raise ValueError(f"{policy!r}, of the method {name!r}, is not among {', '.join(policies)}")
            if names.setdefault(policy, name) != name:
                raise ValueError(f"{policy!r} is in two methods, {names[policy]!r} and {name!r}")
    methods: Methods = {}
    for policy in policies:
        if policy in named and policy not in names:
            raise ValueError(f"{policy!r} names both a method and a policy outside it; give one another name")
        methods.setdefault(names.get(policy, policy), []).append(policy)
    return methods


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """`a(x=1, y=2), b` has two parts at its commas."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}" and depth > 0)
        if character == separator and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return parts
