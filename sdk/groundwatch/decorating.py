"""A step as the decorator of a function, a coroutine or either kind of generator."""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import AsyncGenerator, Callable, Generator
from types import AsyncGeneratorType, GeneratorType
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, cast, overload

from opentelemetry.context import attach, get_current

from groundwatch.state import warn_unreadable

if TYPE_CHECKING:
    from groundwatch.step import Step

Function = TypeVar("Function", bound=Callable[..., Any])
Options = ParamSpec("Options")
Made = TypeVar("Made", bound="Step", covariant=True)


class Maker(Protocol[Options, Made]):
    @overload
    def __call__(self, function: Function, /) -> Function: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, *args: Options.args, **kwargs: Options.kwargs) -> Made: ...


def maker(kind: Callable[Options, Made]) -> Maker[Options, Made]:
    """Let a step be a decorator without brackets, too."""

    def make(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs and callable(args[0]):
            return cast("Callable[[], Made]", kind)()(args[0])
        return kind(*args, **kwargs)

    return cast("Maker[Options, Made]", functools.update_wrapper(make, kind, updated=()))


def first_text(arguments: dict[str, Any], *likely: str) -> str | None:
    """The argument with one of the likely names, else the first text that is no id or label."""
    others = (name for name in arguments if not name.endswith(("_id", "_version", "segment")))
    return next((arguments[name] for name in (*likely, *others) if isinstance(arguments.get(name), str)), None)


def decorate(template: Step, function: Callable[..., Any]) -> Callable[..., Any]:
    if isinstance(function, staticmethod | classmethod):
        return cast("Callable[..., Any]", type(function)(decorate(template, function.__func__)))
    name = getattr(function, "__name__", type(function).__name__)
    name_arguments = _argument_namer(function)

    def prepare(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step:
        step = object.__new__(type(template))
        step.__dict__.update(template.__dict__)
        try:
            step._take_arguments(name, name_arguments(args, kwargs))
        except Exception as error:
            warn_unreadable("a function's arguments", error)
        return step

    def call(*args: Any, **kwargs: Any) -> Any:
        step = prepare(args, kwargs)._enter(None)
        try:
            result = function(*args, **kwargs)
        except BaseException as error:
            step.__exit__(None, error, None)
            raise
        step._leave()
        # Another decorator in between can hide that the function is a coroutine.
        return _await(step, result) if inspect.iscoroutine(result) else _conclude(step, result)

    def begin(*args: Any, **kwargs: Any) -> tuple[Step, Any]:
        unstarted, step = function(*args, **kwargs), prepare(args, kwargs)
        step._open(get_current())
        return step, unstarted

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await _await(*begin(*args, **kwargs))

    def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        return (yield from _follow(*begin(*args, **kwargs)))

    # Frameworks look at the kind of function to decide how to call it, so the kind is kept.
    wrapper: Callable[..., Any] = call
    if inspect.isasyncgenfunction(function):
        wrapper = _async_follower(begin)
    elif inspect.isgeneratorfunction(function):
        wrapper = generate
    elif inspect.iscoroutinefunction(function):
        wrapper = call_async
    return functools.wraps(function)(wrapper)


def _argument_namer(function: Callable[..., Any]) -> Callable[[tuple[Any, ...], dict[str, Any]], dict[str, Any]]:
    """Like `Signature.bind`, which costs more than the whole span and raises on a wrong call."""
    parameters = inspect.signature(function).parameters.values()
    positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    rest = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), "args")
    defaults = {each.name: each.default for each in parameters if isinstance(each.default, str | int | float)}

    def name_arguments(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        arguments = dict(zip(positional, args, strict=False), **kwargs)
        if len(args) > len(positional):
            arguments[rest] = args[len(positional) :]
        for name, default in defaults.items():
            arguments.setdefault(name, default)
        arguments.pop("self", None)
        arguments.pop("cls", None)
        return arguments

    return name_arguments


class _Resumed:
    """The step's context for as long as its generator or coroutine runs, and the caller's in between."""

    def __init__(self, step: Step) -> None:
        self._step, self._context = step, step._inner
        step._followed = True

    def __enter__(self) -> None:
        self._callers = get_current()
        attach(self._context)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._context = get_current()
        attach(self._callers)
        if isinstance(error, StopIteration | StopAsyncIteration):
            self._step._take_end()
            self._step._close(None)
        elif error is not None:
            self._step._close(error)


async def _await(step: Step, coroutine: Any) -> Any:
    with _Resumed(step):
        result = await coroutine
    return _conclude(step, result)


def _conclude(step: Step, result: Any) -> Any:
    if isinstance(result, (GeneratorType, AsyncGeneratorType)):
        follower = (
            _follow(step, result) if isinstance(result, GeneratorType) else _async_follower(lambda: (step, result))()
        )
        step._followed = False
        weakref.finalize(follower, _abandon_if_unstarted, step)
        return follower
    try:
        result = step._take_result(result)
    except Exception as error:
        step._lose("a function's result", error)
    step._close(None)
    return result


def _abandon_if_unstarted(step: Step) -> None:
    """A generator that is dropped before its first item runs no code, so nothing else would end its span."""
    if not step._followed:
        step._close(GeneratorExit())


def _take_item(step: Step, item: Any) -> Any:
    try:
        step._take_item(item)
    except Exception as error:
        step._lose("a generator's item", error)
    return item


def _follow(step: Step, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    resumed = _Resumed(step)
    resume: Callable[[Any], Any] = generator.send
    value = None
    while True:
        try:
            with resumed:
                item = resume(value)
        except StopIteration as stop:
            return stop.value
        try:
            resume, value = generator.send, (yield _take_item(step, item))
        except GeneratorExit:
            with resumed:
                generator.close()
                raise
        except BaseException as error:
            resume, value = generator.throw, error


def _async_follower(begin: Callable[..., tuple[Step, AsyncGenerator[Any, Any]]]) -> Callable[..., Any]:
    """`_follow` for async generators, which cannot delegate: the decorated function must be this one itself."""

    async def follow(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        step, generator = begin(*args, **kwargs)
        resumed = _Resumed(step)
        resume: Callable[[Any], Any] = generator.asend
        value = None
        while True:
            try:
                with resumed:
                    item = await resume(value)
            except StopAsyncIteration:
                return
            try:
                resume, value = generator.asend, (yield _take_item(step, item))
            except GeneratorExit:
                with resumed:
                    await generator.aclose()
                    raise
            except BaseException as error:
                resume, value = generator.athrow, error

    return follow
