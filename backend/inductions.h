// Strength reduction, for loops of vectors. A scalar loop is left plain, for LLVM to vectorise.
#pragma once

#include "backend/operators.h"
#include "core/ir/statement.h"

namespace pleat {

// A value that grows by the same step in each iteration of a loop.
struct Induction {
    Term term;  // Null if the body has no use for it.
    llvm::Value* first;
    llvm::Value* step;
    llvm::PHINode* now = nullptr;
    llvm::Value* next = nullptr;
};

// `(counter + offset) * factor`, where the factor is the same in every iteration.
struct Multiple {
    Term product;
    Term factor;
};
// Empty unless it is an innermost loop of vectors.
std::vector<Multiple> multiples_of_counter(const Loop& loop);

// The loop ends when the induction of that number reaches the limit.
struct LoopExit {
    size_t induction;
    llvm::Value* limit;
};
// The first induction is the counter, which runs to `end`. This may add another.
LoopExit cheapest_exit(IrBuilder& builder, std::vector<Induction>& inductions, llvm::Value* end);

}  // namespace pleat
