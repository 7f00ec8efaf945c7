// Emits expressions. Each is computed once, and outside every loop that it does not depend on:
// no operator traps, so computing one early is safe.
#pragma once

#include <map>

#include "backend/module.h"
#include "backend/operators.h"
#include "backend/spread.h"

namespace pleat {

// What all the functions of one module know about its arrays and its machine.
struct ModuleFacts {
    TermMap<llvm::MDNode*> alias_tags;  // An array without one may be any memory.
    TermMap<int64_t> register_sizes;    // Of scratch arrays on the stack, which go in registers.
    TermMap<int64_t> private_sizes;     // Of arrays on the stack that one task has to itself.
    bool is_lock_free = false;
    bool is_x86 = false;
    TermMap<pleat_counters>* counters = nullptr;

    llvm::Value* counter_address(IrBuilder& builder, Term array, size_t offset) const;
};

class ValueEmitter {
public:
    ValueEmitter(IrBuilder& builder, const ModuleFacts& facts)
        : builder_(builder), facts_(facts), scopes_(1) {}

    llvm::Value* operator[](Term expression);
    void store(Term store);
    void store_interleaved(const std::vector<Store>& stores);
    // Adds the lanes that are on to the counter at that offset, if the code counts.
    void count(Term array, Term predicate, size_t offset);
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

    static std::vector<Term> links_of(Term term);
    static std::vector<Term> needs_of_load(Term load);
    Term expansion_of(Term term) const;
    std::vector<Term> needs_of(Term term) const;
    void remember(Term term, Placed placed);
    size_t home_of(size_t scope) const;
    Placed place(size_t scope, const std::function<llvm::Value*()>& emit);
    Placed computed(Term term);
    Placed chain(Term term);
    Placed element(Term array, Term position);
    llvm::Value* load(Term load);
    llvm::Value* shuffled_registers(Term array, const Spread& spread);
    llvm::Value* shuffled_load(Term load, const Spread& spread);
    llvm::Value* masked_gather(Term array, llvm::Value* addresses, llvm::Value* mask);
    llvm::Value* tagged(llvm::Instruction* access, Term array) const;
    llvm::Value* stored_value(const Store& store);
    std::vector<llvm::Value*> lane_addresses(Term array, Term position);
    Term in_lane(Term vector, int lane);
    Term extracted(Term vector, int lane);

    IrBuilder& builder_;
    const ModuleFacts& facts_;
    std::vector<Scope> scopes_;
    TermMap<Placed> known_;
    std::vector<Term> read_;  // What the current statement has read, which the next may not reuse.
    std::map<llvm::Value*, size_t> taken_apart_;  // Numbers the vectors whose lanes are needed.
    SharedSpans spans_;                           // Of the current store.
    TermMap<llvm::Value*> spans_read_;
    int entered_ = 0;
};

}  // namespace pleat
