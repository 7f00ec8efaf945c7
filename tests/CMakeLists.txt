find_package(doctest REQUIRED)
# The system's Python is the one that has the system's NumPy.
find_program(PLEAT_PYTHON python3 HINTS /usr/bin REQUIRED)

# Drops from the list each file with a line that matches.
function(drop_files_with pattern files folder)
  foreach(file ${${files}})
    file(STRINGS ${folder}/${file} uses REGEX "${pattern}" LIMIT_COUNT 1)
    if(uses)
      list(REMOVE_ITEM ${files} ${file})
    endif()
  endforeach()
  set(${files} ${${files}} PARENT_SCOPE)
endfunction()

# Without LLVM, drops each file that makes machine code or reads array files.
function(keep_those_that_can_run files folder)
  set(needs_llvm "\"backend/|pleat/kernel.h|differential.h|array_files.h|<llvm/"
    "^\\$ .*(pleat (run|build)|demo.sh|examples/embedding|fuzz-|opt-19)"
    "\"pleat\", \"run\"|pleat::backend\\)")
  list(JOIN needs_llvm | needs_llvm)
  if(NOT LLVM_FOUND)
    drop_files_with("${needs_llvm}" ${files} ${folder})
  endif()
  set(${files} ${${files}} PARENT_SCOPE)
endfunction()

set(support
  support/differential.cpp support/random_arrays.cpp support/random_indices.cpp support/random_pipeline.cpp
  support/random_term.cpp)
keep_those_that_can_run(support ${CMAKE_CURRENT_SOURCE_DIR})
add_library(pleat_test_support STATIC ${support})
target_link_libraries(pleat_test_support PUBLIC pleat_passes doctest::doctest
  $<TARGET_NAME_IF_EXISTS:pleat_backend>)
target_compile_definitions(pleat_test_support PUBLIC PLEAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Here the examples use Pleat from its source tree. docs/library.md builds them against an
# installed copy.
add_subdirectory(../examples/bounds_checks bounds_checks)
add_subdirectory(../examples/loop_passes loop_passes)
if(LLVM_FOUND)
  add_subdirectory(../examples/embedding embedding)
  add_subdirectory(fuzz)
  # Only for the warnings and clang-tidy. commands/released.md runs it against an installed copy.
  add_library(pleat_released_callers OBJECT released/callers.cpp)
  target_link_libraries(pleat_released_callers PRIVATE pleat::passes pleat::backend pleat::runtime)
  pleat_add_rules(pleat_released_callers NAME own FILES released/own.rules)
endif()

add_subdirectory(dialects)

add_executable(pleat-bench-simplify bench/simplify.cpp)
target_link_libraries(pleat-bench-simplify PRIVATE pleat::core)

# Each file of doctest cases is one CTest test.
file(GLOB cases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*.cpp property/*.cpp)
keep_those_that_can_run(cases ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(pleat-tests support/main.cpp ${cases})
target_link_libraries(pleat-tests PRIVATE pleat_test_support pleat_prover pleat_rulegen
  $<TARGET_NAME_IF_EXISTS:pleat_array_files>)
pleat_add_rules(pleat-tests NAME api_rules FILES unit/api.rules)
pleat_compile_rules(pleat-tests NAME statement_rules FILES unit/statements.rules)

foreach(file ${cases})
  add_test(NAME ${file} COMMAND pleat-tests --source-file=*${file})
  set_tests_properties(${file} PROPERTIES FAIL_REGULAR_EXPRESSION "assertions: +0 ")
endforeach()

if(LLVM_FOUND)
  add_executable(pleat-program-test support/program_test.cpp)
  target_link_libraries(pleat-program-test PRIVATE pleat_test_support)
  file(GLOB_RECURSE programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} programs/*.pleat)
  foreach(file ${programs})
    add_test(NAME ${file} COMMAND pleat-program-test ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  endforeach()
endif()

file(GLOB_RECURSE transcripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  rules/*.rules commands/*.md ${PROJECT_SOURCE_DIR}/docs/*.md)
list(PREPEND transcripts README.md)
keep_those_that_can_run(transcripts ${PROJECT_SOURCE_DIR})
# The system's opt cannot load a plugin that has sanitizers.
if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "-fsanitize")
  drop_files_with("^\\$ opt-19" transcripts ${PROJECT_SOURCE_DIR})
endif()
# What these compile must link with the libraries, sanitizers included.
foreach(file ${transcripts})
  add_test(NAME ${file} COMMAND ${PLEAT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/support/transcript.py
    ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/${file})
  set_tests_properties(${file} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT "LDFLAGS=${CMAKE_CXX_FLAGS_RELEASE}")
endforeach()

# The runtime alone, under ThreadSanitizer unless the build has other sanitizers.
file(GLOB runtime_cases CONFIGURE_DEPENDS runtime/*.cpp ${PROJECT_SOURCE_DIR}/runtime/*.cpp)
add_executable(pleat-runtime-tests support/main.cpp ${runtime_cases})
target_include_directories(pleat-runtime-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(pleat-runtime-tests PRIVATE doctest::doctest Threads::Threads)
if(NOT "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_RELEASE}" MATCHES "-fsanitize")
  target_compile_options(pleat-runtime-tests PRIVATE -fsanitize=thread -O1 -g1)
  target_link_options(pleat-runtime-tests PRIVATE -fsanitize=thread)
endif()
add_test(NAME runtime COMMAND pleat-runtime-tests)
