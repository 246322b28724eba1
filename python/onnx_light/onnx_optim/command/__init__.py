"""The `onnx-light` command. Each subcommand imports only what it needs, so that `infer` starts quickly."""

from __future__ import annotations

import argparse
import io
import os
import re
import sys
from collections.abc import Sequence

from .._core import Settings
from .terminal import end_as_interrupted, printable

TYPE_CHECKING = False  # importing typing would slow the start
if TYPE_CHECKING:
    from .._analysis import Analysis

_EXAMPLES = """examples:
  onnx-light summary model.onnx
  onnx-light infer model.onnx -o annotated.onnx
  onnx-light cost model.onnx --dim seq=512 --fit 8GiB batch
  onnx-light show model.onnx attention --dim batch=1
  onnx-light run -m onnxruntime.quantization.preprocess --input a.onnx --output b.onnx
"""


def _is_name(text: str) -> bool:
    """Whether it is a dim's name or a formula of names, and no mistyped number or list."""
    operands = [part.strip() for part in re.split(r"[-+*/%()]", text)]
    names = [part for part in operands if part and not part.isdecimal()]
    is_list = re.search(r"\wx\d+x\w", text)  # as in Nx3xHxW
    return bool(names) and not is_list and all(re.fullmatch(r"[^\W\d][\w.:]*", name) for name in names)


def _dim(text: str) -> int | str:
    text = text.strip(" '\"")
    if text in ("?", "-1", "None"):
        return ""
    if text.isdecimal() and int(text) < 2**63 - 1:
        return int(text)
    if not _is_name(text):
        raise argparse.ArgumentTypeError(
            f"'{printable(text)}' is no size, name or ?; sizes are whole numbers, with commas between dims"
        )
    return text


def output_path(text: str) -> str:
    if text in ("", "-"):
        raise argparse.ArgumentTypeError("give a file's name; a model is not written to standard output")
    return text


def _assignment(text: str) -> tuple[str, str]:
    name, sign, value = text.rpartition("=")
    if not sign or not name:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {printable(text)}")
    return name, value


def _dim_option(text: str) -> tuple[str, int | str]:
    name, value = _assignment(text)
    return name, _dim(value)


def _input_option(text: str) -> tuple[str, list[int | str]]:
    name, value = _assignment(text)
    value = value.strip("[]() ").removesuffix(",")
    return name, [_dim(part) for part in value.split(",")] if value else []


def _value_option(text: str) -> tuple[str, list[float]]:
    name, value = _assignment(text)
    words = {"true": "1", "false": "0"}
    parts = [
        words.get(part.strip().lower(), part) for part in value.strip("[]() ").split(",") if part.strip()
    ]
    try:
        return name, [int(part) if re.fullmatch(r"\s*[-+]?\d+\s*", part) else float(part) for part in parts]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"'{printable(value)}' is no list of numbers, true or false"
        ) from None


def add_trust_flags(parser: argparse.ArgumentParser) -> None:
    for flag, meaning in (
        ("--trust-declared", "believe the shapes that the model declares, or none of them"),
        ("--trust-defaults", "use the values of initializers that are also inputs, or never"),
    ):
        parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=meaning)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="onnx-light",
        description="Symbolic shape inference for ONNX models.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("--cmakedir", action="store_true", help="print the folder of the CMake package")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def add(name: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("model", metavar="MODEL", help="a binary or text ONNX model")
        for flag, read, form, meaning in (
            ("--dim", _dim_option, "NAME=SIZE", "fix or rename an input dim"),
            ("--input", _input_option, "NAME=DIMS", "replace an input's shape, as in x=N,3,H,W"),
            (
                "--assume",
                str,
                "CONDITION",
                "take a condition on the input dims to hold, as in 'H %% 32 == 0'",
            ),
            ("--value", _value_option, "NAME=ITEMS", "take a small input to have these elements"),
        ):
            command.add_argument(flag, action="append", default=[], type=read, metavar=form, help=meaning)
        add_trust_flags(command)
        return command

    infer = add("infer", "write the model with a type and a shape for every value")
    infer.add_argument(
        "-o", "--output", type=output_path, metavar="OUT", help="where to write it (default: in place)"
    )
    infer.add_argument("--strict", action="store_true", help="fail on a bad node or a false annotation")
    overview = add(
        "summary", "print the inputs and outputs, the legal and baked sizes, and why dims are open"
    )
    forms = overview.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print JSON")
    forms.add_argument("--profile", action="store_true", help="print min, opt and max shapes for trtexec")
    simplify = add("simplify", "write the model without the nodes that it provably does not need")
    simplify.add_argument(
        "-o", "--output", type=output_path, metavar="OUT", required=True, help="where to write it"
    )
    cost = add("cost", "print the multiply-adds and the memory, as totals and as formulas")
    cost.add_argument(
        "--fit", nargs=2, metavar=("MEMORY", "DIM"), help="find the largest size that fits, as in 8GiB batch"
    )
    cost.add_argument(
        "--no-reuse",
        dest="reuse",
        action="store_false",
        help="give views and elementwise results their own memory",
    )
    cost.add_argument("--plot", metavar="FILE", help="draw memory over the run and against a dim")
    cost.add_argument("--json", action="store_true", help="print JSON")
    show = add("show", "print each value's operator, type and shape, and the model's requirements")
    show.add_argument(
        "name", nargs="?", metavar="FILTER", help="a value's name, part of it, or a pattern with *"
    )
    show.add_argument("--all", action="store_true", help="also list constants and size arithmetic")
    show.add_argument("--json", action="store_true", help="print JSON")
    explain = add("explain", "list why dims are open")
    explain.add_argument("name", nargs="?", metavar="VALUE", help="only those of this value")
    add("check", "run the model in onnxruntime to test the inferred shapes and the annotated model")
    summary = "run a Python tool with this inference patched in"
    usage = "%(prog)s [options] (-m MODULE | SCRIPT | COMMAND) [ARGS]"
    add_trust_flags(commands.add_parser("run", help=summary, description=summary, usage=usage))
    return parser


