# The predictor of the small build, as WebAssembly. bindings/js/Makefile configures this.
include(cmake/compiler.cmake)
include(cmake/small_parts.cmake)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(CMAKE_CXX_FLAGS_RELEASE "")
get_directory_property(options COMPILE_OPTIONS)
list(REMOVE_ITEM options -fno-semantic-interposition)  # There are no shared libraries.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

# Only headers are taken from the prefix. Through a link, they have the same path in every checkout.
set(SENNIT_DEPS "" CACHE PATH "Prefix of the dependencies, as another build has fetched it")
if(NOT EXISTS ${SENNIT_DEPS}/include/hwy/highway.h)
  message(FATAL_ERROR "SENNIT_DEPS must name a prefix that cmake/fetch_dependencies.py has made.")
endif()
file(CREATE_LINK ${SENNIT_DEPS}/include ${CMAKE_BINARY_DIR}/deps SYMBOLIC)

set(wasm_features -msimd128 -fwasm-exceptions)
list(TRANSFORM small_includes PREPEND -I${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE include_options)
add_compile_options(${wasm_features} ${include_options} -I${PROJECT_SOURCE_DIR}/src
  -I${PROJECT_SOURCE_DIR}/include -isystem${CMAKE_BINARY_DIR}/deps
  -DNDEBUG -DSENNIT_SMALL -DHWY_COMPILE_ONLY_STATIC -DHWY_HEADER_ONLY)

# Checkouts at different paths share their objects.
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
    CCACHE_COMPILERTYPE=clang CCACHE_DEPEND=1 CCACHE_PCH_EXTSUM=1
    CCACHE_COMPILERCHECK=string:${EMSCRIPTEN_VERSION}-${CMAKE_CXX_COMPILER_VERSION}
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_ctime,include_file_mtime ${CCACHE})
endif()

# A precompiled header holds the checkout's path, so ccache is to hash its text (the .sum) instead.
# CMake's own precompiled headers cannot be set up that way.
function(add_part name optimization headers)
  add_library(${name} OBJECT ${ARGN})
  set(prelude ${CMAKE_BINARY_DIR}/${name}.h)
  set(compiled ${CMAKE_BINARY_DIR}/${name}.pch)
  list(PREPEND headers ${small_prelude} <prim/builder.h>)
  list(TRANSFORM headers REPLACE ".+" "#include \\0\n")
  string(JOIN "" text ${headers})
  file(CONFIGURE OUTPUT ${prelude} CONTENT "${text}")
  get_directory_property(options COMPILE_OPTIONS)
  set(compile ${CMAKE_CXX_COMPILER} -std=c++20 ${options} ${optimization} -x c++-header ${prelude})
  add_custom_command(OUTPUT ${compiled} DEPENDS ${prelude} DEPFILE ${compiled}.d
    COMMAND ${compile} -E -P -dD -o ${compiled}.sum
    COMMAND ${compile} -c -fpch-instantiate-templates -MD -MF ${compiled}.d -o ${compiled})
  target_compile_options(${name} PRIVATE ${optimization} -include-pch ${compiled}
                                         "SHELL:-Xclang -fno-pch-timestamp")
  set_source_files_properties(${ARGN} PROPERTIES OBJECT_DEPENDS ${compiled})
endfunction()

file(GLOB other_sources CONFIGURE_DEPENDS src/*/*.cc)
file(GLOB kernel_sources src/prim/*.cc)
file(GLOB operator_sources src/ops/*.cc)
list(REMOVE_ITEM other_sources ${kernel_sources} ${operator_sources})
# No predictor reaches these, or backends/wasm stands in for them.
set(unneeded "array/dlpack" "base/(os_libraries|thread_pool)" "c_api/.*" "device/gpus"
  "io/(files|image_list|lines|recordio)"
  "runtime/(extension.*|features|profiler_settings|user_kernel)"
  "symbol/(backends|layer_fusion|mixed_precision|partition|quantization|text)")
list(JOIN unneeded "|" unneeded)
foreach(part other kernel operator)
  list(FILTER ${part}_sources EXCLUDE REGEX "${small_left_out}|/src/(${unneeded})\\.cc")
endforeach()
foreach(name array boundary handles library predict symbol)
  list(APPEND other_sources src/c_api/${name}.cc)
endforeach()
file(GLOB wasm_stand_ins CONFIGURE_DEPENDS backends/wasm/*.cc)

# Only the kernels are compiled for speed. An operator's code runs only while a model is loaded.
add_part(others -Os "" ${other_sources} ${wasm_stand_ins})
add_part(kernels -O2 "" ${kernel_sources} ${small_stand_ins})
add_part(operators -Oz "<ops/define.h>;<prim/map.h>;<prim/movement.h>" ${operator_sources})

# The linker drops whatever these do not reach. bindings/js/src/library.ts calls them.
set(exports malloc free MXGetLastError MXStorageEmptyCache
  MXPredCreatePartialOut MXPredReshape MXPredSetInput MXPredForward MXPredGetOutputShape
  MXPredGetOutput MXPredFree MXSymbolCreateFromJSON MXSymbolListOutputs MXSymbolFree)
list(JOIN exports ,_ exports)
add_executable(sennit)
target_link_libraries(sennit PRIVATE others kernels operators)
# A higher level would run Binaryen, of which conda-forge has too old a version for Emscripten.
# The loader for "web" touches nothing that Node lacks, since the package hands it the module.
# With the stack first, its overflow traps instead of overwriting data.
target_link_options(sennit PRIVATE ${wasm_features} -O1 -g0 --no-entry -Wno-version-check
  -sEXPORTED_FUNCTIONS=_${exports} -sINCOMING_MODULE_JS_API=instantiateWasm
  -sMODULARIZE -sEXPORT_ES6 -sENVIRONMENT=web -sFILESYSTEM=0 -sDYNAMIC_EXECUTION=0 -sASSERTIONS=0
  -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=4MB LINKER:--stack-first)

install(FILES ${CMAKE_BINARY_DIR}/sennit.js ${CMAKE_BINARY_DIR}/sennit.wasm DESTINATION .)
foreach(name dlpack fmt libhwy nlohmann_json)
  install(DIRECTORY ${SENNIT_DEPS}/licenses/${name} DESTINATION licenses)
endforeach()
install(FILES ${EMSCRIPTEN_ROOT_PATH}/LICENSE DESTINATION licenses/emscripten)
install(FILES ${EMSCRIPTEN_ROOT_PATH}/system/lib/libc/musl/COPYRIGHT DESTINATION licenses/musl)
install(FILES ${EMSCRIPTEN_ROOT_PATH}/system/lib/libcxx/LICENSE.TXT DESTINATION licenses/libc++)
