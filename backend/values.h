// Emits expressions. Each is computed once, and outside every loop that it does not depend on:
// no operator traps, so computing one early is safe.
#pragma once

#include "backend/module.h"
#include "backend/operators.h"
#include "backend/spread.h"

namespace pleat {

// What all the functions of one module know about its arrays.
struct ArrayFacts {
    TermMap<llvm::MDNode*> alias_tags;  // An array without one may be any memory.
    TermMap<pleat_counters>* counters = nullptr;

    llvm::Value* counter_address(IrBuilder& builder, Term array, size_t offset) const;
};

class ValueEmitter {
public:
    ValueEmitter(IrBuilder& builder, const ArrayFacts& arrays)
        : builder_(builder), arrays_(arrays), scopes_(1) {}

    llvm::Value* operator[](Term expression);
    void store(Term store);
    // The address of an element, which need not exist.
    llvm::Value* address(Term array, Term position);

    // A scope lasts for a branch, a loop body or a binding. A loop gives the block that decides
    // whether it runs: what is hoisted goes there, and so is also at hand after the loop.
    void open_scope(llvm::BasicBlock* before_loop = nullptr);
    void close_scope();
    void bind(Term variable, llvm::Value* value) {
        remember(variable, {value, scopes_.size() - 1});
    }

private:
    struct Placed {
        llvm::Value* value;
        size_t scope;  // The innermost one whose variables it depends on.
    };
    struct Scope {
        llvm::BasicBlock* before_loop = nullptr;
        std::vector<Term> known;
    };

    void remember(Term term, Placed placed);
    size_t home_of(size_t scope) const;
    Placed place(size_t scope, const std::function<llvm::Value*()>& emit);
    Placed computed(Term term);
    Placed chain(Term term);
    Placed element(Term array, Term position);
    llvm::Value* load(Term load);
    llvm::Value* shuffled_load(Term array, const Spread& spread);
    llvm::Value* tagged(llvm::Instruction* access, Term array) const;
    void count(Term array, Term predicate, size_t offset);

    IrBuilder& builder_;
    const ArrayFacts& arrays_;
    std::vector<Scope> scopes_;
    TermMap<Placed> known_;
    std::vector<Term> read_;  // What the current statement has read, which the next may not reuse.
    int entered_ = 0;
};

}  // namespace pleat
