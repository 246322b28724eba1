"""What the pass's table does where the core's arithmetic has no formula."""

from onnx_light.onnx_optim.dynamic_axes.sizes import Sizes, is_static, product


def test_what_has_no_formula_gets_a_symbol():
    sizes = Sizes()
    n, width = sizes.symbol(), sizes.symbol(static=True)
    for compute in (lambda x: x * 2**62 * 4, lambda x: x // 0, lambda x: x + 2**70):
        assert not is_static(compute(n)) and is_static(compute(width))
        assert compute(n) - compute(n + 1) != 0
    assert n * 2**62 * 4 - n * 2**62 * 4 == 0


def test_factors_cancel_where_their_product_would_be_too_long():
    sizes = Sizes()
    factors = [sizes.symbol() + 1 for _ in range(12)]
    assert sizes.quotient([*factors, 6], [2, *reversed(factors)]) == 3
    assert sizes.is_non_negative(product(factors))


def test_signs():
    sizes = Sizes()
    n, signed = sizes.symbol(), sizes.symbol(non_negative=False)
    assert not any(map(sizes.is_non_negative, (n - 2, signed, signed * n, sizes.minimum(signed, 1))))
    sizes.note_non_negative(n - 2)
    assert all(map(sizes.is_non_negative, (n - 1, (n - 2) * (n - 1) // 3, sizes.maximum(signed, n))))
    assert not sizes.is_non_negative(n - 3)
