"""Edits a CMake project: its top file ends by giving every target the settings, after the target's own options."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from hotloop.lab.compiler_calls.wrapper import NATIVE
from hotloop.tuning.delivery.edits import PURPOSE, BuildEdits, EditRequest

_FLAGS = """\
    foreach(language C CXX Fortran)  # SHELL: stops CMake from dropping a flag that the target has already
      set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS
                   "$<$<COMPILE_LANGUAGE:${language}>:SHELL:${TUNED_FLAGS}>")
    endforeach()
    set_property(TARGET ${target} APPEND_STRING PROPERTY LINK_FLAGS " ${TUNED_FLAGS}")
"""
_WRAPPER = """\
    set(steps COMPILE)
    if(type MATCHES "EXECUTABLE|SHARED|MODULE")
      list(APPEND steps LINK)
    endif()
    foreach(step ${steps})
      get_property(launcher TARGET ${target} PROPERTY RULE_LAUNCH_${step})
      set_property(TARGET ${target} PROPERTY RULE_LAUNCH_${step}
                   "\\"${CMAKE_CURRENT_LIST_DIR}/compiler-wrapper\\" ${launcher}")
    endforeach()
"""
_WALK = """
function(TUNED_targets_in folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(type MATCHES "UTILITY|INTERFACE")
      continue()
    endif()
@SETTINGS@  endforeach()
  get_property(folders DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(below ${folders})
    TUNED_targets_in("${below}")
  endforeach()
endfunction()

if(TUNED_BUILD@CONDITION@)
  TUNED_targets_in("${CMAKE_CURRENT_SOURCE_DIR}")
endif()
"""


def _escaped(flag: str) -> str:
    return re.sub(r'[\\"$]', r"\\\g<0>", shlex.quote(flag))


def _module(request: EditRequest, *, is_debug: bool) -> Iterator[str]:
    prefix = request.prefix
    yield f'option({prefix}_BUILD "{PURPOSE[:-1]}" ON)\n'
    if not request.wrapped:
        if request.native:
            yield f'# {NATIVE}\nset({prefix}_NATIVE "{" ".join(request.native)}")\n'
        yield f'set({prefix}_FLAGS "{" ".join(request.spelled(f"${{{prefix}_NATIVE}}", _escaped))}")\n'
    walk = _WALK.replace("@SETTINGS@", _WRAPPER if request.wrapped else _FLAGS)
    walk = walk.replace("@CONDITION@", "" if is_debug else ' AND NOT CMAKE_BUILD_TYPE STREQUAL "Debug"')
    yield walk.replace("TUNED_", f"{prefix}_")
    if request.train:
        script = '"${CMAKE_CURRENT_LIST_DIR}/train"'
        yield f"add_custom_target({request.name}-profile COMMAND {script} USES_TERMINAL VERBATIM)\n"


def edit_cmake(request: EditRequest) -> BuildEdits:
    folders = {
        above for call in request.bench.original.build.calls for above in (call.folder, *call.folder.parents)
    }
    caches = (folder / "CMakeCache.txt" for folder in sorted(folders))
    edits, module = BuildEdits(), request.folder / "settings.cmake"
    for cache in (os.fsdecode(path.read_bytes()) for path in caches if path.is_file()):
        if home := re.search(r"^CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", cache, re.M):
            is_debug = bool(re.search(r"^CMAKE_BUILD_TYPE:\w+=Debug$", cache, re.M))
            include = f'include("${{CMAKE_CURRENT_LIST_DIR}}/{os.path.relpath(module, home[1])}")'
            lines = (f"# {PURPOSE} Keep this after the last target.", include)
            edits |= request.appending(Path(home[1], "CMakeLists.txt"), lines)
            edits |= BuildEdits(added={module: "".join(_module(request, is_debug=is_debug))})
    return edits
