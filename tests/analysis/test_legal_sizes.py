"""The solver against brute force, with Python's arithmetic and with onnxruntime as the judges."""

import itertools
import random

import pytest
from onnx_light.onnx_optim.shape_inference import analyze
from oracle import RunError, Runner, parse

# Each is a node's name, and what it computes in Python.
OPERATIONS = {
    "Add": lambda a, b: a + b,
    "Mul": lambda a, b: a * b,
    "Div": lambda a, b: a // b,
    "Mod": lambda a, b: a % b,
    "Max": max,
    "Min": min,
}
LIMIT = 40


class Puzzle:
    """A model that needs random formulas of its dims to be equal or in order."""

    def __init__(self, seed, dims, limit=None):
        self.random, self.dims, self.nodes, self.needs, self.outputs = random.Random(seed), dims, [], [], []
        for _ in range(self.random.randint(1, 3)):
            self.need(self.formula(3), self.random.choice(["==", "<=", "<="]), self.formula(2))
        for dim in dims if limit else ():
            self.need(self.dim(dim), "<=", self.number(limit))
        inputs = ", ".join(f"float[{dim}] x{dim}" for dim in dims)
        outputs = ", ".join([*self.outputs, *(self.node(f"Neg(x{dim})") for dim in dims)])
        self.analysis = analyze(parse(f"({inputs}) => ({outputs}) {{ {' '.join(self.nodes)} }}"))

    def node(self, call):
        self.nodes.append(f"v{len(self.nodes)} = {call}")
        return f"v{len(self.nodes) - 1}"

    def dim(self, dim):
        return self.node(f"Shape(x{dim})"), lambda sizes: sizes[dim]

    def number(self, number):
        return self.node(f"Constant<value_ints=[{number}]>()"), lambda sizes: number

    def formula(self, depth):
        if depth == 0 or self.random.random() < 0.2:
            is_dim = self.random.random() < 0.7
            return (
                self.dim(self.random.choice(self.dims)) if is_dim else self.number(self.random.randint(0, 30))
            )
        kind = self.random.choice(list(OPERATIONS))
        by_number = kind in ("Div", "Mod") or (kind == "Mul" and self.random.random() < 0.8)
        (a, left), (b, right) = (
            self.formula(depth - 1),
            self.number(self.random.randint(2, 6)) if by_number else self.formula(depth - 1),
        )
        return self.node(f"{kind}({a}, {b})"), lambda sizes: OPERATIONS[kind](left(sizes), right(sizes))

    def need(self, left, sign, right):
        (a, first), (b, second) = left, right
        wide = self.node(f"ConstantOfShape({b})")
        if sign == "==":
            self.outputs.append(self.node(f"MatMul({self.node(f'ConstantOfShape({a})')}, {wide})"))
            self.needs.append(lambda sizes: first(sizes) == second(sizes))
        else:
            self.outputs.append(self.node(f"ConstantOfShape({self.node(f'Sub({b}, {a})')})"))
            self.needs.append(lambda sizes: first(sizes) <= second(sizes))

    def holds(self, sizes):
        return all(need(sizes) for need in self.needs)

    def solutions(self):
        grid = itertools.product(range(LIMIT + 1), repeat=len(self.dims))
        return [
            sizes
            for sizes in (dict(zip(self.dims, point, strict=True)) for point in grid)
            if self.holds(sizes)
        ]


def members(text, upto):
    """The sizes below `upto` that a person would read from the text."""
    found = set()
    for part in text.replace(" or more", " to 1000000").replace("any size", "0 to 1000000").split(" or "):
        words = part.replace(",", "").split()
        if words[0] == "multiples":
            found.update(range(int(words[4]), int(words[6]) + 1 if words[5:] else upto, int(words[2])))
        elif "every" in words:
            runs, _, rest = part.partition(", and so on every ")
            period, _, last = rest.partition(", up to ")
            for start in members(runs.replace(", ", " or "), upto):
                found.update(range(start, int(last) + 1 if last else upto, int(period)))
        elif words[0] != "no":
            found.update(range(int(words[0]), min(int(words[-1]) + 1, upto)))
    return {size for size in found if size < upto}


