"""BLAS gets one thread, whatever the environment asks for. Each case needs a process of its own."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.cpu_count() == 1, reason="one core gives one thread anyway")

THREADS = (
    "import threadpoolctl\n"
    "def threads(): return {p['num_threads'] for p in threadpoolctl.threadpool_info()}\n"
)


def last_line(code):
    env = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    return subprocess.check_output([sys.executable, "-c", THREADS + code], env=env, text=True).splitlines()[
        -1
    ]


@pytest.mark.parametrize("words", [["backtest", "--help"], ["--help"]], ids=["one command", "every command"])
def test_the_command_line_limits_blas_before_a_command_loads_it(words):
    code = f"from edgeagent.cli import main\nmain({words}, standalone_mode=False)\nimport numpy\n"
    assert last_line(code + "print(threads())") == "{1}"


def test_a_host_gets_its_threads_back():
    code = (
        "from edgeagent.threads import one_thread\n"
        "with one_thread(): inside = threads()\n"
        "print(inside, threads())"
    )
    assert last_line(code) == "{1} {2}"
