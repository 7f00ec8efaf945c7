# All that the generated matchers of a dialect need: the arithmetic of constants.
add_library(pleat_match STATIC term/scalar.cpp term/type.cpp)
add_library(pleat::match ALIAS pleat_match)
target_include_directories(pleat_match PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(pleat_match PUBLIC cxx_std_20)

# All that needs no generated code, so that pleat-rules works while the rules are broken.
file(GLOB base_sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER base_sources EXCLUDE REGEX "/core/(api|command|compile)/[^/]*$")
list(FILTER base_sources EXCLUDE REGEX "/core/term/(scalar|type)\\.cpp$")
set(dialect ${PROJECT_SOURCE_DIR}/rules/dialects/llvm.rules)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${dialect})
file(READ ${dialect} llvm_dialect)
configure_file(dialect/built_in.cpp.in built_in_dialects.cpp @ONLY)
add_library(pleat_base STATIC ${base_sources} ${CMAKE_CURRENT_BINARY_DIR}/built_in_dialects.cpp)
target_include_directories(pleat_base PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(pleat_base PUBLIC cxx_std_20)
target_link_libraries(pleat_base PUBLIC fmt::fmt $<BUILD_INTERFACE:Boost::headers> pleat_z3
  PRIVATE pleat_match)
# The inner loops of the simplifier gain from the inlining; the rest is not worth the compile time.
set_source_files_properties(
  term/term.cpp term/canonical.cpp rewrite/rewriter.cpp reason/samples.cpp
  reason/refuter.cpp reason/refuter_input.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

file(GLOB core_sources CONFIGURE_DEPENDS compile/*.cpp api/*.cpp)
add_library(pleat_core STATIC ${core_sources})
add_library(pleat::core ALIAS pleat_core)
target_include_directories(pleat_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(pleat_core PUBLIC pleat_base)
pleat_compile_rules(pleat_core NAME shipped FILES ${PROJECT_SOURCE_DIR}/rules)

add_library(pleat_command_line STATIC command/command_line.cpp)
target_link_libraries(pleat_command_line PUBLIC pleat_base CLI11::CLI11)
target_compile_definitions(pleat_command_line PRIVATE PLEAT_VERSION="${PROJECT_VERSION}")
