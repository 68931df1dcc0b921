"""Registers the commands, and converts their errors to messages and exit statuses."""

import sys
import warnings
from collections.abc import Callable

import typer

from ..core.errors import InputError, ShadowGANRuntimeError
from . import (
    benchmark,
    cast,
    check_training,
    demo,
    evaluate,
    experiment,
    export,
    insert,
    live,
    studio,
    synth,
    train,
    web,
)
from .errors import EXIT_INVALID_INPUT, EXIT_RUNTIME_ERROR, format_error, list_option_flags, print_error

COMMANDS: dict[str, tuple[Callable[..., None], str]] = {
    "demo": (demo.run_demo, "Write before-and-after images of the bundled scenes."),
    "cast": (cast.run_cast, "Add the shadow of a masked object or of a cut-out."),
    "insert": (insert.run_insert, "Render meshes into an image, with their shadows."),
    "live": (live.run_live, "Add shadows to a video, a recording or a camera stream."),
    "studio": (studio.run_studio, "Place objects and move the light in a browser."),
    "web": (web.run_web, "Serve the browser AR demo to this machine."),
    "synth": (synth.run_synth, "Ray-trace a set of training scenes."),
    "train": (train.run_train, "Train the GAN on a scene set."),
    "check-training": (check_training.run_check_training, "Compare training steps on the GPU with the CPU's."),
    "export": (export.run_export, "Convert a training run to one .tflite file."),
    "evaluate": (evaluate.run_evaluate, "Score models on a scene set with ground truth."),
    "experiment": (experiment.run_experiment, "Run the paper's experiment."),
    "benchmark": (benchmark.run_benchmark, "Time the model and the commands on this machine."),
}
"""Each command's function, and a summary that fits on one line of the main help."""

app = typer.Typer(
    help="Shadows for virtual objects that fall correctly on real walls, steps and furniture.",
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command_name, (command_function, command_summary) in COMMANDS.items():
    app.command(command_name, summary=command_summary)(command_function)


def run_command(arguments: list[str]) -> int:
    """Run a command line, and return its exit status: 0, 1 for a runtime error, 2 for invalid input, 130 for Ctrl-C."""
    try:
        return app(arguments or ["--help"], prog_name="shadowgan", standalone_mode=False) or 0
    except typer.TyperException as error:
        help_command = f"shadowgan {arguments[0]} --help" if arguments[0] in COMMANDS else "shadowgan --help"
        print_error(f"{_end_sentence(error.format_message())} See `{help_command}`.")
        return EXIT_INVALID_INPUT
    except (InputError, ShadowGANRuntimeError, MemoryError) as error:
        command = typer.main.get_group(app).commands[arguments[0]]
        print_error(format_error(error, list_option_flags(command), arguments))
        return EXIT_INVALID_INPUT if isinstance(error, InputError) else EXIT_RUNTIME_ERROR


def _end_sentence(message: str) -> str:
    return message if message.endswith((".", "?", "?)")) else f"{message}."


def main() -> None:
    warnings.filterwarnings("ignore", module=r"PIL\.")  # The readers check the metadata and sizes that Pillow warns of.
    sys.exit(run_command(sys.argv[1:]))
