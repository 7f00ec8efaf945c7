cmake_minimum_required(VERSION 3.22)
project(Pleat VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Proved term rewriting for compilers of array and loop programs")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(PLEAT_WERROR "Treat warnings as errors" OFF)
# Constant folding must round exactly as the compiled code does.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${PLEAT_WERROR}>:-Werror>)
# Otherwise code that is fit for a shared library could not be inlined.
add_compile_options(-fno-semantic-interposition)

include(cmake/Dependencies.cmake)
include(cmake/Rules.cmake)

add_subdirectory(core)
add_subdirectory(rulegen)
add_subdirectory(passes)
add_subdirectory(runtime)
if(LLVM_FOUND)
  add_subdirectory(backend)
  add_subdirectory(adapters/llvm)
endif()
add_subdirectory(tools)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
  enable_testing()
  # The tests are built on request, so that editing a rule relinks only the commands.
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
