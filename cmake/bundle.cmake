# Puts third-party libraries and their licences into the package's lib folder.
cmake_path(GET Python_EXECUTABLE PARENT_PATH python_bin_dir)
find_program(PATCHELF patchelf HINTS ${python_bin_dir} REQUIRED)

set(SENNIT_BUNDLE_DIR ${SENNIT_PACKAGE_DIR}/lib)
file(MAKE_DIRECTORY ${SENNIT_BUNDLE_DIR} ${CMAKE_BINARY_DIR}/bundle-stamps)

# sennit_bundle(SOURCE SONAME [STRIP] [PATCH patchelf-arguments...])
# The copy gets its own soname, so that it cannot be confused with another version in the process.
function(sennit_bundle source soname)
  cmake_parse_arguments(PARSE_ARGV 2 arg STRIP "" PATCH)
  set(copy ${SENNIT_BUNDLE_DIR}/${soname})
  install(PROGRAMS ${copy} DESTINATION mxnet/lib)

  file(REAL_PATH ${source} source)
  file(TIMESTAMP ${source} modified)
  string(SHA1 recipe "${source};${modified};${ARGV}")
  set(stamp ${CMAKE_BINARY_DIR}/bundle-stamps/${soname})
  if(EXISTS ${copy} AND EXISTS ${stamp}.${recipe})
    return()
  endif()
  file(GLOB stale ${stamp}.*)
  file(REMOVE ${copy} ${stale})
  file(COPY_FILE ${source} ${copy})
  file(CHMOD ${copy} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
                                 GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  if(arg_STRIP)  # First, because strip can damage a file that patchelf has changed.
    execute_process(COMMAND ${CMAKE_STRIP} --strip-unneeded ${copy} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  # One edit a call: some versions of patchelf mix up several.
  execute_process(COMMAND ${PATCHELF} --set-soname ${soname} ${copy} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${PATCHELF} --set-rpath $ORIGIN ${copy} COMMAND_ERROR_IS_FATAL ANY)
  if(arg_PATCH)
    execute_process(COMMAND ${PATCHELF} ${arg_PATCH} ${copy} COMMAND_ERROR_IS_FATAL ANY)
  endif()
  file(TOUCH ${stamp}.${recipe})
endfunction()

function(sennit_ship_licenses name)
  foreach(path ${ARGN})
    if(IS_DIRECTORY ${path})
      install(DIRECTORY ${path}/ DESTINATION mxnet/lib/licenses/${name})
      return()
    endif()
  endforeach()
  message(WARNING "Found no licence of ${name} in ${ARGN}. Do not distribute this build.")
endfunction()

# A text that the library's own package refers to, but does not list among its licences.
function(sennit_ship_license_text name path)
  install(FILES ${path} DESTINATION mxnet/lib/licenses/${name} OPTIONAL)
endfunction()

# The folder of an installed Python package, found without importing it.
function(sennit_python_package_dir package result)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
      "import importlib.util as u; print(u.find_spec('${package}').submodule_search_locations[0])"
    OUTPUT_VARIABLE dir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "The build needs ${package}: ${Python_EXECUTABLE} -m pip install ${package}")
  endif()
  set(${result} ${dir} PARENT_SCOPE)
endfunction()

function(sennit_ship_python_licenses package)
  sennit_python_package_dir(${package} dir)
  file(GLOB folders ${dir}-*.dist-info/licenses)
  sennit_ship_licenses(${package} ${folders})
endfunction()
