import pytest

from tf_shadowgan.cli.app import COMMANDS, run_command


def test_main_help_shows_each_summary_on_one_line(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert run_command(["-h"]) == 0
    lines = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()]
    assert all([name, summary] in lines for name, (_, summary) in COMMANDS.items())


@pytest.mark.parametrize("name", COMMANDS)
def test_command_help_shows_no_python_list_types(capsys, name):
    assert run_command([name, "-h"]) == 0
    assert "list[" not in capsys.readouterr().out


def test_an_unknown_option_is_reported_in_complete_sentences(shadowgan):
    assert shadowgan("--unknown") == (2, ["shadowgan: No such option: --unknown. See `shadowgan --help`."])
