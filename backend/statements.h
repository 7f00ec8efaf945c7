// Emits the statements of one function: a pipeline's body, or a task of a parallel loop or fork.
#pragma once

#include "backend/values.h"

namespace pleat {

class FunctionEmitter {
public:
    // The function's first parameter is the job. It returns nonzero if that has failed.
    FunctionEmitter(llvm::Function* function, const ModuleFacts& facts);

    IrBuilder& builder() { return builder_; }
    ValueEmitter& values() { return values_; }
    llvm::Value* job() const { return function_->getArg(0); }

    void emit(Term statement);
    void finish() { builder_.CreateRet(builder_.getInt32(0)); }

    // Calls a function of the runtime, which takes just the given arguments.
    llvm::Value* call(const char* name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);
    llvm::Value* text(std::string_view text) { return builder_.CreateGlobalString(text); }
    // Unless `holds`, runs `report` and leaves the function, releasing what it has taken.
    void leave_unless(llvm::Value* holds, const std::function<void()>& report = nullptr);

private:
    llvm::BasicBlock* new_block() {
        return llvm::BasicBlock::Create(builder_.getContext(), "", function_);
    }
    llvm::Value* on_stack(llvm::Type* type, int64_t count = 1);
    llvm::Value* packed(llvm::ArrayRef<llvm::Value*> fields);
    llvm::Value* packed_indices(Terms terms);
    void with_cleanup(Term body, const std::function<void()>& cleanup);

    void sequence(Terms statements);
    void atomic(Term body);
    void branch(Term statement);
    void check(Term statement);
    void serial_loop(const Loop& loop);
    std::array<llvm::Value*, 2> task_of(Term iteration, Term body);
    void parallel_loop(const Loop& loop);
    void fork(Term statement);
    void semaphore(Term statement);
    void allocate(const Allocate& allocate);
    void extern_call(Term call);

    llvm::Function* function_;
    const ModuleFacts& facts_;
    IrBuilder builder_;
    ValueEmitter values_;
    llvm::BasicBlock* on_failure_;
    int loop_depth_ = 0;
};

// A private function that returns a status.
llvm::Function* new_function(llvm::Module& module, const llvm::Twine& name,
                             llvm::ArrayRef<llvm::Type*> parameters);

}  // namespace pleat
