# The CUDA plugin, where the toolkit is found. cuDNN and NCCL may also come from NVIDIA's wheels.
set(SENNIT_WITH_CUDA AUTO CACHE STRING "Whether to build the CUDA plugin: ON, OFF or AUTO")
if(NOT SENNIT_WITH_CUDA OR SENNIT_SANITIZE)
  return()
endif()

macro(sennit_do_without_cuda missing)
  if(NOT SENNIT_WITH_CUDA STREQUAL AUTO)
    message(FATAL_ERROR "The CUDA plugin needs ${missing}")
  endif()
  message(STATUS "Building without the CUDA plugin, which needs ${missing}")
  return()
endmacro()

find_package(CUDAToolkit 13 QUIET)
foreach(part cuda_driver nvrtc cublas cublasLt cusolver)
  if(NOT TARGET CUDA::${part})
    sennit_do_without_cuda("the toolkit, version 13, with ${part}")
  endif()
  list(APPEND cuda_libraries CUDA::${part})
endforeach()
get_target_property(nvrtc CUDA::nvrtc IMPORTED_LOCATION)
cmake_path(GET nvrtc PARENT_PATH toolkit_libraries)

execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import sys; print(*(p + '/nvidia' for p in sys.path), sep=';')"
  OUTPUT_VARIABLE wheel_roots OUTPUT_STRIP_TRAILING_WHITESPACE)
# At run time, wheels beside the package come first, and then what the build used.
set(cuda_search_path $ORIGIN $ORIGIN/lib $ORIGIN/../nvidia/cu13/lib $ORIGIN/../nvidia/cudnn/lib
                     $ORIGIN/../nvidia/nccl/lib ${toolkit_libraries})
foreach(soname libcudnn.so.9 libnccl.so.2)
  string(REGEX REPLACE "lib([a-z]+).*" "\\1" part ${soname})
  find_path(SENNIT_${part}_HEADERS ${part}.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${wheel_roots}
            PATH_SUFFIXES ${part}/include)
  find_library(SENNIT_${part} ${soname} HINTS ${toolkit_libraries} ${wheel_roots}
               PATH_SUFFIXES ${part}/lib)
  if(NOT SENNIT_${part}_HEADERS OR NOT SENNIT_${part})
    sennit_do_without_cuda("${part}: pip install nvidia-${part}-cu13")
  endif()
  add_library(sennit_${part} INTERFACE)
  target_include_directories(sennit_${part} SYSTEM INTERFACE ${SENNIT_${part}_HEADERS})
  target_link_libraries(sennit_${part} INTERFACE ${SENNIT_${part}})
  list(APPEND cuda_libraries sennit_${part})
  cmake_path(GET SENNIT_${part} PARENT_PATH folder)
  list(APPEND cuda_search_path ${folder})
endforeach()
list(REMOVE_DUPLICATES cuda_search_path)

file(GLOB cuda_sources CONFIGURE_DEPENDS backends/cuda/*.cc)
# The calls of cuBLAS, cuSOLVER and cuDNN are also linked to mocks, in a test.
file(GLOB vendor_sources CONFIGURE_DEPENDS backends/cuda/check.cc backends/cuda/vendor.cc
     backends/cuda/cublas_*.cc backends/cuda/cudnn_*.cc backends/cuda/cusolver_*.cc)
list(REMOVE_ITEM cuda_sources ${vendor_sources})
add_library(sennit_vendor OBJECT ${vendor_sources})
target_link_libraries(sennit_vendor PUBLIC sennit_gpu sennit_cudnn CUDA::cublasLt)
target_compile_options(sennit_vendor PRIVATE -O1)
sennit_gpu_plugin(sennit_cuda ${cuda_sources})
target_link_libraries(sennit_cuda PRIVATE sennit_vendor ${cuda_libraries})
set_target_properties(sennit_cuda PROPERTIES INSTALL_RPATH "${cuda_search_path}")

if(SENNIT_BUILD_TESTS)
  add_executable(compile_kernels tests/cuda/compile_kernels.cc backends/cuda/nvrtc.cc)
  target_link_libraries(compile_kernels PRIVATE sennit_gpu CUDA::nvrtc)
  set_target_properties(compile_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)

  file(GLOB mock_sources CONFIGURE_DEPENDS tests/cuda/*_test.cc tests/cuda/mock/*.cc)
  add_executable(vendor_test tests/cuda/harness.cc ${mock_sources})
  target_link_libraries(vendor_test PRIVATE sennit_vendor sennit_gpu sennit_kernel_libraries
                                            doctest_main ${CMAKE_DL_LIBS})
  # Or the real libraries would call the mocks from within.
  file(CONFIGURE OUTPUT hide_mocks.map CONTENT "{ local: cu*; };")
  target_link_options(vendor_test PRIVATE LINKER:--version-script=${CMAKE_BINARY_DIR}/hide_mocks.map)
  set_target_properties(vendor_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  enable_testing()
  add_test(NAME vendor_test COMMAND vendor_test)
endif()
