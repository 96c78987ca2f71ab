"""Every public function, class, method and property is documented and typed."""

import dataclasses
import functools
import inspect
import re
import typing

import pytest

import polysim


def is_ours(item):
    return getattr(item, "__module__", "").startswith("polysim.")


def function_of(member):
    """Unwrap a property, class method or static method."""
    if isinstance(member, property):
        return member.fget
    if isinstance(member, functools.cached_property):
        return member.func
    return getattr(member, "__func__", member)


def public_items():
    """Yield the name and the definitions of each public item. A method's are its own and those that it overrides."""
    for name in polysim.__all__:
        item = getattr(polysim, name)
        if not (is_ours(item) and (inspect.isclass(item) or inspect.isfunction(item))):
            continue  # a constant or a type alias cannot have a docstring
        yield name, [item]
        if inspect.isclass(item):
            classes = [base for base in item.__mro__ if is_ours(base)]
            for member in sorted({key for base in classes for key in vars(base) if not key.startswith("_")}):
                definitions = [vars(base)[member] for base in classes if member in vars(base)]
                function = function_of(definitions[0])
                if inspect.isfunction(function) and is_ours(function):
                    yield function.__qualname__, definitions


PUBLIC = dict(public_items())


def signature_of(item):
    """A class's is that of its constructor, or empty if polysim does not define one."""
    if inspect.isclass(item):
        has_fields = dataclasses.is_dataclass(item) or issubclass(item, tuple)
        if not has_fields and not is_ours(item.__init__):
            return inspect.Signature()
    return inspect.signature(item)


def parameters_of(signature):
    return [found for name, found in signature.parameters.items() if name not in ("self", "cls") and name[0] != "_"]


def sections(docstring, *titles):
    """The indented lines under those headings of a Google-style docstring."""
    return "".join(re.findall(rf"^(?:{'|'.join(titles)}):\n((?:(?: +.*)?\n)*)", docstring + "\n", re.MULTILINE))


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_has_each_parameter_the_result_and_an_example(name):
    definitions = PUBLIC[name]
    item = function_of(definitions[0])
    own_or_inherited = [function_of(definition).__doc__ for definition in definitions]
    docstring = inspect.cleandoc(next(filter(None, own_or_inherited), ""))
    assert docstring, "It has no docstring."

    signature = signature_of(item)
    described = re.findall(r"^    \**(\w+):", sections(docstring, "Args", "Attributes"), re.MULTILINE)
    missing = [parameter.name for parameter in parameters_of(signature) if parameter.name not in described]
    # A property's summary already says what it gives.
    is_property = isinstance(definitions[0], property | functools.cached_property)
    has_result = inspect.isfunction(item) and not is_property and signature.return_annotation not in (None, "None")
    if has_result and not sections(docstring, "Returns", "Yields").strip():
        missing.append("Returns")
    if ">>> " not in sections(docstring, "Example", "Examples"):
        missing.append("Example")
    assert not missing, f"Its docstring lacks {', '.join(missing)}."


@pytest.mark.parametrize("name", PUBLIC)
def test_no_annotation_is_missing_or_a_bare_any(name):
    item = function_of(PUBLIC[name][0])
    # Callers of an overloaded function see its overloads, and never the signature that implements them.
    for variant in typing.get_overloads(item) or [item]:
        signature = signature_of(variant)
        annotations = {parameter.name: parameter.annotation for parameter in parameters_of(signature)}
        if inspect.isfunction(item):
            annotations["the result"] = signature.return_annotation
        untyped = [key for key, hint in annotations.items() if hint in (typing.Any, "Any", signature.empty)]
        assert not untyped, f"It has no type for {', '.join(untyped)}."
