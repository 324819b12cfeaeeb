"""Flags, then variables, then the file."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from stream.cli import main, results


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs `results`, and returns the log settings that it was given, or else its complaint."""
    monkeypatch.chdir(tmp_path)

    class Opened(Exception):
        pass

    def open_log(settings):
        raise Opened(settings)

    monkeypatch.setattr(results, "open_log", open_log)

    def invoke(*arguments, **env):
        outcome = CliRunner().invoke(main, ["results", "--follow", *arguments], env=env)
        return (
            outcome.exception.args[0] if isinstance(outcome.exception, Opened) else outcome.stderr
        )

    return invoke


def test_a_flag_beats_a_variable_which_beats_the_file(run):
    assert run().prefix == "copmht"
    Path("copmht.toml").write_text('prefix = "file"\nstep = "1h"\nkafka_timeout = 3')
    assert (run().prefix, run().timeout) == ("file", 3)
    assert run(COPMHT_PREFIX="variable").prefix == "variable"
    assert run("--prefix", "flag", COPMHT_PREFIX="variable").prefix == "flag"


def test_a_settings_file_from_notepad_is_read(run):
    Path("copmht.toml").write_bytes('prefix = "file"\r\n'.encode("utf-8-sig"))
    assert run().prefix == "file"


def test_a_commands_own_table_beats_the_top_level(run):
    Path("a.toml").write_text('prefix = "all"\n[results]\nprefix = "own"\n[consume]\ngroup = "g"')
    settings = run(COPMHT_CONFIG="a.toml")
    assert (settings.prefix, settings.group) == ("own", None)


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        ("prefx = 'a'", "did you mean prefix?"),
        ("[results]\nstep = '1h'", "no setting step"),
        ("prefix = ", "not valid TOML"),
        ("retention = 'soon'", "not a duration"),
        ("prefix = '../elsewhere'", "--prefix takes"),
        ("featurizer = 'theirs.py:run'", "to allow it, --config"),
        ("sasl-password = 'secret'", "need a --security-protocol"),
    ],
)
def test_a_wrong_setting_is_named(run, toml, complaint):
    Path("copmht.toml").write_text(toml)
    assert complaint in run()


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("5m", 300), ("1.5h", 5400), ("2d", 172800)]
)
def test_durations(run, text, seconds):
    assert run("--retention", text).retention == seconds


def test_a_tracker_setting_out_of_range_is_a_usage_error():
    outcome = CliRunner().invoke(main, ["consume", "--coupling", "2"])
    assert outcome.exit_code == 2
    assert "coupling must be between 0 and 1" in outcome.stderr


def test_help_loads_no_heavy_library():
    code = (
        "import sys; from stream.cli import main; main(['--help'], standalone_mode=False);"
        "print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {
        "numpy",
        "numba",
        "scipy",
        "sklearn",
        "onnxruntime",
        "cv2",
        "kafka",
        "httpx",
        "starlette",
        "rich",
    }
    assert "track" in done.stdout
    assert not heavy & set(done.stdout.split())


def test_a_command_keeps_its_matrix_products_to_one_thread(monkeypatch, tmp_path):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    script = (
        "from stream.cli import main; from threadpoolctl import threadpool_info\n"
        "main(['consume', '--drain', '--metrics-port', '0'], standalone_mode=False)\n"
        "print({pool['num_threads'] for pool in threadpool_info() if pool['user_api'] == 'blas'})"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
    assert output.strip() == "{1}"
