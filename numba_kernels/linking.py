"""Compile a kernel's callees to LLVM's intermediate code only, and optimise the whole once.

Numba optimises every function and turns it into machine code, then does both again in each of its callers, at every
depth. That is most of the time of a compilation.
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

from numba_kernels.references import Reference, as_passed


def _keep_loops_rolled(module: Any) -> None:
    """Forbid the unrolling of loops whose length is not a constant."""
    marker = module.add_metadata(["loop"])
    marker.operands = (marker, module.add_metadata(["llvm.loop.unroll.runtime.disable"]))
    for function in module.functions:
        earlier = set()
        for block in function.blocks:
            earlier.add(block)
            if block.terminator.opname == "br" and block.terminator.operands[-1] in earlier:
                block.terminator.set_metadata("llvm.loop", marker)


class _Unoptimised(JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        # These loops are short, and blocked by hand where that pays. Unrolled, they are most of the machine code.
        if any(function.name.startswith("_ZN13numba_kernels7circuit") for function in module.functions):
            _keep_loops_rolled(module)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _Callee(_Unoptimised):
    references: dict[str, int]
    """The bytes behind each argument that is a `Reference`."""

    def add_ir_module(self, module: Any) -> None:
        # Nothing writes to a tuple. Told so, LLVM reads its fields before a loop, and not after every store.
        for function in module.functions:
            for argument in function.args if function.blocks else ():
                if size := self.references.get(argument.name.removeprefix("arg.")):
                    argument.add_attribute("noalias")
                    argument.attributes.dereferenceable, argument.attributes.align = size, 8
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        """Left to the entry point."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Entry(_Unoptimised):
    def add_ir_module(self, module: Any) -> None:
        # The wrapper that unpacks Python's arguments is long, and runs once in a call.
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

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
        kinds = tuple(as_passed(types.unliteral(kind)) for kind in given)
        if kinds not in compiled:
            flags = cpu_target.options.parse_as_flags(compiler.Flags(), {**options, "nopython": True})
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
            typing, target = cpu_target.typing_context, cpu_target.target_context
            library, chosen = _Callee(target.codegen(), function.__name__), choose(*kinds)
            library.references = {
                name: target.get_abi_sizeof(target.get_value_type(kind.target))
                for name, kind in zip(inspect.signature(chosen).parameters, kinds, strict=False)
                if isinstance(kind, Reference)
            }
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
        values = [
            context.cast(builder, *each) for each in zip(values, signature.args, callee.signature.args, strict=False)
        ]
        omitted = [context.get_dummy_value()] * (len(callee.signature.args) - len(values))
        return context.call_internal(builder, callee.fndesc, callee.signature, [*values, *omitted])
