# Installs as any out-of-tree module does. The package and what it needs from PyPI go in one
# private folder, which only flowgraphs that import gnuradio.vitmimo ever see.

set(VITMIMO_TORCH "torch==2.13.0" CACHE STRING "The torch that pip installs")

# Companion runs flowgraphs with its own interpreter, which need not be the first on the PATH.
find_program(GRCC grcc)
if(GRCC AND NOT Python_EXECUTABLE)
  file(STRINGS ${GRCC} shebang LIMIT_COUNT 1)
  if(shebang MATCHES "^#! *(/[^ ]*python[^ ]*)")
    set(Python_EXECUTABLE ${CMAKE_MATCH_1})
  endif()
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
# A flowgraph has loaded GNU Radio's NumPy before it reaches this module, so that one must serve.
execute_process(
  COMMAND ${Python_EXECUTABLE} -s -c "import gnuradio.gr, numpy; print(numpy.__version__, end='')"
  OUTPUT_VARIABLE numpy_version
  RESULT_VARIABLE no_gnuradio)
if(no_gnuradio)
  message(FATAL_ERROR "${Python_EXECUTABLE} cannot import GNU Radio. Install GNU Radio 3.10, "
                      "or name its interpreter with -DPython_EXECUTABLE=.")
endif()

set(python_lib lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
get_filename_component(site_name ${Python_SITELIB} NAME)
set(GR_PYTHON_DIR ${python_lib}/${site_name} CACHE STRING "Where Python finds gnuradio.vitmimo")
set(PRIVATE_DIR ${CMAKE_INSTALL_PREFIX}/lib/gr-vitmimo)

set(environment ${CMAKE_BINARY_DIR}/environment)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS python/* training/vitmimo_training/* gr-vitmimo/* grc/*)
add_custom_command(
  OUTPUT ${environment}/built
  COMMAND ${Python_EXECUTABLE} -m venv --system-site-packages ${environment}
  COMMAND ${environment}/bin/python -s -m pip install --quiet
          ${VITMIMO_TORCH} numpy==${numpy_version} ${CMAKE_SOURCE_DIR}
  COMMAND ${CMAKE_COMMAND} -E touch ${environment}/built
  DEPENDS ${sources} pyproject.toml
  COMMENT "Building gr-vitmimo and fetching what it needs"
  VERBATIM)
add_custom_target(gr-vitmimo ALL DEPENDS ${environment}/built)

configure_file(cmake/entry.py.in entry/__init__.py @ONLY)
configure_file(cmake/vitmimo.in entry/vitmimo @ONLY)
install(
  DIRECTORY ${environment}/${python_lib}/site-packages/
  DESTINATION lib/gr-vitmimo
  USE_SOURCE_PERMISSIONS MESSAGE_NEVER
  REGEX "/site-packages/pip(-[^/]*)?$" EXCLUDE)
install(FILES ${CMAKE_BINARY_DIR}/entry/__init__.py DESTINATION ${GR_PYTHON_DIR}/gnuradio/vitmimo)
install(PROGRAMS ${CMAKE_BINARY_DIR}/entry/vitmimo DESTINATION bin)
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks PATTERN examples EXCLUDE)
install(DIRECTORY grc/examples/ DESTINATION share/gnuradio/examples/vitmimo)

add_custom_target(
  uninstall
  COMMAND ${CMAKE_COMMAND} -DPREFIX=${CMAKE_INSTALL_PREFIX} -DGR_PYTHON_DIR=${GR_PYTHON_DIR}
          -P ${CMAKE_SOURCE_DIR}/cmake/Uninstall.cmake
  VERBATIM)
