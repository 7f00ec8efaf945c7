#include "backend/codegen_passes.h"

#include <llvm/Pass.h>
#include <llvm/PassInfo.h>

#include <algorithm>
#include <array>
#include <memory>

namespace pleat {
namespace {

// An x86 address takes a base, a scaled counter and an offset, which is what the backend makes, and
// the processor orders instructions itself. These passes would take half of the generator's time.
// The last looks for scalar logic to move into mask registers, in quadratic time.
constexpr std::array<llvm::StringLiteral, 4> idle_on_x86{
    "canon-freeze", "loop-reduce", "post-RA-sched", "x86-domain-reassignment"};

}  // namespace

void CodegenPasses::add(llvm::Pass* pass) {
    std::unique_ptr<llvm::Pass> owned(pass);
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (!is_x86_ || info == nullptr ||
        std::ranges::count(idle_on_x86, info->getPassArgument()) == 0)
        PassManager::add(owned.release());
}

}  // namespace pleat
