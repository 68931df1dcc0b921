import pytest

from tf_shadowgan.cli import demo
from tf_shadowgan.cli.console import require_extra
from tf_shadowgan.cli.errors import format_error
from tf_shadowgan.core import errors

OPTIONS = {"--depth-scale", "--preset", "--rays", "--z-up"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("check `depth_scale`", "check --depth-scale"),
        ("use `preset=paper`", "use --preset paper"),
        ("read it with `z_up=True`", "read it with --z-up"),
        ("`max_rays` must be positive", "--rays must be positive"),
        ("the key `fx` is missing", "the key `fx` is missing"),
    ],
)
def test_parameters_become_the_options_of_the_command(message, expected):
    assert format_error(errors.InputError(message), OPTIONS) == expected


def test_backticks_in_a_file_name_are_unchanged():
    message = format_error("`preset`.png: check `depth_scale`", OPTIONS, ["cast", "`preset`.png"])
    assert message == "`preset`.png: check --depth-scale"


@pytest.mark.parametrize(
    ("error_type", "expected_status"),
    [
        (errors.InputError, 2),
        (errors.NoDepthError, 2),
        (errors.ShadowGANRuntimeError, 1),
        (errors.DivergenceError, 1),
        (errors.OutOfMemoryError, 1),
        (errors.WorkerError, 1),
        (errors.DownloadError, 1),
        (MemoryError, 1),
    ],
)
def test_each_error_type_gets_one_line_and_its_exit_status(shadowgan, monkeypatch, error_type, expected_status):
    def raise_error(**_):
        raise error_type("out of memory; change `output`\n")

    monkeypatch.setattr(demo, "load_caster", raise_error)
    status, [line] = shadowgan("demo", "-o", "unused")
    assert status == expected_status
    assert line.startswith("shadowgan: out of memory; ") and "`" not in line


def test_an_unknown_command_refers_to_the_main_help(shadowgan):
    status, [line] = shadowgan("paint")
    assert status == 2 and line.endswith("See `shadowgan --help`.")


def test_a_missing_extra_names_an_install_command_that_needs_no_clone():
    with pytest.raises(errors.InputError) as error_info, require_extra("studio"):
        raise ModuleNotFoundError(name="uvicorn")
    assert str(error_info.value) == "this command needs uvicorn; run: pip install 'tf-shadowgan[studio]'"
