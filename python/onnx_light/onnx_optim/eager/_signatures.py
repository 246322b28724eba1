"""How an operator's function is spelt, at run time and in the stubs of `opsets`."""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable

from ._attributes import annotation
from ._calls import Caller
from ._schemas import is_optional, is_variadic

# Spelt as one word, as numpy and torch do.
_WORDS = re.compile("MatMul|CumSum|CumProd|IsInf|IsNaN|PRelu|QLinear")
_WORD_START = re.compile("(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def snake_case(op_type: str) -> str:
    return _identifier(_WORD_START.sub("_", _WORDS.sub(lambda word: word[0].capitalize(), op_type)).lower())


def _identifier(name: str) -> str:
    """Names in a user's schema can be any text, and ours begin with an underscore."""
    name = re.sub(r"\W", "_", name, flags=re.ASCII)
    return "x" * (not name[:1].isalpha()) + name + "_" * keyword.iskeyword(name)


class Signature:
    """The source of the parameters. `default` spells an attribute's default, given its name."""

    def __init__(self, caller: Caller, default: Callable[[str], str]) -> None:
        schema = caller.operator.schema
        self.name = snake_case(schema.name)
        self.takes_count = schema.min_output != schema.max_output
        self._taken = {"outputs_count"}
        # From a parameter's declaration to the expression that passes it on.
        self.inputs: dict[str, str] = {}
        self.attributes: dict[str, str] = {}

        for position, formal in enumerate(caller.inputs):
            name = self._unique(formal.name)
            if is_variadic(formal):
                may_be_empty = formal.min_arity == 0 or any(map(is_optional, caller.inputs[:position]))
                self.inputs[f"{name}: Sequence[Var]" + " = ()" * may_be_empty] = f"*{name}"
            elif is_optional(formal):
                is_trailing = all(is_optional(f) or is_variadic(f) for f in caller.inputs[position:])
                self.inputs[f"{name}: Var | None" + " = None" * is_trailing] = name
            else:
                self.inputs[f"{name}: Var"] = name

        for given, attribute in caller.attributes.items():
            name = self._unique(given)
            kind = "Callable[..., Var | Iterable[Var]]" if given in caller.bodies else annotation(attribute)
            if not attribute.required:
                kind += " | None" * (caller.defaults[given] is None) + f" = {default(given)}"
            self.attributes[f"{name}: {kind}"] = name

    def parameters(self, *more_keywords: str) -> list[str]:
        keywords = [*self.attributes, *more_keywords]
        return [*self.inputs, *["*"] * bool(keywords), *keywords]

    def _unique(self, given: str) -> str:
        name = _identifier(given)
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name
