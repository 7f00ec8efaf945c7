// The LLVM module of a pipeline, and the machine that it is for.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "backend/backend.h"
#include "runtime/internal.h"

namespace pleat {

// Holds a `pleat_body`.
inline constexpr const char* body_name = "pleat.body";

// An extern function goes by this and its own name, apart from the library's and the runtime's.
inline constexpr llvm::StringLiteral extern_prefix = "extern.";

struct ModuleOptions {
    bool has_c_entry = false;  // Adds the function that `c_header` declares, and hides the body.
    TermMap<pleat_counters>* counters = nullptr;
};

std::unique_ptr<llvm::Module> make_module(llvm::LLVMContext& context, const Pipeline& pipeline,
                                          const llvm::TargetMachine& machine,
                                          const ModuleOptions& options);

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target);

void optimise(llvm::Module& module, llvm::TargetMachine& machine);
std::string machine_code(llvm::Module& module, llvm::TargetMachine& machine,
                         llvm::CodeGenFileType kind);

// The inputs, the sizes and the outputs: the order of a compiled pipeline's arguments.
std::vector<Term> argument_order(const Pipeline& pipeline);

}  // namespace pleat
