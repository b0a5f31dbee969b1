"""The CEL that annotations may hold. The library is large, so it is loaded at first use."""

from functools import cache, lru_cache
from typing import Any

MAX_LENGTH = 16_384
COMPARE_QUANTITIES = "compareResourceQuantities"


@lru_cache(maxsize=512)
def compiled(expression: str) -> Any:
    """Raises `ValueError`."""
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"the expression is longer than {MAX_LENGTH} characters")
    try:
        return environment().compile(expression)
    except RuntimeError as error:
        reason = str(error).splitlines()[0].rpartition("<input>:")[2]
        raise ValueError(f"not valid CEL: {reason}") from None


@cache
def environment() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_encoders, ext_lists, ext_strings

    types = cel.Type
    compare = cel.Overload("compare_quantities", types.INT, [types.STRING, types.STRING])
    return cel.NewEnv(
        variables={"self": types.DYN, "composition": types.DYN, "pathManagedByEno": types.BOOL},
        extensions=[ext_strings.ExtStrings(), ext_lists.ExtLists(), ext_encoders.ExtEncoders()],
        functions=[cel.FunctionDecl(COMPARE_QUANTITIES, [compare])],
    )
