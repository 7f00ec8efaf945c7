// The lanewise operators that rules/lower/machine.rules leaves or makes, one to one in LLVM.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "core/term/term.h"

namespace pleat {

using IrBuilder = llvm::IRBuilder<>;

llvm::Type* llvm_type(llvm::LLVMContext& context, Type type);
llvm::Constant* llvm_constant(llvm::LLVMContext& context, Term constant);

// For a list such as a sum, one step of it: `operands` are then two.
llvm::Value* emit_operator(IrBuilder& builder, Term term, llvm::ArrayRef<llvm::Value*> operands);

}  // namespace pleat