def _settings(arguments: argparse.Namespace) -> Settings:
    return Settings(
        dims=dict(arguments.dim),
        input_shapes=dict(arguments.input),
        trust_declared=arguments.trust_declared,
        trust_defaults=arguments.trust_defaults,
    )


def _assuming(arguments: argparse.Namespace) -> Settings:
    return _settings(arguments).replace(assume=arguments.assume, values=dict(arguments.value))


def _analysis(arguments: argparse.Namespace) -> Analysis:
    """Raises if the model cannot run at the sizes that are given."""
    from .._analysis import analyze_path

    analysis = analyze_path(arguments.model, _assuming(arguments))
    analysis._native.require_legal_inputs()
    return analysis


def _run(parser: argparse.ArgumentParser, words: list[str]) -> int:
    """The options before the tool are ours, and all after it are its own."""
    start = next((at for at, word in enumerate(words) if word == "-m" or word[:1] != "-"), len(words))
    arguments = parser.parse_args(["run", *words[:start]])
    if words[start:] in ([], ["-m"]):
        parser.error("run takes `-m MODULE ARGS`, `SCRIPT ARGS` or `COMMAND ARGS`")
    from ..compat import run

    run(words[start:], trust_declared=arguments.trust_declared, trust_defaults=arguments.trust_defaults)
    return 0


def _infer(arguments: argparse.Namespace) -> int:
    from .._files import infer_file

    changes_inputs = arguments.dim or arguments.input
    if changes_inputs and not arguments.output:
        raise ValueError("--dim and --input change the model's inputs, so give -o")
    if changes_inputs or arguments.assume or arguments.value:
        _analysis(arguments)
    target = arguments.output or arguments.model
    exact, partial, unknown = infer_file(
        arguments.model, target, _settings(arguments).replace(strict=arguments.strict)
    )
    total = exact + partial + unknown
    print(f"{printable(target)}: {total} values: {exact} exact, {partial} partly known, {unknown} unknown")
    return 0


def _dispatch(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    if arguments.version:
        from importlib.metadata import version

        print("onnx-light", version("onnx-light"))
    elif arguments.cmakedir:
        from ... import get_cmake_dir

        print(get_cmake_dir())
    elif arguments.command is None:
        parser.error("give a command")
    elif arguments.command == "infer":
        return _infer(arguments)
    elif arguments.command == "check":
        from .check import check

        return check(arguments.model, _analysis(arguments), _settings(arguments))
    elif arguments.command == "summary":
        from .summary import profile, summary, summary_as_json

        (profile if arguments.profile else summary_as_json if arguments.json else summary)(
            _analysis(arguments)
        )
    elif arguments.command == "cost":
        from .cost import cost

        cost(arguments, _assuming(arguments))
    elif arguments.command == "show":
        from .reports import show

        show(_analysis(arguments), arguments.name, as_json=arguments.json, shows_all=arguments.all)
    elif arguments.command == "simplify":
        from .simplify import simplify

        if arguments.dim or arguments.input:
            _analysis(arguments)
        simplify(arguments.model, arguments.output, _assuming(arguments))
    else:
        from .reports import explain

        explain(_analysis(arguments), arguments.name)
    return 0


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    first, *rest = str(error.args[0] if isinstance(error, KeyError) else error).strip().split("\n")
    return f"{first} (and {len(rest)} more)" if rest else first


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _parser()
    if words[:1] == ["run"]:
        return _run(parser, words[1:])

    arguments, rest = parser.parse_known_args(words)
    # argparse takes an optional operand only right after the model.
    if getattr(arguments, "name", "") is None and rest and not rest[0].startswith("-"):
        arguments.name = rest.pop(0)
    if rest:
        parser.error(f"unrecognized arguments: {printable(' '.join(rest))}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(parser, arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        end_as_interrupted()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:  # onnx's exceptions share no narrower base
        print(f"onnx-light: error: {printable(_one_line(error))}", file=sys.stderr)
        return 1
    return status
