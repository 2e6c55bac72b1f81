# docs/building.md describes the options and the ways to build.
cmake_minimum_required(VERSION 3.24)
file(STRINGS pyproject.toml version_line REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9][^\"]*" SENNIT_VERSION "${version_line}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS pyproject.toml)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug")
project(sennit LANGUAGES C CXX)

option(SENNIT_BUILD_TESTS "Build the C and C++ tests" ON)
option(SENNIT_SANITIZE_GRAPHS "Sanitize the code that builds and compiles graphs, too" ON)
option(SENNIT_BUILD_PYTHON "Build the Python extension" ON)
option(SENNIT_SMALL "Build only a small libmxnet.so for inference" OFF)

if(EMSCRIPTEN)
  include(cmake/small_wasm.cmake)
  return()
endif()

find_package(Threads REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)
include(cmake/compiler.cmake)

# The build tree holds the binaries as the package does, so installing them is a plain copy.
set(SENNIT_PACKAGE_DIR ${CMAKE_BINARY_DIR}/mxnet)
include(cmake/dependencies.cmake)

add_custom_target(package_binaries)
function(sennit_ship target)
  add_dependencies(package_binaries ${target})
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${SENNIT_PACKAGE_DIR}
    BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN;$ORIGIN/lib")
  install(TARGETS ${target} LIBRARY DESTINATION mxnet)
endfunction()

if(SENNIT_SMALL)
  include(cmake/small.cmake)
  include(cmake/package.cmake)
  return()
endif()

# The layers up to the engine need no library, so their tests can be built alone.
file(GLOB engine_sources CONFIGURE_DEPENDS src/base/*.cc src/device/*.cc src/engine/*.cc)
add_library(sennit_engine OBJECT ${engine_sources})
target_link_libraries(sennit_engine PUBLIC sennit_headers Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cc backends/cpu/*.cc)
list(REMOVE_ITEM sources ${engine_sources})
if(NOT SENNIT_WITH_ONEDNN)
  list(FILTER sources EXCLUDE REGEX "/backends/cpu/onednn_[^/]*$")
endif()
# The C API only passes calls on, and compiles in half the time this way.
file(GLOB c_api_sources src/c_api/*.cc)
set_property(SOURCE ${c_api_sources} APPEND PROPERTY COMPILE_OPTIONS -O1)

if(SENNIT_SANITIZE MATCHES undefined)  # Its unrolled loops would take minutes to instrument.
  set_property(SOURCE backends/cpu/winograd_transforms.cc
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=undefined)
endif()

# C++ symbols stay exported, for the extension and the plugins.
add_library(mxnet SHARED ${sources})
target_link_libraries(mxnet PUBLIC sennit_headers Threads::Threads
                            PRIVATE sennit_engine sennit_kernel_libraries)
target_link_options(mxnet PRIVATE LINKER:-Bsymbolic-functions ${SENNIT_NO_UNDEFINED})
sennit_ship(mxnet)

include(cmake/gpu.cmake)

file(GLOB extension_sources CONFIGURE_DEPENDS python/native/*.cc)
if(SENNIT_BUILD_PYTHON AND extension_sources)
  if(NOT Python_Development.Module_FOUND)
    message(FATAL_ERROR "${Python_EXECUTABLE} has no C headers. On Debian, install python3-dev.")
  endif()
  sennit_python_package_dir(nanobind nanobind_dir)
  find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_dir}/cmake)
  if(SENNIT_SANITIZE)
    set(keep_symbols NOSTRIP)
  endif()
  nanobind_add_module(_core NOMINSIZE ${keep_symbols} NB_SUPPRESS_WARNINGS ${extension_sources})
  target_compile_definitions(_core PRIVATE SENNIT_VERSION="${SENNIT_VERSION}")
  target_link_libraries(_core PRIVATE mxnet)
  sennit_ship(_core)
  sennit_ship_python_licenses(nanobind)
  sennit_ship_license_text(nanobind cmake/licenses/robin_map.txt)
endif()

include(cmake/package.cmake)

if(SENNIT_SANITIZE AND NOT SENNIT_SANITIZE_GRAPHS)
  file(GLOB graph_sources src/ops/*.cc src/symbol/*.cc src/compile/*.cc src/runtime/*.cc
                          src/kvstore/*.cc python/native/*.cc)
  set_property(SOURCE ${graph_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all -O0 -g0)
endif()

if(SENNIT_BUILD_TESTS)
  enable_testing()
  file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/*.cc tests/cpp/*.c)
  include(cmake/tests.cmake)
  if(NOT SENNIT_SANITIZE)
    include(cmake/small_twin.cmake)
  endif()
endif()
