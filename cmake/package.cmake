# What programs need beside the binaries: headers, the files by which builds find them, type stubs.
install(DIRECTORY include/ DESTINATION mxnet/include)

include(CMakePackageConfigHelpers)
set(version_file ${CMAKE_BINARY_DIR}/mxnet-config-version.cmake)
write_basic_package_version_file(${version_file} VERSION 1.9.1 COMPATIBILITY SameMajorVersion)
install(FILES cmake/package/mxnet-config.cmake ${version_file} DESTINATION mxnet/lib/cmake/mxnet)
install(FILES cmake/package/mxnet.pc DESTINATION mxnet/lib/pkgconfig)

# The generator loads the library, which it cannot if that is sanitized or for another machine.
if(NOT SENNIT_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  set(generator ${PROJECT_SOURCE_DIR}/bindings/generator)
  file(GLOB generator_sources ${generator}/*.py)
  set(cpp_headers ${SENNIT_PACKAGE_DIR}/include/mxnet-cpp)
  set(cpp_operators ${cpp_headers}/op.h)
  add_custom_command(OUTPUT ${cpp_operators}
    COMMAND ${Python_EXECUTABLE} -B ${generator} cpp $<TARGET_FILE:mxnet> ${cpp_headers}
    DEPENDS mxnet ${generator_sources})
  add_custom_target(cpp_operators ALL DEPENDS ${cpp_operators})
  add_dependencies(package_binaries cpp_operators)
  install(FILES ${cpp_operators} DESTINATION mxnet/include/mxnet-cpp)

  # Only for wheels: in a developer's tree they would hide the sources from mypy.
  if(SKBUILD_STATE STREQUAL wheel AND TARGET _core)
    add_custom_target(stubs ALL DEPENDS _core
      COMMAND ${CMAKE_COMMAND} -E rm -rf stubs
      COMMAND ${Python_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/cmake/generate_stubs.py
              ${SENNIT_PACKAGE_DIR} stubs)
    install(DIRECTORY ${CMAKE_BINARY_DIR}/stubs/ DESTINATION mxnet)
  endif()
endif()
