"""Rules for elementwise ops. PyTorch promotes operands' types, so they are cast first."""

from typing import Any

import torch

from ..draft import Value
from .call import Call, require, rule

OF_FLOATS = {
    **{name: name for name in ("reciprocal", "sqrt", "exp", "log", "erf", "tanh", "sigmoid")},
    "silu": "silu",
    "hardswish": "hard_swish",
}
OF_TWO = {"mul": "mul", "maximum": "max", "minimum": "min", "remainder": "mod"}
COMPARISONS = {"lt": "less", "le": "less_or_equal", "gt": "greater", "ge": "greater_or_equal"}


@rule(*OF_FLOATS)
def function_of_floats(call: Call) -> str:
    return call.emit(OF_FLOATS[call.name], call.operand(call.x))


@rule("neg", "abs", "relu")
def function_of_numbers(call: Call) -> str:
    require(call.dtype != torch.bool)
    return call.emit(call.name, call.x.name)


@rule("rsqrt")
def rsqrt(call: Call) -> str:
    return call.emit("reciprocal", call.emit("sqrt", call.operand(call.x)))


@rule("gelu")
def gelu(call: Call) -> str:
    return call.emit("gelu", call.x.name, approximate=call["approximate"])


@rule("leaky_relu")
def leaky_relu(call: Call) -> str:
    return call.emit("leaky_relu", call.x.name, alpha=call["negative_slope"])


@rule("hardsigmoid")
def hardsigmoid(call: Call) -> str:
    return call.emit("hard_sigmoid", call.x.name, alpha=1 / 6, beta=0.5)


@rule("elu")
def elu(call: Call) -> str:
    x, one = call.x.name, call.operand(1)
    grown = call.emit("exp", call.emit("mul", x, call.operand(call["input_scale"])))
    below = call.emit("mul", call.emit("sub", grown, one), call.operand(call["alpha"]))
    chosen = call.emit("where", call.emit("greater", x, call.operand(0)), x, below)
    return call.emit("mul", chosen, call.operand(call["scale"]))


@rule("softplus", "mish")
def softplus(call: Call) -> str:
    x, beta = call.x.name, call.operand(call.get("beta", 1))
    scaled = call.emit("mul", x, beta)
    curve = call.emit("log", call.emit("add", call.emit("exp", scaled), call.operand(1)))
    is_straight = call.emit("greater", scaled, call.operand(call.get("threshold", 20)))
    result = call.emit("where", is_straight, x, call.emit("div", curve, beta))
    return call.emit("mul", x, call.emit("tanh", result)) if call.name == "mish" else result


@rule("clamp", "clip", "clamp_min", "clamp_max", "hardtanh")
def clamp(call: Call) -> str:
    require(call.dtype != torch.bool)
    result = call.operand(call.x)
    for op, bound in ("max", "min"), ("min", "max"):
        limit = call.get(bound, call.get(f"{bound}_val"))
        if limit is not None:
            result = call.emit(op, result, call.operand(limit))
    return result


@rule("add", "sub", "rsub")
def add_or_subtract(call: Call) -> str:
    a, b = call.operands("self", "other")
    if call.dtype == torch.bool:
        return call.emit("or", a, b)
    if call.name == "rsub":
        a, b = b, a
    if call["alpha"] != 1:
        b = call.emit("mul", b, call.operand(call["alpha"]))
    return call.emit("add" if call.name == "add" else "sub", a, b)


@rule(*OF_TWO)
def function_of_two(call: Call) -> str:
    if call.dtype == torch.bool:
        return call.emit("or" if call.name == "maximum" else "and", *call.operands("self", "other"))
    require(call.name != "remainder" or not call.dtype.is_floating_point)
    return call.emit(OF_TWO[call.name], *call.operands("self", "other"))


@rule("div", "floor_divide")
def divide(call: Call) -> str:
    rounding = "floor" if call.name == "floor_divide" else call.get("rounding_mode")
    require(rounding is None or not call.dtype.is_floating_point)
    a, b = call.operands("self", "other")
    if rounding == "floor":
        a = call.emit("sub", a, call.emit("mod", a, b))
    return call.emit("div", a, b)


@rule("pow")
def power(call: Call) -> str:
    require(call.dtype != torch.bool)
    return call.emit("pow", *call.operands("self", "exponent"))


def _stand_in(argument: Value | float) -> Any:
    """Promotion depends on whether a tensor has axes, and not on their sizes."""
    if isinstance(argument, Value):
        return torch.empty([0] * argument.rank, dtype=argument.dtype, device="meta")
    return argument


@rule("eq", "ne", *COMPARISONS)
def compare(call: Call) -> str:
    sides = call["self"], call["other"]
    dtype = torch.result_type(*map(_stand_in, sides))
    if call.name in COMPARISONS and dtype == torch.bool:
        dtype = torch.int32
    result = call.emit(
        COMPARISONS.get(call.name, "equal"), *(call.operand(s, dtype) for s in sides)
    )
    return call.emit("not", result) if call.name == "ne" else result


@rule("isnan")
def isnan(call: Call) -> str:
    require(call.x.dtype.is_floating_point)
    return call.emit("is_nan", call.x.name)


@rule("logical_and", "bitwise_and", "__and__", "logical_or", "bitwise_or", "__or__")
def and_or(call: Call) -> str:
    require(call.dtype == torch.bool)
    return call.emit("and" if "and" in call.name else "or", *call.operands("self", "other"))


@rule("logical_not", "bitwise_not")
def logical_not(call: Call) -> str:
    require(call.dtype == torch.bool)
    return call.emit("not", call.operand(call.x))


@rule("where")
def where(call: Call) -> str:
    return call.emit("where", call["condition"].name, *call.operands("self", "other"))


@rule("masked_fill")
def masked_fill(call: Call) -> str:
    return call.emit("where", call["mask"].name, *call.operands("value", "self"))


@rule("to", "_to_copy", "type_as", "clone", "contiguous", "alias", "detach", "lift_fresh_copy")
def same_numbers(call: Call) -> str:
    return call.operand(call.x)


@rule("dropout", "feature_dropout")
def dropout(call: Call) -> str:
    require(not call["train"] or call["p"] == 0)
    return call.x.name
