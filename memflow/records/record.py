"""Named tuples that can inherit fields, which `typing.NamedTuple` cannot. Dataclasses are too slow to import."""

from collections import namedtuple
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast, dataclass_transform

_METHODS = ("__new__", "__repr__", "__getnewargs__", "_make", "_replace", "_asdict")


@dataclass_transform(frozen_default=True)
class Fields:
    """A group of fields, for a `Record`, a dataclass or a pydantic model to inherit."""

    __slots__ = ()

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        """`kw_only` tells type checkers that these fields come after those of the class that inherits them."""


class Record(Fields, tuple[Any, ...]):
    """A named tuple of its own fields, followed by those that it inherits."""

    __slots__ = ()

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        if len(cls.__bases__) == 1 and not cls.__annotations__:
            return  # it has its parent's fields
        groups = [base for base in cls.__mro__ if issubclass(base, Fields) and base not in (Record, Fields)]
        names = [name for group in groups for name in group.__annotations__]
        inherited = getattr(cls, "_field_defaults", {})  # in a parent record, getters have replaced these
        defaults = [inherited.get(name, getattr(cls, name)) for name in names if hasattr(cls, name)]
        # The class is held, since collecting it would empty its `vars`.
        made = cast(Any, namedtuple)(cls.__name__, names, defaults=defaults)
        for name in (*_METHODS, "__match_args__", "_fields", "_field_defaults", *names):
            setattr(cls, name, vars(made)[name])

    if TYPE_CHECKING:
        _fields: ClassVar[tuple[str, ...]]
        _field_defaults: ClassVar[dict[str, Any]]

        @classmethod
        def _make(cls, values: Iterable[Any]) -> Self: ...
        def _replace(self, **changes: Any) -> Self: ...
        def _asdict(self) -> dict[str, Any]: ...