def test_one_dim_with_the_others_fixed():
    texts = 0
    for seed in range(400):
        puzzle = Puzzle(seed, ["a", "b"])
        fixed = {"b": seed % 7}
        legal = puzzle.analysis.legal_sizes("a", fixed)
        expected = [a for a in range(1500) if puzzle.holds({"a": a, **fixed})]
        assert [a for a in range(1500) if a in legal] == expected, seed
        assert legal.min == next(iter(expected), None), seed
        assert (legal.max is None) == (not expected or expected[-1] > 1000), seed
        assert legal.max is None or legal.max == expected[-1], seed
        for far in 10**6 + seed, 10**7 + seed:
            assert (far in legal) == puzzle.holds({"a": far, **fixed}), seed
        if "..." not in str(legal) and "and more" not in str(legal):
            assert members(str(legal), 1500) == set(expected), (seed, legal)
            texts += 1
    assert texts > 350


@pytest.mark.parametrize(("dims", "seeds"), [("ab", 250), ("abc", 12)])
def test_free_dims_and_the_nearest_sizes(dims, seeds):
    moved = 0
    for seed in range(seeds):
        puzzle = Puzzle(seed, list(dims), LIMIT)
        solutions = puzzle.solutions()
        legal = puzzle.analysis.legal_sizes("a")
        expected = {sizes["a"] for sizes in solutions if all(sizes[dim] for dim in dims[1:])}
        assert {a for a in range(LIMIT + 5) if a in legal} == expected, seed

        wish = {dim: puzzle.random.randint(1, 60) for dim in dims}
        nearest = puzzle.analysis.nearest(wish)
        distances = [sum(abs(sizes[d] - wish[d]) for d in dims) for sizes in solutions if all(sizes.values())]
        assert (nearest is None) == (not distances), seed
        if nearest:
            assert puzzle.holds(nearest), seed
            assert sum(abs(nearest[dim] - wish[dim]) for dim in dims) == min(distances), seed
            moved += nearest != wish
    assert moved > seeds / 4


def test_endless_sets_with_a_free_dim():
    for seed in range(120):
        puzzle = Puzzle(seed, ["a", "b"])
        legal = puzzle.analysis.legal_sizes("a")
        for a in range(30):
            if any(puzzle.holds({"a": a, "b": b}) for b in range(1, 200)):
                assert a in legal, (seed, a)
            elif a in legal:
                witness = puzzle.analysis.legal_sizes("b", {"a": a})
                assert any(
                    puzzle.holds({"a": a, "b": b}) for b in range(max(witness.min, 1), witness.min + 5000)
                )


DECODER = """(float[B,seq] x, float[B,past] cache, float[B,"past + seq"] mask) => (y, present)
    <int64[1] zero = {0}, int64[1] one = {1}, int64[2] whole = {1, 512}> {
    present = Concat<axis=1>(cache, x) n = Shape<start=1>(present) table = ConstantOfShape(whole)
    positions = Slice(table, zero, n, one) placed = Add(present, positions) masked = Add(placed, mask)
    total = ReduceSum(masked, one) y = Mul(x, total)
}"""


def test_a_cache_may_be_empty_and_a_batch_may_not():
    analysis = analyze(parse(DECODER))
    assert str(analysis.legal_sizes("seq", {"past": 0})) == "0 to 512"
    assert str(analysis.legal_sizes("seq", {"past": 12})) == "0 to 500"
    assert (analysis.legal_sizes("seq").max, analysis.legal_sizes("past").max) == (512, 511)
    assert analysis.nearest({"past": 600, "seq": 1}) == {"past": 511, "seq": 1}
    assert analysis.nearest({"B": 2, "past": 3, "seq": 4}) == {"B": 2, "past": 3, "seq": 4}
    assert "seq+past <= 512" in [tie.condition.replace("past+seq", "seq+past") for tie in analysis.ties]


def test_a_profile_runs_at_all_three_points():
    model = parse(DECODER)
    least, usual, most = analyze(model).profile
    for sizes in least, usual, most:
        assert sizes["past + seq"] == sizes["past"] + sizes["seq"]
        Runner(model).run(sizes)
    assert all(least[dim] <= usual[dim] <= most[dim] for dim in least)
    assert (least["past"], most["past"], most["seq"]) == (0, 256, 256)


