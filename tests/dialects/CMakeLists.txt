set(own_ir ${PROJECT_SOURCE_DIR}/examples/own_ir)
add_executable(pleat-dialect-tests ../support/main.cpp matchers.cpp ${own_ir}/ir.cpp)
target_link_libraries(pleat-dialect-tests PRIVATE pleat::core doctest::doctest)
target_compile_definitions(pleat-dialect-tests PRIVATE PLEAT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
pleat_add_rules(pleat-dialect-tests OWN_IR NAME tested FILES
  ${own_ir}/tiny.rules ${own_ir}/peepholes.rules ${own_ir}/selection.rules corners.rules)
add_subdirectory(${own_ir} own_ir)

if(LLVM_FOUND)
  target_sources(pleat-dialect-tests PRIVATE llvm_meaning.cpp)
  target_link_libraries(pleat-dialect-tests PRIVATE pleat_llvm_adapter LLVM)
  pleat_add_rules(pleat-dialect-tests OWN_IR NAME llvm_tested FILES
    ${PROJECT_SOURCE_DIR}/rules/dialects/llvm.rules)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/llvm_plugin llvm_plugin)

  add_executable(pleat-llvm-bench EXCLUDE_FROM_ALL ../bench/llvm_matchers.cpp)
  set(many ${CMAKE_CURRENT_BINARY_DIR}/many.rules)
  set(few ${PROJECT_SOURCE_DIR}/examples/llvm_plugin/usual.rules
    ${PROJECT_SOURCE_DIR}/examples/llvm_plugin/missed.rules)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/bench)
  add_custom_command(OUTPUT ${folder}/few.h ${folder}/many.h
    COMMAND ${PLEAT_PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/bench/llvm_rules.py ${many}
    COMMAND pleat-rules generate --own-ir --name few -o ${folder} ${few}
    COMMAND pleat-rules generate --own-ir --name many -o ${folder} ${few} ${many}
    DEPENDS pleat-rules ${few} ../bench/llvm_rules.py VERBATIM)
  add_custom_target(pleat_llvm_bench_matchers ALL DEPENDS ${folder}/few.h ${folder}/many.h)
  add_dependencies(pleat-llvm-bench pleat_llvm_bench_matchers)
  target_include_directories(pleat-llvm-bench PRIVATE ${folder})
  target_link_libraries(pleat-llvm-bench PRIVATE pleat_llvm_adapter LLVM)
endif()
add_test(NAME dialects COMMAND pleat-dialect-tests)
