"""Compile an entry point and the kernels it calls as one program.

numba optimises and generates machine code for a function again inside each of its callers, so
compile time grows with the depth of the calls. Here a kernel is only lowered to LLVM IR, and all
are optimised together, once. Named tuples go to a kernel by reference: numba would pass a workspace
as hundreds of separate words.
"""

import functools
import gc
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.core.typeconv import Conversion
from numba.core.typed_passes import NopythonRewrites
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.core.untyped_passes import InlineClosureLikes, WithLifting
from numba.extending import lower_builtin, lower_cast, lower_getattr_generic, models, register_model

# Kernels never allocate, so they can do without reference counting and its atomic operations.
OPTIONS = {"error_model": "numpy", "fastmath": False, "_nrt": False, "no_cfunc_wrapper": True}
_NEEDLESS = WithLifting, InlineClosureLikes, NopythonRewrites


class _Reference(types.Type):  # type: ignore[misc]
    """A pointer to a named tuple, whose fields are read like the tuple's."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.target

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == self.target else None


def _as_passed(kind: Any) -> Any:
    return _Reference(kind) if isinstance(kind, types.BaseNamedTuple) else types.unliteral(kind)


@register_model(_Reference)  # type: ignore[untyped-decorator]
def _model(manager: Any, kind: _Reference) -> Any:
    return models.PrimitiveModel(manager, kind, manager[kind.target].get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:
        return _as_passed(kind.target[kind.target.fields.index(name)])


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    index = kind.target.fields.index(name)
    field = cgutils.gep_inbounds(builder, pointer, 0, index)
    return field if isinstance(kind.target[index], types.BaseNamedTuple) else builder.load(field)


@lower_cast(types.BaseNamedTuple, _Reference)  # type: ignore[untyped-decorator]
def _refer(context: Any, builder: Any, kind: Any, reference: _Reference, value: Any) -> Any:
    return cgutils.alloca_once_value(builder, value)


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """The unoptimised IR of one kernel."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            for argument in function.args:  # a tuple never changes, so its fields can stay loaded
                if isinstance(getattr(argument.type, "pointee", None), ir.Aggregate):
                    argument.add_attribute("noalias")
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._finalized = True

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class _Program(JITCodeLibrary):  # type: ignore[misc]
    def finalize(self) -> None:
        # The linker takes from numba's own libraries only what has been asked for by then.
        self._linking_libraries.sort(key=lambda library: not isinstance(library, _Part))
        self._exported = {f.name for f in self._final_module.functions if not f.is_declaration}
        super().finalize()

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in self._exported:
                function.linkage = "internal"
        # The loops are short, and already in vectors: unrolling them costs time twice over.
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
        builder = binding.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _Flags(compiler.Flags):  # type: ignore[misc]
    """One object for all kernels: numba would compare every option at each step of typing."""

    __hash__, __eq__ = object.__hash__, object.__eq__

    def copy(self) -> "_Flags":
        return self


class _PartCompiler(compiler.Compiler):  # type: ignore[misc]
    """Without the passes for closures and array expressions, which kernels do not have."""

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in _NEEDLESS]
        pipeline.finalize()
        return [pipeline]


class ProgramCompiler(_PartCompiler):
    """The pipeline of an entry point."""

    def __init__(self, typing_context: Any, context: Any, library: Any, *rest: Any) -> None:
        program = _Program(context.codegen(), "fastsel")
        program.enable_object_caching()
        super().__init__(typing_context, context, program, *rest)

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        was_enabled = gc.isenabled()
        gc.disable()  # it would scan millions of live objects, over and over
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()


_FLAGS = cpu_target.options.parse_as_flags(_Flags(), {"nopython": True, **OPTIONS})
_FLAGS.no_compile = _FLAGS.no_cpython_wrapper = True


def register_part(function: Callable[..., Any]) -> None:
    """Let entry points and other parts call `function`, with positional arguments."""

    @functools.cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        context = cpu_target.target_context
        part = _Part(context.codegen(), function.__name__)
        return compiler.compile_extra(
            cpu_target.typing_context,
            context,
            function,
            arguments,
            None,
            _FLAGS,
            {},
            part,
            _PartCompiler,
        )

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            return compiled(tuple(map(_as_passed, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        part = compiled(signature.args)
        # A part holds only its own code, so whoever calls it must link all that it reaches.
        context.add_linking_libs([part.library, *dict.fromkeys(part.library._linking_libraries)])
        return context.call_internal(builder, part.fndesc, signature, values)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(call)