def test_a_label_that_cannot_have_the_size_that_it_spells_is_named():
    analysis = analyze(
        parse(
            '(float[a] x, float[b] v, float["a + 1"] w) => (y) { c = Concat<axis=0>(x, v) y = MatMul(c, w) }'
        )
    )
    assert analysis.nearest({"a": 3, "b": 4}) == {"a": 3, "b": 4, "a + 1": 7}


def test_fixed_parts_fix_their_label():
    assert analyze(parse(DECODER), dims={"past": 7, "seq": 1}).shape("mask") == ("B", 8)


@pytest.fixture(scope="module")
def export():
    import io

    import onnx
    import torch

    def exported(forward, shape, dims, **modules):
        module = type("Model", (torch.nn.Module,), {"forward": forward})()
        for name, part in modules.items():
            module.add_module(name, part)
        file, axes = io.BytesIO(), {"x": dict(enumerate(dims))}
        axes["x"] = {axis: name for axis, name in axes["x"].items() if name}
        torch.onnx.export(
            module.eval(), (torch.zeros(shape),), file, input_names=["x"], dynamic_axes=axes, dynamo=False
        )
        return onnx.load_from_string(file.getvalue())

    return exported


def accepted(model, dim, others, sizes):
    runner, found = Runner(model), []
    for size in sizes:
        try:
            runner.run({dim: size, **others})
        except RunError:
            continue
        found.append(size)
    return found


@pytest.mark.filterwarnings("ignore")
def test_exports_against_onnxruntime(export):
    import torch
    from torch.nn import functional

    def u_net(self, x):
        skips = [x]
        for _ in range(3):
            skips.append(self.down(skips[-1]))
        y = skips.pop()
        while skips:
            y = torch.cat([functional.interpolate(y, scale_factor=2.0), skips.pop()], 1)
        return y

    def windows(self, x):
        y = self.patch(x)
        batch, channels, height, width = y.shape
        return y.view(batch, channels, height // 7, 7, width // 7, 7).sum((3, 5))

    def positions(self, x):
        return x + self.table(torch.arange(x.shape[2]))[:, 0]

    for forward, modules, text in (
        (u_net, {"down": torch.nn.Conv2d(1, 1, 3, 2, 1)}, "multiples of 8, from 8"),
        (windows, {"patch": torch.nn.Conv2d(1, 2, 2, 2)}, "14 to 15, and so on every 14"),
    ):
        model = export(forward, (1, 1, 56, 56), ["B", "", "H", "W"], **modules)
        analysis = analyze(model)
        legal = analysis.legal_sizes("H")
        assert str(legal) == text
        assert [size for size in range(1, 70) if size in legal] == accepted(
            model, "H", {"B": 2, "W": 56}, range(1, 70)
        )
        assert not analysis.ties
        assert not analysis.baked_sizes
        Runner(model).run(analysis.nearest({"B": 3, "H": 45, "W": 100}))

    model = export(positions, (1, 1, 5), ["B", "", "T"], table=torch.nn.Embedding(20, 1))
    assert analyze(model).legal_sizes("T").max == max(accepted(model, "T", {"B": 1}, range(1, 30))) == 20
    assert not analyze(model).baked_sizes


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("forward", "op_type", "effect"),
    [
        (lambda self, x: x.transpose(0, 1).reshape(int(x.shape[1]), x.shape[0], 4), "Reshape", "refuses"),
        (lambda self, x: x + x.new_ones(int(x.shape[1]), 1), "Add", "refuses"),
        (lambda self, x: x[:, : int(x.shape[1])].sum(1), "Slice", "truncates"),
        (lambda self, x: x.view(-1, int(x.shape[1]), 2, 2), "Reshape", "regroups"),
        (lambda self, x: x[:, :1] + x[:, -10:].sum(), None, None),
        (lambda self, x: x[:, :10].sum(1) * x[:, 10:].sum(1), None, None),
        (lambda self, x: x.view(-1, 2), None, None),
    ],
)
def test_baked_sizes(export, forward, op_type, effect):
    found = analyze(export(forward, (2, 10, 4), ["B", "T"])).baked_sizes
    assert [(b.dim, b.op_type, b.size, b.effect) for b in found] == (
        [("T", op_type, 10, effect)] if effect else []
    )
