"""One-line operator tests."""

import random

import onnx

from .engines import ours
from .harm import harm_when_embedded
from .judge import judge, written_shapes
from .runtime import RunError, Runner, input_symbols, make_feeds

DEFAULT_OPSET = 21


def parse(text, opset=DEFAULT_OPSET):
    """A model from ONNX text, in which the header and the graph's name may be left out."""
    text = text.strip()
    if text.startswith("("):
        text = "graph " + text
    if not text.startswith("<"):
        others = {"ai.onnx.ml": 4, "com.microsoft": 1, "local": 1}
        imports = "".join(f', "{domain}": {v}' for domain, v in others.items() if domain + "." in text)
        text = f'<ir_version: 10, opset_import: ["": {opset}{imports}]>\n{text}'
    return onnx.parser.parse_model(text)


def spread_of_sizes(symbols):
    """All equal, each alone at 0 and at 1, then mixed."""
    pick = random.Random(0).choice
    equal = [dict.fromkeys(symbols, size) for size in (0, 1, 2, 3, 4, 7, 12)]
    edges = [dict.fromkeys(symbols, 5) | {symbol: size} for symbol in symbols for size in (0, 1)]
    mixed = [{symbol: pick((1, 2, 3, 4, 5, 6, 8, 9, 13)) for symbol in symbols} for _ in range(8)]
    return list({tuple(sizes.values()): sizes for sizes in equal + edges + mixed}.values())


def _judged(model, sizes, feeds, opset, engine):
    model = parse(model, opset) if isinstance(model, str) else model
    runner, runs, refusal, widest = Runner(model), [], None, None
    for entry in sizes or spread_of_sizes(input_symbols(model)):
        try:
            runs.append(runner.run(entry, feeds))
        except RunError as error:
            refusal = error
        else:
            widest = entry if not runs[-1].excused and 0 not in runs[-1].sizes.values() else widest
    assert runs, f"no run succeeded: {refusal}"
    assert any(not run.excused for run in runs), "every run was degenerate"
    if widest is not None:
        assert not (harm := harm_when_embedded(model, make_feeds(model, widest, feeds), ours)), harm
    annotated = engine(model)
    return judge(annotated, runs), written_shapes(annotated)


def assert_sound(model, sizes=None, feeds=None, *, opset=DEFAULT_OPSET, engine=ours):
    """No run contradicts an annotation, and none does harm. Returns the written shapes."""
    judgement, shapes = _judged(model, sizes, feeds, opset, engine)
    assert not judgement.having("wrong"), judgement.explain(judgement.having("wrong"))
    return shapes


def assert_exact(model, sizes=None, feeds=None, *, opset=DEFAULT_OPSET, engine=ours, but=()):
    """As assert_sound, and every value is exact, but for those named."""
    judgement, shapes = _judged(model, sizes, feeds, opset, engine)
    misses = judgement.having("wrong") + [n for n in judgement.having("ranked", "unknown") if n not in but]
    assert not misses, judgement.explain(misses)
    return shapes
