cmake_minimum_required(VERSION 3.18)
project(gr-vitmimo LANGUAGES CXX)

# pip runs this file to make the package. A plain `cmake` makes that same package through pip,
# and installs it where GNU Radio looks.
if(NOT SKBUILD)
  include(cmake/SystemInstall.cmake)
  return()
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_native python/native/module.cpp)
target_compile_features(_native PRIVATE cxx_std_17)
target_compile_options(_native PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-fopenmp-simd>)

install(TARGETS _native LIBRARY DESTINATION vitmimo)
install(DIRECTORY grc/ DESTINATION vitmimo/grc)

# The blocks join GNU Radio's own `gnuradio` package, which an editable install's import hook
# would hide. A path file lets GNU Radio find them in the checkout instead.
if(SKBUILD_STATE STREQUAL "editable")
  file(WRITE ${CMAKE_BINARY_DIR}/gr-vitmimo.pth "${CMAKE_SOURCE_DIR}/gr-vitmimo\n")
  install(FILES ${CMAKE_BINARY_DIR}/gr-vitmimo.pth DESTINATION .)
else()
  install(DIRECTORY gr-vitmimo/gnuradio DESTINATION . PATTERN __pycache__ EXCLUDE)
endif()
