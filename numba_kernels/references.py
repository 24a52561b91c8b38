"""Named tuples that kernels pass to each other by address.

Numba passes a tuple as all its values, seven or more for each array. For the training loop's, that is hundreds in each
call, to be compiled and then to be copied. A reference reads the same in source, but allows only `.field`.
"""

from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_cast, lower_getattr_generic, models, register_model

Class = TypeVar("Class", bound=type)
_CLASSES: set[type] = set()


def by_reference(cls: Class) -> Class:
    _CLASSES.add(cls)
    return cls


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target, self.instance_class = target, target.instance_class
        super().__init__(f"&{target}")

    @property
    def key(self) -> Any:
        return self.target


def as_passed(kind: Any) -> Any:
    is_marked = isinstance(kind, types.BaseNamedTuple) and kind.instance_class in _CLASSES
    return Reference(kind) if is_marked else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return as_passed(kind.target[kind.target.fields.index(name)]) if name in kind.target.fields else None


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, kind: Reference, value: Any, name: str) -> Any:
    place = kind.target.fields.index(name)
    field = cgutils.gep_inbounds(builder, value, 0, place)
    return field if isinstance(as_passed(kind.target[place]), Reference) else builder.load(field)


@lower_cast(types.BaseNamedTuple, Reference)
def _store(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    return cgutils.alloca_once_value(builder, value)
