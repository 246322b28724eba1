"""Random expressions, judged by Python's own parser and integers."""

import ast
import itertools
import math
import operator
import random
from fractions import Fraction

import pytest
from onnx_light.onnx_optim import expressions as ex

NAMES = ("a", "b", "c")
POINTS = [dict(zip(NAMES, p, strict=True)) for p in itertools.product((0, 1, 2, 7), (0, 1, 3, 12), (0, 1, 4))]
SEEDS = range(4)
CASES = 250


def exact_div(a, b):
    if a % b:
        raise ZeroDivisionError
    return a // b


OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.MatMult: exact_div,
    ast.Div: Fraction,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitXor: max,
    ast.BitAnd: min,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS = {
    "Max": lambda *args: max(args),
    "min": lambda *args: min(args),
    "Mod": operator.mod,
    "Abs": abs,
    "floor": math.floor,
    "ceiling": math.ceil,
    "CeilToInt": lambda a, b: math.ceil(Fraction(a, b)),
}


def python_tree(text):
    # `@` binds as `/:` does.
    return ast.parse(str(text).replace("/:", "@"), mode="eval").body


def compute(node, point):
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return point[name]
        case ast.UnaryOp(op, operand):
            return OPERATORS[type(op)](compute(operand, point))
        case ast.BinOp(left, op, right):
            return OPERATORS[type(op)](compute(left, point), compute(right, point))
    return FUNCTIONS[node.func.id](*(compute(arg, point) for arg in node.args))


def values(text):
    """The value at each point, by its index, where there is one."""
    tree, found = python_tree(text), {}
    for index, point in enumerate(POINTS):
        try:
            found[index] = compute(tree, point)
        except ZeroDivisionError:
            continue
    return found


def mirrored(text):
    """With the operands of every sum and product swapped."""
    tree = python_tree(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult):
            node.left, node.right = node.right, node.left
    return ast.unparse(tree).replace("@", "/:")


def random_text(rng, depth, in_rounding=False):
    if depth == 0 or rng.random() < 0.1:
        return rng.choice(NAMES) if rng.random() < 0.6 else str(rng.choice((0, 1, 1, 2, 2, 3, 4, 6, 8)))

    def part(rounds=in_rounding):
        text = random_text(rng, depth - 1, rounds)
        return f"({text})" if rng.random() < 0.7 else text

    kind = rng.random()
    if kind < 0.6:
        signs = [
            "+",
            " + ",
            "-",
            " - ",
            "*",
            "*",
            "//",
            "%",
            "^",
            "&",
            *(["/"] * 4 if in_rounding else ["/:"]),
        ]
        return part() + rng.choice(signs) + part()
    if kind < 0.75:
        return part() + rng.choice(("//", "//", "%", "/" if in_rounding else "/:")) + str(rng.randint(2, 6))
    if kind < 0.8:
        return rng.choice("--+") + part()
    if kind < 0.83:
        return f"({part()})**{rng.randint(0, 2)}"
    name = rng.choice(list(FUNCTIONS))
    if name in ("floor", "ceiling"):
        return f"{name}({part(rounds=True)})"
    count = {"Abs": 1, "Mod": 2, "CeilToInt": 2}.get(name) or rng.randint(1, 3)
    return f"{name}({', '.join(part() for _ in range(count))})"


def cases(seed, depth=4):
    """Texts that have a value somewhere, with those values."""
    rng = random.Random(seed)
    for _ in range(CASES):
        text = random_text(rng, rng.randint(1, depth))
        if expected := values(text):
            yield text, expected


@pytest.mark.parametrize("seed", SEEDS)
def test_simplifying_keeps_the_value(seed):
    for text, expected in cases(seed):
        simplified = ex.simplify_expression(text)
        assert expected.items() <= values(simplified).items(), (text, simplified)


@pytest.mark.parametrize("seed", SEEDS)
def test_simplifying_twice_changes_nothing(seed):
    for text, _ in cases(seed):
        simplified = ex.simplify_expression(text)
        assert ex.simplify_expression(simplified) == simplified, text


@pytest.mark.parametrize("seed", SEEDS)
def test_evaluation_is_pythons(seed):
    for text, expected in cases(seed):
        for index in range(seed % 5, len(POINTS), 5):
            if index in expected:
                assert ex.evaluate_expression(text, POINTS[index]) == expected[index], text
            else:
                with pytest.raises(RuntimeError):
                    ex.evaluate_expression(text, POINTS[index])


@pytest.mark.parametrize("seed", SEEDS)
def test_trees_are_pythons(seed):
    for text, _ in cases(seed):
        assert ast.dump(python_tree(ex.unparse(ex.parse(text)))) == ast.dump(python_tree(text))


@pytest.mark.parametrize("seed", SEEDS)
def test_no_comparison_is_false(seed):
    relations = {"Smaller": operator.lt, "Equal": operator.eq, "Greater": operator.gt}
    decided = 0
    for (first, left), (second, right) in itertools.pairwise(cases(seed, depth=3)):
        shared = left.keys() & right.keys()
        if not shared:
            continue
        gaps = {index: right[index] - left[index] for index in shared}
        assert gaps.items() <= values(ex.compare_expressions(first, second).difference).items()
        # At these shifts a claim is only just true, or only just false.
        for shift in {end + step for end in (min(gaps.values()), max(gaps.values())) for step in (-1, 0, 1)}:
            result = ex.compare_expressions(f"({first})+{shift}", second).result
            if holds := relations.get(result.name):
                decided += 1
                assert all(holds(shift, gap) for gap in gaps.values()), (first, shift, second, result)
    assert decided > CASES / 2


@pytest.mark.parametrize("seed", SEEDS)
def test_coefficients_add_up_to_the_difference(seed):
    for (first, left), (second, right) in itertools.pairwise(cases(seed, depth=3)):
        if shared := left.keys() & right.keys():
            terms = ex.simplify_two_expressions(first, second)
            total = values("+".join(["0", *(f"{factor}*({term})" for term, factor in terms.items())]))
            assert all(total[index] == left[index] - right[index] for index in shared), (first, second)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_first_appearance_does_not_show(seed):
    for text, _ in cases(seed):
        spellings = {
            ex.simplify_expression(f"0*({'+'.join(order)})+({text})")
            for order in itertools.permutations(NAMES)
        }
        assert len(spellings) == 1, text


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_terms_and_factors_does_not_show(seed):
    for text, _ in cases(seed):
        assert ex.simplify_expression(mirrored(text)) == ex.simplify_expression(text), text


@pytest.mark.parametrize("seed", SEEDS)
def test_renaming_to_a_formula_substitutes_it(seed):
    for text, expected in cases(seed, depth=3):
        renamed = ex.rename_expression(text, {"a": "a+b-b", "b": "b^0", "c": "c*2//2"})
        assert values(renamed) == expected, text
