# Finds the third-party code and defines two interface targets:
#   sennit_headers           Sennit's include roots, fmt and the header-only libraries
#   sennit_kernel_libraries  Highway, OpenBLAS, oneDNN and the image codecs
include(${CMAKE_CURRENT_LIST_DIR}/bundle.cmake)

set(SENNIT_DEPS "$ENV{SENNIT_DEPS}" CACHE PATH "Prefix of the dependencies; fetched if empty")
string(COMPARE EQUAL "${CMAKE_SYSTEM_PROCESSOR}" x86_64 is_x86)
option(SENNIT_WITH_ONEDNN "Use oneDNN's kernels" ${is_x86})
set(prefix_advice
  "Set SENNIT_DEPS, in the environment or with -D, to a prefix that holds the packages listed "
  "in cmake/fetch_dependencies.py. That script makes such a prefix where conda-forge is reachable.")

if(SENNIT_DEPS)
  set(deps ${SENNIT_DEPS})
else()
  set(deps ${CMAKE_BINARY_DIR}/deps)
  set(fetcher ${CMAKE_CURRENT_LIST_DIR}/fetch_dependencies.py)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fetcher})
  file(SHA1 ${fetcher} fetcher_hash)
  if(NOT EXISTS ${deps}/fetched-${fetcher_hash})
    message(STATUS "Fetching the dependencies from conda-forge")
    file(REMOVE_RECURSE ${deps})
    if(SENNIT_CONDA_PLATFORM)  # A toolchain file sets it.
      set(platform --portable=${SENNIT_CONDA_PLATFORM})
    endif()
    execute_process(COMMAND ${Python_EXECUTABLE} ${fetcher} ${platform} ${deps}
                    RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR "Could not fetch the dependencies. " ${prefix_advice})
    endif()
    file(TOUCH ${deps}/fetched-${fetcher_hash})
  endif()
endif()

function(sennit_require_in_prefix)
  foreach(path ${ARGN})
    if(NOT EXISTS ${deps}/${path})
      message(FATAL_ERROR "${deps}/${path} is missing. " ${prefix_advice})
    endif()
  endforeach()
endfunction()

sennit_require_in_prefix(include/fmt/format.h include/nlohmann/json.hpp include/dlpack/dlpack.h
                         include/hwy/highway.h lib/libhwy.so lib/libfmt.so)
add_library(sennit_headers INTERFACE)
target_include_directories(sennit_headers INTERFACE src include)
target_include_directories(sennit_headers SYSTEM INTERFACE ${deps}/include)
# As headers alone, fmt would add two thirds to the compile time of a typical file.
sennit_bundle(${deps}/lib/libfmt.so libfmt-sennit.so)
target_link_libraries(sennit_headers INTERFACE ${SENNIT_BUNDLE_DIR}/libfmt-sennit.so)
foreach(name fmt nlohmann_json dlpack libhwy)
  sennit_ship_licenses(${name} ${deps}/licenses/${name})
endforeach()

add_library(sennit_kernel_libraries INTERFACE)
function(sennit_link_bundled source soname)
  sennit_bundle(${ARGV})
  target_link_libraries(sennit_kernel_libraries INTERFACE ${SENNIT_BUNDLE_DIR}/${soname})
endfunction()

if(is_x86)
  sennit_link_bundled(${deps}/lib/libhwy.so libhwy-sennit.so)
else()
  # With one instruction set, the headers suffice. conda-forge's library needs GCC 13's runtime.
  target_compile_definitions(sennit_kernel_libraries
                             INTERFACE HWY_COMPILE_ONLY_STATIC HWY_HEADER_ONLY)
endif()
if(SENNIT_SMALL)
  return()
endif()

sennit_require_in_prefix(include/jpeglib.h include/png.h lib/libjpeg.so lib/libpng.so lib/libz.so.1)
sennit_link_bundled(${deps}/lib/libjpeg.so libjpeg-sennit.so STRIP)
sennit_bundle(${deps}/lib/libz.so.1 libz-sennit.so STRIP)
sennit_link_bundled(${deps}/lib/libpng.so libpng-sennit.so STRIP
                    PATCH --replace-needed libz.so.1 libz-sennit.so)
foreach(name libjpeg-turbo libpng libzlib)
  sennit_ship_licenses(${name} ${deps}/licenses/${name})
endforeach()
sennit_ship_license_text(libjpeg-turbo ${deps}/share/doc/libjpeg-turbo/README.ijg)

sennit_python_package_dir(scipy_openblas32 blas)
target_include_directories(sennit_kernel_libraries SYSTEM INTERFACE ${blas}/include)
sennit_link_bundled(${blas}/lib/libscipy_openblas.so libopenblas-sennit.so)
# Some builds come with a Fortran runtime, whose sonames are already unique.
file(GLOB blas_runtimes RELATIVE ${blas}/lib ${blas}/lib/*.so.*)
foreach(name ${blas_runtimes})
  sennit_bundle(${blas}/lib/${name} ${name})
endforeach()
sennit_ship_python_licenses(scipy_openblas32)

if(SENNIT_WITH_ONEDNN)
  sennit_require_in_prefix(include/oneapi/dnnl/dnnl_config.h lib/libdnnl.so)
  file(STRINGS ${deps}/include/oneapi/dnnl/dnnl_config.h uses_threadpool
       REGEX "define DNNL_CPU_THREADING_RUNTIME DNNL_RUNTIME_THREADPOOL")
  if(NOT uses_threadpool)
    message(FATAL_ERROR "The oneDNN in ${deps} lacks the threadpool runtime. " ${prefix_advice})
  endif()
  # conda-forge's build needs a newer libstdc++ than many systems have, and the system's one may
  # be loaded first, so it gets a private copy.
  if(EXISTS ${deps}/lib/libstdc++.so.6)
    sennit_bundle(${deps}/lib/libstdc++.so.6 libstdc++-sennit.so STRIP)
    sennit_ship_licenses(libstdc++ ${deps}/share/licenses/libstdc++)
    sennit_ship_license_text(libstdc++ cmake/licenses/GPL-3.0.txt)
    set(use_private_runtime PATCH --replace-needed libstdc++.so.6 libstdc++-sennit.so)
  endif()
  sennit_link_bundled(${deps}/lib/libdnnl.so libdnnl-sennit.so STRIP ${use_private_runtime})
  sennit_ship_licenses(onednn ${deps}/licenses/onednn)
  target_compile_definitions(sennit_headers INTERFACE SENNIT_WITH_ONEDNN)
else()
  message(STATUS "Building without oneDNN on ${CMAKE_SYSTEM_PROCESSOR}: "
                 "only the portable CPU kernels will run")
endif()
