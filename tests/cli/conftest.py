import pytest

from bearing_zoo.cli import main


@pytest.fixture
def run_cli(capfd):
    """Run a command in this process, and return its exit status, standard output and standard error."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capfd.readouterr()

    return run
