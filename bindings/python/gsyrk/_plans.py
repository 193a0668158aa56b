"""Running calls, and repeating them without working them out again.

Most of a call's time goes into checking its arguments. The outcome depends only on the options and
on the arrays' types, devices, shapes and strides, so it is kept under those as a plan. Only a call
that uses every array where it lies, and looks at no values, gets one.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _native
from ._call import Call, overlaps, prepare_output
from ._places import EXPORTERS

Function = TypeVar("Function", bound=Callable[..., Any])
Capsules = dict[str, object]  # by the arguments' names

MOST_PLANS = 256


def planned(describe: Function) -> Function:
    """Turns a function that returns a Call into one that runs it and returns its results."""
    names = describe.__code__.co_varnames[: describe.__code__.co_argcount]
    plans: dict[bytes, Plan | None] = {}

    @functools.wraps(describe)
    def function(*arguments: Any, **keywords: Any) -> Any:
        signature = _native.signature(names, arguments, keywords, EXPORTERS)
        if not signature:
            return describe(*arguments, **keywords).run()
        key, capsules = signature
        plan, out = plans.get(key), keywords.get("out")
        if plan and plan.suits(capsules, out):
            return plan.bound(capsules, out).run()

        call = describe(*arguments, **keywords)
        results = call.run()
        if len(plans) >= MOST_PLANS:
            plans.clear()
        # A plan is made on the second such call, so that none is wasted if shapes keep changing.
        plans[key] = Plan(call) if key in plans and _is_repeatable(call, capsules) else plan
        return results

    return cast(Function, function)


def _is_repeatable(call: Call, capsules: Capsules) -> bool:
    """Whether the call read no values and copied no array. A copy has another address."""
    return not (call.read_values or call.staged) and all(
        name in capsules and _address(call.fields[field]) == _address(capsules[name])
        for field, name in call.inputs.items()
    )


def _address(capsule: object) -> int | None:
    layout = _native.layout(capsule)
    return layout and layout[0]


class Plan:
    """A call without its arrays."""

    def __init__(self, call: Call) -> None:
        self.place, self.check = call.place, call.check
        self.members = {name: getattr(call, name) for name in Call.RUN_NEEDS}
        arrays = {*call.inputs, *call.results}
        self.fields = {k: v for k, v in call.fields.items() if k not in arrays}
        self.inputs, self.outputs = list(call.inputs.items()), call.outputs

    def suits(self, capsules: Capsules, out: Any) -> bool:
        """What the key does not show: whether an output overlaps another array this time, or a
        checked call is being captured."""
        if self.check and self.place.is_capturing():
            return False
        return out is None or not any(n in capsules and overlaps(n, capsules) for n in self.outputs)

    def bound(self, capsules: Capsules, out: Any) -> Call:
        """The call again, with these arrays."""
        place, fields = self.place, self.fields.copy()
        for field, name in self.inputs:
            fields[field] = capsules[name]
        results = {}
        for at, (name, (field, shape, element)) in enumerate(self.outputs.items()):
            result = None
            if name in capsules:
                result = out if name == "out" else out[at]
                prepare_output(place, name, result)
                fields[field] = capsules[name]
            elif shape is not None:
                result = place.empty(shape, element)
                fields[field] = place.export(result)
            results[field] = result
        call = Call.__new__(Call)
        call.__dict__.update(self.members, fields=fields, results=results)
        return call
