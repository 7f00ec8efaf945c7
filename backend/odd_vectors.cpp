#include "backend/odd_vectors.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <bit>
#include <vector>

namespace pleat {
namespace {

using llvm::Instruction;
using llvm::PHINode;
using llvm::Value;

// 1 for a scalar.
unsigned lanes_of(const Value* value) {
    const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    return type != nullptr ? type->getNumElements() : 1;
}

Value* resized(Value* vector, unsigned lanes, Instruction* before) {
    const unsigned kept = std::min(lanes, lanes_of(vector));
    return llvm::IRBuilder<>(before).CreateShuffleVector(
        vector, llvm::createSequentialMask(0, kept, lanes - kept));
}

// Leaves the uses of the original to the narrowed result of a padded one.
void pad_phi(PHINode& phi) {
    const unsigned lanes = std::bit_ceil(lanes_of(&phi));
    PHINode* padded = llvm::IRBuilder<>(&phi).CreatePHI(
        llvm::FixedVectorType::get(phi.getType()->getScalarType(), lanes),
        phi.getNumIncomingValues());
    for (llvm::BasicBlock* from : phi.blocks()) {
        Value* incoming =
            padded->getBasicBlockIndex(from) >= 0
                ? padded->getIncomingValueForBlock(from)
                : resized(phi.getIncomingValueForBlock(from), lanes, from->getTerminator());
        padded->addIncoming(incoming, from);
    }
    phi.replaceAllUsesWith(resized(padded, lanes_of(&phi), phi.getParent()->getFirstNonPHI()));
    phi.eraseFromParent();
}

void pad_for_other_blocks(Instruction& vector) {
    Value* padded = nullptr;
    for (llvm::Use& use : llvm::make_early_inc_range(vector.uses())) {
        auto* user = llvm::cast<Instruction>(use.getUser());
        if (user->getParent() == vector.getParent()) continue;
        if (padded == nullptr)
            padded = resized(&vector, std::bit_ceil(lanes_of(&vector)), vector.getNextNode());
        use.set(resized(padded, lanes_of(&vector), user));
    }
}

std::vector<Instruction*> odd_vectors(llvm::Function& function) {
    std::vector<Instruction*> found;
    for (Instruction& each : llvm::instructions(function)) {
        if (!std::has_single_bit(lanes_of(&each))) found.push_back(&each);
    }
    return found;
}

}  // namespace

void pad_odd_vectors(llvm::Function& function) {
    for (Instruction* each : odd_vectors(function)) {
        if (auto* phi = llvm::dyn_cast<PHINode>(each)) pad_phi(*phi);
    }
    for (Instruction* each : odd_vectors(function)) pad_for_other_blocks(*each);
}

}  // namespace pleat
