"""Compares a model's annotations with recorded runs. Each value gets the worst verdict of any run.

exact    the type and rank are right, and each dim is a number or a formula of the input symbols
ranked   nothing is contradicted, but a dim is unnamed or uses a new symbol
unknown  the element type or the rank is missing
wrong    a run contradicts the type, the rank or a dim, or a new symbol stands for two sizes
"""

from collections import Counter
from dataclasses import dataclass, field

import onnx

from .formulas import evaluate
from .runtime import Tensor, subgraphs

VERDICTS = ("exact", "ranked", "unknown", "wrong")


@dataclass
class Judgement:
    verdicts: dict[str, str] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def note(self, name, verdict, reason):
        if name not in self.verdicts or VERDICTS.index(verdict) > VERDICTS.index(self.verdicts[name]):
            self.verdicts[name], self.reasons[name] = verdict, reason

    def counts(self) -> Counter[str]:
        return Counter(self.verdicts.values())

    def having(self, *verdicts):
        return [name for name, verdict in self.verdicts.items() if verdict in verdicts]

    def explain(self, names):
        return "\n".join(f"{self.verdicts[name]} {name}: {self.reasons[name]}" for name in names)


def _written_types(graph):
    types = {}
    for node in graph.node:
        for subgraph in subgraphs(node):
            types |= _written_types(subgraph)
    return types | {value.name: value.type for value in (*graph.value_info, *graph.output)}


def written_dims(claim):
    """Of a tensor, or of the tensors inside a sequence or an optional."""
    kind = claim.WhichOneof("value")
    if kind in ("sequence_type", "optional_type"):
        return written_dims(getattr(claim, kind).elem_type)
    if not claim.tensor_type.HasField("shape"):
        return None
    dims = claim.tensor_type.shape.dim
    return tuple(dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in dims)


def written_shapes(model):
    """Each annotated value's dims as a tuple of int, str or None; None where the rank is unknown."""
    return {name: written_dims(claim) for name, claim in _written_types(model.graph).items()}


def _match(claim, value, pairs):
    """Judges kind, element type and rank, and adds each (written dim, real size) to `pairs`."""
    kind = claim.WhichOneof("value")
    if kind is None:
        return "unknown"
    if kind == "optional_type":
        return "exact" if value is None else _match(claim.optional_type.elem_type, value, pairs)
    if kind == "sequence_type" and isinstance(value, list):
        items = [_match(claim.sequence_type.elem_type, item, pairs) for item in value]
        return max(items, key=VERDICTS.index, default="exact")
    if kind == "map_type" and isinstance(value, dict):
        keys_are_text = claim.map_type.key_type == onnx.TensorProto.STRING
        return "exact" if all(isinstance(key, str) == keys_are_text for key in value) else "wrong"
    if kind != "tensor_type" or not isinstance(value, Tensor):
        return "wrong"
    dtype, dims = claim.tensor_type.elem_type, written_dims(claim)
    if dtype not in (0, value.dtype) or (dims is not None and len(dims) != len(value.shape)):
        return "wrong"
    pairs.extend(zip(dims or (), value.shape, strict=False))
    return "exact" if dtype and dims is not None else "unknown"


def _judge_dim(dim, size, sizes, with_new):
    if dim is None:
        return "ranked"
    try:
        claimed = dim if isinstance(dim, int) else evaluate(dim, sizes)
        if claimed is not None:
            return "exact" if claimed == size else "wrong"
        claimed = evaluate(dim, with_new)
    except ZeroDivisionError:
        return "wrong"
    if claimed is None:  # its symbols stand alone nowhere, so it can only be held to one size
        claimed = with_new[dim] = size
    return "ranked" if claimed == size else "wrong"


def judge(annotated, runs, names=None) -> Judgement:
    """Judges the values named, by default all that the runs hold, but for inner Constant nodes."""
    types = _written_types(annotated.graph)
    constants = {node.output[0] for node in annotated.graph.node if node.op_type == "Constant"}
    constants -= {output.name for output in annotated.graph.output}
    judgement = Judgement()
    for run in runs:
        matched, with_new = {}, dict(run.sizes)
        for name, value in run.values.items():
            if name not in run.excused and name not in constants:
                pairs = []
                matched[name] = _match(types.get(name, onnx.TypeProto()), value, pairs), pairs
                for dim, size in pairs:
                    if isinstance(dim, str) and dim.isidentifier():
                        with_new.setdefault(dim, size)
        for name, (verdict, pairs) in matched.items():
            if names is not None and name not in names:
                continue
            found = [_judge_dim(dim, size, run.sizes, with_new) for dim, size in pairs]
            verdict = max([verdict, *found], key=VERDICTS.index)
            reason = ""
            if verdict != "exact":
                claim = types.get(name, onnx.TypeProto())
                written = f"{claim.WhichOneof('value')} {claim.tensor_type.elem_type} {written_dims(claim)}"
                reason = f"written as {written}, ran as {run.values[name]} with {run.sizes}"
            judgement.note(name, verdict, reason)
    return judgement
