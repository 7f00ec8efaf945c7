#include "backend/atomics.h"

#include <algorithm>

#include "core/compile/accumulation.h"

namespace pleat {
namespace {

using llvm::AtomicRMWInst;
using llvm::Value;

// No statement learns anything from another, so none needs ordering.
constexpr llvm::AtomicOrdering relaxed = llvm::AtomicOrdering::Monotonic;

std::optional<AtomicRMWInst::BinOp> instruction_for(Term update) {
    const std::optional<Accumulation> sum = Accumulation::match(update);
    if (!sum || floats.has(sum->operand.elem())) return std::nullopt;
    const bool has_sign = !unsigned_ints.has(sum->operand.elem());
    switch (sum->op) {
    case Op::Add: return AtomicRMWInst::Add;
    case Op::BitAnd: return AtomicRMWInst::And;
    case Op::BitOr: return AtomicRMWInst::Or;
    case Op::BitXor: return AtomicRMWInst::Xor;
    case Op::Min: return has_sign ? AtomicRMWInst::Min : AtomicRMWInst::UMin;
    case Op::Max: return has_sign ? AtomicRMWInst::Max : AtomicRMWInst::UMax;
    default: return std::nullopt;
    }
}

Term old_value(const Store& store) {
    return load(store.array, store.position, store.predicate);
}

bool is_update_in_place(Term statement, const TermSet& updated) {
    const std::optional<Store> store = Store::match(statement);
    if (!store || store->value.type().is_vector() || store->value.elem() == Elem::Bool ||
        !store->predicate.is_constant(1) || statement.contains(Op::IndexWide))
        return false;
    const std::vector<Term> loads = find_all(statement, Op::Load);
    const Term own = old_value(*store);
    return std::ranges::count(loads, own) > 0 && std::ranges::all_of(loads, [&](Term each) {
               return each == own || !updated.contains(array_of(each));
           });
}

// Then it cannot be told whether the updates of one statement were made together.
bool all_commute(const std::vector<Term>& updates) {
    TermMap<Op> operators;
    return std::ranges::all_of(updates, [&](Term each) {
        const std::optional<Accumulation> sum = Accumulation::match(each);
        return sum && operators.try_emplace(sum->store.array, sum->op).first->second == sum->op;
    });
}

}  // namespace

bool is_lock_free(Term body) {
    std::vector<Term> updates;
    TermSet updated;
    const std::vector<Term> sections = find_all(body, Op::Atomic);
    for (const Term section : sections) {
        const Term inside = body_of(section);
        for (const Term each : list_operands(Op::Block, inside)) {
            updates.push_back(each);
            if (each.is(Op::Store)) updated.insert(array_of(each));
        }
    }
    const auto is_single = [](Term section) { return body_of(section).is(Op::Store); };
    return aliased_arrays(body).empty() &&
           std::ranges::all_of(updates,
                               [&](Term each) { return is_update_in_place(each, updated); }) &&
           (std::ranges::all_of(sections, is_single) || all_commute(updates));
}

void update_atomically(IrBuilder& builder, ValueEmitter& values, Term update) {
    const Store store = Store::of(update);
    const llvm::Align align(byte_width(store.value.elem()));
    Value* address = values.address(store.array, store.position);
    values.count(store.array, store.predicate, offsetof(pleat_counters, loads));
    values.count(store.array, store.predicate, offsetof(pleat_counters, stores));
    if (const std::optional<AtomicRMWInst::BinOp> instruction = instruction_for(update)) {
        Value* operand = values[Accumulation::match(update).value().operand];
        builder.CreateAtomicRMW(*instruction, address, operand, align, relaxed);
        return;
    }

    // Compare and swap, until no other task has come between.
    llvm::Type* bits = builder.getIntNTy(bit_width(store.value.elem()));
    llvm::LoadInst* first = builder.CreateAlignedLoad(bits, address, align);
    first->setAtomic(relaxed);
    llvm::Function* function = builder.GetInsertBlock()->getParent();
    llvm::BasicBlock* attempt = llvm::BasicBlock::Create(builder.getContext(), "", function);
    llvm::BasicBlock* done = llvm::BasicBlock::Create(builder.getContext(), "", function);
    builder.CreateBr(attempt);
    builder.SetInsertPoint(attempt);
    llvm::PHINode* seen = builder.CreatePHI(bits, 2);
    const Term old = update.context().variable("old'", store.value.type());
    values.open_scope();
    values.bind(old, builder.CreateBitCast(seen, llvm_type(builder.getContext(), old.type())));
    Value* next = values[transform(
        store.value, Op::Load, [&](Term each) { return each == old_value(store) ? old : each; })];
    values.close_scope();
    Value* outcome = builder.CreateAtomicCmpXchg(address, seen, builder.CreateBitCast(next, bits),
                                                 align, relaxed, relaxed);
    seen->addIncoming(first, first->getParent());
    seen->addIncoming(builder.CreateExtractValue(outcome, 0), builder.GetInsertBlock());
    builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), done, attempt);
    builder.SetInsertPoint(done);
}

}  // namespace pleat
