# libmxnet.so for phones and boards: it runs models, on portable kernels, through the C API alone.
include(cmake/small_parts.cmake)
file(GLOB other_sources CONFIGURE_DEPENDS src/*/*.cc)
file(GLOB kernel_sources src/prim/*.cc)
list(REMOVE_ITEM other_sources ${kernel_sources})
list(APPEND kernel_sources ${small_stand_ins})

add_library(mxnet SHARED)
foreach(part kernel other)
  list(FILTER ${part}_sources EXCLUDE REGEX ${small_left_out})
  add_library(${part}_objects OBJECT ${${part}_sources})
  target_include_directories(${part}_objects PRIVATE ${small_includes})
  target_compile_definitions(${part}_objects PRIVATE SENNIT_SMALL)
  target_compile_options(${part}_objects PRIVATE -ffunction-sections -fdata-sections -Wno-psabi)
  target_link_libraries(${part}_objects PRIVATE sennit_headers sennit_kernel_libraries)
  target_precompile_headers(${part}_objects PRIVATE ${small_prelude} src/prim/builder.h)
  target_link_libraries(mxnet PRIVATE ${part}_objects)
endforeach()
target_link_libraries(mxnet PUBLIC sennit_headers Threads::Threads
                            PRIVATE sennit_kernel_libraries ${CMAKE_DL_LIBS})
sennit_ship(mxnet)

if(SENNIT_SANITIZE)  # No access is optimized away, and it builds soonest.
  target_compile_options(other_objects PRIVATE -O0)
else()
  # Only the kernels are compiled for speed.
  target_compile_options(kernel_objects PRIVATE -O2 -ftree-vectorize)
  target_compile_options(other_objects PRIVATE -Os)
  target_link_options(mxnet PRIVATE ${small_link_options})
endif()

if(SENNIT_BUILD_TESTS)
  enable_testing()
  file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/c_*_test.c tests/cpp/c_*_test.cc)
  include(cmake/tests.cmake)
  target_compile_definitions(c_tour_test PRIVATE SENNIT_SMALL)
  if(NOT SENNIT_SANITIZE)
    add_test(NAME under_6_megabytes COMMAND sh -c
             "test $(cat '$<TARGET_FILE:mxnet>' '${SENNIT_BUNDLE_DIR}'/*.so | wc -c) -lt 6000000")
  endif()
endif()
