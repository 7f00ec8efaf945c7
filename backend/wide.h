// The arithmetic that `widen_indices` marks as too large for 64 bits. It is done lane by lane, in
// integers of as many bits as the result can need.
#pragma once

#include "backend/operators.h"
#include "core/term/wide_index.h"

namespace pleat {

// What a wide node is computed from. For a mark, the operands of the marked operator.
Terms wide_operands(Term node);

llvm::Value* emit_wide(IrBuilder& builder, Term node, llvm::ArrayRef<llvm::Value*> operands);

}  // namespace pleat
