// LLVM passes a vector from one block to another a lane at a time, if it needs several registers
// and its lanes number no power of two. So such a vector travels padded.
#pragma once

#include <llvm/IR/Function.h>

namespace pleat {

// This comes after LLVM's own passes, which would undo it.
void pad_odd_vectors(llvm::Function& function);

}  // namespace pleat
