# pleat_compile_rules(<target> NAME <name> FILES <file>...)
#
# Proves and checks the rule files, then compiles their matchers into the target, which can include
# "<name>.h". A rule that is not proved stops the build before any code is made from it.
function(pleat_compile_rules target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" NAME FILES)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}_matchers)
  set(cache --cache ${CMAKE_BINARY_DIR}/proofs)

  set(sources ${folder}/${arg_NAME}.h ${folder}/${arg_NAME}.cpp)
  list(LENGTH arg_FILES count)
  math(EXPR last "${count} - 1")
  foreach(number RANGE ${last})
    list(APPEND sources ${folder}/${arg_NAME}_${number}.cpp)
  endforeach()

  # The sources are byproducts, so that those whose text did not change are not compiled again.
  add_custom_command(
    OUTPUT ${folder}/proved
    BYPRODUCTS ${sources}
    COMMAND pleat-rules verify ${cache} ${arg_FILES}
    COMMAND pleat-rules check ${cache} ${arg_FILES}
    COMMAND pleat-rules generate --name ${arg_NAME} -o ${folder} ${arg_FILES}
    COMMAND ${CMAKE_COMMAND} -E touch ${folder}/proved
    DEPENDS pleat-rules ${arg_FILES}
    COMMENT "Proving and compiling the ${arg_NAME} rules"
    VERBATIM)
  add_custom_target(${target}_${arg_NAME}_proofs DEPENDS ${folder}/proved)
  add_dependencies(${target} ${target}_${arg_NAME}_proofs)
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()
