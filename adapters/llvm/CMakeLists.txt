# A plugin takes LLVM's symbols from the tool that loads it, so nothing here links LLVM.
add_library(pleat_llvm_adapter STATIC adapter.cpp plugin.cpp)
add_library(pleat::llvm_adapter ALIAS pleat_llvm_adapter)
target_include_directories(pleat_llvm_adapter SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_link_libraries(pleat_llvm_adapter PUBLIC pleat_match)

add_library(pleat_llvm MODULE rule_file_plugin.cpp)
set_target_properties(pleat_llvm PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_definitions(pleat_llvm PRIVATE PLEAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(pleat_llvm PRIVATE pleat_llvm_adapter pleat_base)
_pleat_keep_symbols_private(pleat_llvm)
pleat_add_rules(pleat_llvm OWN_IR NAME llvm_names
  FILES ${PROJECT_SOURCE_DIR}/rules/dialects/llvm.rules)
