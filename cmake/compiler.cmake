# Language, flags and sanitizers, for every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_MESSAGE LAZY)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Integer arrays wrap on overflow. The math flags let loops vectorize and change no result.
add_compile_options(-fwrapv -fno-math-errno -fno-trapping-math -fno-semantic-interposition
                    -Wall -Wextra -Wno-missing-field-initializers)

set(SENNIT_SANITIZE "" CACHE STRING "Sanitizers to build with: thread, or address,undefined")
if(SENNIT_SANITIZE)
  add_compile_options(-fsanitize=${SENNIT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${SENNIT_SANITIZE})
else()
  # Not with sanitizers, whose runtime Clang links into the executable alone.
  set(SENNIT_NO_UNDEFINED LINKER:--no-undefined)
endif()
