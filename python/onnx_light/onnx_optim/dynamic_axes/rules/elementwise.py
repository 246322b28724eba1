"""Operators that keep their input's shape, or broadcast their inputs."""

from __future__ import annotations

from typing import Any

from ..call import Call, UndecidedError
from ..graph import Kind, Value
from ..sizes import Shape
from . import scalars
from .registry import Result, rule


@rule(
    """
    add sub rsub mul div true_divide floor_divide floordiv remainder fmod pow float_power atan2 hypot
    multiply divide subtract negative positive copysign logaddexp logaddexp2 xlogy ldexp gcd lcm heaviside
    maximum minimum fmax fmin clamp clamp_min clamp_max clip lerp addcmul addcdiv masked_fill
    eq ne lt le gt ge greater greater_equal less less_equal not_equal isclose complex polar
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not
    bitwise_left_shift bitwise_right_shift __and__ __or__ __xor__ __lshift__ __rshift__
    neg abs absolute sign sgn signbit reciprocal square sqrt rsqrt floor ceil round trunc fix frac
    exp exp2 expm1 log log2 log10 log1p logit erf erfc erfinv lgamma digamma sinc deg2rad rad2deg angle
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    isnan isinf isfinite isposinf isneginf nan_to_num
    relu relu6 leaky_relu elu selu celu gelu silu mish sigmoid log_sigmoid softplus softshrink
    hardtanh hardswish hardsigmoid hardshrink threshold
    """,
    may_return_view=False,
)
def broadcast(call: Call, *arguments: Any) -> Result:
    shapes: list[Any] = []
    is_followed = True
    for argument in arguments:
        if isinstance(argument, Value):
            shapes.append(argument.shape)
            is_followed &= argument.contents is not None
        elif type(argument) is list:
            raise UndecidedError  # TorchScript joins lists with `add`
    if is_followed:
        return scalars.compute(call, arguments)
    if call.in_place:
        return call.shape(arguments[0])
    if None in shapes:
        return broadcast_each(call, [argument for argument in arguments if isinstance(argument, Value)])
    return call.sizes.broadcast_shapes(shapes)


@rule("broadcast_tensors")
def broadcast_each(call: Call, tensors: Any) -> Shape:
    return call.sizes.broadcast_shapes([call.shape_of_same_rank(tensor) for tensor in call.items(tensors)])


@rule("masked_scatter")
def masked_scatter(call: Call, tensor: Any, mask: Any) -> Shape:
    return broadcast_each(call, [tensor, mask])


@rule("normal")
def normal(call: Call, mean: Any, std: Any = 1, sizes: Any = None) -> Shape:
    if isinstance(sizes, list):
        return call.numbers(sizes)
    return broadcast_each(call, [argument for argument in (mean, std) if isinstance(argument, Value)])


@rule("where", reads_data=True, may_return_view=False)
def where(call: Call, condition: Any, *choices: Any) -> Result:
    return broadcast(call, condition, *choices) if choices else (call.sizes.symbol(),)


@rule(
    "to _to_copy type_as clone contiguous detach alias lift_fresh resolve_conj resolve_neg cpu",
    may_return_view=False,
)
def copy(call: Call, tensor: Any) -> Result:
    if not isinstance(tensor, Value) or tensor.contents is None:
        return call.shape(tensor)
    kinds = {tensor.kind, call.outputs[0].kind}
    if Kind.UNKNOWN in kinds:
        tensor.contents = None
        return ()
    # Of one type, the two may share their memory, so a write to either must reach both.
    return tensor if len(kinds) == 1 else scalars.convert(call, tensor)


@rule(
    """
    dropout feature_dropout alpha_dropout feature_alpha_dropout native_dropout rrelu prelu _prelu_kernel
    softmax _softmax _safe_softmax log_softmax _log_softmax
    cumsum cumprod cummax cummin logcumsumexp sort argsort flip fliplr flipud roll tril triu
    layer_norm rms_norm batch_norm group_norm instance_norm _weight_norm channel_shuffle
    copy fill zero fill_diagonal uniform bernoulli exponential random embedding_renorm renorm msort
    index_put _index_put_impl _unsafe_index_put index_add index_copy index_fill index_reduce
    scatter scatter_add scatter_reduce slice_scatter select_scatter diagonal_scatter
    empty_like zeros_like ones_like full_like rand_like randn_like randint_like
    inverse linalg_inv linalg_cholesky _fft_c2c fft_fftshift fft_ifftshift
    real imag conj _conj isin bucketize quantize_per_tensor dequantize
    fake_quantize_per_tensor_affine fake_quantize_per_channel_affine _transformer_encoder_layer_fwd
    """
)
def same_shape(call: Call, tensor: Any) -> Shape:
    return call.shape(tensor)


@rule("mse_loss l1_loss smooth_l1_loss huber_loss binary_cross_entropy binary_cross_entropy_with_logits")
def loss(call: Call, prediction: Any, target: Any) -> Shape:
    return broadcast_each(call, [prediction, target]) if call.rank else ()


@rule("cross_entropy_loss nll_loss nll_loss_nd")
def loss_over_classes(call: Call, scores: Any) -> Shape:
    if call.rank == 0:
        return ()
    shape = call.shape(scores)
    return shape[:1] + shape[2:]


@rule("diagflat trace linalg_solve block_diag quantile")
def static_if_inputs_are(call: Call) -> Shape:
    """No formula here: it is only known that these shapes do not depend on any tensor's elements."""
    raise UndecidedError
