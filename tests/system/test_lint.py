"""`scripts/lint rooms`, on a small project that each test spoils in one way."""

import subprocess
import sys

import pytest
from programs import ROOT

PROJECT = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.25)
        project(small CXX)
        function(room name)
          cmake_parse_arguments(ROOM "" "" "USES;PRIVATELY_USES" ${ARGN})
          add_library(${name} STATIC ${name}.cpp)
          target_link_libraries(${name} PUBLIC ${ROOM_USES} PRIVATE ${ROOM_PRIVATELY_USES})
        endfunction()
        foreach(folder common/cli low hidden middle high)
          add_subdirectory(${folder})
        endforeach()""",
    "common/cli/CMakeLists.txt": "room(cli)",
    "common/cli/cli.cpp": 'auto help = "--help";',
    "common/cli/cli.h": "",
    "low/CMakeLists.txt": "room(low)",
    "low/low.cpp": '// "--memory" in a comment\nauto rule = \'"\', --count, dashes = "a -- b, ----c";',
    "low/low.h": "#include <vector>",
    "low/inline/only.h": "",
    "hidden/CMakeLists.txt": "room(hidden)",
    "hidden/hidden.cpp": "",
    "hidden/hidden.h": "",
    "middle/CMakeLists.txt": "room(middle USES low PRIVATELY_USES hidden)",
    "middle/middle.cpp": '#include "hidden/hidden.h"',
    "middle/middle.h": '#include "low/low.h"',
    "high/CMakeLists.txt": """
        room(high USES middle)
        add_executable(program main.cpp)
        target_link_libraries(program PRIVATE cli high)""",
    "high/high.cpp": '#include "low/inline/only.h"',
    "high/main.cpp": '#include "common/cli/cli.h"\nauto usage = "--memory";',
}


def check(folder, additions):
    files = {name: f"{PROJECT.get(name, '')}\n{additions.get(name, '')}\n" for name in PROJECT | additions}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    names = "\0".join(name for name in files if name.endswith((".cpp", ".h")))
    command = [sys.executable, ROOT / "scripts" / "checks" / "rooms.py", "-B", "build", "-GNinja"]
    return subprocess.run(command, cwd=folder, input=names, capture_output=True, text=True, timeout=120)


def test_a_project_that_keeps_to_its_rooms_passes(tmp_path):
    done = check(tmp_path, {})
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


FLAGGED = "is named below the command line: use a Setting"
FAULTS = {
    "upwards": ({"low/low.h": '#include "middle/middle.h"'}, "low/low.h:2: low may not use middle"),
    "relative": ({"low/low.h": '#include "../middle/middle.h"'}, "low/low.h:2: low may not use middle"),
    "no cpp": (
        {"low/inline/only.h": "#include <hidden/hidden.h>"},
        "low/inline/only.h:2: low may not use hidden",
    ),
    "private": ({"high/high.cpp": '#include "hidden/hidden.h"'}, "high/high.cpp:2: high may not use hidden"),
    "terminal beside a main": (
        {"high/high.cpp": '#include "common/cli/cli.h"'},
        "high/high.cpp:2: high may not use common/cli",
    ),
    "terminal declared": (
        {
            "low/CMakeLists.txt": "target_link_libraries(low PRIVATE cli)",
            "low/low.h": '#include "common/cli/cli.h"',
        },
        "low/low.h:2: low may not use common/cli",
    ),
    "no room": ({"stray/stray.h": ""}, "stray/stray.h: it is in no room"),
    "flag": ({"high/high.cpp": 'auto why = "raise --max-dets";'}, f"high/high.cpp:2: --max-dets {FLAGGED}"),
    "made flag": ({"low/low.h": 'auto why = R"(a "--{}")";'}, f"low/low.h:2: --{{}} {FLAGGED}"),
}


@pytest.mark.parametrize(("additions", "finding"), FAULTS.values(), ids=FAULTS)
def test_a_fault_fails_the_check_and_is_named_with_its_line(tmp_path, additions, finding):
    done = check(tmp_path, additions)
    assert (done.returncode, done.stdout) == (1, finding + "\n"), done.stderr
