// LLVM's code generator, less the passes that take long and have little to do here.
#pragma once

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/TargetParser/Triple.h>

namespace pleat {

// LLVM's own switches for this are global, and would reach a host that uses LLVM too.
class CodegenPasses : public llvm::legacy::PassManager {
public:
    explicit CodegenPasses(const llvm::Triple& target) : is_x86_(target.isX86()) {}

    void add(llvm::Pass* pass) override;

private:
    bool is_x86_;
};

}  // namespace pleat
