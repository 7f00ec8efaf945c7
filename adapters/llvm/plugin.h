// Rules of the `llvm` dialect as a pass of LLVM's.
#pragma once

#include <llvm/Passes/PassPlugin.h>

#include <functional>
#include <string>

#include "adapters/llvm/adapter.h"
#include "core/dialect/match.h"

namespace pleat {

using LlvmRules = std::function<std::optional<Rewritten<llvm::Value*>>(LlvmAdapter&, llvm::Value*)>;

// `-passes=NAME` runs the rules, and so do the default pipelines wherever they run peepholes. The
// name lives as long as the process.
void register_pass(llvm::PassBuilder& builder, const char* name, const LlvmRules& rules);

// `-passes='NAME<TEXT>'` runs the rules that `load` makes of the text. It gives none if it fails.
void register_pass_with_parameter(llvm::PassBuilder& builder, const char* name,
                                  const std::function<LlvmRules(const std::string&)>& load);

}  // namespace pleat
