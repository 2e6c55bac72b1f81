# One program and one CTest test for each file in tests/cpp. C++ files get doctest's `main`.
sennit_require_in_prefix(include/doctest/doctest.h)
file(CONFIGURE OUTPUT doctest_main.cc CONTENT
     "#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN\n#include <doctest/doctest.h>\n")
# An archive, so that a test with a `main` of its own keeps it.
add_library(doctest_main STATIC ${CMAKE_BINARY_DIR}/doctest_main.cc)
target_include_directories(doctest_main SYSTEM PUBLIC ${deps}/include)
target_compile_options(doctest_main PUBLIC -O1)

# The tests of the layers up to the engine: what ThreadSanitizer runs, under the label "engine".
add_custom_target(engine_tests)

file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/*.cc tests/cpp/*.c)
foreach(source ${test_sources})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  target_compile_definitions(${name} PRIVATE SENNIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name})
  # By default ThreadSanitizer ends a forked child that starts a thread.
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
                       ENVIRONMENT TSAN_OPTIONS=halt_on_error=1:die_after_fork=0)
  if(source MATCHES "\\.cc$")
    target_link_libraries(${name} PRIVATE doctest_main)
  else()
    target_link_libraries(${name} PRIVATE m)
  endif()
  if(name MATCHES "^(base|device|engine)_")
    target_link_libraries(${name} PRIVATE sennit_engine)
    add_dependencies(engine_tests ${name})
    set_tests_properties(${name} PROPERTIES LABELS engine)
  else()
    target_link_libraries(${name} PRIVATE mxnet)
    if(TARGET sennit_sim)
      add_dependencies(${name} sennit_sim)
    endif()
  endif()
endforeach()
