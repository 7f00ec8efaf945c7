# pleat_add_rules(<target> FILES <file>... [NAME <name>] [REQUIRE_PROOFS] [OWN_IR])
#
# Proves your rule files, checks them together with the shipped ones, and compiles them into the
# target. That can then include "<name>.h", which declares `pleat::Rules <name>(pleat::Guards)`.
# The name defaults to <target>_rules. A rule that is only tested gets a warning, or with
# REQUIRE_PROOFS an error.
#
# With OWN_IR the rulesets are in dialects, and "<name>.h" has a template `<name>::<ruleset>` for each.
function(pleat_add_rules target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "REQUIRE_PROOFS;OWN_IR" NAME FILES)
  if(NOT arg_FILES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "usage: pleat_add_rules(<target> FILES <file>... [NAME <name>] [REQUIRE_PROOFS] [OWN_IR])")
  endif()
  if(NOT arg_NAME)
    string(MAKE_C_IDENTIFIER ${target}_rules arg_NAME)
  endif()
  if(NOT arg_NAME MATCHES "^[A-Za-z_][A-Za-z0-9_]*$" OR arg_NAME MATCHES "^(pleat|shipped)$")
    message(FATAL_ERROR "pleat_add_rules: NAME must be a C++ identifier other than pleat and shipped")
  endif()
  if(TARGET ${target}_${arg_NAME}_proofs)
    message(FATAL_ERROR "pleat_add_rules: ${target} already has ${arg_NAME}; give another NAME")
  endif()
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH root)
  if(arg_OWN_IR)
    set(library pleat::match)
    _pleat_prove_and_generate(${target} ${arg_NAME} TOOL $<TARGET_FILE:pleat::pleat-rules>
      FILES ${arg_FILES} OWN_IR)
  else()
    set(library pleat::core)
    file(GLOB_RECURSE shipped ${root}/rules/*.rules)
    _pleat_prove_and_generate(${target} ${arg_NAME} TOOL $<TARGET_FILE:pleat::pleat-rules>
      OPTIONS --shipped ${root}/rules FILES ${arg_FILES} DEPENDS ${shipped}
      STRICT ${arg_REQUIRE_PROOFS})
    # The target's warnings are not for generated code, or for the private headers that it includes.
    set_source_files_properties(${sources} TARGET_DIRECTORY ${target}
      PROPERTIES INCLUDE_DIRECTORIES ${root} COMPILE_OPTIONS -w)
  endif()
  set(system_header NOTFOUND)
  find_file(system_header ${arg_NAME}.h PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
    NO_DEFAULT_PATH NO_CACHE)
  if(system_header)
    # "string.h" is then the rules, and <string.h> still the system's.
    target_compile_options(${target} PUBLIC $<BUILD_INTERFACE:-iquote${folder}>)
  else()
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  endif()
  # As properties, which suit a target that is linked with or without PUBLIC and PRIVATE.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${library})
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${library})
endfunction()

# pleat_add_llvm_plugin(<target> FILES <file>...)
#
# Makes lib<target>.so, a pass plugin for opt and clang, of rulesets in the llvm dialect. The pass has
# the target's name.
function(pleat_add_llvm_plugin target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" FILES)
  if(NOT arg_FILES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: pleat_add_llvm_plugin(<target> FILES <file>...)")
  endif()
  if(NOT TARGET pleat::llvm_adapter)
    message(FATAL_ERROR "pleat_add_llvm_plugin needs a Pleat that was built with LLVM 19")
  endif()
  string(MAKE_C_IDENTIFIER ${target}_rules name)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../adapters/llvm/compiled_plugin.cpp.in
    ${target}_plugin.cpp @ONLY)
  add_library(${target} MODULE ${CMAKE_CURRENT_BINARY_DIR}/${target}_plugin.cpp)
  target_link_libraries(${target} PRIVATE pleat::llvm_adapter)
  _pleat_keep_symbols_private(${target})
  pleat_add_rules(${target} OWN_IR NAME ${name} FILES ${arg_FILES})
endfunction()

# One process may load several plugins, each with its own copy of the libraries.
function(_pleat_keep_symbols_private target)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
endfunction()

# pleat_compile_rules(<target> NAME <name> FILES <file>... [REQUIRE_PROOFS])
#
# The same for rules that stand alone, as the shipped ones do. "<name>.h" declares their matchers.
function(pleat_compile_rules target)
  cmake_parse_arguments(PARSE_ARGV 1 arg REQUIRE_PROOFS NAME FILES)
  _pleat_prove_and_generate(${target} ${arg_NAME} TOOL pleat-rules FILES ${arg_FILES}
    STRICT ${arg_REQUIRE_PROOFS})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()

# A rule that `verify` refuses stops the build before any code is made from it. Sets `folder` and
# `sources`.
function(_pleat_prove_and_generate target name)
  cmake_parse_arguments(PARSE_ARGV 2 arg OWN_IR "TOOL;STRICT" "OPTIONS;FILES;DEPENDS")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}_matchers)
  set(cache --cache ${CMAKE_BINARY_DIR}/proofs)
  set(strictness)
  if(arg_STRICT)
    set(strictness --require-proofs)
  endif()

  set(files)
  set(sources ${folder}/${name}.h ${folder}/${name}.cpp)
  foreach(path ${arg_FILES})
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    if(IS_DIRECTORY ${path})
      file(GLOB_RECURSE path CONFIGURE_DEPENDS ${path}/*.rules)
    endif()
    foreach(file ${path})
      if(NOT file IN_LIST files)
        list(LENGTH files number)
        list(APPEND sources ${folder}/${name}_${number}.cpp)
        list(APPEND files ${file})
      endif()
    endforeach()
  endforeach()

  set(kind)
  if(arg_OWN_IR)
    set(kind --own-ir)
    set(sources ${folder}/${name}.h)
  endif()

  # The sources are byproducts, so that those whose text did not change are not compiled again.
  add_custom_command(
    OUTPUT ${folder}/proved
    BYPRODUCTS ${sources}
    COMMAND ${arg_TOOL} verify ${arg_OPTIONS} ${strictness} ${cache} ${files}
    COMMAND ${arg_TOOL} check ${arg_OPTIONS} ${cache} ${files}
    COMMAND ${arg_TOOL} generate ${arg_OPTIONS} ${kind} --name ${name} -o ${folder} ${files}
    COMMAND ${CMAKE_COMMAND} -E touch ${folder}/proved
    DEPENDS ${arg_TOOL} ${files} ${arg_DEPENDS}
    COMMENT "Proving and compiling the rules of ${name}"
    VERBATIM)
  add_custom_target(${target}_${name}_proofs DEPENDS ${folder}/proved)
  add_dependencies(${target} ${target}_${name}_proofs)
  target_sources(${target} PRIVATE ${sources})
  set(folder ${folder} PARENT_SCOPE)
  set(sources ${sources} PARENT_SCOPE)
endfunction()
