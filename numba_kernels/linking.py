"""Compile a kernel's callees to LLVM's intermediate code only, and optimise the whole once.

Numba optimises every function and turns it into machine code, then does both again in each of its callers, at every
depth. That is most of the time of a compilation. This module and `cache` hold all our uses of Numba's internals.
"""

import gc
import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable


class _Unoptimised(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Callee(_Unoptimised):
    def _optimize_final_module(self) -> None:
        """Left to the entry point."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Entry(_Unoptimised):
    def _optimize_final_module(self) -> None:
        # LLVM may then drop the arguments that a callee does not use, which are most fields of its tuples.
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr and not function.is_declaration:
                function.linkage = binding.Linkage.internal
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class WholeProgram(compiler.Compiler):
    """The pipeline of an entry point."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _Entry(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        # Looking for garbage among the compiler's millions of objects would take a tenth of the time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


def link(function: Callable[..., Any], choose: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let kernels call `function`. `choose` is given the types of the arguments, and returns what to compile."""
    compiled: dict[tuple[Any, ...], Any] = {}
    parameters = inspect.signature(function)

    def compile_for(*given: Any) -> Any:
        # A constant argument is not worth a copy of the function.
        kinds = tuple(map(types.unliteral, given))
        if kinds not in compiled:
            flags = cpu_target.options.parse_as_flags(compiler.Flags(), {**options, "nopython": True})
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            typing, target = cpu_target.typing_context, cpu_target.target_context
            library, chosen = _Callee(target.codegen(), function.__name__), choose(*kinds)
            omitted = [types.Omitted(each.default) for each in [*parameters.parameters.values()][len(kinds) :]]
            compiled[kinds] = compiler.compile_extra(
                typing, target, chosen, (*kinds, *omitted), None, flags, {}, library
            )
        return compiled[kinds]

    def typer(*given: Any, **named: Any) -> Any:
        kinds = parameters.bind(*given, **named).args
        return compile_for(*kinds).signature.return_type(*map(types.unliteral, kinds))

    typer.pysig = parameters  # type: ignore[attr-defined]
    type_callable(function)(lambda context: typer)

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = compile_for(*signature.args)
        context.add_linking_libs([callee.library])
        omitted = [context.get_dummy_value()] * (len(callee.signature.args) - len(values))
        return context.call_internal(builder, callee.fndesc, callee.signature, [*values, *omitted])
